"""The examples of classification."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Document(NamedTuple):
    """A labelled text.

    Attributes:
        text: What is classified.
        label: Its class. In multi-label data every document's `label` is a tuple.
    """

    text: str
    label: str | tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        """Its labels as a tuple, also if it has just one."""
        return as_labels(self.label)

    @property
    def multilabel(self) -> bool:
        """Whether it belongs to multi-label data."""
        return not isinstance(self.label, str)


def as_labels(label: str | Sequence[str]) -> tuple[str, ...]:
    """A `label`, or several, as a tuple."""
    return (label,) if isinstance(label, str) else tuple(label)


def indicator_matrix(documents: Sequence[Document], labels: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each of `documents` has each of `labels`, shape (documents, labels)."""
    index = {label: i for i, label in enumerate(labels)}
    truth = np.zeros((len(documents), len(labels)), bool)
    for row, document in enumerate(documents):
        for label in document.labels:
            if label in index:
                truth[row, index[label]] = True
    return truth


def label_lists(chosen: NDArray[np.bool_], labels: Sequence[str]) -> list[list[str]]:
    """The `labels` that each row of the indicator matrix `chosen` has."""
    lists: list[list[str]] = [[] for _ in range(len(chosen))]
    for row, column in np.argwhere(chosen).tolist():
        lists[row].append(labels[column])
    return lists
