"""The options of every classifier. They change answers, and never probabilities."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from framework.core.options import Flag, Options
from framework.formats.reading.cells import as_label


def _label_as_text(label: Any) -> Any:
    return as_label(label) if isinstance(label, int | float) else label


class ClassifierOptions(Options):
    """When a classifier withholds its answer, and what it gives instead."""

    top: Annotated[int | None, Flag(int, "K")] = Field(
        default=None, ge=1, description="Add this many likeliest labels, with their confidence."
    )
    threshold: Annotated[float | None, Flag(float, "P")] = Field(
        default=None, ge=0, le=1, description="Give no label that is less likely."
    )
    min_precision: Annotated[float | None, Flag(float, "P")] = Field(
        default=None, gt=0, lt=1, description="Answer so that this share of the answers is right."
    )
    fallback: Annotated[str | None, Flag(str, "LABEL"), BeforeValidator(_label_as_text)] = Field(
        default=None, max_length=1000, description="The label of a text that gets no answer."
    )
    at_least_one: bool = Field(
        default=False, description="A multi-label model gives its likeliest label rather than none."
    )

    @property
    def abstains(self) -> bool:
        """Whether they ask for anything to be done about texts without an answer."""
        return self.threshold is not None or self.fallback is not None
