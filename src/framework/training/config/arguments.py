"""The words of `altitude train`, sorted into Hydra's flags and the overrides as they were typed."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from framework.training.config.grammar import unquoted

RUN_FOLDERS = {"output_dir", "resume", "rerun", "hydra.run.dir", "hydra.sweep.dir"}
CONFIG_DIR, CONFIG_PATH, CONFIG_NAME = "--config-dir", "--config-path", "--config-name"

_LONG_FORMS = {"-cd": CONFIG_DIR, "-cp": CONFIG_PATH, "-cn": CONFIG_NAME}
_WITH_VALUE = {"-c", "--cfg", "-p", "--package", "--experimental-rerun"}
_WITH_VALUE |= {*_LONG_FORMS, *_LONG_FORMS.values()}
_MULTIRUN = {"-m", "--multirun"}
_COMPLETING = {"-sc", "--shell-completion"}
_SHOWING = {"-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", *_COMPLETING}


@dataclass
class Arguments:
    """A command line.

    Attributes:
        overrides: Each override's whole word, by its key.
        sources: The values of the flags that say where configs lie, by their long names.
        flags: Hydra's other flags, with their values.
        restored: Overrides in Hydra's own grammar that bring back an earlier run's settings.
        choices: Options to record in place of those that Hydra reports.
    """

    overrides: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    choices: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: Sequence[str] | str) -> "Arguments":
        words = given.split() if isinstance(given, str) else list(map(str, given))
        arguments = cls()
        while words:
            word = words.pop(0)
            name, equals, value = word.partition("=")
            name = _LONG_FORMS.get(name, name)
            has_next = bool(words) and not equals
            if name in _LONG_FORMS.values() and (equals or has_next):
                arguments.sources[name] = _source(name, value if equals else words.pop(0))
            elif word.startswith("-"):
                arguments.flags.append(word)
                optional = name in ("-i", "--info") and has_next and "=" not in words[0]
                if optional or (name in _WITH_VALUE and has_next):
                    arguments.flags.append(words.pop(0))
            else:
                arguments.overrides[key_of(word)] = word
        return arguments

    @property
    def is_sweep(self) -> bool:
        return bool(_MULTIRUN & set(self.flags)) or self.value("hydra.mode") == "MULTIRUN"

    @property
    def only_shows(self) -> bool:
        """Whether Hydra is asked to print something, and not to train."""
        return any(flag.partition("=")[0] in _SHOWING for flag in self.flags)

    @property
    def completes(self) -> bool:
        """Whether this is a call of the shell's tab completion."""
        return bool(_COMPLETING & set(self.flags))

    @property
    def config_name(self) -> str:
        return self.sources.get(CONFIG_NAME, "config")

    def source_flags(self) -> list[str]:
        return [f"{flag}={value}" for flag, value in self.sources.items()]

    def all_overrides(self) -> list[str]:
        return [*self.restored, *self.overrides.values()]

    def value(self, key: str) -> str | None:
        """What an override sets `key` to, as plain text."""
        value = self.overrides.get(key, "=null").partition("=")[2]
        if value == "null":
            return None
        value = unquoted(value)
        if key in RUN_FOLDERS:
            value = re.sub(r"\$\{now:([^}]*)\}", lambda match: time.strftime(match[1]), value)
            return os.path.expanduser(value)
        return value

    def set(self, key: str, value: object) -> None:
        self.overrides[key] = f"{key}={value}"


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _source(flag: str, value: str) -> str:
    """Hydra would look for a relative --config-path beside Altitude's own code."""
    if flag == CONFIG_NAME or "://" in value:
        return value
    return os.path.abspath(os.path.expanduser(value))
