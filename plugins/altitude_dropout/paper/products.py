"""A sparse matrix times dense weights, differentiable, on any device."""

from typing import Any, NamedTuple

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag


class Sparse(NamedTuple):
    """A matrix in CSR form, as tensors that Lightning can move to a device."""

    values: Tensor
    columns: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, matrix: csr_array) -> "Sparse":
        """From a SciPy `matrix`, whose memory it shares."""
        return cls(*map(torch.from_numpy, (matrix.data, matrix.indices, matrix.indptr)))

    def squared(self) -> "Sparse":
        """Entry by entry."""
        return self._replace(values=self.values**2)

    def times(self, dense: Tensor) -> Tensor:
        """X·`dense`. A sum of embeddings is that product, and every device has it."""
        return embedding_bag(
            self.columns,
            dense.contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=self.values.to(dense.dtype),
            include_last_offset=True,
        )


def product(matrix: Sparse, transpose: Sparse, weights: Tensor) -> Tensor:
    """`matrix`·`weights`, whose gradient is one more product, with the `transpose`.

    Autograd's own backward pass would sort all the corpus's entries by column at every step.
    """
    result: Tensor = _Product.apply(weights, matrix, transpose)  # type: ignore[no-untyped-call]
    return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, matrix: Sparse, transpose: Sparse) -> Tensor:
        context.transpose = transpose
        return matrix.times(weights.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transpose.times(gradient), None, None
