"""Holding examples out for validation, for a fold, or to draw a learning curve.

Examples move in clusters: those of one group, and the near-copies of one text, stay on one side.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any

from framework.core.errors import UserError
from framework.tasks.copies import text_key
from framework.tasks.near_copies import connected, near_copies

# The versions of the split, by what each keeps together beside groups.
NO_COPIES, EXACT_COPIES, NEAR_COPIES = 1, 2, 3
NEWEST_FRACTION = 0.2
FEWEST_NEWEST = 20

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

    def unscorable(self) -> list[Hashable]:
        """The strata of several rows, of which none can be held out."""
        scorable = {self.strata[row] for cluster in self.movable() for row in cluster}
        return [s for s, size in self.sizes.items() if size > 1 and s not in scorable]

    def is_representative(self) -> bool:
        """Whether most of the strata that have several rows can be held out."""
        return 2 * len(self.unscorable()) < max(sum(n > 1 for n in self.sizes.values()), 1)

    def _counts(self, cluster: Cluster) -> dict[Hashable, int]:
        if len(cluster) == 1:
            return {self.strata[cluster[0]]: 1}
        return Counter(self.strata[row] for row in cluster)


def splitter(
    examples: Sequence[Any],
    strata: Sequence[Hashable],
    groups: Sequence[Hashable] | None,
    seed: int,
    version: int = NEAR_COPIES,
) -> Splitter:
    """A splitter that keeps `groups` whole, and near-copies too as far as the data allows.

    Where most classes are one template each, or even one text, holding those together would leave
    nothing to validate on. A run that an earlier release began resumes with its `version`.
    """
    if groups is not None and len(groups) != len(examples):
        raise UserError(f"The data has {len(groups):,} groups for {len(examples):,} examples.")
    keys, texts = [] if groups is None else [groups], [example.text for example in examples]
    if version < NEAR_COPIES:
        return _earlier_splitter(texts, strata, keys, seed, version)
    for copies in (near_copies, lambda texts: list(map(text_key, texts))):
        strict = Splitter(strata, [*keys, copies(texts)], seed)
        if strict.is_representative():
            return strict
    loose = Splitter(strata, keys, seed)
    if groups is not None and not loose.is_representative():
        raise UserError(
            f"With {len(set(groups)):,} groups of {len(examples):,} training examples, no split "
            f"can be scored: {len(loose.unscorable()):,} of {len(loose.sizes):,} classes can't be "
            "held out without taking all examples of some class. Add examples from other groups, "
            "give data.val, or leave out data.group_column."
        )
    return loose


def by_time(examples: Sequence[Any], times: Sequence[datetime | None]) -> tuple[Cluster, Cluster]:
    """The older rows, and the newest fifth less its near-copies of older texts.

    Rows of one time stay together, and those without a time count as older. The second list is
    empty if it would be too short to score on, or if it would leave too little to learn from.
    """
    dated = sorted(time for time in times if time)
    cuts = {time: rank for rank, time in reversed(list(enumerate(dated))) if time > dated[0]}
    if not cuts:
        return list(range(len(examples))), []
    cut = min(cuts, key=lambda time: abs(cuts[time] - (1 - NEWEST_FRACTION) * len(dated)))
    older = [row for row, time in enumerate(times) if not time or time < cut]
    clusters = near_copies([example.text for example in examples])
    seen = {clusters[row] for row in older}
    newest = [row for row, cluster in enumerate(clusters) if cluster not in seen]
    return older, newest if FEWEST_NEWEST <= len(newest) <= 2 * len(older) else []


def _earlier_splitter(
    texts: list[str], strata: Sequence[Hashable], keys: list[Any], seed: int, version: int
) -> Splitter:
    """Exact copies stay together if `version` says so, and if anything can then be held out."""
    if version == EXACT_COPIES:
        copies = [text.strip() if len(text) > 300 else text_key(text) for text in texts]
        if (strict := Splitter(strata, [*keys, copies], seed)).movable():
            return strict
    return Splitter(strata, keys, seed)


def _clusters(size: int, keys: Sequence[Sequence[Hashable]]) -> list[Cluster]:
    """The rows that any of `keys` links, in order of their first rows."""
    pairs = []
    for column in keys:
        first: dict[Hashable, int] = {}
        pairs += [(r, f) for r, key in enumerate(column) if (f := first.setdefault(key, r)) != r]
    members = defaultdict(list)
    for row, component in enumerate(connected(size, pairs)):
        members[component].append(row)
    return list(members.values())
