"""All that the generators and features draw on: the word list, the training counts, the channel."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker.candidates import characters, trie
from altitude_ranker.candidates.analogies import Analogies
from altitude_ranker.candidates.channel import Channel
from altitude_ranker.language.counts import Counts
from altitude_ranker.language.spelling import Alphabet, Array, unaccented
from altitude_ranker.language.vectors import Vectors
from altitude_ranker.language.wordlists import WordList
from framework import Sentence, progress, thread_map

Scored = tuple[str, float, float]  # a string with two costs
CORPUS_SHARE = 0.3  # of a word's probability, where the rest is the word list's
CHARACTER_MODEL_ZIPF = 2.5  # rarer words of a list are too often misspelled to learn from
PART_COST = 15.0
LEAST_JOINING = 0.03
PART_TOKENS = 100  # that one thread searches for at a time


class Search(NamedTuple):
    """How hard a model looks for candidates. Its trees have learned from what that finds.

    Attributes:
        gate: A token that is less likely than this to change gets none.
        beam: How many states the search for known words keeps at each letter.
        margin: It drops those that trail the best by more nats than this.
        analogies: How many spellings a token gets from the starts and ends of others. With
            none, it gets no merges by analogy either.
        neighbours: Whether all words within an edit or two are tried, whatever the beam held.
        settled: Two edits aren't tried for a token that has a word under this cost already.
        rewrites: How many strings a token gets that needn't be known words.
        new_words: Whether an analogy may give a string that is no known word.
        window: By how many nats a known word may trail the best, and still be a candidate.
    """

    gate: float = 0.08
    beam: int = 14
    margin: float = 11.0
    analogies: int = 2
    neighbours: bool = True
    settled: float = 0.0
    rewrites: int = 3
    new_words: bool = True
    window: float = 6.0

    def for_english(self) -> "Search":
        """A narrower one: English has few inflections, and its word list lacks few of them."""
        return self._replace(margin=8.0, settled=17.0, rewrites=0, new_words=False)

    def quick(self) -> "Search":
        """Only the likeliest candidates, in half the time. It suits plain English typos."""
        beam = max(self.beam // 2, 2)
        return self._replace(beam=beam, margin=7.0, settled=20.0, window=3.0, analogies=0)


@dataclass(eq=False)
class Resources:
    """What a model knows of its language and of its training data, and searches over that."""

    alphabet: Alphabet
    word_list: WordList
    counts: Counts
    channel: Channel
    vectors: Vectors
    search: Search

    def cost(self, word: str) -> float:
        """−log P(`word`), or infinity for an unknown one."""
        if (cost := self.costs.get(word)) is not None:
            return cost
        zipf = self.word_list.entry(word)[0] if self.word_list.languages else 0
        return (9 - zipf) * math.log(10) if zipf else math.inf

    def attested(self, token: str) -> list[str]:
        """The spellings that training or the list of slang gives for `token`."""
        return [*self.counts.forms.get(token, ()), *self.word_list.slang.get(token, ())]

    def respellings(
        self, tokens: list[str], bounds: list[float], most: int
    ) -> Iterator[list[Scored]]:
        """For each of `tokens`, the `most` likeliest known words that cost less than its bound.

        Each comes with its cost together with the edits, and with that of the edits alone.
        """
        (words, nodes), own = self._lexicon, self.search
        beam = own.beam, float(own.margin)

        def search(part: slice) -> Array:
            asked = *self.alphabet.encode(tokens[part]), np.array(bounds[part], float)
            found = trie.respell(*asked, *beam, nodes, self._edits)[:, :most].copy()
            if own.neighbours:
                trie.add_neighbours(*asked, found, float(own.settled), nodes, self._edits[0])
            return found

        for found in self._in_parts(search, len(tokens)):
            is_found = found[..., 1] < math.inf
            numbers, totals, edits = found[is_found].T.tolist()
            rows = zip([words[int(number)] for number in numbers], totals, edits, strict=True)
            yield from (list(itertools.islice(rows, size)) for size in is_found.sum(1).tolist())

    def rewritings(self, tokens: list[str], most: int, margin: float) -> Iterator[list[Scored]]:
        """For each of `tokens`, the `most` likeliest strings within `margin` of the best.

        Each comes with how far it trails the best, and with the cost of its edits.
        """
        model = self._character_model

        def search(part: slice) -> Any:
            return characters.rewrite(*self.alphabet.encode(tokens[part]), model, self._edits)

        for strings, costs in self._in_parts(search, len(tokens)):
            for symbols, rows in zip(strings, costs.tolist(), strict=True):
                yield [
                    (self.alphabet.decode(symbols[rank]).strip(), total - rows[0][0], edits)
                    for rank, (total, edits) in enumerate(rows[:most])
                    if total < rows[0][0] + margin
                ]

    def surprisal(self, words: list[str]) -> Array:
        """Shape (`words`, 2): the character model's −log P, in all and at the worst letter."""
        return characters.surprisal(*self.alphabet.encode(words), self._character_model)

    @cached_property
    def corpus_size(self) -> int:
        """The words counted, and more: a small corpus would make its words seem common."""
        return sum(self.counts.words.values()) + 20_000

    @cached_property
    def usual(self) -> dict[str, str]:
        """The tokens that mostly change, and what they become; also slang that training lacks."""
        unseen = [token for token in self.word_list.slang if token not in self.counts.forms]
        plain = itertools.compress(unseen, self.word_list.standard(unseen) == 0)
        return self.counts.usual | {token: self.word_list.slang[token][0] for token in plain}

    @cached_property
    def analogies(self) -> Analogies:
        """Those of the training pairs."""
        return Analogies(self.counts.forms, self.costs)

    @cached_property
    def suffixes(self) -> dict[str, list[str]]:
        """The tokens that often joined the one before, whatever it was, with what they added."""
        counts, added = self.counts, defaultdict(list)
        for pair, spellings in counts.merges.items() if self.search.analogies else ():
            second = pair.partition("\t")[2]
            for spelling in spellings:
                if unaccented(spelling).endswith(unaccented(second)):
                    mark = "'" * spelling[: -len(second)].endswith("'")
                    added[second].append(mark + spelling[-len(second) :])
        return {
            second: list(dict.fromkeys(written))
            for second, written in added.items()
            if counts.joining[second] > LEAST_JOINING
        }

    @cached_property
    def parts(self) -> dict[str, tuple[str, float]]:
        """What a piece of a token might be on its own: a word that isn't rare, and its cost."""
        parts = {word: (word, cost) for word, cost in self.costs.items() if cost < PART_COST}
        return parts | {
            t: (spelling, max(map(self.cost, spelling.split())))
            for t, spelling in self.counts.usual.items()
        }

    @cached_property
    def costs(self) -> dict[str, float]:
        """−log P(word) of each word that the list or the corpus has."""
        costs = dict(self.word_list.costs)
        for word, count in self.counts.words.items():
            listed = math.exp(-costs.get(word, math.inf))
            costs[word] = -math.log(listed + CORPUS_SHARE * count / self.corpus_size)
        return costs

    @cached_property
    def _edits(self) -> tuple[Array, ...]:
        return self.channel.tables(self.alphabet)

    @cached_property
    def _lexicon(self) -> tuple[list[str], tuple[Array, ...]]:
        """The words that a search can reach, and their trie. Known noisy tokens are among them."""
        costs = dict(self.costs)
        for token in self.counts.usual:
            frequency = CORPUS_SHARE * self.counts.uses[token] / self.corpus_size
            costs[token] = min(self.cost(token), -math.log(frequency))
        spellable = filter(set(self.alphabet.letters).issuperset, costs)
        words = sorted(word for word in spellable if word[:1].isalnum())
        prior = np.fromiter(map(costs.__getitem__, words), np.float32)
        # NumPy's copies lie in huge pages, which speeds a search up by a fifth.
        return words, tuple(map(np.copy, trie.build_trie(*self.alphabet.encode(words), prior)))

    @cached_property
    def _character_model(self) -> Array:
        listed = self.word_list
        common = np.flatnonzero((listed.zipfs >= 100 * CHARACTER_MODEL_ZIPF) | (listed.listed > 0))
        gold = [word for word in self.counts.words if word[0].isalnum()]
        words = [listed.words[i] for i in common.tolist()] + 2 * gold
        return np.copy(characters.count_characters(*self.alphabet.encode(words)))

    def _in_parts(self, search: Callable[[slice], Any], size: int) -> Iterator[Any]:
        parts = [slice(start, start + PART_TOKENS) for start in range(0, size, PART_TOKENS)]
        return thread_map(search, parts) if len(parts) > 1 else map(search, parts)


def compile_searches(delay: float) -> None:
    """Run each search once, so that a wait for Numba of over `delay` seconds shows its progress."""
    counts = Counts.of([Sentence(["a"], ["a"])], cased=False)
    nothing = WordList([], np.zeros(0, np.int16), np.zeros(0, np.int8))
    tiny = Resources(
        Alphabet("a"), nothing, counts, Channel({}), Vectors(*np.ones((2, 2, 1))), Search()
    )
    steps = [
        lambda: tiny.surprisal(["a"]),
        lambda: list(tiny.rewritings(["a"], 1, 1.0)),
        lambda: list(tiny.respellings(["a"], [1.0], 2)),
    ]
    for step in progress(iterable=steps, desc="Compiling, on first use", leave=False, delay=delay):
        step()
