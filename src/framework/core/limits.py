"""Bounds on input that real use stays far below, so that a wrong file fails fast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from framework.core.errors import UserError, excerpt, suggest


@dataclass(frozen=True)
class Limits:
    document_characters: int = 50_000_000
    token_characters: int = 1_000_000
    classes: int = 2_000
    unpacked_bytes: int = 20_000_000_000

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

    def exceeded(self, name: str, problem: str) -> UserError:
        return UserError(
            f"{problem}, over the limit of {getattr(self, name):,}. If that is intended, raise it: "
            f"limits.{name}=N in training, or --limit {name}=N."
        )

    def check_text(self, text: str, where: str) -> None:
        if len(text) > self.document_characters:
            problem = f"{where} has {len(text):,} characters"
            raise self.exceeded("document_characters", problem)
        if len(text) > self.token_characters:
            longest = max(map(len, text.split()), default=0)
            if longest > self.token_characters:
                problem = f"{where} has a token of {longest:,} characters"
                raise self.exceeded("token_characters", problem)

    def checked(self, texts: Sequence[str]) -> list[str]:
        """`texts` as a list, if it is a sequence of strings within the limits."""
        if isinstance(texts, str):
            raise UserError(f"Expected a list of texts, not one string: use [{excerpt(texts)}].")
        texts = list(texts)
        short = min(self.document_characters, self.token_characters)
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise UserError(f"Text {number} is {excerpt(text)}, which is not a string.")
            if len(text) > short:
                self.check_text(text, f"Text {number}")
        return texts
