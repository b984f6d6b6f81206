"""A predictor's options: one typed model, from which its flags, HTTP fields and keywords follow."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from framework.core.errors import UserError, suggest


@dataclass(frozen=True)
class Flag:
    """In an option's annotation: how the command line takes it.

    Attributes:
        parse: Turns the typed word into a value.
        metavar: What `--help` calls that word.
    """

    parse: type
    metavar: str


class Local:
    """In an option's annotation: a request can't set it, since it names a file or a device."""


class Options(BaseModel):
    """What changes a model's answers without retraining. Each field has a default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,  # most predictions set no option, and needn't wait for a validator
    )

    device: Annotated[str, Local, Flag(str, "DEVICE")] = Field(
        default="cpu", description="Where a neural model predicts: cpu, cuda, cuda:INDEX or mps."
    )

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """The `given` options. A wrong name or value raises a `UserError`."""
        for name in given.keys() - cls.model_fields.keys():
            raise UserError(f"This model has no option {name}. {suggest(name, cls.model_fields)}")
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        try:
            return cls(**plain)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            expected = problem["msg"].removeprefix("Input ").removeprefix("Value error, ")
            raise UserError(f"{name} {expected}, not {reprlib.repr(plain[name])}.") from error

    @classmethod
    def request_fields(cls) -> dict[str, FieldInfo]:
        """The options that the sender of an HTTP request may set."""
        return {name: info for name, info in cls.model_fields.items() if Local not in info.metadata}
