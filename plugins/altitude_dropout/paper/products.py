"""Rows of a sparse matrix times dense weights, differentiable, on any device.

Autograd's own sparse product is some thirty times slower backward than forward. Here the backward
pass is one more product, with the transpose.
"""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from altitude_dropout.compiling import compiled
from altitude_dropout.text.kernels import Ints
from framework import available_cores, thread_map

COMPILED_ENTRIES = 200_000  # below this, threads and Numba cost more than they save
COMPILED_SHARE = 0.25  # of the rows; for fewer, a pass over all of them doesn't pay

Pairs = NDArray[np.float32]


def sparse_rows(values: Any, columns: Ints, offsets: Ints, width: int) -> csr_array:
    """The CSR array of `values`, `columns` and `offsets`, with `width` columns. It copies none."""
    # SciPy would widen the columns to the offsets' type, doubling their memory.
    offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64, copy=False)
    return csr_array((values, columns, offsets), shape=(len(offsets) - 1, width))


class CountMatrix:
    """Values of shape (documents, features), with compiled products for two dense columns.

    Two classes need just two, the mean's and the variance's. Both products walk the transpose: its
    scattered reads and writes then fall on the documents' few numbers, which stay in the cache,
    and not on the features' many. That is up to three times as fast.
    """

    def __init__(self, by_document: csr_array) -> None:
        self.by_document = by_document

    def __getitem__(self, rows: Ints) -> "SparseRows":
        return SparseRows(self, rows)

    def times(self, weights: Pairs) -> Pairs:
        scatter = compiled(_scatter)

        def product(band: csr_array) -> Pairs:
            return scatter(band.data, band.indices, band.indptr, weights, band.shape[1])

        return np.concatenate(list(thread_map(product, self._bands.values())))

    def transpose_times(self, dense: Pairs) -> Pairs:
        gather = compiled(_gather)

        def product(start: int) -> Pairs:
            band = self._bands[start]
            return gather(band.data, band.indices, band.indptr, dense[start:])

        total, *others = thread_map(product, self._bands)
        for other in others:
            total += other
        return total

    @cached_property
    def _bands(self) -> dict[int, csr_array]:
        """For each core, the first of a run of documents and the transpose of their rows."""
        matrix, (height, width) = self.by_document, self.by_document.shape
        small = matrix.data.max() < 256 and not (matrix.data != matrix.data.round()).any()
        kind = np.uint8 if small else np.float32

        def transposed(bounds: tuple[int, int]) -> tuple[int, csr_array]:
            offsets = matrix.indptr[bounds[0] : bounds[1] + 1]
            entries = slice(offsets[0], offsets[-1])
            values, columns = matrix.data[entries].astype(kind), matrix.indices[entries]
            return bounds[0], sparse_rows(values, columns, offsets - offsets[0], width).T.tocsr()

        cuts = np.unique(np.linspace(0, height, available_cores() + 1, dtype=int))
        return dict(thread_map(transposed, itertools.pairwise(cuts.tolist())))


class SparseRows:
    """Distinct rows of a matrix."""

    def __init__(self, matrix: CountMatrix, rows: Ints) -> None:
        self.matrix, self.rows = matrix, rows
        self._on_device: dict[tuple[bool, torch.device], tuple[Tensor, Tensor, Tensor]] = {}

    @cached_property
    def selected(self) -> csr_array:
        return self.matrix.by_document[self.rows]

    def __matmul__(self, weights: Tensor) -> Tensor:
        product: Tensor = _Product.apply(weights, self)  # type: ignore[no-untyped-call]
        return product

    def times(
        self, dense: Tensor, transposed: bool, values: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """X·dense or Xᵀ·dense. A sum of embeddings is that product, and every device has it."""
        whole = self.matrix.by_document
        large = whole.nnz > COMPILED_ENTRIES and len(self.rows) >= COMPILED_SHARE * whole.shape[0]
        narrow = dense.is_cpu and dense.shape[1] <= 2 and dense.dtype == torch.float32
        if large and narrow and values is None:
            pairs = dense.expand(-1, 2).contiguous().numpy()
            return torch.from_numpy(self._compiled(pairs, transposed))[:, : dense.shape[1]]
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

    def _compiled(self, dense: Pairs, transposed: bool) -> Pairs:
        if not transposed:
            return self.matrix.times(dense).take(self.rows, axis=0)
        padded = np.zeros((self.matrix.by_document.shape[0], 2), np.float32)
        padded[self.rows] = dense
        return self.matrix.transpose_times(padded)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, rows: SparseRows) -> Tensor:
        context.rows = rows
        return rows.times(weights.detach(), transposed=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.rows.times(gradient, transposed=True), None


def _gather(values: Any, columns: Ints, offsets: Ints, dense: Pairs) -> Pairs:
    """A·dense, for A in CSR form."""
    product = np.empty((len(offsets) - 1, 2), np.float32)
    for row in range(len(product)):
        first = second = np.float32(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column = np.uint64(columns[entry])  # unsigned, which spares the test for wrapping round
            first += values[entry] * dense[column, 0]
            second += values[entry] * dense[column, 1]
        product[row, 0], product[row, 1] = first, second
    return product


def _scatter(values: Any, columns: Ints, offsets: Ints, dense: Pairs, width: int) -> Pairs:
    """Aᵀ·dense, for A in CSR form with `width` columns."""
    product = np.zeros((width, 2), np.float32)
    for row in range(len(dense)):
        first, second = dense[row, 0], dense[row, 1]
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column, value = np.uint64(columns[entry]), values[entry]
            product[column, 0] += value * first
            product[column, 1] += value * second
    return product
