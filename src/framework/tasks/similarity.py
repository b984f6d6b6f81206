"""How alike texts are without a model: the cosine of their character trigrams."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from framework.tasks.copies import text_key

CHARACTERS_COMPARED = 600
ROWS_AT_ONCE = 500


def trigram_vectors(texts: Sequence[str]) -> scipy.sparse.csr_array:
    """Unit vectors of the character trigrams that start each of `texts`, weighted by their IDF."""
    columns: dict[str, int] = {}
    indices, offsets = [], [0]
    for text in texts:
        padded = f" {text_key(text[:CHARACTERS_COMPARED])} ".ljust(3)
        trigrams = dict.fromkeys(padded[i : i + 3] for i in range(len(padded) - 2))
        indices += [columns.setdefault(trigram, len(columns)) for trigram in trigrams]
        offsets.append(len(indices))
    values = (1 + np.log((1 + len(texts)) / (1 + np.bincount(indices))))[indices]
    norms = np.sqrt(np.add.reduceat(values**2, offsets[:-1]))
    values /= np.repeat(norms, np.diff(offsets))
    return scipy.sparse.csr_array((values.astype(np.float32), indices, offsets))


def similarities(
    vectors: scipy.sparse.csr_array, others: scipy.sparse.csr_array
) -> Iterator[NDArray[np.float32]]:
    """The cosines of `vectors` with all `others`, for some rows of `vectors` at a time.

    Few cosines are 0, so one sparse product would be far bigger.
    """
    transposed = others.T.tocsr()
    for first in range(0, vectors.shape[0], ROWS_AT_ONCE):
        yield (vectors[first : first + ROWS_AT_ONCE] @ transposed).toarray()
