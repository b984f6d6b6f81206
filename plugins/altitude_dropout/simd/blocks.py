"""Working on a few scores at a time, so that no array of features times all scores is needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text.kernels import Floats, Ints
from framework import available_cores, thread_map

Result = TypeVar("Result")
Lanes = tuple[int, ...]
Matrix = tuple[Ints, ...]  # the fields of `Rows`

WIDTHS = (1, 4, 16)  # of a block. Each is compiled apart, and 16 floats fill a cache line
TABLE_BYTES = 400_000_000  # for all threads together, which is two tables at their largest
MAX_FEATURES = 2_000_000


def block_width(scores: int) -> int:
    """How many of `scores` make a block."""
    return next((width for width in WIDTHS if width >= scores), WIDTHS[-1])


def max_features(scores: int) -> int:
    """The most features that a model of so many `scores` may have."""
    return min(MAX_FEATURES, TABLE_BYTES // (2 * 2 * 4 * block_width(scores)))


@dataclass
class Blocks:
    """Scores in blocks, and the tables that kernels work in.

    A table has two rows for each feature, which lie side by side in memory, and a column, or lane,
    for each score of one block.

    Attributes:
        features: How many there are.
        scores: Likewise.
        in_order: Do one block after another, as processes that exchange them must.
    """

    features: int
    scores: int
    in_order: bool

    def __post_init__(self) -> None:
        self.width = block_width(self.scores)
        self.lanes = (0,) * self.width
        self.numbers = range(-(-self.scores // self.width))
        self._tables: LifoQueue[Floats] = LifoQueue()

    def map(self, function: Callable[[int, Floats], Result]) -> Iterator[Result]:
        """Yield `function(block, table)` for each block, with a table of zeros that it borrows."""
        affordable = max(1, TABLE_BYTES // (2 * 4 * self.features * self.width))
        threads = 1 if self.in_order else min(affordable, available_cores(), len(self.numbers))
        for _ in range(threads - self._tables.qsize()):
            self._tables.put(self._new_table())

        def lend(block: int) -> Result:
            table = self._tables.get()
            try:
                table.fill(0)
                return function(block, table)
            finally:
                self._tables.put(table)

        return thread_map(lend, self.numbers) if threads > 1 else map(lend, self.numbers)

    def free(self) -> None:
        """Give up the tables, which are otherwise kept for the next `map`."""
        self._tables = LifoQueue()

    def span(self, block: int) -> range:
        """The scores of `block`. The last block may have fewer than it has lanes."""
        return range(block * self.width, min((block + 1) * self.width, self.scores))

    def columns(self, array: NDArray[Any], block: int, dtype: Any = np.float32) -> NDArray[Any]:
        """The columns of `array` for the scores of `block`, as `dtype`, with 0 in spare lanes."""
        span, lanes = self.span(block), np.zeros((len(array), self.width), dtype)
        lanes[:, : len(span)] = array[:, span.start : span.stop]
        return lanes

    def _new_table(self) -> Floats:
        """Aligned with the cache's lines. torch would do that, but doesn't ask for huge pages."""
        size = 2 * self.features * self.width
        room = np.empty(size + 16, np.float32)
        start = -room.ctypes.data % 64 // 4
        return room[start : start + size].reshape(-1, self.width)
