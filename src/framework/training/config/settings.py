"""A job's settings, resolved and checked. Hydra goes no further than this."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, ConfigDict, Field

from framework.core.errors import UserError
from framework.core.limits import Limits
from framework.storage.settings import filled
from framework.training.config.building import invalid_settings


class SplitSettings(BaseModel):
    """The settings under `split`."""

    model_config = ConfigDict(extra="forbid")

    val_fraction: Annotated[float, Field(gt=0, lt=1)]
    train_fraction: Annotated[float, Field(gt=0, le=1)]
    folds: Annotated[int, Field(ge=2)]
    fold: Annotated[int, Field(ge=0)] | None
    cross_validate: bool | Literal["auto"]


class Settings(BaseModel):
    """The composed config. conf/config.yaml says what each key means.

    A setting that is younger than release 0.2.0 has a default here too, for users' copies of
    that file. Other keys are the user's own, such as those that interpolations refer to.
    """

    model_config = ConfigDict(extra="allow")

    model: dict[str, Any]
    data: dict[str, Any]
    trainer: dict[str, Any]
    logger: dict[str, Any] | None = None
    callbacks: dict[str, Any] | list[Any] | None = None
    split: SplitSettings
    limits: dict[str, int | None]
    seed: Annotated[int, Field(ge=0)]
    test: bool
    refit: bool | Literal["auto"]
    report: bool
    report_full_text: bool = False
    preprocess: Path | None
    teacher: Path | dict[str, Any] | None = None
    unlabelled: Path | list[Path] | None = None
    classes: Path | None = None
    output_dir: Path | None
    overwrite: bool
    resume: Path | None
    rerun: Path | None = None
    init_from: Path | None = None

    @classmethod
    def of(cls, config: DictConfig) -> "Settings":
        """Resolve and check a composed `config`."""
        resolved = _without_missing(OmegaConf.to_container(config, resolve=True), "")
        try:
            settings = cls(**resolved)
        except pydantic.ValidationError as error:
            raise invalid_settings(error, "", list(cls.model_fields)) from error
        settings._refuse_typos(str(OmegaConf.to_container(config)))
        if (settings.split.fold or 0) >= settings.split.folds:
            raise UserError(f"split.fold counts from 0, so must be below {settings.split.folds}.")
        if "task" not in settings.model:
            raise UserError("The model's config lacks its task, such as `task: classification`.")
        return settings

    @property
    def task(self) -> str:
        return str(self.model["task"])

    def plain(self) -> dict[str, Any]:
        """All the settings, as values that YAML can hold."""
        plain: dict[str, Any] = _plain(self.model_dump())
        return plain

    def of_model(self, chosen: dict[str, Any]) -> dict[str, Any]:
        """Those under `model`, for its manifest, with the values that were `chosen` from data."""
        model = filled(self.plain(), chosen)["model"]
        return {key: value for key, value in model.items() if key != "_target_"}

    def input_limits(self) -> Limits:
        return Limits.given(self.limits)

    def _refuse_typos(self, unresolved: str) -> None:
        """A user's key that nothing refers to, and that looks like a setting, was meant as one."""
        groups = {"model": self.model, "data": self.data, "trainer": self.trainer}
        groups["split"] = dict(self.split)
        for key in self.model_extra or ():
            if re.search(rf"[{{:,. ]{re.escape(key)}[.,}}\[]", unresolved):
                continue
            if key in ("ckpt_path", "resume_from_checkpoint"):
                raise UserError(
                    f"There is no setting {key}. To start from a checkpoint's weights, use "
                    "init_from=FILE; to go on with an interrupted run, resume=RUN."
                )
            meant = difflib.get_close_matches(key, type(self).model_fields, n=1, cutoff=0.8)
            meant += [f"{group}.{key}" for group, settings in groups.items() if key in settings]
            if meant:
                raise UserError(f"There is no setting {key}. Did you mean {' or '.join(meant)}?")


def _plain(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return list(map(_plain, node))
    return str(node) if isinstance(node, Path) else node


def _without_missing(node: Any, key: str) -> Any:
    """Refuse a value left at `???`, except under `_partial_`, where the caller supplies it."""
    if isinstance(node, list):
        return [_without_missing(member, f"{key}{i}.") for i, member in enumerate(node)]
    if isinstance(node, dict):
        return {
            name: _without_missing(value, f"{key}{name}.")
            for name, value in node.items()
            if not (node.get("_partial_") and value == "???")
        }
    if node == "???":
        raise UserError(f"{key[:-1]} needs a value: {key[:-1]}=VALUE.")
    return node
