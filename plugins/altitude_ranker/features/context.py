"""Sentences as arrays, and the features of the place where a token stands."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import Features, looked_up, mapped, numbered
from altitude_ranker.language import trigrams
from altitude_ranker.language.counts import EDGE, neighbours
from altitude_ranker.language.spelling import Array, Shape, shape

Spelling = tuple[str, int]  # a candidate, and how many tokens it stands for
Probabilities = dict[int, dict[Spelling, float]]  # a position in a batch → its likely spellings
_NEARBY = 6  # tokens on either side that count as a token's surroundings
_STOPS = frozenset(".!?…")
_SKIPPED = frozenset(",;:\"'()-*“”—")  # marks that the trigram model's text had lost


class Batch:
    """Sentences end to end, with `EDGE` around each, so that a feature is one array operation.

    Attributes:
        resources: What the features draw on.
        starts: The position of each sentence's first token, and a last one past the end.
        tokens: What was typed at each position.
        folded: The same in lower case.
        shapes: Its `Shape`.
        words: The distinct strings in `folded`. Python looks at these, and arrays do the rest.
        word_at: For each position, an index into `words`.
    """

    def __init__(self, sentences: Sequence[list[str]], resources: Resources) -> None:
        self.resources, self.tokens = resources, [EDGE]
        for tokens in sentences:
            self.tokens += tokens
            self.tokens.append(EDGE)
        self.starts = np.cumsum([1, *(len(tokens) + 1 for tokens in sentences)])
        typed, typed_at = numbered(self.tokens)
        self.words, index = numbered(list(map(resources.word_list.fold, typed)))
        self.word_at = index[typed_at]
        self.folded: list[str] = np.array(self.words, object)[self.word_at].tolist()
        self.shapes = mapped(shape, typed, np.int8)[typed_at]
        self.shapes[self.starts - 1] = Shape.EDGE

    def positions(self, words: Container[str] | None = None) -> list[int]:
        """Those of all tokens, or of those that are one of the lower-case `words`."""
        wanted = self.shapes != Shape.EDGE
        if words is not None:
            wanted &= mapped(words.__contains__, self.words, bool)[self.word_at]
        return np.flatnonzero(wanted).tolist()

    def sentence_at(self, positions: Array) -> Array:
        """The number of the sentence that each of `positions` is in."""
        return np.searchsorted(self.starts, positions, side="right") - 1

    def bounds(self, positions: Array) -> tuple[Array, Array]:
        """Where the sentence around each of `positions` starts, and where it ends."""
        sentence = self.sentence_at(positions)
        return self.starts[sentence], self.starts[sentence + 1] - 1

    def is_plain(self, position: int) -> bool:
        """Whether the word at `position` has no capitals of its own, which would mark a name."""
        token = self.tokens[position]
        return token.islower() or all(map(str.isupper, self.tokens[position - 1 : position + 2]))

    @cached_property
    def meant(self) -> list[str]:
        """`words`, with each noisy one in its usual spelling."""
        return list(map(self.resources.usual.get, self.words, self.words))

    @cached_property
    def zipfs(self) -> Array:
        """The Zipf frequency of each of `words`."""
        return self.resources.word_list.frequencies(self.words)[0]

    def of_places(self, positions: Array) -> Features:
        """A row for each of `positions`: its neighbours, and the style of its sentence."""
        facts, (starts, ends) = self._facts, self.bounds(positions)
        first = np.maximum(positions - _NEARBY, starts)
        last = np.minimum(positions + _NEARBY + 1, ends)

        def nearby(marked: Array) -> Array:
            before = np.concatenate([[0], marked.cumsum()])
            count: Array = before[last] - before[first] - marked[positions]
            return count

        is_lower = self.shapes == Shape.LOWER
        place = {
            "from_start": np.minimum(positions - starts, 5),
            "from_end": np.minimum(ends - positions, 5),
            "previous_shape": self.shapes[positions - 1],
            "shape": self.shapes[positions],
            "next_shape": self.shapes[positions + 1],
            "noise_nearby": nearby(facts["is_plain_noise"][self.word_at] & is_lower),
            "letters_nearby": nearby(facts["is_letter"][self.word_at]),
            "upper_nearby": nearby(self.shapes == Shape.UPPER),
            "lower_nearby": nearby(is_lower),
            "symbols_nearby": nearby(self.shapes == Shape.OTHER),
        }
        names = ("zipf", "gold_count", "is_noisy", "length", "standard")
        previous, following = self.word_at[positions - 1], self.word_at[positions + 1]
        return Features.side_by_side(
            Features.of("place", place),
            Features.of("previous", {name: facts[name][previous] for name in names}),
            Features.of("next", {name: facts[name][following] for name in (*names, "joins")}),
            self._styles.rows(self.sentence_at(positions)),
        )

    def trigram_contexts(self, positions: Any) -> Array:
        """Shape (4, `positions`): the trigram model's ids of the two words on either side."""
        phrases, is_stop, is_skipped = self._trigram_words

        def side(step: int, near: Array, far: Array, boundary: str) -> tuple[Array, Array]:
            def next_to(at: Array) -> Array:
                beside = (at + step).clip(0, len(self.tokens) - 1)
                skips = is_skipped[self.word_at[beside]] & ~is_skipped[self.word_at[at]]
                further: Array = beside + step * skips
                return further

            near = np.where(is_stop, trigrams.ids([boundary]), near)
            far = np.where(is_stop, trigrams.UNKNOWN, far)
            beside = next_to(np.asarray(positions, np.int64))
            first, second = self.word_at[beside], self.word_at[next_to(beside)]
            return near[first], np.where(far[first] == trigrams.NO_WORD, near[second], far[first])

        left, far_left = side(-1, phrases.last, phrases.before_last, trigrams.SENTENCE_START)
        right, far_right = side(1, phrases.first, phrases.second, trigrams.SENTENCE_END)
        return np.array([far_left, left, right, far_right])

    @cached_property
    def _trigram_words(self) -> tuple[trigrams.Phrases, Array, Array]:
        is_stop = np.array([word[-1:] in _STOPS or word == EDGE for word in self.words])
        is_skipped = mapped(_SKIPPED.__contains__, self.words, bool)
        return trigrams.Phrases.of(self.meant), is_stop, is_skipped

    @cached_property
    def _facts(self) -> dict[str, Array]:
        """What is known of each of `words`."""
        words, counts, word_list = self.words, self.resources.counts, self.resources.word_list
        length, is_noisy = (
            mapped(len, words),
            mapped(self.resources.usual.__contains__, words, bool),
        )
        is_alpha, is_ascii = mapped(str.isalpha, words, bool), mapped(str.isascii, words, bool)
        return {
            "zipf": self.zipfs,
            "gold_count": looked_up(counts.words, neighbours(words)),
            "length": length,
            "standard": word_list.standard(words),
            "joins": looked_up(counts.joining, words),
            "is_alpha": is_alpha,
            "is_noisy": is_noisy,
            "is_plain_noise": is_noisy & (length > 1),  # a lone letter may be a name
            "is_letter": is_alpha & (length == 1) & ~is_noisy & (self.zipfs < 6.5),
            "is_unseen": ~mapped(counts.forms.__contains__, words, bool),
            "is_accented": ~is_ascii,
            "gains_accents": is_ascii & ~mapped(str.isascii, self.meant, bool),
            "lacks_accents": looked_up(word_list.accented, words) > self.zipfs,
        }

    @cached_property
    def _styles(self) -> Features:
        """How each sentence is written: how carelessly, and with what accents and capitals."""
        facts, firsts = self._facts, self.starts[:-1]

        def count(marked: Array) -> Array:
            return np.add.reduceat(marked, firsts, dtype=np.int32)

        def words_with(fact: Any) -> Array:
            return count((facts["is_alpha"] & fact)[self.word_at])

        words = words_with(True)
        shares = {
            "noisy": words_with(facts["is_noisy"]),
            "unseen": words_with(facts["is_unseen"]),
            "rare": words_with(facts["zipf"] < 3),
            "nonstandard": words_with(facts["standard"] == 0),
            "title": count(self.shapes == Shape.TITLE),
            "upper": count(self.shapes == Shape.UPPER),
        }
        columns = {
            "words": words,
            "accented": words_with(facts["is_accented"]),
            "unaccented": words_with(facts["gains_accents"]),
            "lacking_accents": words_with(facts["lacks_accents"]),
            **{name: part / (words + 1) for name, part in shares.items()},
            "first_shape": self.shapes[firsts],
            "last_shape": self.shapes[self.starts[1:] - 2],
        }
        return Features.of("style", columns)
