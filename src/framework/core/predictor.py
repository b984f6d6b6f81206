"""A model's predicting half."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from framework.core import state
from framework.core.errors import UserError, suggest
from framework.core.limits import Limits
from framework.core.results import Table


@dataclass(eq=False)
class Predictor(ABC):
    """A model's predicting half. Subclass your task's base, such as `Classifier`, as a dataclass.

    Fields that are NumPy arrays, dicts of them, other predictors, lists or dicts of those, or JSON
    are saved and loaded for you. The plugin's package exports the class, and imports neither
    Lightning nor Hydra to do so. Threads share a predictor, so predicting mustn't change it.

    Attributes:
        task: The name of its task.
        adjustable: The attributes that `framework.load` and `--set` may change.
        requirements: The packages that it needs in order to predict, for `altitude export`.
        limits: Bounds on the texts that it takes.
    """

    task: ClassVar[str]
    adjustable: ClassVar[tuple[str, ...]] = ()
    requirements: ClassVar[tuple[str, ...]] = ()
    limits = Limits()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__repr__" not in vars(cls):  # else @dataclass writes one that prints every weight
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        labels = getattr(self, "labels", None)
        return f"<{type(self).__name__}: {self.task}{f', {len(labels)} labels' if labels else ''}>"

    @cached_property
    def saved_metadata(self) -> dict[str, Any]:
        """JSON and arrays that the framework saves beside the plugin's own fields."""
        return {}

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> list[Any]:
        """One answer for each of `texts`."""

    def nested_predictors(self) -> dict[str, Any]:
        """The attributes that hold other predictors, which are saved as models of their own."""
        values = {field.name: getattr(self, field.name, None) for field in fields(self)}
        return {name: value for name, value in values.items() if _holds_predictors(value)}

    def save(self, folder: Path) -> None:
        """Write the fields, except `nested_predictors`, into the existing `folder`."""
        names = [field.name for field in fields(self) if field.name not in self.nested_predictors()]
        state.write(folder, {name: getattr(self, name) for name in names})

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        """Read what `save` wrote into `folder`. `parts` are the fields that hold predictors."""
        return cls(**state.read(folder), **parts)

    def adjust(self, **options: Any) -> None:
        """Change how the model predicts, without retraining. `options` are of `adjustable`."""
        for name, value in options.items():
            if name not in self.adjustable:
                raise UserError(
                    f"This model has no option {name}. {suggest(name, self.adjustable)}"
                )
            setattr(self, name, value)

    def with_options(self, **options: Any) -> Self:
        """A copy that shares the weights, and predicts with `options` as `adjust` takes them."""
        copy = object.__new__(type(self))  # copy.copy would drop what __getstate__ leaves out
        vars(copy).update(vars(self), saved_metadata=self.saved_metadata)
        copy.adjust(**options)
        return copy

    def analyze(self, examples: Sequence[Any]) -> list[Table]:
        """The model's own tables on labelled `examples`, for the report and `altitude evaluate`."""
        return []


def _holds_predictors(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return bool(value) and all(isinstance(member, Predictor) for member in members)
    return isinstance(value, Predictor)
