"""Sharing documents among the processes of a distributed run, and adding up what they find."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text.kernels import Ints

Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Shard:
    """Every `size`-th document, from number `rank`. By default, all of them.

    Attributes:
        rank: This process's number.
        size: How many processes there are.
        gather: Gives every process's value, as `Run.gather` does.
    """

    rank: int = 0
    size: int = 1
    gather: Callable[[Any], list[Any]] = lambda value: [value]

    @property
    def documents(self) -> slice:
        """This process's documents, among all."""
        return slice(self.rank, None, self.size)

    def holds(self, rows: Ints) -> NDArray[np.bool_]:
        """Whether each of `rows` is this process's."""
        return np.asarray(rows % self.size == self.rank)

    def local(self, rows: Ints) -> Ints:
        """Where this process's matrix has those of `rows` that it holds."""
        return rows[self.holds(rows)] // self.size

    def summed(self, array: Array) -> Array:
        """The contiguous `array`, after the other processes' have been added to it in place."""
        if self.size > 1:
            import torch  # naive Bayes does without

            torch.distributed.all_reduce(torch.from_numpy(array))
        return array

    def share(self, array: NDArray[Any]) -> None:
        """Overwrite each document's row of `array` with that of the process that holds it."""
        array[~self.holds(np.arange(len(array)))] = 0
        self.summed(array)

    def assembled(self, part: Array, rows: Ints) -> NDArray[Any]:
        """An array for all of `rows`, from each process's `part` for those that it holds."""
        if self.size == 1:
            return part
        whole = np.zeros((len(rows), *part.shape[1:]), part.dtype)
        whole[self.holds(rows)] = part
        return self.summed(whole)
