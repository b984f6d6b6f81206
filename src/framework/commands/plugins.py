"""List the installed plugins, their options and their health."""

import importlib
from argparse import ArgumentParser, Namespace
from collections import defaultdict

import yaml

from framework import tasks
from framework.core import discovery
from framework.core.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> None:
    for plugin in discovery.installed():
        distribution = plugin.distribution
        print(f"{plugin.name} {distribution.version} ({distribution.name}): {_health(plugin)}")
        groups = defaultdict(list)
        for group, option in discovery.options_in(plugin.conf):
            groups[group].append(option)
        for group, options in groups.items():
            print(f"  {group}: {', '.join(options)}")
    points = discovery.entry_points(tasks.ENTRY_POINT_GROUP)
    print(f"Tasks: {', '.join(sorted(points.names))}")
    for group, providers_of in discovery.options().items():
        for option, providers in providers_of.items():
            if len(providers) > 1:
                print(f"Clash: {group}={option} is provided by {' and '.join(providers)}.")


def _health(plugin: discovery.Plugin) -> str:
    """Whether the package, and all that its configs point to, can be imported."""
    try:
        plugin.load()
        for file in sorted(plugin.conf.rglob("*.yaml")) if plugin.conf else ():
            if target := (yaml.safe_load(file.read_bytes()) or {}).get("_target_"):
                module, _, name = target.rpartition(".")
                getattr(importlib.import_module(module), name)
    except Exception as error:
        cause = error.__cause__ if isinstance(error, UserError) and error.__cause__ else error
        return f"broken ({type(cause).__name__}: {cause})"
    return "ok"
