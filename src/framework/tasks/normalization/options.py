"""The options of every normalizer."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import Field, InstanceOf

from framework.core.options import Flag, Local, Options

File = str | InstanceOf[PathLike[str]]


class NormalizerOptions(Options):
    """Which edits a normalizer makes."""

    threshold: Annotated[float | None, Flag(float, "P")] = Field(
        default=None, ge=0, le=1, description="Make no edit that is less likely."
    )
    dictionary: Annotated[File | Mapping[str, str] | None, Flag(Path, "FILE"), Local] = Field(
        default=None, description="A normalizer's further replacements."
    )
    protect: Annotated[File | InstanceOf[Iterable[str]] | None, Flag(Path, "FILE"), Local] = Field(
        default=None, description="Words that a normalizer never changes."
    )
    protect_structure: bool = Field(
        default=True, description="A normalizer leaves code, paths, markup and placeholders alone."
    )
