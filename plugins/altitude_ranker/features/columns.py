"""Features by name. A forest records the names that it was grown on, and finds them again.

So a column may be added anywhere, and older models ignore it. One that a released model uses must
keep its name and its meaning.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from altitude_ranker.language.spelling import Array

ABSENT = -1.0  # for a feature that doesn't apply; all true values are above it


@dataclass
class Features:
    """A matrix of `values`, of shape (rows, names), whose columns have `names`.

    It is made and read a column at a time, and so is kept in Fortran order.
    """

    names: tuple[str, ...]
    values: Array

    @classmethod
    def of(cls, prefix: str, columns: Mapping[str, Any]) -> "Features":
        """From `columns` of equal length, each of which is named `prefix`.KEY."""
        values = np.array(list(columns.values()), np.float32)
        return cls(tuple(f"{prefix}.{name}" for name in columns), values.T)

    @classmethod
    def side_by_side(cls, *parts: "Features") -> "Features":
        """The columns of all `parts`."""
        names = tuple(name for part in parts for name in part.names)
        values = np.empty((len(parts[0]), len(names)), np.float32, order="F")
        return cls(names, np.concatenate([part.values for part in parts], axis=1, out=values))

    @classmethod
    def stacked(cls, parts: Sequence["Features"]) -> "Features":
        """The rows of all `parts`."""
        used = [part for part in parts if len(part)] or parts[:1]
        return cls(used[0].names, np.concatenate([part.values for part in used]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Array:
        return self.values[:, self.names.index(name)]

    def rows(self, index: Any) -> "Features":
        """The rows whose numbers are in `index`."""
        return Features(self.names, self.values.T.take(index, axis=1).T)

    def without(self, prefixes: Sequence[str]) -> "Features":
        """All columns but those whose name starts with one of `prefixes`."""
        kept = [i for i, name in enumerate(self.names) if not name.startswith(tuple(prefixes))]
        if len(kept) == len(self.names):
            return self
        return Features(tuple(self.names[i] for i in kept), self.values[:, kept])


class Runs:
    """Rows that compete in runs of `sizes`. A run's first row is its token as it was typed.

    Trees can't compare rows by themselves, so many features compare a row with the rest of its run.

    Attributes:
        starts: Each run's first row.
        numbers: Each row's run.
        own: The first row of each row's run.
    """

    def __init__(self, sizes: Array) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes
        self.numbers = self.spread(np.arange(len(sizes)))
        self.own = self.spread(self.starts)

    @classmethod
    def of(cls, groups: Sequence[Sized]) -> "Runs":
        """With a row for each member of each of `groups`."""
        return cls(mapped(len, groups))

    def spread(self, values: Array) -> Array:
        """For each row, its run's one of `values`."""
        return values.repeat(self.sizes)

    def total(self, values: Array) -> Array:
        """For each row, the sum of `values` over its run."""
        return self.spread(np.add.reduceat(values, self.starts))

    def gain(self, values: Array) -> Array:
        """Each of `values` less its token's."""
        gain: Array = values - values[self.own]
        return gain

    def lead(self, values: Array) -> Array:
        """Each of `values` less the largest in its run."""
        lead: Array = values - self.spread(np.maximum.reduceat(values, self.starts))
        return lead

    def best_edit(self, values: Array, least: float = ABSENT) -> Array:
        """For each row, the largest of `values` in its run, where the token has `least`."""
        values = values.copy()
        values[self.starts] = least
        return self.spread(np.maximum.reduceat(values, self.starts))


def mapped(function: Callable[[Any], Any], items: Sequence[Any], kind: Any = np.int64) -> Array:
    """`function` of each of `items`, as an array of this `kind`."""
    return np.fromiter(map(function, items), kind, len(items))


def looked_up(
    table: Mapping[str, float], keys: Iterable[str], default: float = 0, kind: Any = np.float64
) -> Array:
    """The value of each of `keys` in `table`, or `default`, as an array of this `kind`."""
    return np.fromiter(map(table.get, keys, itertools.repeat(default)), kind)


def numbered(strings: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct `strings`, and for each of all its index among them."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    index = mapped(numbers.__getitem__, strings)
    return list(numbers), index


def no_features() -> Features:
    """For when there are no rows."""
    return Features((), np.empty((0, 0), np.float32))
