"""From sentences to the scorer's input: each doubtful token's candidates, with a row for each."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from altitude_ranker.candidates import generators
from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features import fluency, lexical
from altitude_ranker.features.columns import ABSENT, Features, no_features
from altitude_ranker.features.context import Batch, Spelling
from altitude_ranker.features.fits import BY_KINDS, Fits
from altitude_ranker.language.spelling import LONGEST, Array
from altitude_ranker.trees import Forest
from framework import is_protected

CACHED_TOKENS = 100_000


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
    """All that depends on a token alone: its features, and its candidates with theirs."""

    row: Array
    spellings: list[Spelling] | None = None
    rows: Array | None = None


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
    _cache: dict[str, _Entry] = field(default_factory=dict)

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
        positions: Iterable[int] | None = None,
        columns: Sequence[str] | None = None,
    ) -> CandidateTable:
        """The candidates at `positions` of `batch`, or at all.

        Given the `columns` that will be read, it may leave other features out.
        """
        folded = batch.folded
        positions = None if positions is None else list(positions)
        entries = self._entries(
            batch.words if positions is None else {folded[p] for p in positions}
        )
        may_merge = bool(self.resources.counts.merges)
        wanted = {token for token, entry in entries.items() if entry.spellings or may_merge}
        if positions is None:
            positions = batch.positions(wanted)
        positions = [p for p in positions if folded[p] in wanted]
        merges = self._merges(folded, positions) if may_merge else {}
        chosen = [p for p in positions if entries[folded[p]].spellings or p in merges]
        if not chosen:
            return CandidateTable([], [], no_features())

        spellings, blocks, merge_counts = [], [], []
        for position in chosen:
            _, own, rows = entries[folded[position]]
            seen, merge_rows = merges.get(position, ({}, None))
            own = own or [(folded[position], 1)]
            if merge_rows is not None:
                rows = merge_rows if rows is None else np.vstack([rows, merge_rows[1:]])
            spellings.append([*own, *((spelling, 2) for spelling in seen)] if seen else own)
            assert rows is not None, "a chosen token has candidates or a merge"
            blocks.append(rows)
            merge_counts += [ABSENT] * len(own) + list(seen.values())

        fits = Fits(batch, np.array(chosen), spellings)
        tokens = Features(self._names[0], np.array([entries[folded[p]].row for p in chosen]))
        shared = Features.side_by_side(tokens, batch.of_places(fits.positions))
        table = Features.side_by_side(
            Features(self._names[1], np.concatenate(blocks)),
            Features.of("merged", {"count": merge_counts}),
            shared.rows(fits.runs.numbers),
            fits.by_words(),
        )
        others = [fluency.of_candidates(fits, table)] if self.uses_trigrams else []
        if columns is None or any(name.startswith(BY_KINDS) for name in columns):
            others.append(fits.by_kinds())
        table = Features.side_by_side(table, *others)
        return CandidateTable(chosen, spellings, table)

    def _entries(self, tokens: Collection[str]) -> dict[str, _Entry]:
        """For those of `tokens` that may change.

        Another thread may empty the cache at any time, so a call works on its own copy, and adds
        only finished entries.
        """
        entries = {token: entry for token in tokens if (entry := self._cache.get(token))}
        if not (new := [t for t in tokens if t not in entries and self.may_change(t)]):
            return entries
        table = lexical.of_tokens(new, self.resources)
        entries.update(zip(new, map(_Entry, np.ascontiguousarray(table.values)), strict=True))
        if self.gate:
            doubtful = self.gate.probabilities(table) > self.resources.search.gate
            new = [new[i] for i in np.flatnonzero(doubtful)]
        found = generators.generate(
            sorted(new), self.resources
        )  # neighbours share the trie's paths
        for spellings, rows in zip(found.spellings, self._blocks(found), strict=True):
            token = spellings[0]
            entries[token] = _Entry(entries[token].row, [(each, 1) for each in spellings], rows)
        if len(self._cache) > CACHED_TOKENS:
            self._cache.clear()
        self._cache.update(entries)
        return entries

    def _merges(
        self, folded: list[str], positions: list[int]
    ) -> dict[int, tuple[dict[str, int], Array]]:
        """Where a token may merge with the next: the spellings, and rows for the token and them."""
        words, tails = self.resources.parts, self.resources.counts.joining
        found = {
            p: seen
            for p in positions
            if folded[p + 1] in tails or folded[p] + folded[p + 1] in words
            if (seen := generators.merged(folded[p], folded[p + 1], self.resources))
        }
        blocks = self._blocks(Candidates.unscored([[folded[p], *found[p]] for p in found]))
        return dict(zip(found, zip(found.values(), blocks, strict=True), strict=True))

    def _blocks(self, found: Candidates) -> list[Array]:
        if not found.spellings:
            return []
        values = np.ascontiguousarray(lexical.of_candidates(found, self.resources).values)
        ends = itertools.accumulate(map(len, found.spellings), initial=0)
        return [values[start:end] for start, end in itertools.pairwise(ends)]

    @cached_property
    def _names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those of the columns of an entry's `row`, and of its `rows`."""
        return (
            lexical.of_tokens(["a"], self.resources).names,
            lexical.of_candidates(Candidates.unscored([["a"]]), self.resources).names,
        )
