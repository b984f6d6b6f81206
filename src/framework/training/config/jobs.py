"""From a command line to the requests of its jobs: through `hydra.main`, or composed directly."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from framework.training.config import composing, grammar, mistakes, overrides
from framework.training.config.arguments import Arguments
from framework.training.config.settings import Settings

_lock = threading.RLock()  # Hydra's state is global, so apps in threads take turns
_running: list[Arguments] = []


@dataclass
class Request:
    """What a user asked of one job.

    Attributes:
        settings: The checked config.
        choices: The option chosen in each config group.
        words: The flags and overrides that would start this job again, from any folder.
    """

    settings: Settings
    choices: dict[str, Any]
    words: list[str] = field(default_factory=list)


@dataclass
class SweepJob:
    """A job's place in a sweep.

    Attributes:
        sweep: The sweep's folder.
        folder: The job's own.
        number: From 0.
        title: Its overrides.
    """

    sweep: Path
    folder: Path
    number: int
    title: str

    @classmethod
    def current(cls) -> "SweepJob":
        context = HydraConfig.get()
        sweep = Path(context.sweep.dir)
        title = grammar.readable(" ".join(_job_overrides()))
        return cls(sweep, sweep / context.sweep.subdir, context.job.num, title)


def composed(words: Sequence[str] | str) -> Request:
    """The request that `words` make, without running a Hydra app."""
    arguments = Arguments.parse(words)
    with mistakes.explained(arguments):
        config, choices = composing.compose(overrides.for_hydra(arguments))
        composing.check_providers(choices, arguments)
        return Request(Settings.of(config), choices)


def launch(arguments: Arguments, job: Callable[[Callable[[], Request]], Any]) -> None:
    """Run a Hydra app, which calls `job` once, or once for each job of a sweep.

    `job` is given a function that makes its request, and so can catch what is wrong with it. A
    launcher may send it to another process.
    """
    sources = Arguments(sources=arguments.sources)

    def task(config: DictConfig) -> Any:
        def request() -> Request:
            choices = composing.own_choices(HydraConfig.get().runtime.choices)
            composing.check_providers(choices, sources)
            settings = Settings.of(config)
            replayed = overrides.replayable(_job_overrides(), settings.model_dump())
            return Request(settings, choices, [*sources.words(), *replayed])

        return job(request)

    with mistakes.explained(arguments), _own_hydra(overrides.for_hydra(arguments)):
        hydra.main(composing.CORE_CONFIGS, "config", composing.VERSION_BASE)(task)()


class InstalledConfigs(SearchPathPlugin):
    """Adds the plugins' configs to our own app's search path, and to no other app's."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if _running:
            core = [("altitude", composing.CORE_CONFIGS)] * bool(_running[-1].sources)
            for provider, path in core + composing.installed_sources():
                search_path.append(provider, path)


def _job_overrides() -> list[str]:
    words: Any = HydraConfig.get().overrides.task
    return list(map(str, OmegaConf.to_container(words) or ()))


@contextmanager
def _own_hydra(arguments: Arguments) -> Iterator[None]:
    """Give Hydra `arguments`, and put the state of a calling Hydra app aside meanwhile."""
    with _lock, composing.hydra_version():
        Plugins.instance().register(InstalledConfigs)
        composing.register_resolvers()
        app, context, name = GlobalHydra().hydra, HydraConfig().cfg, JobRuntime().conf.get("name")
        argv, verbosity = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
        # Hydra reads sys.argv alone, and without the variable it prints an error and exits.
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["altitude train", *arguments.words()], "1"
        GlobalHydra().clear()
        _running.append(arguments)
        try:
            yield
        finally:
            _running.pop()
            GlobalHydra().hydra, HydraConfig().cfg = app, context
            JobRuntime().set("name", name)
            sys.argv = argv
            del os.environ["HYDRA_FULL_ERROR"]
            if verbosity is not None:
                os.environ["HYDRA_FULL_ERROR"] = verbosity
