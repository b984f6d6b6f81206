"""A job's settings, checked, and the plugins that they name, built."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from hydra.utils import get_object
from pydantic import BaseModel, ConfigDict, Field

from framework.core import discovery
from framework.core.errors import UserError, suggest
from framework.core.limits import Limits

_FORMS = {"bool", "int", "float", "str"}


class SplitSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    val_fraction: Annotated[float, Field(gt=0, lt=1)]
    train_fraction: Annotated[float, Field(gt=0, le=1)]
    folds: Annotated[int, Field(ge=2)]
    fold: Annotated[int, Field(ge=0)] | None


class Settings(BaseModel):
    """The composed config. conf/config.yaml says what each key means."""

    model_config = ConfigDict(extra="forbid")

    model: dict[str, Any]
    data: dict[str, Any]
    trainer: dict[str, Any]
    logger: dict[str, Any]
    split: SplitSettings
    limits: dict[str, int | None]
    seed: Annotated[int, Field(ge=0)]
    test: bool
    refit: bool | Literal["auto"]
    report: bool
    preprocess: Path | None
    output_dir: Path | None
    overwrite: bool
    resume: Path | None

    @classmethod
    def checked(cls, config: dict[str, Any]) -> "Settings":
        try:
            settings = cls(**config)
        except pydantic.ValidationError as error:
            raise _invalid(error, "", list(cls.model_fields)) from error
        if (settings.split.fold or 0) >= settings.split.folds:
            raise UserError(f"split.fold counts from 0, so must be below {settings.split.folds}.")
        if "task" not in settings.model:
            raise UserError("The model's config lacks `task: classification` or `normalization`.")
        if settings.preprocess and settings.task != "classification":
            raise UserError("preprocess goes with a classifier, and this model is a normalizer.")
        return settings

    @property
    def task(self) -> str:
        return str(self.model["task"])

    @property
    def distributed(self) -> bool:
        return str(self.trainer.get("strategy", "")).startswith("ddp")

    def input_limits(self) -> Limits:
        return Limits.given(self.limits)


def build(group: str, config: dict[str, Any], **supplied: Any) -> Any:
    """Call a config's `_target_` with its other keys. `task` is passed only if it is taken.

    Not `hydra.utils.instantiate`, which would resolve a path's `${...}` a second time.
    """
    if "_target_" not in config:
        raise UserError(f"The {group} config lacks a _target_.")
    target = _locate(config["_target_"])
    parameters = inspect.signature(target).parameters
    options = {key: value for key, value in config.items() if not key.startswith("_")}
    if "task" not in parameters:
        options.pop("task", None)
    options = {
        key: build(f"{group}.{key}", value)
        if isinstance(value, dict) and "_target_" in value
        else value
        for key, value in options.items()
    }
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        refuse_unknown(group, options, list(parameters))
    try:
        return target(**options, **supplied)
    except pydantic.ValidationError as error:
        raise _invalid(error, f"{group}.", list(parameters)) from error


def refuse_unknown(group: str, given: dict[str, Any], known: list[str]) -> None:
    for key in given.keys() - set(known):
        raise UserError(f"There is no setting {group}.{key}. {suggest(key, known)}")


def _locate(path: str) -> Callable[..., Any]:
    try:
        target: Callable[..., Any] = get_object(path)
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:  # Hydra's "error locating target" hides the real one
            cause = cause.__cause__
        plugin = discovery.providing(path)
        raise discovery.broken(plugin.name if plugin else f"behind {path}", cause) from error
    return target


def _invalid(error: pydantic.ValidationError, prefix: str, known: list[str]) -> UserError:
    """One line for each bad setting. A setting of several forms fails once for each form."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        location = list(map(str, problem["loc"]))
        # Besides keys, a location names the forms that were tried, such as "float".
        keys = [part for part in location[1:] if part.isidentifier() and part not in _FORMS]
        key = prefix + ".".join(location[:1] + keys)
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            return UserError(f"There is no setting {key}. {'' if keys else suggest(key, known)}")
        demand = problem["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        subject = f"{key}={problem['input']} should be" if location else "The settings conflict:"
        problems.setdefault(subject, []).append(demand.partition(", unable")[0])
    return UserError(
        "\n".join(f"{key} {' or '.join(demands)}." for key, demands in problems.items())
    )
