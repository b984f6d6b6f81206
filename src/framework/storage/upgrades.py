"""Reading earlier formats: one ordered list of steps, each from a version to the next.

A step changes what was read, in memory. A model's own settings are its plugin's to upgrade, through
`Learner.upgrade_settings`.
"""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

Mapping = dict[str, Any]

_MOVED_IN_2 = {
    "framework.formats.examples.read_splits": "framework.tasks.files.read_splits",
    "framework.training.loggers.Wandb": "framework.training.lightning.wandb.Wandb",
}


class Upgrade(NamedTuple):
    """How manifest.json, run.json and config.yaml change from one format to the next."""

    manifest: Callable[[Mapping], None]
    record: Callable[[Mapping], None]
    config: Callable[[Mapping], None]


def _manifest_to_2(manifest: Mapping) -> None:
    preprocessed = "preprocess/manifest.json" in manifest["files"]  # the only part there could be
    manifest["parts"] = {"preprocess": "preprocess"} if preprocessed else {}
    manifest["metadata"] = False


def _record_to_2(record: Mapping) -> None:
    record |= {"copies_together": False, "objective": {}, "validation_digest": None, "inputs": {}}


def _config_to_2(config: Mapping) -> None:
    config["split"]["cross_validate"] = False
    for node in (config["data"], config["logger"] or {}):
        if node.get("_target_") in _MOVED_IN_2:
            node["_target_"] = _MOVED_IN_2[node["_target_"]]


def _manifest_to_3(manifest: Mapping) -> None:
    manifest |= {"date": None, "training": {}}
    if manifest["task"] == "classification":
        manifest["implied_metadata"] = {"answers_blank_texts": True}


def _record_to_3(record: Mapping) -> None:
    record["split_version"] = 2 if record.pop("copies_together") else 1
    for added in ("versions", "data_digests", "chosen", "left_to_data", "learned_from", "paths"):
        record[added] = {}
    for word in record["overrides"]:  # in which the paths were absolute
        key, _, value = word.lstrip("+").partition("=")
        listed = re.findall(r"'((?:[^'\\]|\\.)*)'", value) if value.startswith("[") else []
        if any(map(os.path.isabs, listed)):
            record["paths"][key] = [path.replace("\\'", "'") for path in listed]
        elif os.path.isabs(value):
            record["paths"][key] = value


UPGRADES = [
    Upgrade(_manifest_to_2, _record_to_2, _config_to_2),
    Upgrade(_manifest_to_3, _record_to_3, lambda config: None),
]
FORMAT_VERSION = len(UPGRADES) + 1


def since(format_version: int) -> list[Upgrade]:
    """The steps from `format_version` to the current one, in order."""
    return UPGRADES[format_version - 1 :]
