"""A run's config.yaml and run.json, by which it can be resumed, repeated and cited."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from framework import tasks
from framework.core import atomic
from framework.core.data import Splits, TrainingData
from framework.core.errors import UserError
from framework.storage import settings
from framework.storage.run_folder import RunFolder
from framework.storage.upgrades import FORMAT_VERSION
from framework.training.config import earlier_runs
from framework.training.config.jobs import Request
from framework.training.running import provenance

# What mustn't change when a run is resumed.
_FIXED = ("model", "seed", "preprocess", "teacher", "classes")
# What the manifest and the loggers are told too. None of it holds a path.
_PUBLIC = ("choices", "versions", "commit", "code_commit", "data_digests")
_DATA_NAMES = {"train": "training", "val": "validation"}


class Record:
    """What is known of a run as it starts.

    Args:
        request: What the user asked for.
        splits: The data as it was read.
        data: What the run learns from.
        split_version: That of the way in which it was split.
    """

    def __init__(
        self, request: Request, splits: Splits[Any], data: TrainingData[Any], split_version: int
    ) -> None:
        self.config = request.settings.plain()
        paths = provenance.input_paths(self.config)
        self.entries: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "overrides": request.words,
            "choices": request.choices,
            "split_version": split_version,
            "objective": asdict(tasks.named(request.settings.task).objective),
            "directory": os.getcwd(),
            "paths": paths,
            "inputs": {key: provenance.fingerprint(path) for key, path in paths.items()},
            "data_digests": provenance.data_digests(splits, data),
            "digest": provenance.split_digest(data),
            "validation_digest": provenance.examples_digest(data.val),
            **provenance.software(self.config),
            "chosen": {},
            "left_to_data": {},
            "learned_from": {},
        }

    def public(self) -> dict[str, Any]:
        """How the model was made, without anything of this machine."""
        chosen = {"chosen": settings.shareable(self.entries["chosen"])}
        return {name: self.entries[name] for name in _PUBLIC} | chosen

    def for_loggers(self) -> dict[str, Any]:
        """The config, with the `public` entries beside its keys."""
        return self.public() | dict(settings.without_secrets(self.config))

    def complete(self, chosen: dict[str, Any], **entries: Any) -> None:
        """Add the settings `chosen` from the data, and `entries` that only training can tell."""
        left = settings.left_to_data(self.config, chosen)
        self.entries |= {"chosen": chosen, "left_to_data": left, **entries}
        self.config = settings.filled(self.config, chosen)

    def write(self, folder: RunFolder) -> None:
        """Write both files, which `folder` must have claimed."""
        self.config["output_dir"] = str(folder.final.path)
        config = yaml.safe_dump(self.config, sort_keys=False)
        atomic.write_json(folder.path / "run.json", self.entries)
        atomic.write_text(folder.path / "config.yaml", config)

    def continue_from(self, folder: RunFolder) -> None:
        """Take over from the attempt in `folder`, or refuse if that was at another run."""
        earlier, inputs = folder.record(), self.entries["inputs"]
        self.entries |= {key: earlier[key] for key in ("sweep", "varied") if key in earlier}
        old, new = (
            settings.flattened({key: config.get(key) for key in _FIXED})
            for config in (earlier_runs.config_of(folder), self.config)
        )

        def is_same(key: str) -> bool:
            if key in inputs and key in earlier["inputs"]:  # a file may be moved, but not changed
                return bool(inputs[key] == earlier["inputs"][key])
            if key in inputs:  # of which an earlier format kept only the name
                return Path(str(old[key])).name == Path(str(new[key])).name
            return bool(old[key] == new[key]) or key.endswith("epochs")

        # A setting that only one side has is a new release's, unless the other has it in parts.
        changed = [key for key in new if key in old and not is_same(key)]
        for one, other in ((old, new), (new, old)):
            changed += [key for key in one if any(each.startswith(f"{key}.") for each in other)]
        changed += ["the data"] * (earlier["digest"] != self.entries["digest"])
        if changed:
            raise UserError(
                f"{folder.final.path} can't be resumed, since {' and '.join(changed)} changed. "
                "Only the epochs, the trainer, the callbacks and the logger may."
            )

    def comparison(self, folder: RunFolder) -> str:
        """For the user: how the data and the software differ from those of the run in `folder`."""
        if found := self._differences(folder):
            return "\n  ".join([f"Repeating {folder.path}, but the scores may differ:", *found])
        return f"Repeating {folder.path}, with the same data and versions."

    def other_choices(self, folder: RunFolder) -> Iterator[str]:
        """For the user: what was chosen otherwise than in `folder`, such as a newer encoder."""
        before, now = folder.record()["chosen"], self.entries["chosen"]
        for name in filter(before.__contains__, now):
            if before[name] != now[name]:
                yield f"{name} was chosen as {before[name]} in {folder.path}, and now {now[name]}."

    def _differences(self, folder: RunFolder) -> list[str]:
        old, new, found = folder.record(), self.entries, []
        for name in dict(old["data_digests"], **new["data_digests"]) if old["data_digests"] else ():
            if old["data_digests"].get(name) != new["data_digests"].get(name):
                found.append(f"the {_DATA_NAMES.get(name, name)} data has changed")
        if not old["data_digests"] and old["digest"] != new["digest"]:
            found.append("the data or its split has changed")
        for key, path in new["paths"].items():
            before = old["inputs"].get(key) if old["paths"].get(key) == path else None
            if before and before != new["inputs"][key]:
                found.append(f"{key} has changed: {path}")
        if not old["versions"]:
            return [*found, "it was made by an earlier release, which recorded no versions"]
        before, now = (
            each["versions"] | {"the code's commit": each["code_commit"]} for each in (old, new)
        )
        return found + [
            f"{name} was {before.get(name) or 'absent'}, and is {now.get(name) or 'absent'}"
            for name in before | now
            if before.get(name) != now.get(name)
        ]
