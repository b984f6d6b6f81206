"""The examples of classification."""

from typing import NamedTuple


class Document(NamedTuple):
    """A text and its label. In multi-label data every document's `label` is a tuple."""

    text: str
    label: str | tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else tuple(self.label)

    @property
    def multilabel(self) -> bool:
        return not isinstance(self.label, str)
