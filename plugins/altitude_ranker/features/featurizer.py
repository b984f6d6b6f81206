"""From sentences to the scorer's input: each doubtful token's candidates, with a row for each."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker.candidates import generators
from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features import fluency, lexical
from altitude_ranker.features.columns import ABSENT, Features, Runs, mapped, no_features
from altitude_ranker.features.context import Batch, Spelling
from altitude_ranker.features.fits import BY_KINDS, Fits
from altitude_ranker.language.spelling import LONGEST, Array
from altitude_ranker.trees import Forest
from framework import is_protected

CACHED_TOKENS = 100_000
COMMON_ZIPF = 3.8  # about 10,000 words are as common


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
        return mapped(len, self.spellings)


class _Entry(NamedTuple):
    """A token's candidates, with their rows of all the features that don't depend on its place."""

    spellings: list[Spelling]
    rows: Array
    names: tuple[str, ...]

    def joined(self, other: "_Entry") -> "_Entry":
        """With the candidates of an `other` entry of the same token after its own."""
        rows = np.vstack([self.rows, other.rows[1:]])
        return _Entry(self.spellings + other.spellings[1:], rows, self.names)


_NO_CANDIDATES = _Entry([], np.zeros(0), ())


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
        found = {p: entries[folded[p]] for p in positions if folded[p] in entries}
        for p, entry in self._merges(folded, positions):
            found[p] = found[p].joined(entry) if p in found else entry
        if not (chosen := sorted(found)):
            return CandidateTable([], [], no_features())

        spellings = [found[p].spellings for p in chosen]
        fits = Fits(batch, np.array(chosen), spellings)
        known = Features(found[chosen[0]].names, np.concatenate([found[p].rows for p in chosen]))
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
        tokens = list(itertools.filterfalse(self._surely_fine.__contains__, tokens))
        entries = {token: entry for token in tokens if (entry := self._cache.get(token))}
        # Sorted, searches in a row take the same paths through the trie.
        if new := sorted(t for t in tokens if t not in entries and self.may_change(t)):
            table = lexical.of_tokens(new, self.resources)
            rows = {new[i]: i for i in np.flatnonzero(self._is_doubtful(table)).tolist()}
            found = generators.generate(list(rows), self.resources)
            searched = [spellings[0] for spellings in found.spellings]
            made = self._new_entries(found, table.rows([rows[t] for t in searched]), ABSENT, span=1)
            entries |= dict.fromkeys(new, _NO_CANDIDATES) | dict(zip(searched, made, strict=True))
            if len(self._cache) > CACHED_TOKENS:
                self._cache.clear()
            self._cache.update(entries)
        return {token: entry for token, entry in entries.items() if entry.spellings}

    def _merges(
        self, folded: list[str], positions: Collection[int]
    ) -> Iterable[tuple[int, _Entry]]:
        """Where a token may merge with the next: itself, and the spellings for both."""
        words, counts = self.resources.parts, self.resources.counts
        found = {
            p: seen
            for p in (positions if counts.merges else ())
            if folded[p + 1] in counts.joining or folded[p] + folded[p + 1] in words
            if self.may_change(folded[p])
            if (seen := generators.merged(folded[p], folded[p + 1], self.resources))
        }
        if not found:
            return ()
        spellings = Candidates.unscored([[folded[p], *found[p]] for p in found])
        tokens = lexical.of_tokens([folded[p] for p in found], self.resources)
        uses = [count for seen in found.values() for count in (ABSENT, *seen.values())]
        return zip(found, self._new_entries(spellings, tokens, uses, span=2), strict=True)

    def _new_entries(
        self, found: Candidates, tokens: Features, merge_counts: Any, span: int
    ) -> Iterator[_Entry]:
        """For each row of `tokens`. What was `found` for it stands for `span` tokens."""
        if not found.spellings:
            return
        runs = Runs.of(found.spellings)
        table = Features.side_by_side(
            lexical.of_candidates(found, self.resources),
            Features.of("merged", {"count": np.broadcast_to(merge_counts, len(found.features))}),
            tokens.rows(runs.numbers),
        )
        values = np.ascontiguousarray(table.values)
        for start, (token, *others) in zip(runs.starts.tolist(), found.spellings, strict=True):
            spellings = [(token, 1), *zip(others, itertools.repeat(span))]
            yield _Entry(spellings, values[start : start + len(spellings)], table.names)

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
