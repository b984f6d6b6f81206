"""From a command line to the requests of its jobs."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from framework.core.errors import UserError
from framework.training.config import (
    composing,
    earlier_runs,
    grammar,
    logger_lists,
    mistakes,
    overrides,
    studies,
)
from framework.training.config.arguments import Arguments, key_of
from framework.training.config.settings import Settings

Result = TypeVar("Result")

# As in conf/config.yaml, for a root config of the user's. Hydra would write outputs/ and a log.
_NO_OUTPUT = {
    "hydra.run.dir": ".",
    "hydra.output_subdir": "null",
    "hydra/job_logging": "none",
    "hydra/hydra_logging": "none",
}


@dataclass
class Request:
    """What a user asked of one job.

    Attributes:
        settings: The checked config.
        choices: The option chosen in each config group.
        words: Its config folders and overrides, for the record.
        command: The words that started it, but for those that tell Hydra itself what to do.
    """

    settings: Settings
    choices: dict[str, Any]
    words: list[str]
    command: list[str]


@dataclass
class SweepJob:
    """One of the jobs that Hydra starts for a sweep.

    Attributes:
        number: From 0.
        subfolder: Where in the sweep's folder Hydra would have it write.
        varied: Its overrides that aren't in the command as they stand.
        request: Makes its request, or raises what is wrong with that.
    """

    number: int
    subfolder: str
    varied: list[str]
    request: Callable[[], Request]


def composed(words: Sequence[str] | str) -> Request:
    """The request that `words` make, without running a Hydra app."""
    typed = Arguments.parse(words)
    with _translated(typed) as arguments:
        config, choices = composing.compose(arguments)
        return _request(config, choices, arguments.all_overrides(), arguments, typed)


def run(typed: Arguments, job: Callable[[Request], Result]) -> Result:
    """Run a Hydra app that calls `job`, or exit if a flag only asks to show something."""
    outcomes: list[Result | UserError] = []

    def task(config: DictConfig) -> None:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            raise UserError("The config asks for a sweep, with hydra.mode=MULTIRUN. Add -m.")
        try:
            outcomes.append(job(_current_request(config, arguments, typed)))
        except UserError as mistake:  # or Hydra would print a heading of its own above it
            outcomes.append(mistake)

    with _translated(typed) as arguments:
        _main(arguments, task)
    if not outcomes:
        raise SystemExit(0)
    if isinstance(outcomes[0], UserError):
        raise outcomes[0]
    return outcomes[0]


def sweep(typed: Arguments, job: Callable[[SweepJob], float]) -> None:
    """Run a Hydra app that calls `job` for each job of a sweep, perhaps in another process."""
    with _translated(typed) as arguments:
        studies.prepare(arguments)
        parsed = map(grammar.parsed, arguments.all_overrides())
        fixed = {each.key_or_group for each in parsed if each and not each.is_sweep_override()}

        def task(config: DictConfig) -> float:
            context = HydraConfig.get()
            varied = _readable([word for word in _job_overrides() if key_of(word) not in fixed])
            request = partial(_current_request, config, arguments, typed)
            return job(SweepJob(context.job.num, str(context.sweep.subdir), varied, request))

        _main(arguments, task)


@contextmanager
def _translated(typed: Arguments) -> Iterator[Arguments]:
    """`typed` in Hydra's grammar. Meanwhile Hydra's errors become `UserError`s."""
    with mistakes.explained(typed):
        arguments = earlier_runs.restored(typed)
    with mistakes.explained(arguments):
        yield overrides.for_hydra(arguments)


def _main(arguments: Arguments, task: Callable[[DictConfig], Any]) -> None:
    quiet = _NO_OUTPUT.items() if arguments.sources and not arguments.only_shows else ()
    defaults = [f"{key}={value}" for key, value in quiet if key not in arguments.overrides]
    variables = {"HYDRA_FULL_ERROR": "1"}  # or Hydra prints an error, and exits
    program = "altitude train"
    if arguments.completes:  # Hydra's scripts know only of commands without subcommands
        program = sys.argv[0] if sys.argv[0].endswith("train.py") else "altitude"
        line = os.getenv("COMP_LINE", "")
        variables["COMP_LINE"] = re.sub(r"^(\s*\S+) +train ", r"\1 ", line)
        if program == "altitude" and line and line == variables["COMP_LINE"]:
            return  # another command is being typed, and the shell completes its files
    with composing.own_hydra(arguments), environment(variables):
        # Hydra reads sys.argv alone, and refuses overrides on both sides of a flag.
        callers, sys.argv = sys.argv, [program, *arguments.flags, *defaults]
        sys.argv += arguments.all_overrides()
        try:
            configs = f"pkg://{composing.CORE_CONFIGS}"
            hydra.main(configs, arguments.config_name, composing.VERSION_BASE)(task)()
        finally:
            sys.argv = callers


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Set `variables` meanwhile."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _current_request(config: DictConfig, arguments: Arguments, typed: Arguments) -> Request:
    choices = dict(HydraConfig.get().runtime.choices)
    return _request(config, choices, _job_overrides(), arguments, typed)


def _request(
    config: DictConfig,
    choices: dict[str, Any],
    words: list[str],
    arguments: Arguments,
    typed: Arguments,
) -> Request:
    choices = {group: option for group, option in choices.items() if not group.startswith("hydra/")}
    composing.check_providers(choices, arguments)
    settings = Settings.of(config)
    # A root config of the user's may spell out the model and the data, without choosing an option.
    unnamed = {
        group: str(node.get("_target_")).rpartition(".")[2]
        for group, node in (("model", settings.model), ("data", settings.data))
    }
    recorded = [word for word in words if key_of(word) not in earlier_runs.NOT_RESTORED]
    command = [word for key, word in typed.overrides.items() if not key.startswith("hydra")]
    return Request(
        settings,
        unnamed | choices | arguments.choices,
        words=[*arguments.source_flags(), *_readable(recorded)],
        command=[*typed.source_flags(), *command],
    )


def _job_overrides() -> list[str]:
    words: Any = HydraConfig.get().overrides.task
    return list(map(str, OmegaConf.to_container(words) or ()))


def _readable(words: list[str]) -> list[str]:
    return [grammar.readable(logger_lists.as_typed(word)) for word in words]
