"""Overrides as users type them, put into Hydra's grammar.

Hydra's grammar trips over a path with `=`, `ü` or a comma, and makes a number of a column called
2024. So the values of settings that are typed `Path` or `Verbatim` are quoted. Finding a type
imports the setting's plugin, which is done only for values that need it. What a value means depends
on that type alone, and never on which files exist.
"""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import replace

import yaml

from framework.training.config import composing, grammar, logger_lists
from framework.training.config.arguments import RUN_FOLDERS, Arguments, key_of
from framework.training.config.types import SettingType, type_of

_SCALAR = re.compile(r"true|false|null|[-+\d.e]+")


def for_hydra(typed: Arguments) -> Arguments:
    """The same command, in words that Hydra reads as the user meant them."""
    arguments = replace(typed, overrides=dict(typed.overrides))
    groups = composing.options(arguments)
    for group in ("launcher", "sweeper"):  # Hydra's spelling brings our settings too
        if (option := arguments.value(f"hydra/{group}")) and option in groups[group]:
            arguments.set(group, option)
    for group in [group for group in groups if arguments.overrides.get(group) == f"{group}=null"]:
        del arguments.overrides[group]  # Hydra takes no null for a group
        if "none" in groups[group]:
            arguments.set(group, "none")
    logger_lists.separate(arguments)
    configs = functools.cache(lambda: composing.outlines(arguments))

    def types(key: str) -> SettingType:
        if "." not in key:
            return type_of(key, {})
        if arguments.only_shows and key.startswith("model."):  # a learner imports torch
            return SettingType(text=True, many=True)
        found = [type_of(key, config) for config in configs()] or [SettingType()]
        return max(found, key=lambda each: (each.path, each.verbatim))

    overrides = {
        key: word if key.partition("@")[0] in groups else _rewritten(word, arguments, types)
        for key, word in arguments.overrides.items()
    }
    return replace(arguments, overrides=overrides)


def _rewritten(word: str, arguments: Arguments, types: Callable[[str], SettingType]) -> str:
    key, (name, _, text) = key_of(word), word.partition("=")
    if key in RUN_FOLDERS:
        folder = arguments.value(key)
        return f"{name}={grammar.literal(folder)}" if folder else word
    swept = arguments.is_sweep and all(grammar.items(text))
    values = grammar.items(text) if swept else [text]
    if not text or key.startswith("hydra") or all(map(grammar.is_plain, values)):
        return word
    if all(value.startswith("{") and value.endswith("}") for value in values):
        return f"{name}={','.join(map(_mapping, values))}"
    # Under `model`, only a whole number may well be a name. A sweep's own process doesn't import
    # the learner, which takes seconds, to find that out.
    may_be_text = "." not in key or key.startswith("data.")
    may_be_text |= key.startswith("model.") and not swept and text.isdigit()
    if not may_be_text and all(map(_SCALAR.fullmatch, values)):
        return word
    kind = types(key)
    if kind.path and _refers_to_helpers(text, arguments):
        return f"{name}={','.join(grammar.quoted(grammar.unquoted(value)) for value in values)}"
    if kind.path or kind.verbatim:
        return f"{name}={','.join(_declared_text(value, kind) for value in values)}"
    if kind.text and _is_misread(word, arguments.is_sweep, kind):
        return f"{name}={','.join(_literal(value, value.startswith('~/')) for value in values)}"
    return word


def _refers_to_helpers(path: str, arguments: Arguments) -> bool:
    """Whether `path` interpolates only keys that the command sets."""
    names = re.findall(r"\$\{([^}]*)", path)
    return bool(names) and set(names) <= arguments.overrides.keys() and not path.startswith("[")


def _is_misread(word: str, in_sweep: bool, kind: SettingType) -> bool:
    """Whether Hydra would fail on a plain `str`, or make a number or a sweep of it."""
    override, text = grammar.parsed(word), word.partition("=")[2]
    if kind.many and text.startswith("["):
        return False
    if override is None or override.is_sweep_override():
        return override is None or not (in_sweep or kind.many)
    return not kind.number and type(override.value()) in (int, float)


def _declared_text(text: str, kind: SettingType) -> str:
    if kind.many and text.startswith("[") and text.endswith("]"):
        members = filter(None, grammar.items(text[1:-1]))
        return f"[{','.join(_literal(member, kind.path) for member in members)}]"
    return text if text == "null" else _literal(text, kind.path)


def _literal(text: str, is_path: bool) -> str:
    text = grammar.unquoted(text)
    return grammar.literal(os.path.expanduser(text) if is_path else text)


def _mapping(text: str) -> str:
    """`{key: value, …}`, whose keys may be any labels."""
    override = grammar.parsed(f"key={text}")
    value = override.value() if override else None
    if isinstance(value, dict) and not any(key is None or isinstance(key, bool) for key in value):
        return text
    entries = [item.rpartition(":") for item in grammar.items(text[1:-1])]
    try:
        return grammar.mapping(
            {grammar.unquoted(key.strip()): yaml.safe_load(value) for key, _, value in entries}
        )
    except (yaml.YAMLError, TypeError):
        return text  # for Hydra to refuse
