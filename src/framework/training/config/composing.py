"""Hydra's search path, and its errors put in a user's terms."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.plugins import Plugins
from hydra.errors import MissingConfigException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from framework.core import discovery
from framework.core.errors import UserError, suggest
from framework.training.config.arguments import Arguments

CONFIG_MODULE = "altitude_conf"
_EXTRAS = {"joblib": "joblib", "optuna": "optuna", "submitit": "slurm"}


class PluginConfigs(SearchPathPlugin):
    """Adds each plugin's `conf/` as a plain folder, so that a broken plugin is never imported."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for plugin in discovery.installed():
            if plugin.conf and plugin.conf.is_dir():
                search_path.append(plugin.name, f"file://{plugin.conf}")


@functools.cache
def register_plugins() -> None:
    Plugins.instance().register(PluginConfigs)


def compose(overrides: Sequence[str], with_hydra: bool = False) -> DictConfig:
    register_plugins()
    with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        return hydra.compose("config", list(overrides), return_hydra_config=with_hydra)


def plain(config: DictConfig) -> dict[str, Any]:
    """The resolved config. Hydra goes no further than this."""
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(settings)


def use_ready_configs(arguments: Arguments) -> None:
    """Make Hydra's spelling, hydra/launcher=joblib, bring our settings like launcher=joblib."""
    for group in ("launcher", "sweeper"):
        if (option := arguments.value(f"hydra/{group}")) and option in discovery.options()[group]:
            arguments.set(group, option)


def refuse_clashes(choices: dict[str, str | None]) -> None:
    """Hydra would silently take the first of two options with one name."""
    options = discovery.options()
    for group, option in choices.items():
        providers = options.get(group, {}).get(option or "", [])
        if len(providers) > 1:
            raise UserError(
                f"{group}={option} is provided by {' and '.join(providers)}. "
                "Uninstall one of them, or rename its option."
            )


def explain(error: Exception, arguments: Arguments) -> UserError:
    """What is wrong with the overrides, given that Hydra refused them."""
    if isinstance(error, OverrideParseException):
        return UserError(
            f"Can't read {error.override!r}. An override is KEY=VALUE, such as model=dropout; "
            "put a value with special characters in quotes: KEY='\"a value\"'."
        )
    if "Ambiguous value" in str(error):
        return UserError(f"{str(error).splitlines()[0]}. To sweep over several values, add -m.")
    groups = discovery.options()
    chosen = []
    for key in arguments.overrides:
        values = (arguments.value(key) or "null").split(",")
        if key not in groups:
            continue
        for value in set(values) - groups[key].keys() - {"null"}:
            return UserError(f"There is no {key}={value}. {suggest(value, groups[key])}")
        extra = _EXTRAS.get(values[0].partition("_")[0])
        if extra and isinstance(error, MissingConfigException) and values[0] in str(error):
            return UserError(f'{key}={values[0]} needs an extra: pip install ".[{extra}]"')
        chosen.append(f"{key}={values[0]}")
    try:
        known = {*_keys(OmegaConf.to_container(compose(chosen))), *groups}
    except hydra.errors.HydraException:
        known = set()
    for key, word in arguments.overrides.items() if known else ():
        if key not in known and not word.startswith(("+", "hydra")):
            return UserError(f"There is no setting {key}. {_suggest_key(key, known)}")
    return UserError(str(error).split("\n\nConfig search path")[0].strip())


def _suggest_key(key: str, known: set[str]) -> str:
    if same_name := sorted(k for k in known if k.rpartition(".")[2] == key.rpartition(".")[2]):
        return f"Did you mean {' or '.join(same_name)}?"
    group = key.rpartition(".")[0]
    if group and group not in known:
        return suggest(key, known).partition(" Choose")[0]
    return suggest(key, [k for k in known if k.rpartition(".")[0] == group])


def _keys(node: Any, prefix: str = "") -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if not key.startswith("_"):
            yield prefix + key
            yield from _keys(value, f"{prefix}{key}.")
