"""The data that a plugin provides, and that a learner receives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

Example = TypeVar("Example")


@dataclass
class Splits(Generic[Example]):
    """What a data plugin's function returns.

    Attributes:
        train: The examples to learn from. Without `val`, part of them is held out.
        val: The examples to choose settings on.
        test: The examples to score the final model on.
        groups: A key for each of `train`. Examples with one key stay on one side of every split.
        times: When each of `train` was written, in UTC without a zone; None where unknown.
        scored: False for made-up examples, scores on which would say nothing of real text.
        metadata: JSON that the saved model keeps as `saved_metadata`, such as its text columns.
    """

    train: list[Example]
    val: list[Example] | None = None
    test: list[Example] | None = None
    groups: list[str] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    times: list[datetime | None] | None = None
    scored: bool = True


class SoftLabels(NamedTuple):
    """Texts as a teacher labelled them.

    Attributes:
        texts: The texts, none of which has a true label.
        labels: The names of the columns of `probabilities`.
        probabilities: Shape (texts, labels).
    """

    texts: list[str]
    labels: list[str]
    probabilities: np.ndarray


@dataclass
class TrainingData(Generic[Example]):
    """What a model learns from.

    Attributes:
        examples: The labelled examples, in their files' order.
        held_out: For each example, whether it is for validation.
        weights: Each example's weight in the loss, for a learner that `takes_weights`.
        unlabelled: Texts without labels, for a learner that is `semi_supervised`.
        soft_labels: A teacher's probabilities, for a learner that is `teachable`.
        classes: Each class's name and its description, which may be empty, for a learner that is
            `zero_shot`. If given, they include the labels of all `examples`.
    """

    examples: list[Example]
    held_out: list[bool]
    weights: list[float] | None = None
    unlabelled: Sequence[str] = ()
    soft_labels: SoftLabels | None = None
    classes: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def train(self) -> list[Example]:
        """The examples to learn from."""
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if not held]

    @cached_property
    def val(self) -> list[Example]:
        """The examples to choose settings on."""
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if held]
