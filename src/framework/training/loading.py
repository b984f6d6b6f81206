"""A job's examples: loaded through the data plugin, checked, and described to the user."""

import functools
import json
from typing import Any

import yaml

from framework import tasks
from framework.core import discovery
from framework.core.console import say
from framework.core.contracts import Splits, TrainingData
from framework.core.errors import UserError, excerpt
from framework.training.config.settings import Settings, build


def refuse_other_task(settings: Settings, choices: dict[str, Any]) -> None:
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
    """Consecutive jobs of one sweep share what was read."""
    splits = _shared(json.dumps(settings.data), sweep) if sweep else build("data", settings.data)
    example = tasks.named(settings.task).example
    if not isinstance(splits, Splits):
        raise UserError(f"{settings.data['_target_']} must return framework.Splits.")
    if not splits.train:
        raise UserError("The training data is empty.")
    if not isinstance(splits.train[0], example):
        raise UserError(f"The model learns from {example.__name__}s, which this data doesn't hold.")
    return Splits(splits.train, splits.val, splits.test if settings.test else None)


def forget_shared() -> None:
    _shared.cache_clear()


def describe(settings: Settings, data: TrainingData[Any], test: list[Any] | None) -> None:
    task = tasks.named(settings.task)
    sizes = f"{len(data.train):,} for training, {len(data.val):,} for validation"
    say(f"{task.unit.capitalize()}: {sizes}" + (f", {len(test):,} for testing." if test else "."))
    say(task.describe(data.examples))
    seen = {example.text for example in data.train}
    for name, examples in (("validation", data.val), ("test", test)):
        if repeated := [e.text for e in examples or () if e.text in seen]:
            say(
                f"{len(repeated):,} {name} texts also occur in the training data, which flatters "
                f"the score; for example {excerpt(repeated[0])}."
            )
        seen.update(example.text for example in data.val)


@functools.lru_cache(maxsize=1)
def _shared(config: str, sweep: str) -> Any:
    return build("data", json.loads(config))
