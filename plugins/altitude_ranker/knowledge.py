"""All that the generators and features draw on: the word list, the training counts, the channel."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from altitude_ranker import characters, trie
from altitude_ranker.channel import Channel
from altitude_ranker.memory import Memory, neighbour
from altitude_ranker.spelling import Alphabet, Array
from altitude_ranker.vectors import Vectors
from altitude_ranker.wordlists import WordList
from framework import thread_map

Scored = tuple[str, float, float]
CORPUS_SHARE = 0.3  # of a word's probability, where the rest is the word list's
CHARACTER_MODEL_ZIPF = 2.5  # rarer words of a list are too often misspelled to learn from
PART_COST = 15.0
PART_TOKENS = 100  # that one thread searches for at a time


@dataclass(eq=False)
class Knowledge:
    alphabet: Alphabet
    word_list: WordList
    memory: Memory
    channel: Channel
    vectors: Vectors

    def cost(self, word: str) -> float:
        """−log P(word), or infinity for an unknown one."""
        return self._costs.get(word, math.inf)

    def ends(self, form: str) -> tuple[int, int]:
        """The ids of a form's first and last words, with -1 for an unknown one."""
        ids = self.memory.ids
        if " " not in form:
            return (found := ids.get(neighbour(form), -1)), found
        return self.ends(form.partition(" ")[0])[0], self.ends(form.rpartition(" ")[2])[1]

    def affinities(self, firsts: Array, seconds: Array) -> Array:
        """A row for each bigram: its count, the log of that over chance, its vectors' product."""
        counts, bigrams = self.memory.counts
        seen, expected = (
            bigrams[firsts, seconds],
            counts[firsts] * counts[seconds] / self.corpus_size,
        )
        products = np.einsum("ij,ij->i", self.vectors.first[firsts], self.vectors.second[seconds])
        columns = np.column_stack([seen, np.log((seen + 0.2) / (expected + 0.2)), products])
        return np.where(((firsts >= 0) & (seconds >= 0))[:, None], columns, 0)

    def respellings(
        self, tokens: list[str], bounds: list[float], most: int
    ) -> Iterator[list[Scored]]:
        """For each token, known words with their cost with the edits, and that of the edits."""
        words, nodes = self._lexicon

        def search(part: slice) -> Array:
            encoded = self.alphabet.encode(tokens[part])
            return np.array(
                trie.respell(*encoded, np.array(bounds[part]), nodes, self._edits)[:, :most]
            )

        for found in self._in_parts(search, len(tokens)):
            for rows in found:
                yield [(words[int(w)], t, edits) for w, t, edits in rows.tolist() if t < math.inf]

    def rewritings(self, tokens: list[str], most: int, margin: float) -> Iterator[list[Scored]]:
        """For each token, strings with how far each trails the best, and its edits' cost."""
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

    def surprises(self, words: list[str]) -> Array:
        """Shape (words, 2): how unlike the language each looks, in all and at its worst letter."""
        costs: Array = characters.surprises(*self.alphabet.encode(words), self._character_model)
        return costs

    @cached_property
    def corpus_size(self) -> int:
        return (
            sum(self.memory.words.values()) + 20_000
        )  # a small corpus makes its words seem common

    @cached_property
    def parts(self) -> dict[str, tuple[str, float]]:
        """What a piece of a token might be on its own: a word that isn't rare, and its cost."""
        parts = {word: (word, cost) for word, cost in self._costs.items() if cost < PART_COST}
        return parts | {
            t: (form, max(map(self.cost, form.split()))) for t, form in self.memory.usual.items()
        }

    @cached_property
    def _costs(self) -> dict[str, float]:
        costs = dict(self.word_list.costs)
        for word, count in self.memory.words.items():
            listed = math.exp(-costs.get(word, math.inf))
            costs[word] = -math.log(listed + CORPUS_SHARE * count / self.corpus_size)
        return costs

    @cached_property
    def _edits(self) -> tuple[Array, ...]:
        return self.channel.tables(self.alphabet)

    @cached_property
    def _lexicon(self) -> tuple[list[str], tuple[Array, ...]]:
        """The words that a search can reach, and their trie. Known noisy tokens are among them."""
        costs = dict(self._costs)
        for token in self.memory.usual:
            frequency = CORPUS_SHARE * sum(self.memory.forms[token].values()) / self.corpus_size
            costs[token] = min(self.cost(token), -math.log(frequency))
        spellable = filter(set(self.alphabet.letters).issuperset, costs)
        words = sorted(word for word in spellable if word[:1].isalnum())
        prior = np.fromiter(map(costs.__getitem__, words), np.float32)
        return words, trie.build_trie(*self.alphabet.encode(words), prior)

    @cached_property
    def _character_model(self) -> Array:
        listed = self.word_list
        common = np.flatnonzero((listed.zipfs >= 100 * CHARACTER_MODEL_ZIPF) | (listed.listed > 0))
        gold = [word for word in self.memory.words if word[0].isalnum()]
        words = [listed.words[i] for i in common.tolist()] + 2 * gold
        counts: Array = characters.count_characters(*self.alphabet.encode(words))
        return counts

    def _in_parts(self, search: Callable[[slice], Any], size: int) -> Iterator[Any]:
        parts = [slice(start, start + PART_TOKENS) for start in range(0, size, PART_TOKENS)]
        return thread_map(search, parts) if len(parts) > 1 else map(search, parts)
