"""Giving labels back as the numbers or Booleans that they were. Inside a model, all are text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": {"true": True, "false": False}.__getitem__,
}


def restorer(labels: Sequence[str], metadata: Mapping[str, Any]) -> Callable[[str], Any] | None:
    """What turns the name of one of `labels` into its value, or None if the labels were text.

    The empty label becomes None. A fallback such as "human" stays text.
    """
    parse = _PARSERS.get(metadata.get("label_type", ""))
    if parse is None:
        return None

    def restore(name: str) -> Any:
        try:
            return parse(name)
        except (ValueError, KeyError):
            return name or None

    # A file of classes may have added a name to numbered labels.
    return None if any(isinstance(restore(label), str) for label in labels) else restore
