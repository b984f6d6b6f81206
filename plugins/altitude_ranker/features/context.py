"""The features of the place where a token stands, and of how a candidate fits there."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT, Features, looked_up
from altitude_ranker.language import trigrams
from altitude_ranker.language.counts import DISTANCES, EDGE, neighbour
from altitude_ranker.language.spelling import Array, Shape, shape

Spelling = tuple[str, int]  # a candidate, and how many tokens it stands for
Probabilities = dict[int, dict[Spelling, float]]  # a position in a batch → its likely spellings
_NEARBY = 6  # tokens on either side that count as a token's surroundings
_STOPS = frozenset(".!?…")
_SKIPPED = frozenset(",;:\"'()-*“”—")  # marks that the trigram model's text had lost


class Batch:
    """Sentences end to end, with `EDGE` around each, so that a feature is one array operation.

    Attributes:
        sentences: As they were given.
        resources: What the features draw on.
        starts: The position of each sentence's first token, and a last one past the end.
        tokens: What was typed at each position.
        folded: The same in lower case.
        words: The distinct strings in `folded`.
    """

    def __init__(self, sentences: Sequence[list[str]], resources: Resources) -> None:
        self.sentences, self.resources = sentences, resources
        self.tokens = [EDGE, *(token for tokens in sentences for token in (*tokens, EDGE))]
        self.starts = np.cumsum([1, *(len(tokens) + 1 for tokens in sentences)])
        folded = {token: resources.word_list.fold(token) for token in set(self.tokens)}
        self.folded = list(map(folded.__getitem__, self.tokens))
        ids = {word: i for i, word in enumerate(dict.fromkeys(self.folded))}
        self.words = list(ids)
        self._ids = np.fromiter(map(ids.__getitem__, self.folded), np.int64)
        self._is_token = np.ones(len(self.tokens), bool)
        self._is_token[self.starts - 1] = False

    def positions(self) -> list[int]:
        """Those of all tokens."""
        return np.flatnonzero(self._is_token).tolist()

    def sentence_at(self, positions: Array) -> Array:
        """The number of the sentence that each of `positions` is in."""
        return np.searchsorted(self.starts, positions, side="right") - 1

    @cached_property
    def shapes(self) -> Array:
        """The `Shape` at each position."""
        shapes = np.fromiter(map(shape, self.tokens), np.int64)
        return np.where(self._is_token, shapes, Shape.EDGE)

    def is_plain(self, position: int) -> bool:
        """Whether the word at `position` has no capitals of its own, which would mark a name."""
        token = self.tokens[position]
        return token.islower() or all(map(str.isupper, self.tokens[position - 1 : position + 2]))

    def of_places(self, positions: Array) -> Features:
        """A row for each of `positions`: its neighbours, and the style of its sentence."""
        sentence, facts = self.sentence_at(positions), self._facts
        starts, ends = self.starts[sentence], self.starts[sentence + 1] - 1

        def nearby(marked: Array) -> Array:
            before = np.concatenate([[0], marked.cumsum()])
            first = np.maximum(positions - _NEARBY, starts)
            last = np.minimum(positions + _NEARBY + 1, ends)
            count: Array = before[last] - before[first] - marked[positions]
            return count

        place = {
            "from_start": np.minimum(positions - starts, 5),
            "from_end": np.minimum(ends - positions, 5),
            "previous_shape": self.shapes[positions - 1],
            "shape": self.shapes[positions],
            "next_shape": self.shapes[positions + 1],
            "noise_nearby": nearby(facts["is_plain_noise"] * (self.shapes == Shape.LOWER)),
            "letters_nearby": nearby(facts["is_letter"]),
            "upper_nearby": nearby(self.shapes == Shape.UPPER),
            "lower_nearby": nearby(self.shapes == Shape.LOWER),
            "symbols_nearby": nearby(self.shapes == Shape.OTHER),
        }
        names = ("zipf", "gold_count", "is_noisy", "length", "standard")
        return Features.side_by_side(
            Features.of("place", place),
            Features.of("previous", {name: facts[name][positions - 1] for name in names}),
            Features.of("next", {name: facts[name][positions + 1] for name in (*names, "joins")}),
            self._styles.rows(sentence),
        )

    def of_fits(self, positions: Array, spellings: Sequence[Sequence[Spelling]]) -> Features:
        """A row for each of the `spellings` at each of `positions`, of which the token is first."""
        resources, sizes = self.resources, np.array(list(map(len, spellings)))
        flat = [spelling for competing in spellings for spelling in competing]
        numbers = {spelling: i for i, spelling in enumerate({spelling for spelling, _ in flat})}
        index = np.array([numbers[spelling] for spelling, _ in flat])
        firsts, lasts, first_endings, last_endings = resources.end_ids(list(numbers))[index].T
        at = positions.repeat(sizes)
        after = at + np.array([span for _, span in flat])
        left = resources.associations(self._facts["last_id"][at - 1], firsts)
        right = resources.associations(lasts, self._facts["first_id"][after])
        before = resources.agreement(self._facts["last_ending"][at - 1], first_endings)
        behind = resources.agreement(last_endings, self._facts["first_ending"][after])
        both, own = left + right, (sizes.cumsum() - sizes).repeat(sizes)
        far_left, far_right = self._distant_agreement(at, last_endings)
        overall = far_left + far_right + before + behind + both[:, 1]
        seen = np.array(
            [
                x
                for p, f in zip(positions.tolist(), spellings, strict=True)
                for x in self._seen(p, f)
            ]
        )
        columns = {
            **dict(zip(("left_count", "left_pmi", "left_vectors"), left.T, strict=True)),
            **dict(zip(("right_count", "right_pmi", "right_vectors"), right.T, strict=True)),
            "pmi": both[:, 1],
            "vectors": both[:, 2],
            "pmi_gain": both[:, 1] - both[own, 1],
            "vectors_gain": both[:, 2] - both[own, 2],
            "pmi_lead": _lead(both[:, 1], sizes),
            "vectors_lead": _lead(both[:, 2], sizes),
            "left_endings": before,
            "right_endings": behind,
            "endings_gain": before + behind - (before + behind)[own],
            "endings_lead": _lead(before + behind, sizes),
            "far_left_gain": far_left - far_left[own],
            "far_right_gain": far_right - far_right[own],
            "far_lead": _lead(far_left + far_right, sizes),
            "overall_gain": overall - overall[own],
            "left_uses": seen[0::4],
            "left_share": seen[1::4],
            "right_uses": seen[2::4],
            "right_share": seen[3::4],
        }
        return Features.of("fit", columns)

    def trigram_contexts(self, positions: Iterable[int]) -> list[trigrams.Context]:
        """The words around each of `positions`, as the trigram model would have them."""
        return [(*self._words_from(p, -1)[::-1], *self._words_from(p, 1)) for p in positions]

    def _words_from(self, position: int, step: int) -> tuple[str, str]:
        """The next two words from `position` in the direction `step`, noisy ones corrected."""
        words: list[str] = []
        while len(words) < 2:
            position += step
            word = self.folded[position]
            if word == EDGE or word[-1:] in _STOPS:
                words += [trigrams.SENTENCE_END if step > 0 else trigrams.SENTENCE_START]
                words += [trigrams.UNKNOWN]
            elif word not in _SKIPPED or self.folded[position - step] in _SKIPPED:
                meant = self.resources.usual.get(word, word)
                words += meant.split()[::step] if trigrams.is_known(meant) else [trigrams.UNKNOWN]
        return words[0], words[1]

    def _distant_agreement(self, positions: Array, endings: Array) -> tuple[Array, Array]:
        """How `endings` at `positions` go with the words beyond their neighbours, on each side."""
        pmi, others = self.resources.distant_agreement, self._facts["last_ending"]
        sentence = self.sentence_at(positions)
        start, end = self.starts[sentence], self.starts[sentence + 1] - 1

        def at(offset: int) -> Array:
            inside = (start <= positions + offset) & (positions + offset < end)
            return np.where(inside, others.take(positions + offset, mode="clip"), -1)

        left = np.sum([pmi(at(-distance), endings) for distance in DISTANCES], axis=0)
        return left, np.sum([pmi(endings, at(distance)) for distance in DISTANCES], axis=0)

    def _seen(self, position: int, spellings: Sequence[Spelling]) -> Iterable[float]:
        """For each candidate and side: how often the token had that neighbour, and became it."""
        seen, token = self.resources.counts.contexts, self.folded[position]
        left = f"<\t{neighbour(self.folded[position - 1])}\t{token}"
        right = f">\t{neighbour(self.folded[position + 1])}\t{token}"
        totals = seen.get(left, 0), seen.get(right, 0)
        if not any(totals):
            return [0, ABSENT, 0, ABSENT] * len(spellings)
        return [
            figure
            for spelling, _ in spellings
            for key, total in zip((left, right), totals, strict=True)
            for figure in (total, seen.get(f"{key}\t{spelling}", 0) / total if total else ABSENT)
        ]

    @cached_property
    def _facts(self) -> dict[str, Array]:
        """What is known of the word at each position."""
        words, resources = self.words, self.resources
        counts, word_list, usual = resources.counts, resources.word_list, resources.usual
        zipf = np.array([word_list.entry(word)[0] for word in words])
        length, standard = np.array(list(map(len, words))), word_list.standard(words)
        is_alpha, is_ascii = (np.array(list(map(f, words))) for f in (str.isalpha, str.isascii))
        is_noisy = np.array([word in usual for word in words])
        ids = resources.end_ids(list(map(usual.get, words, words)))
        accented, joins = (
            looked_up(table, words) for table in (word_list.accented, counts.joining)
        )
        facts = {
            "zipf": zipf,
            "gold_count": looked_up(counts.words, map(neighbour, words)),
            "length": length,
            "standard": standard,
            "first_id": ids[:, 0],
            "last_id": ids[:, 1],
            "first_ending": ids[:, 2],
            "last_ending": ids[:, 3],
            "joins": joins,
            "is_alpha": is_alpha,
            "is_noisy": is_noisy,
            "is_plain_noise": is_noisy & (length > 1),  # a lone letter may be a name
            "is_letter": is_alpha & (length == 1) & ~is_noisy & (zipf < 6.5),
            "is_unseen": np.array([word not in counts.forms for word in words]),
            "is_accented": ~is_ascii,
            "gains_accents": is_ascii & np.array([not usual.get(w, "").isascii() for w in words]),
            "lacks_accents": accented > zipf,
        }
        return {name: values[self._ids] for name, values in facts.items()}

    @cached_property
    def _styles(self) -> Features:
        """How each sentence is written: how carelessly, and with what accents and capitals."""
        facts, firsts = self._facts, self.starts[:-1]

        def count(marked: Array) -> Array:
            return np.add.reduceat(marked, firsts, dtype=np.int64)

        is_word = facts["is_alpha"]
        words = count(is_word)
        shares = {
            "noisy": is_word & facts["is_noisy"],
            "unseen": is_word & facts["is_unseen"],
            "rare": is_word & (facts["zipf"] < 3),
            "nonstandard": is_word & (facts["standard"] == 0),
            "title": self.shapes == Shape.TITLE,
            "upper": self.shapes == Shape.UPPER,
        }
        columns = {
            "words": words,
            "accented": count(is_word & facts["is_accented"]),
            "unaccented": count(is_word & facts["gains_accents"]),
            "lacking_accents": count(is_word & facts["lacks_accents"]),
            **{name: count(marked) / (words + 1) for name, marked in shares.items()},
            "first_shape": self.shapes[firsts],
            "last_shape": self.shapes[self.starts[1:] - 2],
        }
        return Features.of("style", columns)


def _lead(values: Array, sizes: Array) -> Array:
    """Each of `values` less the largest in its run. Trees can't compare rows by themselves."""
    lead: Array = values - np.maximum.reduceat(values, sizes.cumsum() - sizes).repeat(sizes)
    return lead
