"""A job's examples: loaded through the data plugin, and checked."""

import functools
import json
from dataclasses import replace
from typing import Any

import yaml

from framework import tasks
from framework.core import discovery
from framework.core.data import Splits, TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.privacy import mask
from framework.tasks.copies import text_key
from framework.training.config.building import build
from framework.training.config.settings import Settings


def refuse_other_task(settings: Settings, choices: dict[str, Any]) -> None:
    """Refuse data that isn't for the model's task, and name the data that is."""
    if settings.data.get("task", settings.task) == settings.task:
        return
    suitable = [
        file.stem
        for plugin in discovery.installed()
        for file in (plugin.conf.glob("data/*.yaml") if plugin.conf else ())
        if (yaml.safe_load(file.read_bytes()) or {}).get("task") == settings.task
    ]
    raise UserError(
        f"model={choices['model']} is for {settings.task}, but data={choices['data']} is for "
        f"{settings.data['task']}. Choose data from: {', '.join(sorted(['file', *suitable]))}."
    )


def load_splits(settings: Settings, sweep: str | None) -> Splits[Any]:
    """The labelled examples. Consecutive jobs of the same `sweep` share what was read."""
    splits = _shared(json.dumps(settings.data), sweep) if sweep else build("data", settings.data)
    example = tasks.named(settings.task).example
    if not isinstance(splits, Splits):
        raise UserError(f"{settings.data['_target_']} must return framework.Splits.")
    if not (splits.train or settings.classes):
        raise UserError("There is no training data. Give data.train=FILE, or classes=FILE.")
    if splits.train and not isinstance(splits.train[0], example):
        raise UserError(f"The model learns from {example.__name__}s, which this data doesn't hold.")
    return replace(splits, test=splits.test if settings.test else None)


def forget_shared() -> None:
    """Free what the jobs of a sweep shared."""
    _shared.cache_clear()


def overlaps(data: TrainingData[Any], test: list[Any] | None) -> dict[str, str]:
    """For "val" and "test", a warning if some of their texts also occur in the training data."""
    seen, warnings = {text_key(example.text) for example in data.train}, {}
    for split, name, examples in (("val", "validation", data.val), ("test", "test", test)):
        if repeated := [e.text for e in examples or () if text_key(e.text) in seen]:
            warnings[split] = (
                f"{len(repeated):,} {name} texts also occur in the training data, so the score "
                f"is optimistic; for example {excerpt(mask(repeated[0]))}."
            )
        seen.update(text_key(example.text) for example in data.val)
    return warnings


@functools.lru_cache(maxsize=1)
def _shared(config: str, sweep: str) -> Any:
    return build("data", json.loads(config))
