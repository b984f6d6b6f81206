"""Composing a config, with the state of a Hydra app that may be calling put aside meanwhile."""

import contextlib
import copy
import functools
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import hydra
from hydra import version
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from framework import tasks
from framework.core import discovery
from framework.core.console import say
from framework.core.errors import UserError
from framework.core.results import mode_of
from framework.training.config import grammar
from framework.training.config.arguments import CONFIG_DIR, CONFIG_PATH, Arguments

CORE_CONFIGS = "altitude_conf"
VERSION_BASE = "1.3"

_lock = threading.RLock()  # Hydra's state is global, so threads take turns
_active: list[Arguments] = []


class SearchPath(SearchPathPlugin):
    """Adds the user's and the plugins' configs to our own search path, and to no other app's."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if not _active:
            return
        sources = _active[-1].sources
        if CONFIG_PATH in sources:
            search_path.prepend("config-path", sources[CONFIG_PATH], SearchPathQuery("main"))
        for plugin in discovery.installed():  # as folders, so that a broken one is never imported
            if plugin.conf and plugin.conf.is_dir():
                search_path.append(plugin.name, f"file://{plugin.conf}")
        if CONFIG_DIR in sources:
            search_path.append("command-line", f"file://{sources[CONFIG_DIR]}")


@contextlib.contextmanager
def own_hydra(arguments: Arguments) -> Iterator[None]:
    """Meanwhile Hydra can be started anew, and then searches the folders of `arguments`."""
    with _lock:
        Plugins.instance().register(SearchPath)
        register_resolvers()
        base, runtime = version.VersionBase.instance(), JobRuntime()
        callers = GlobalHydra().hydra, HydraConfig().cfg, base.version_base
        callers_job = runtime.conf.get("name")
        GlobalHydra().clear()
        _active.append(arguments)
        try:
            yield
        finally:
            _active.pop()
            GlobalHydra().hydra, HydraConfig().cfg, base.version_base = callers
            runtime.set("name", callers_job)


def compose(arguments: Arguments) -> tuple[DictConfig, dict[str, Any]]:
    """The config for `arguments`, which are in Hydra's grammar, and each group's option.

    Hydra takes longer than a small model's fit, so its result is kept while the installed configs
    stay the same. A user's folders, which may be packages, are read each time.
    """
    if arguments.sources or "hydra.searchpath" in arguments.overrides:
        return _composed(arguments)
    return copy.deepcopy(_cached(tuple(arguments.all_overrides()), _installed_state()))


def sweeper(arguments: Arguments) -> dict[str, Any]:
    """The settings of Hydra's sweeper that concern a study. None, if Hydra refuses them."""
    words = [words[0] for words in _structural(arguments).values()]
    words += [word for key, word in arguments.overrides.items() if key.startswith("hydra")]
    with contextlib.suppress(HydraException), _initialized(arguments):
        node = hydra.compose(arguments.config_name, words, return_hydra_config=True).hydra.sweeper
        return {name: node[name] for name in ("storage", "study_name", "sampler") if name in node}
    return {}


def outlines(arguments: Arguments) -> list[dict[str, Any]]:
    """Unresolved configs with the options and `_target_`s of `arguments`, but no other values.

    A sweep gives one for each option that it tries. Those that Hydra refuses are left out.
    """
    choices = _structural(arguments)
    first = {key: words[0] for key, words in choices.items()}
    variants = [first | {key: word} for key, words in choices.items() for word in words[1:]]
    configs: list[Any] = []
    for overrides in [first, *variants]:
        with contextlib.suppress(HydraException):
            config, _ = compose(replace(arguments, overrides=overrides))
            configs.append(OmegaConf.to_container(config))
    return configs


def chosen(group: str, arguments: Arguments) -> list[str]:
    """The options of `group` that Hydra would merge into one dict, each with its own `_target_`."""
    words = [words[0] for words in _structural(arguments).values()]
    with contextlib.suppress(HydraException), _initialized(arguments):
        loader = GlobalHydra().config_loader()
        defaults = loader.compute_defaults_list(arguments.config_name, words, RunMode.RUN).defaults
        parents = {
            path: default.parent
            for default in defaults
            if default.package == group and (path := default.config_path)
            if path.startswith(f"{group}/")
        }

        def body(path: str) -> set[str]:
            source = next(each for each in loader.get_sources() if each.is_config(path))
            loaded: Any = source.load_config(f"{path}.yaml")
            return set(loaded.config) - {"defaults"}

        def members(path: str) -> list[str]:
            """An option that builds on another through its own defaults list counts once."""
            listed = [child for child, parent in parents.items() if parent == path]
            if sum("_target_" in body(child) for child in listed) < 2:
                return [path.removeprefix(f"{group}/")]
            names = [name for child in listed for name in members(child)]
            if body(path):
                spelled = ", ".join(f"{name}@{name}" for name in names)
                raise UserError(
                    f"{path}.yaml would merge {' and '.join(names)} into one. Put each under its "
                    f"name, with its settings: `defaults: [{spelled}, _self_]`."
                )
            return names

        tops = [path for path, parent in parents.items() if parent not in parents]
        return [name for path in tops for name in members(path)]
    return []


def options(arguments: Arguments) -> dict[str, dict[str, list[str]]]:
    """For each group and option, the plugins and the user's folders that provide it."""
    found = discovery.options()
    for flag in (CONFIG_PATH, CONFIG_DIR):
        folder = arguments.sources.get(flag)
        for group, option in discovery.options_in(Path(folder) if folder else None):
            found.setdefault(group, {}).setdefault(option, []).append(flag)
    return found


def check_providers(choices: dict[str, Any], arguments: Arguments) -> None:
    """Hydra would silently take the first of two options with one name."""
    known = options(arguments)
    for key, option in choices.items():
        group = key.partition("@")[0]
        providers = known.get(group, {}).get(option or "", [])
        plugins = [name for name in providers if not name.startswith("--")]
        if CONFIG_PATH in providers:
            continue
        if len(plugins) > 1:
            raise UserError(
                f"{group}={option} is provided by {' and '.join(plugins)}. "
                "Uninstall one of them, or rename its option."
            )
        if plugins and CONFIG_DIR in providers:
            say(
                f"{group}={option} is the installed one, which hides {group}/{option}.yaml in "
                f"{arguments.sources[CONFIG_DIR]}. Rename that file to use it."
            )


def register_resolvers() -> None:
    """The interpolations that conf/ and our own overrides use."""
    OmegaConf.register_new_resolver(grammar.MAPPING_RESOLVER, grammar.decoded, replace=True)
    OmegaConf.register_new_resolver("altitude.direction", _direction, replace=True)
    OmegaConf.register_new_resolver("altitude.gpus", _gpus, replace=True)
    OmegaConf.register_new_resolver("altitude.mode", mode_of, replace=True)


def _composed(arguments: Arguments) -> tuple[DictConfig, dict[str, Any]]:
    with _initialized(arguments):
        config = hydra.compose(arguments.config_name, arguments.all_overrides(), True)
    choices = config.hydra.runtime.choices
    with open_dict(config):
        del config["hydra"]
    return config, dict(choices)


@functools.lru_cache(maxsize=32)
def _cached(words: tuple[str, ...], state: str) -> tuple[DictConfig, dict[str, Any]]:
    return _composed(Arguments(restored=list(words)))


def _installed_state() -> str:
    """Changes with any installed config, and with those that a program has stored in Hydra."""
    folders = filter(None, [discovery.core_conf(), *(p.conf for p in discovery.installed())])
    files = [(str(f), f.stat().st_mtime_ns) for folder in folders for f in folder.rglob("*.yaml")]
    return repr([files, ConfigStore.instance().repo | {"hydra": None}])


def _direction(task: str) -> str:
    return {"max": "maximize", "min": "minimize"}[tasks.named(task).objective.mode]


def _gpus(accelerator: str, gres: str | None) -> int | None:
    return 1 if accelerator in ("gpu", "cuda") and not gres else None


def _structural(arguments: Arguments) -> dict[str, Sequence[str]]:
    """The overrides that choose options or `_target_`s: for each, the words that a sweep tries."""
    groups, found = options(arguments), dict[str, Sequence[str]]()
    for key, word in arguments.overrides.items():
        if key.partition("@")[0] in groups or key.endswith("._target_"):
            name, equals, text = word.partition("=")
            found[key] = [name + equals + value for value in grammar.items(text)]
    return found


@contextlib.contextmanager
def _initialized(arguments: Arguments) -> Iterator[None]:
    with own_hydra(arguments):
        hydra.initialize_config_module(CORE_CONFIGS, "train", VERSION_BASE)
        yield
