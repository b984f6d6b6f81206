"""Features by name. A forest records the names that it was grown on, and finds them again.

So a column may be added anywhere, and older models ignore it. One that a released model uses must
keep its name and its meaning.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from altitude_ranker.language.spelling import Array

ABSENT = -1.0  # for a feature that doesn't apply; all true values are above it


@dataclass
class Features:
    """A matrix of `values`, of shape (rows, names), whose columns have `names`."""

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
        values = np.empty((len(parts[0]), len(names)), np.float32)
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
        """The rows that a NumPy `index` selects."""
        return Features(self.names, self.values[index])

    def without(self, prefixes: Sequence[str]) -> "Features":
        """All columns but those whose name starts with one of `prefixes`."""
        kept = [i for i, name in enumerate(self.names) if not name.startswith(tuple(prefixes))]
        if len(kept) == len(self.names):
            return self
        return Features(tuple(self.names[i] for i in kept), self.values[:, kept])


def looked_up(table: Mapping[str, float], keys: Iterable[str], default: float = 0) -> Array:
    """The value of each of `keys` in `table`, or `default`."""
    return np.fromiter(map(table.get, keys, itertools.repeat(default)), np.float64)


def no_features() -> Features:
    """For when there are no rows."""
    return Features((), np.empty((0, 0), np.float32))
