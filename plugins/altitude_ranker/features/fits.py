"""The features of how a candidate fits between its neighbours, by the counts of training."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from altitude_ranker.features.columns import ABSENT, Features, Runs, looked_up, numbered
from altitude_ranker.features.context import Batch, Spelling
from altitude_ranker.language.counts import DISTANCES, ending, neighbours
from altitude_ranker.language.spelling import Array

# How the names of the features in `Fits.by_kinds` start.
BY_KINDS = tuple(
    f"fit.{side}{name}"
    for side in ("", "left_", "right_")
    for name in ("vectors", "endings", "far", "overall")
)


class Fits:
    """The `spellings` at each of `positions` in `batch`, of which the token is first, as rows.

    Attributes:
        runs: The rows of each position.
        at: Each row's position.
        after: The position after the tokens that it stands for.
        distinct: The spellings, each once.
        index: Which of those each row has.
    """

    def __init__(
        self, batch: Batch, positions: Array, spellings: Sequence[Sequence[Spelling]]
    ) -> None:
        self.batch, self.positions, self.runs = batch, positions, Runs.of(spellings)
        flat = [spelling for competing in spellings for spelling in competing]
        self.distinct, self.index = numbered([spelling for spelling, _ in flat])
        self.at = self.runs.spread(positions)
        self.after = self.at + [span for _, span in flat]

    def by_words(self) -> Features:
        """By the very words on either side."""
        (left_count, left), (right_count, right) = self._associations
        columns = {
            "left_count": left_count,
            "left_pmi": left,
            "right_count": right_count,
            "right_pmi": right,
            "pmi": left + right,
            "pmi_gain": self.runs.gain(left + right),
            "pmi_lead": self.runs.lead(left + right),
        }
        for name, mark, step in (("left", "<", -1), ("right", ">", 1)):
            columns[f"{name}_uses"], columns[f"{name}_share"] = self._seen(mark, step)
        return Features.of("fit", columns)

    def by_kinds(self) -> Features:
        """By what kind of words they are, as their vectors and their endings show."""
        resources, runs = self.batch.resources, self.runs
        left, right = (resources.vectors.products(*pairs) for pairs in self._word_pairs)
        ends = self._end_ids(resources.counts.endings[0], lambda words: map(ending, words))
        _, unigrams, bigrams = resources.counts.endings
        counts = unigrams, unigrams, bigrams, unigrams.sum()
        before, after = (_association(*pairs, counts, 0.5)[1] for pairs in self._pairs(*ends))
        far_left, far_right = self._distant_agreement(ends[1][self.index], ends[3])
        (_, left_pmi), (_, right_pmi) = self._associations
        overall = far_left + far_right + before + after + left_pmi + right_pmi
        columns = {
            "left_vectors": left,
            "right_vectors": right,
            "vectors": left + right,
            "vectors_gain": runs.gain(left + right),
            "vectors_lead": runs.lead(left + right),
            "left_endings": before,
            "right_endings": after,
            "endings_gain": runs.gain(before + after),
            "endings_lead": runs.lead(before + after),
            "far_left_gain": runs.gain(far_left),
            "far_right_gain": runs.gain(far_right),
            "far_lead": runs.lead(far_left + far_right),
            "overall_gain": runs.gain(overall),
        }
        return Features.of("fit", columns)

    def _end_ids(
        self, ids: dict[str, int], keys: Callable[[list[str]], Iterable[str]]
    ) -> list[Array]:
        """The `ids` of the `keys` of the spellings' first words and last; then of the batch's."""
        ends = []
        for phrases in (self.distinct, self.batch.meant):
            firsts, lasts = np.tile(looked_up(ids, keys(phrases), -1, np.int64), (2, 1))
            parts = {i: each.split(" ") for i, each in enumerate(phrases) if " " in each}
            for found, end in ((firsts, 0), (lasts, -1)):
                found[list(parts)] = looked_up(ids, keys([p[end] for p in parts.values()]), -1)
            ends += [firsts, lasts]
        return ends

    def _pairs(self, *ids: Array) -> list[tuple[Array, Array]]:
        """From `_end_ids`, those that meet on each row's left, and on its right."""
        firsts, lasts, batch_firsts, batch_lasts = ids
        previous, following = self.batch.word_at[self.at - 1], self.batch.word_at[self.after]
        return [
            (batch_lasts[previous], firsts[self.index]),
            (lasts[self.index], batch_firsts[following]),
        ]

    @cached_property
    def _word_pairs(self) -> list[tuple[Array, Array]]:
        return self._pairs(*self._end_ids(self.batch.resources.counts.ids, neighbours))

    @cached_property
    def _associations(self) -> list[tuple[Array, Array]]:
        unigrams, bigrams = self.batch.resources.counts.matrices
        counts = unigrams, unigrams, bigrams, self.batch.resources.corpus_size
        return [_association(*pairs, counts, 0.2) for pairs in self._word_pairs]

    def _distant_agreement(self, endings: Array, of_words: Array) -> tuple[Array, Array]:
        """How the rows' `endings` go with the words beyond their neighbours, on each side."""
        before, after, pairs = self.batch.resources.counts.distant_endings
        counts, others = (before, after, pairs, max(before.sum(), 1)), of_words[self.batch.word_at]
        start, end = self.batch.bounds(self.at)

        def at(offset: int) -> Array:
            inside = (start <= self.at + offset) & (self.at + offset < end)
            return np.where(inside, others.take(self.at + offset, mode="clip"), -1)

        left = [_association(at(-distance), endings, counts, 2)[1] for distance in DISTANCES]
        right = [_association(endings, at(distance), counts, 2)[1] for distance in DISTANCES]
        return np.sum(left, axis=0), np.sum(right, axis=0)

    def _seen(self, mark: str, step: int) -> tuple[Array, Array]:
        """How often the token had its neighbour on one side, and each spelling's share of that."""
        seen, folded = self.batch.resources.counts.contexts, self.batch.folded
        positions = self.positions.tolist()
        beside = neighbours([folded[p + step] for p in positions])
        keys = [f"{mark}\t{word}\t{folded[p]}" for p, word in zip(positions, beside, strict=True)]
        uses = self.runs.spread(looked_up(seen, keys))
        rows, shares = np.flatnonzero(uses), np.full(len(uses), ABSENT)
        pairs = zip(self.runs.numbers[rows].tolist(), self.index[rows].tolist(), strict=True)
        became = looked_up(seen, [f"{keys[run]}\t{self.distinct[i]}" for run, i in pairs])
        shares[rows] = became / uses[rows]
        return uses, shares


def _association(firsts: Array, seconds: Array, counts: Any, added: float) -> tuple[Array, Array]:
    """The count of each pair of ids, and its PMI with `added` for smoothing. An unknown id is -1.

    `counts` are those of ids as the first, as the second, of pairs, and of all.
    """
    as_first, as_second, pairs, total = counts
    seen, known = pairs[firsts, seconds], (firsts >= 0) & (seconds >= 0)
    expected = as_first[firsts] * as_second[seconds] / total
    return seen * known, np.log((seen + added) / (expected + added)) * known
