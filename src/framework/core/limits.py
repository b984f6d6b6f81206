"""Bounds on input that real use stays far below, so that a wrong file fails fast."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from framework.core.errors import UserError, excerpt, suggest

# A character of a token. Scripts that are written without spaces make no tokens, however long:
# Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese.
_IN_TOKEN = (
    r"[^\s\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)
# Small files skip the ratio check.
_ANY_RATIO_BYTES, _ANY_RATIO_CELLS = 100_000_000, 2_000_000


@dataclass(frozen=True)
class Limits:
    """The most that is read.

    Attributes:
        document_characters: In a text, or a line of a file.
        token_characters: Between two spaces, in a script that has them.
        classes: In the training data.
        unpacked_bytes: Of an archive, a workbook, a Parquet file or a compressed file.
        compression_ratio: The bytes or cells that one byte of such a file unpacks to, once
            those are over 100 million or 2 million. Text has about 4.
    """

    document_characters: int = 50_000_000
    token_characters: int = 1_000_000
    classes: int = 2_000
    unpacked_bytes: int = 20_000_000_000
    compression_ratio: int = 200

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if type(value) is not int or value < 1:
                raise UserError(f"limits.{field.name} must be a positive integer, not {value!r}.")

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> "Limits":
        """The defaults, but for those of `values` that aren't None."""
        names = [field.name for field in fields(cls)]
        for name in values.keys() - set(names):
            raise UserError(f"There is no limit {name}. {suggest(name, names)}")
        return cls(**{name: value for name, value in values.items() if value is not None})

    @property
    def short(self) -> int:
        """The length up to which a text is within the limits, whatever it holds."""
        return min(self.document_characters, self.token_characters)

    def exceeded(self, name: str, problem: str) -> UserError:
        """The error for a `problem` with the limit `name`, which says how to raise it."""
        return UserError(
            f"{problem}, over the limit of {getattr(self, name):,}. If that is intended, raise it: "
            f"limits.{name}=N in training, or --limit {name}=N."
        )

    def check_text(self, text: str, where: str) -> None:
        """Refuse a `text` that is too long, or has too long a token. `where` names it."""
        if len(text) > self.document_characters:
            problem = f"{where} has {len(text):,} characters"
            raise self.exceeded("document_characters", problem)
        if len(text) > self.token_characters:
            long = rf"(?<!{_IN_TOKEN}){_IN_TOKEN}{{{self.token_characters + 1},}}"
            if token := re.search(long, text):
                problem = f"{where} has a token of {token.end() - token.start():,} characters"
                raise self.exceeded("token_characters", problem)

    def check_unpacked(self, name: str, size: int, packed: int, cells: int = 0) -> None:
        """Refuse the file `name` if `packed` bytes of it may not unpack to `size` or `cells`."""
        if size > self.unpacked_bytes:
            raise self.exceeded("unpacked_bytes", f"{name} unpacks to {size:,} bytes or more")
        most = self.compression_ratio * packed
        if size > max(_ANY_RATIO_BYTES, most) or cells > max(_ANY_RATIO_CELLS, most):
            problem = f"{name} unpacks to {max(size, cells) // packed:,} times its size"
            raise self.exceeded("compression_ratio", problem)

    def check_cells(self, name: str, cells: int, stored: int) -> None:
        """Refuse the table `name` if `stored` cells or bytes make far more `cells`."""
        if cells > max(_ANY_RATIO_CELLS, self.compression_ratio * stored):
            problem = (
                f"{name} spans {cells:,} cells, nearly all empty or alike (is there a stray value "
                f"far from the table?). That is {cells // stored:,} times what it stores"
            )
            raise self.exceeded("compression_ratio", problem)

    def checked(self, texts: Sequence[str]) -> list[str]:
        """`texts` as a list, if it is a sequence of strings within the limits."""
        if isinstance(texts, str):
            raise UserError(f"Expected a list of texts, not one string: use [{excerpt(texts)}].")
        texts = _one_column(texts)
        short = self.short
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise UserError(f"Text {number} is {excerpt(text)}, which is not a string.")
            if len(text) > short:
                self.check_text(text, f"Text {number}")
        return texts


def _one_column(texts: Any) -> list[Any]:
    """The items of a list, series or table of one column. A table would iterate over its names."""
    shape = getattr(texts, "shape", ())
    if isinstance(texts, Mapping) or (len(shape) > 1 and shape[1:] != (1,)):
        raise UserError("Expected a list of texts, not a table. Pass its column: table['text'].")
    if len(shape) == 2:
        texts = texts[texts.columns[0]] if hasattr(texts, "columns") else texts[:, 0]
    return list(texts)
