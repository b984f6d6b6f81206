"""The command line, mended where Hydra's grammar would trip over a user's path or order."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from hydra.core.override_parser.types import Quote, QuotedString

_FOLDERS = {"output_dir", "resume", "hydra.run.dir", "hydra.sweep.dir"}
_INPUTS = re.compile(r"preprocess|data\.(train|val|test)|.*[._](file|path|word_list)")
_NAMES = re.compile(r"data\.(\w+_column|label_separator|delimiter|sheet)")
_FLAGS_WITH_VALUE = {"-c", "--cfg", "-p", "--package", "-cp", "--config-path", "-cn"}
_FLAGS_WITH_VALUE |= {"--config-name", "-cd", "--config-dir", "--experimental-rerun"}
_MULTIRUN = {"-m", "--multirun"}


@dataclass
class Arguments:
    """Hydra's flags, and the overrides as they were typed, by key."""

    flags: list[str] = field(default_factory=list)
    overrides: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Arguments":
        arguments = cls()
        for previous, word in zip(["", *words], words, strict=False):
            takes_value = previous in _FLAGS_WITH_VALUE
            takes_value |= previous in ("-i", "--info") and "=" not in word
            if word.startswith("-") or takes_value:
                arguments.flags.append(word)
            else:
                arguments.overrides[key_of(word)] = word
        return arguments

    @property
    def is_sweep(self) -> bool:
        return bool(_MULTIRUN & set(self.flags)) or self.value("hydra.mode") == "MULTIRUN"

    def value(self, key: str) -> str | None:
        """What an override sets `key` to, as plain text."""
        value = self.overrides.get(key, "=null").partition("=")[2]
        if value == "null":
            return None
        value = _unquoted(value) or value
        if key in _FOLDERS:
            value = re.sub(r"\$\{now:([^}]*)\}", lambda match: time.strftime(match[1]), value)
        return os.path.expanduser(value) if key in _FOLDERS or _INPUTS.fullmatch(key) else value

    def set(self, key: str, value: object) -> None:
        self.overrides[key] = f"{key}={value}"

    def for_hydra(self) -> list[str]:
        """Flags first, then the overrides with paths and column names quoted."""
        return [*self.flags, *map(self._quoted, self.overrides)]

    def _quoted(self, key: str) -> str:
        word, value = self.overrides[key], self.value(key)
        is_input = bool(_INPUTS.fullmatch(key))
        if not value or not (is_input or key in _FOLDERS or _NAMES.fullmatch(key)):
            return word
        name, _, typed = word.partition("=")
        values = [value]
        if self.is_sweep and is_input and "," in value and not os.path.exists(value):
            values = [_unquoted(part) or part for part in typed.split(",")]
        elif self.is_sweep and key.endswith("_column") and not _unquoted(typed):
            values = value.split(",")
        return f"{name}=" + ",".join(v if v == "null" else _literal(v) for v in values)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def replayable(overrides: Sequence[str]) -> list[str]:
    """A job's overrides, as Hydra has them, in a form that gives the same job from any folder."""
    from hydra.core.override_parser.overrides_parser import OverridesParser

    words = []
    for word in overrides:
        key = key_of(word)
        if _INPUTS.fullmatch(key) or _NAMES.fullmatch(key):
            value = OverridesParser.create().parse_override(word).value()
            if isinstance(value, str):
                value = re.sub(r"(\\*)\1\\\$\{", r"\1${", value)
                if _INPUTS.fullmatch(key) and os.path.exists(value):
                    value = os.path.abspath(value)
                word = f"{word.partition('=')[0]}={value}"
        if key not in _FOLDERS | {"overwrite", "launcher", "sweeper"} and not key.startswith(
            "hydra"
        ):
            words.append(word)
    return words


def _literal(value: str) -> str:
    """`value` as Hydra reads a string, with nothing in it resolved as an interpolation."""
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return QuotedString(text=escaped, quote=Quote.single).with_quotes()


def _unquoted(value: str) -> str | None:
    """The inside of a value that the user has quoted for Hydra already."""
    match = re.fullmatch(r"(['\"])((?:(?!\1).|\\\1)*)\1", value)
    return match[2].replace("\\" + match[1], match[1]) if match else None
