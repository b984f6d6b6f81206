"""Composing a config, without touching the state of a Hydra app that may be calling."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from framework import tasks
from framework.core import discovery
from framework.core.console import say
from framework.core.errors import UserError
from framework.core.results import mode_of
from framework.training.config import grammar
from framework.training.config.arguments import CONFIG_DIR, CONFIG_NAME, CONFIG_PATH, Arguments

CORE_CONFIGS = "pkg://altitude_conf"
VERSION_BASE = "1.3"

_lock = threading.RLock()


def compose(arguments: Arguments) -> tuple[DictConfig, dict[str, Any]]:
    """The config for `arguments`, which are in Hydra's grammar, and each group's option."""
    with _loader(arguments) as (loader, name):
        words = list(arguments.overrides.values())
        config = loader.load_configuration(name, words, RunMode.RUN, from_shell=True)
    choices = own_choices(config.hydra.runtime.choices)
    with open_dict(config):
        del config["hydra"]
    return config, choices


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
    with contextlib.suppress(HydraException), _loader(arguments) as (loader, name):
        defaults = loader.compute_defaults_list(name, words, RunMode.RUN).defaults
        parents = {
            path: default.parent
            for default in defaults
            if default.package == group and (path := default.config_path)
            if path.startswith(f"{group}/")
        }

        def body(path: str) -> set[str]:
            loaded: Any = loader.repository.load_config(path)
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


def own_choices(choices: Any) -> dict[str, Any]:
    """The option chosen in each group, less Hydra's own groups."""
    return {group: option for group, option in choices.items() if not group.startswith("hydra/")}


def installed_sources() -> list[tuple[str, str]]:
    """Each plugin's `conf/` as a plain folder, so that a broken plugin is never imported."""
    folders = [(plugin.name, plugin.conf) for plugin in discovery.installed()]
    return [(name, f"file://{conf}") for name, conf in folders if conf and conf.is_dir()]


def register_resolvers() -> None:
    """The interpolations that conf/ and our own overrides use."""
    OmegaConf.register_new_resolver(grammar.MAPPING_RESOLVER, grammar.decoded, replace=True)
    OmegaConf.register_new_resolver("altitude.direction", _direction, replace=True)
    OmegaConf.register_new_resolver("altitude.gpus", _gpus, replace=True)
    OmegaConf.register_new_resolver("altitude.mode", mode_of, replace=True)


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
def _loader(arguments: Arguments) -> Iterator[tuple[ConfigLoaderImpl, str]]:
    """A loader with the search path that `altitude train` has, and the root config's name.

    `hydra.compose` would need Hydra's global instance, which a calling app has taken.
    """
    sources = arguments.sources
    entries = [("hydra", "pkg://hydra.conf"), ("main", sources.get(CONFIG_PATH, CORE_CONFIGS))]
    entries += [("altitude", CORE_CONFIGS)] * (CONFIG_PATH in sources) + installed_sources()
    entries += [("command-line", f"file://{sources.get(CONFIG_DIR)}")] * (CONFIG_DIR in sources)
    search_path = ConfigSearchPathImpl()
    for provider, path in [*entries, ("schema", "structured://")]:
        search_path.append(provider, path)
    with _lock, hydra_version():
        Plugins.instance()  # which registers the kinds of config source
        setup_globals()
        register_resolvers()
        yield ConfigLoaderImpl(search_path), sources.get(CONFIG_NAME, "config")


@contextlib.contextmanager
def hydra_version() -> Iterator[None]:
    """Hydra behaves as our version of it meanwhile, whichever one a calling app asked for."""
    base = version.VersionBase.instance()
    callers = base.version_base
    version.setbase(VERSION_BASE)
    try:
        yield
    finally:
        base.version_base = callers
