"""`resume=RUN` and `rerun=RUN`: bringing back the settings of an earlier run.

The run's options are chosen again, so that further overrides and interpolations work as they did.
Wherever the result then differs from its config.yaml, an override restores the recorded value. So
it doesn't matter if a default or a config file has changed since, or is gone.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework.core import discovery
from framework.core.errors import UserError
from framework.storage import settings
from framework.storage.run_folder import RunFolder
from framework.storage.upgrades import FORMAT_VERSION
from framework.training.config import building, composing, grammar, overrides
from framework.training.config.arguments import (
    CONFIG_NAME,
    CONFIG_PATH,
    RUN_FOLDERS,
    Arguments,
    key_of,
)

NOT_RESTORED = RUN_FOLDERS | {"overwrite", "launcher", "sweeper"}
_ABSENT = object()


def restored(typed: Arguments) -> Arguments:
    """`typed`, on top of the settings of the run that it names, if any."""
    arguments = _with_run_as_rerun(typed)
    if (folder := _named_run(arguments)) is None:
        return arguments
    record, config = folder.record(), config_of(folder)
    earlier = _same_options(record, config)
    words = [*earlier.restored, *_restoring(earlier, config, _is_same_release(record))]

    groups = composing.options(earlier).keys() & arguments.overrides.keys()
    added = {key for key, word in arguments.overrides.items() if word.startswith("+")}
    replaced = tuple(f"{key}." for key in groups | added)
    choices = {} if "experiment" in groups else record["choices"]
    if resumed := arguments.value("resume"):
        if Path(arguments.value("output_dir") or resumed).resolve() != Path(resumed).resolve():
            raise UserError(
                f"resume goes on in {resumed}, so it takes no other output_dir. To keep that run "
                "as it is, resume a copy of its folder."
            )
        arguments.set("output_dir", resumed)
    return Arguments(
        earlier.overrides | arguments.overrides,
        earlier.sources | arguments.sources,
        arguments.flags,
        restored=[word for word in words if not f"{key_of(word)}.".startswith(replaced)],
        choices={group: option for group, option in choices.items() if group not in groups},
    )


def config_of(folder: RunFolder) -> dict[str, Any]:
    """The settings of the run in `folder`, as this release spells them, with absolute paths."""
    record = folder.record()
    config = settings.updated(folder.config(), record["paths"])
    # Null after `~logger`, to which Hydra can't set a group's key again.
    config |= {group: config.get(group) or {} for group in ("logger", "callbacks")}
    for key, target in settings.flattened(config).items():
        if key.endswith("._target_") and "directory" in record:
            building.make_importable(str(target), record["directory"])
    if (version := record["format_version"]) < FORMAT_VERSION:
        config |= {
            key: _upgraded(config[key], version) for key in config.keys() & {"model", "teacher"}
        }
    return config


def _upgraded(node: Any, version: int) -> Any:
    if not isinstance(node, dict):
        return node
    node = {name: _upgraded(value, version) for name, value in node.items()}
    target = building.locate(node["_target_"]) if "_target_" in node else None
    upgrade = getattr(target, "upgrade_settings", None)
    return upgrade(node, version) if upgrade else node


def _with_run_as_rerun(typed: Arguments) -> Arguments:
    """Hydra's way to repeat a run is `--config-path RUN`, which alone would lose its record."""
    arguments = replace(typed, overrides=dict(typed.overrides))
    path = typed.sources.get(CONFIG_PATH)
    if path and typed.config_name in ("config", "config.yaml") and RunFolder(Path(path)).record():
        others = typed.sources.keys() - {CONFIG_PATH, CONFIG_NAME}
        arguments.sources = {flag: typed.sources[flag] for flag in others}
        if not typed.value("resume"):
            arguments.set("rerun", grammar.quoted(path))
    return arguments


def _named_run(arguments: Arguments) -> RunFolder | None:
    resumed, repeated = arguments.value("resume"), arguments.value("rerun")
    if resumed and repeated:
        raise UserError("resume goes on with a run, and rerun starts one again. Give one of them.")
    if not (path := resumed or repeated):
        return None
    folder = RunFolder(Path(path)).latest() if resumed else RunFolder(Path(path))
    if not folder.record():
        action = "resumed" if resumed else "repeated"
        raise UserError(f"{path} isn't a run that can be {action}: it has no run.json.")
    return folder


def _same_options(record: dict[str, Any], config: dict[str, Any]) -> Arguments:
    """Those of the run's config folders, options and interpolations that can still be used."""
    recorded = Arguments.parse(record["overrides"])
    folders = [path for flag, path in recorded.sources.items() if flag != CONFIG_NAME]
    still_there = all("://" in path or os.path.isdir(path) for path in folders)
    earlier = Arguments(sources=recorded.sources if still_there else {})
    groups, values = composing.options(earlier), settings.flattened(config)
    for key, word in recorded.overrides.items():
        group, value = key.partition("@")[0], word.partition("=")[2]
        if group in groups and group not in NOT_RESTORED:
            if set(grammar.items(value.strip("[]"))) <= {*groups[group], "null", ""}:
                earlier.overrides[key] = word
        elif "${" in value and key in values and grammar.parsed(word):
            earlier.restored.append(f"++{key}={value}")
    return earlier


def _is_same_release(record: dict[str, Any]) -> bool:
    """Whether the plugins are as they were. If not, a setting that the run lacks is a new one."""
    versions, installed = record["versions"], [each.distribution for each in discovery.installed()]
    return bool(versions) and all(versions.get(d.name, d.version) == d.version for d in installed)


def _restoring(earlier: Arguments, config: dict[str, Any], exactly: bool) -> Iterator[str]:
    """The overrides that turn what `earlier` composes today into `config`."""
    today, _ = composing.compose(overrides.for_hydra(earlier))
    unresolved: Any = OmegaConf.to_container(today)
    differences = list(_differences(config, unresolved, "", exactly))
    for key, value, found in differences:  # so that interpolations see the restored values
        if value is not _ABSENT and "${" not in f"{found} {value}":
            OmegaConf.update(today, key, value, merge=False, force_add=True)
    for key, value, found in differences:
        if value is _ABSENT:
            yield from (f"{key}=0", f"~{key}")  # Hydra won't delete a null
        elif key not in NOT_RESTORED and ("${" not in str(found) or _resolved(today, key) != value):
            yield f"++{key}={grammar.spelled(value)}"


def _differences(
    recorded: dict[str, Any], today: dict[str, Any], prefix: str, exactly: bool
) -> Iterator[tuple[str, Any, Any]]:
    """Each key at which the configs differ, with its value in either."""
    for name, value in recorded.items():
        found = today.get(name, _ABSENT)
        inner = {} if found in (None, _ABSENT) and value else found
        if settings.is_section(value) and settings.is_section(inner):
            yield from _differences(value, inner, f"{prefix}{name}.", exactly)
        elif found != value:
            yield f"{prefix}{name}", value, found
    if exactly or recorded.get("_target_") != today.get("_target_"):
        for name, found in today.items():
            if name not in recorded and found != "???":
                yield f"{prefix}{name}", _ABSENT, found


def _resolved(config: DictConfig, key: str) -> Any:
    try:
        value = OmegaConf.select(config, key)
        return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    except OmegaConfBaseException:
        return _ABSENT
