"""Rows of a sparse matrix times dense weights, differentiable, on any device.

Autograd's own sparse product is some thirty times slower backward than forward. Here the backward
pass is one more product, with the transpose.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from altitude_dropout.kernels import Ints, runnable
from framework import available_cores, thread_map

COMPILED_ENTRIES = 200_000  # below this, threads and Numba cost more than they save


class SparseRows:
    def __init__(self, matrix: csr_array, rows: Ints) -> None:
        self.matrix, self.rows = matrix, rows
        self._on_device: dict[tuple[bool, torch.device], tuple[Tensor, Tensor, Tensor]] = {}

    @cached_property
    def selected(self) -> csr_array:
        return self.matrix[self.rows]

    def __matmul__(self, weights: Tensor) -> Tensor:
        product: Tensor = _Product.apply(weights, self)  # type: ignore[no-untyped-call]
        return product

    def times(
        self, dense: Tensor, transposed: bool, values: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """X·dense or Xᵀ·dense. A sum of embeddings is that product, and every device has it."""
        narrow = dense.is_cpu and dense.shape[1] <= 2 and self.matrix.nnz > COMPILED_ENTRIES
        if narrow and values is None and dense.dtype == torch.float32:
            pair = dense.expand(-1, 2).contiguous().numpy()
            return torch.from_numpy(self._compiled(pair, transposed))[:, : dense.shape[1]]
        key = (transposed, dense.device)
        if key not in self._on_device:
            stored = self.selected.T.tocsr() if transposed else self.selected
            parts = (stored.indices, stored.indptr, stored.data)
            columns, offsets, data = (torch.from_numpy(part).to(dense.device) for part in parts)
            self._on_device[key] = columns, offsets, data
        columns, offsets, data = self._on_device[key]
        data = (values(data) if values else data).to(dense.dtype)
        options: dict[str, Any] = {"mode": "sum", "include_last_offset": True}
        return embedding_bag(
            columns, dense.contiguous(), offsets, per_sample_weights=data, **options
        )

    def _compiled(self, dense: Any, transposed: bool) -> Any:
        """Two classes need just two columns, the mean's and the variance's: one pass does both."""
        matrix = (self.matrix.data, self.matrix.indices, self.matrix.indptr)
        shares = np.array_split(np.arange(len(self.rows)), available_cores())
        if not transposed:
            gather = runnable(_gather, compiled=True)
            return np.concatenate(
                list(thread_map(lambda s: gather(*matrix, self.rows[s], dense), shares))
            )
        scatter, width = runnable(_scatter, compiled=True), self.matrix.shape[1]
        total, *others = thread_map(
            lambda s: scatter(*matrix, self.rows[s], dense[s], width), shares
        )
        for other in others:
            total += other
        return total


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, rows: SparseRows) -> Tensor:
        context.rows = rows
        return rows.times(weights.detach(), transposed=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.rows.times(gradient, transposed=True), None


def _gather(values: Any, columns: Ints, offsets: Ints, rows: Ints, weights: Any) -> Any:
    product = np.empty((len(rows), 2), np.float32)
    for i, row in enumerate(rows):
        first = second = np.float32(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column = np.uint64(columns[entry])  # unsigned, which spares the test for wrapping round
            first += values[entry] * weights[column, 0]
            second += values[entry] * weights[column, 1]
        product[i, 0], product[i, 1] = first, second
    return product


def _scatter(values: Any, columns: Ints, offsets: Ints, rows: Ints, dense: Any, width: int) -> Any:
    product = np.zeros((width, 2), np.float32)
    for i, row in enumerate(rows):
        first, second = dense[i, 0], dense[i, 1]
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column = np.uint64(columns[entry])
            product[column, 0] += values[entry] * first
            product[column, 1] += values[entry] * second
    return product
