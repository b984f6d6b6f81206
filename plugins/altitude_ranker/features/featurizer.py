"""From sentences to the scorer's input: each doubtful token's candidates, with a row for each."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker.candidates import generators
from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features import fluency, lexical
from altitude_ranker.features.columns import ABSENT, Features, Runs, no_features
from altitude_ranker.features.context import Batch, Spelling
from altitude_ranker.features.fits import BY_KINDS, Fits
from altitude_ranker.language.spelling import LONGEST, Array
from altitude_ranker.trees import Forest
from framework import is_protected

CACHED_TOKENS = 100_000
COMMON_ZIPF = 3.8  # about 10,000 words are as common
_NEW = object()


class CandidateTable(NamedTuple):
    """The tokens of a batch that have candidates.

    Attributes:
        positions: Where they stand.
        spellings: The candidates of each, of which the first is the token itself.
        features: A row for each of all the candidates in turn.
    """

    positions: list[int]
    spellings: list[list[Spelling]]
    features: Features

    @property
    def sizes(self) -> Array:
        """How many candidates each token has."""
        return np.array(list(map(len, self.spellings)), np.int64)


class _Entry(NamedTuple):
    """A token's candidates, with their rows of all the features that don't depend on its place."""

    spellings: list[Spelling]
    rows: Array


@dataclass(eq=False)
class Featurizer:
    """Caches what depends on the token alone, which is most of the work. Threads may share it.

    Attributes:
        resources: What the generators and features draw on.
        typed_letters: The characters that a token may have, if it is to change.
        uses_trigrams: Whether to add the features of the English trigram model.
        gate: Tells which tokens are worth a search for candidates. Without it, all are.
    """

    resources: Resources
    typed_letters: frozenset[str]
    uses_trigrams: bool
    gate: Forest | None = None
    _cache: dict[str, _Entry | None] = field(default_factory=dict)

    def may_change(self, token: str) -> bool:
        """False for a lower-case `token` that is a tag, too long, or has an unfamiliar letter."""
        return (
            0 < len(token) <= LONGEST
            and self.typed_letters.issuperset(token)
            and not is_protected(token)
        )

    def candidates(
        self,
        batch: Batch,
        positions: Collection[int] | None = None,
        columns: Sequence[str] | None = None,
    ) -> CandidateTable:
        """The candidates at `positions` of `batch`, or at all.

        Given the `columns` that will be read, it may leave other features out.
        """
        folded = batch.folded
        if positions is None:
            entries = self._entries(batch.words)
            positions = batch.positions(None if self.resources.counts.merges else entries)
        else:
            entries = self._entries({folded[p] for p in positions})
        merges = self._merges(folded, positions) if self.resources.counts.merges else {}
        chosen = [p for p in positions if folded[p] in entries or p in merges]
        if not chosen:
            return CandidateTable([], [], no_features())

        found = [_joined(entries.get(folded[p]), merges.get(p)) for p in chosen]
        spellings = [entry.spellings for entry in found]
        fits = Fits(batch, np.array(chosen), spellings)
        known = Features(self._names, np.concatenate([entry.rows for entry in found]))
        parts = [known, batch.of_places(fits.positions).rows(fits.runs.numbers), fits.by_words()]
        if columns is None or any(name.startswith(BY_KINDS) for name in columns):
            parts.append(fits.by_kinds())
        if self.uses_trigrams:
            parts.append(fluency.of_candidates(fits, known))
        return CandidateTable(chosen, spellings, Features.side_by_side(*parts))

    def _entries(self, tokens: Collection[str]) -> dict[str, _Entry]:
        """For those of `tokens` that have candidates.

        Another thread may empty the cache at any time, so a call works on its own copy, and adds
        only finished entries.
        """
        cached, entries, new = self._cache, {}, []
        for token in itertools.filterfalse(self._surely_fine.__contains__, tokens):
            if isinstance(entry := cached.get(token, _NEW), _Entry):
                entries[token] = entry
            elif entry is _NEW and self.may_change(token):
                new.append(token)
        if not new:
            return entries
        new.sort()  # so that searches in a row take the same paths through the trie
        table = lexical.of_tokens(new, self.resources)
        rows = {new[i]: i for i in np.flatnonzero(self._is_doubtful(table)).tolist()}
        found = generators.generate(list(rows), self.resources)
        searched = [token for token, *_ in found.spellings]
        blocks = self._blocks(found, table.rows([rows[token] for token in searched]), ABSENT)
        for spellings, block in zip(found.spellings, blocks, strict=True):
            entries[spellings[0]] = _Entry([(spelling, 1) for spelling in spellings], block)
        if len(cached) > CACHED_TOKENS:
            cached.clear()
        cached.update({token: entries.get(token) for token in new})
        return entries

    def _merges(self, folded: list[str], positions: Collection[int]) -> dict[int, _Entry]:
        """Where a token may merge with the next: itself, and the spellings for both."""
        words, tails = self.resources.parts, self.resources.counts.joining
        found = {
            p: seen
            for p in positions
            if folded[p + 1] in tails or folded[p] + folded[p + 1] in words
            if self.may_change(folded[p])
            if (seen := generators.merged(folded[p], folded[p + 1], self.resources))
        }
        if not found:
            return {}
        blocks = self._blocks(
            Candidates.unscored([[folded[p], *found[p]] for p in found]),
            lexical.of_tokens([folded[p] for p in found], self.resources),
            [count for seen in found.values() for count in (ABSENT, *seen.values())],
        )
        return {
            p: _Entry([(folded[p], 1), *((spelling, 2) for spelling in found[p])], block)
            for p, block in zip(found, blocks, strict=True)
        }

    def _blocks(self, found: Candidates, tokens: Features, merge_counts: Any) -> list[Array]:
        """Each token's rows, from what was `found` for it and its own row of `tokens`."""
        if not found.spellings:
            return []
        values = np.ascontiguousarray(self._rows(found, tokens, merge_counts).values)
        ends = itertools.accumulate(map(len, found.spellings), initial=0)
        return [values[start:end] for start, end in itertools.pairwise(ends)]

    def _rows(self, found: Candidates, tokens: Features, merge_counts: Any) -> Features:
        return Features.side_by_side(
            lexical.of_candidates(found, self.resources),
            Features.of("merged", {"count": np.broadcast_to(merge_counts, len(found.features))}),
            tokens.rows(Runs.of(found.spellings).numbers),
        )

    def _is_doubtful(self, tokens: Features) -> Array:
        if not self.gate:
            return np.ones(len(tokens), bool)
        return self.gate.probabilities(tokens) > self.resources.search.gate

    @cached_property
    def _surely_fine(self) -> frozenset[str]:
        """The language's common words that the gate passes over. Most of any text is these."""
        word_list = self.resources.word_list
        common = [word_list.words[i] for i in np.flatnonzero(word_list.zipfs >= 100 * COMMON_ZIPF)]
        if not (self.gate and common):
            return frozenset()
        doubtful = self._is_doubtful(lexical.of_tokens(common, self.resources))
        return frozenset(itertools.compress(common, ~doubtful))

    @cached_property
    def _names(self) -> tuple[str, ...]:
        """Those of the columns of an entry's `rows`."""
        tokens = lexical.of_tokens(["a"], self.resources)
        return self._rows(Candidates.unscored([["a"]]), tokens, ABSENT).names


def _joined(alone: _Entry | None, merged: _Entry | None) -> _Entry:
    """A token's candidates `alone`, and then those for it `merged` with the next."""
    if alone and merged:
        rows = np.vstack([alone.rows, merged.rows[1:]])
        return _Entry(alone.spellings + merged.spellings[1:], rows)
    entry = alone or merged
    assert entry, "a chosen token has candidates or a merge"
    return entry
