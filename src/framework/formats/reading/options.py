"""What a user may say about a file. docs/reference/data-formats.md describes each option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from framework.core.errors import UserError
from framework.core.limits import Limits


@dataclass(frozen=True)
class ReadOptions:
    """The settings of `data=file`, of which one that is left empty is found from the file:
    `format`, `encoding`, `delimiter`, `quoted`, `sheet`, `header`, `skip_rows`, `text_column`,
    `label_column`, `group_column`, `time_column`, `split_column`, `label_separator`,
    `skip_unlabelled` and `limits`.

    Attributes:
        remembered: How the training file was read (`Examples.facts`), and under "labels" the
            labels known so far. It takes the place of detection, and yields to the settings.
        training: Whether the file is training data, to which `limits.classes` applies.
        keep_rows: Whether the rows are to be written out again, so that examples keep them whole.
        origin: How the user gives options; None where there is no way to.
    """

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    sheet: str | None = None
    header: bool | None = None
    skip_rows: Sequence[str] = ()
    text_column: Sequence[str] = ()
    label_column: Sequence[str] = ()
    group_column: str | None = None
    time_column: str | None = None
    split_column: str | None = None
    label_separator: str | None = None
    skip_unlabelled: bool = False
    limits: Limits = field(default_factory=Limits)
    remembered: Mapping[str, Any] = field(default_factory=dict)
    training: bool = False
    keep_rows: bool = False
    origin: Literal["settings", "flags"] | None = "settings"

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UserError(f"No encoding {self.encoding}. Try utf-8 or cp1252.") from None

    def hint(self, lead: str, name: str, value: str | bool | list[str]) -> str:
        """A sentence to append to a message: `lead`, and how this user sets `name` to `value`."""
        if self.origin == "flags":
            flag = "--" + {"format": "input-format"}.get(name, name.replace("_", "-"))
            words = value if isinstance(value, list) else [value]
            words = [
                ("yes" if word else "no") if isinstance(word, bool) else word for word in words
            ]
            given = flag if name == "skip_unlabelled" else " ".join(f"{flag} {w}" for w in words)
        elif isinstance(value, list):
            given = f"'data.{name}=[{','.join(value)}]'"
        else:
            given = f"data.{name}={str(value).lower() if isinstance(value, bool) else value}"
        return f" {lead}: {given}." if self.origin else ""
