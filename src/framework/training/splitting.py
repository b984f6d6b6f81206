"""Holding examples out for validation, for a fold, or to draw a learning curve.

Examples move in clusters: those of one group, and the copies of one text, stay on one side.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from framework.core.errors import UserError
from framework.tasks.copies import text_key

LONGEST_FOLDED = 300  # longer texts are copies only if they are equal, which is cheaper to see
Cluster = list[int]


class Splitter:
    """Chooses rows of a training split, evenly from each stratum.

    Args:
        strata: Each example's stratum, such as its class.
        keys: Lists with a key for each example. Two that share any key share a cluster.
        seed: Of the shuffling.
    """

    def __init__(
        self, strata: Sequence[Hashable], keys: Sequence[Sequence[Hashable]], seed: int
    ) -> None:
        self.strata, self.sizes = strata, Counter(strata)
        self.clusters = _clusters(len(strata), keys)
        random.Random(seed).shuffle(self.clusters)

    def held_out(self, fraction: float) -> set[int]:
        """About `fraction` of each stratum. Each keeps an example, and gives one if it has two."""
        wanted = {s: min(max(1, round(fraction * n)), n - 1) for s, n in self.sizes.items()}
        left, held = dict(self.sizes), set[int]()
        for cluster in self.clusters:
            counts = self._counts(cluster)
            nearer = sum(abs(wanted[s]) - abs(wanted[s] - n) for s, n in counts.items()) > 0
            if nearer and all(n < left[s] for s, n in counts.items()):
                held.update(cluster)
                for stratum, count in counts.items():
                    wanted[stratum] -= count
                    left[stratum] -= count
        return held or set(min(self.movable(), key=len, default=()))

    def folds(self, count: int) -> list[set[int]]:
        """Each row is in one fold, unless holding it out would leave its stratum untrained."""
        by_stratum: dict[Hashable, list[Cluster]] = {self.strata[c[0]]: [] for c in self.clusters}
        for cluster in self.movable():
            by_stratum[self.strata[cluster[0]]].append(cluster)
        folds: list[set[int]] = [set() for _ in range(count)]
        for clusters in by_stratum.values():
            for cluster in clusters:
                min(folds, key=len).update(cluster)
        return folds

    def thinned(self, fraction: float, held: set[int]) -> set[int]:
        """`fraction` of each stratum's other rows. A larger fraction's include a smaller one's."""
        others = defaultdict(list)
        for row in (row for cluster in self.clusters for row in cluster if row not in held):
            others[self.strata[row]].append(row)
        return {r for rows in others.values() for r in rows[: max(1, round(fraction * len(rows)))]}

    def movable(self) -> list[Cluster]:
        """The clusters that aren't all there is of some stratum."""
        return [
            cluster
            for cluster in self.clusters
            if all(count < self.sizes[s] for s, count in self._counts(cluster).items())
        ]

    def _counts(self, cluster: Cluster) -> dict[Hashable, int]:
        if len(cluster) == 1:
            return {self.strata[cluster[0]]: 1}
        return Counter(self.strata[row] for row in cluster)


def splitter(
    examples: Sequence[Any],
    strata: Sequence[Hashable],
    groups: Sequence[Hashable] | None,
    seed: int,
    copies_together: bool = True,
) -> Splitter:
    """A splitter that keeps groups whole, and copies too unless nothing could then be held out."""
    if groups is not None and len(groups) != len(examples):
        raise UserError(f"The data has {len(groups):,} groups for {len(examples):,} examples.")
    keys = [] if groups is None else [groups]
    if copies_together:
        strict = Splitter(strata, [*keys, [copy_key(e.text) for e in examples]], seed)
        if len(strict.clusters) == len(examples) or strict.movable():
            return strict
    return Splitter(strata, keys, seed)


def copy_key(text: str) -> str:
    """What the copies of a text share, whatever their capitals and spacing."""
    return text.strip() if len(text) > LONGEST_FOLDED else text_key(text)


def _clusters(size: int, keys: Sequence[Sequence[Hashable]]) -> list[Cluster]:
    """The connected components of the rows, in order of their first rows, by union-find."""
    parents = list(range(size))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for column in keys:
        first: dict[Hashable, int] = {}
        for row, key in enumerate(column):
            if (earlier := first.setdefault(key, row)) != row:
                parents[root(row)] = root(earlier)
    members = defaultdict(list)
    for row in range(size):
        members[root(row)].append(row)
    return list(members.values())
