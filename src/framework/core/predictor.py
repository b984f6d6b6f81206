"""A model's predicting half."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import create_model

from framework.core import devices, state
from framework.core.console import say
from framework.core.limits import Limits
from framework.core.options import Options
from framework.core.results import Table


@dataclass(eq=False)
class Predictor(ABC):
    """A model's predicting half. Subclass your task's base, such as `Classifier`, as a dataclass.

    Fields that hold JSON, NumPy arrays, torch modules or other predictors are saved and loaded for
    you. The plugin's package exports the class, and imports neither Lightning nor Hydra to do so.
    Threads share a predictor, so predicting mustn't change it.

    Attributes:
        task: The name of its task.
        options_model: The options that `framework.load`, the commands and the server take.
        adjustable: Attributes that are options too, of the type that their field declares.
        requirements: All packages beyond NumPy that it needs to predict, for `altitude export`.
        uses_device: It computes on `device` by its own means. A torch module needs none.
        device: Where it predicts, as the option of that name set it.
        limits: Bounds on the texts that it takes.
    """

    task: ClassVar[str]
    options_model: ClassVar[type[Options]] = Options
    adjustable: ClassVar[tuple[str, ...]] = ()
    requirements: ClassVar[tuple[str, ...]] = ()
    uses_device: ClassVar[bool] = False
    device = "cpu"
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

    @cached_property
    def saved_options(self) -> list[dict[str, Any]]:
        """The options that each export gave it, which it is saved and loaded with."""
        return []

    @cached_property
    def prediction_options(self) -> Any:
        """The options in force, as an instance of `options_model`."""
        return self.options_model.model_construct()

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> list[Any]:
        """One answer for each of `texts`."""

    def nested_predictors(self) -> dict[str, Any]:
        """The attributes that hold other predictors, which are saved as models of their own."""
        values = {field.name: getattr(self, field.name, None) for field in fields(self)}
        return {name: value for name, value in values.items() if _holds_predictors(value)}

    def parts(self) -> list["Predictor"]:
        """The predictors directly inside this one."""
        return [part for value in self.nested_predictors().values() for part in _members(value)]

    def can_use_gpu(self) -> bool:
        """Whether the option `device` has an effect on it, or on a predictor inside it."""
        values = (getattr(self, field.name, None) for field in fields(self))
        has_module = any(map(devices.holds_module, values))
        return self.uses_device or has_module or any(part.can_use_gpu() for part in self.parts())

    def chosen_settings(self) -> dict[str, Any]:
        """The settings that calibration chose, after the learner could `Run.record` them."""
        return {}

    def notices(self) -> dict[str, str]:
        """The licence notices of others' data or weights in this model, by the source's name."""
        return {}

    def save(self, folder: Path) -> None:
        """Write the fields, except `nested_predictors`, into the existing `folder`."""
        nested = self.nested_predictors()
        names = [field.name for field in fields(self) if field.init and field.name not in nested]
        state.write(folder, {name: getattr(self, name) for name in names}, type(self).__module__)

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        """Read what `save` wrote into `folder`. `parts` are the fields that hold predictors."""
        return cls(**state.read(folder, cls.__module__), **parts)

    def adjust(self, **options: Any) -> None:
        """Change how the model predicts, without retraining, by `options`."""
        if not options:
            return
        checked = _all_options(type(self)).checked(options)
        values = {name: getattr(checked, name) for name in options}
        for name in values.keys() & set(self.adjustable):
            setattr(self, name, values.pop(name))
        if values.get("device", self.device) != self.device:
            self._move(values["device"])
        self.prediction_options = self.prediction_options.model_copy(update=values)

    def with_options(self, **options: Any) -> Self:
        """A copy that shares the weights, and predicts with `options` as `adjust` takes them."""
        copy = object.__new__(type(self))  # copy.copy would drop what __getstate__ leaves out
        vars(copy).update(vars(self), saved_metadata=self.saved_metadata)
        copy.adjust(**options)
        return copy

    def analyze(self, examples: Sequence[Any]) -> list[Table]:
        """The model's own tables on labelled `examples`, for the report and `altitude evaluate`."""
        return []

    def _move(self, device: str) -> None:
        """Put copies on `device` in place of the modules and parts, which others may share."""
        if not self.can_use_gpu():
            devices.check_name(device)
            say(f"This model can't use {device}, so it predicts on the CPU.")
            return
        devices.check_available(device)

        def moved(member: Any) -> Any:
            if isinstance(member, Predictor):
                return member.with_options(device=device) if member.can_use_gpu() else member
            return devices.copied(member, device) if devices.is_module(member) else member

        for field in fields(self):
            value = getattr(self, field.name, None)
            if _holds_predictors(value) or devices.holds_module(value):
                setattr(self, field.name, _map_members(moved, value))
        self.device = device


@cache
def _all_options(kind: type[Predictor]) -> type[Options]:
    """Its `options_model` with its `adjustable` attributes, which win a shared name."""
    types = {field.name: field.type for field in fields(kind) if not isinstance(field.type, str)}
    own: Any = {name: (types.get(name, Any), None) for name in kind.adjustable}
    return create_model("Options", __base__=kind.options_model, **own)


def _holds_predictors(value: Any) -> bool:
    members = _members(value)
    return bool(members) and all(isinstance(member, Predictor) for member in members)


def _members(value: Any) -> Collection[Any]:
    """Those of a dict, list or tuple, or else `value` alone."""
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple) else [value]


def _map_members(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: function(member) for key, member in value.items()}
    return list(map(function, value)) if isinstance(value, list | tuple) else function(value)
