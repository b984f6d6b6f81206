"""The ways in: `train`, behind train.py and `altitude train`, and `fit`, which needs no files."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework import tasks
from framework.core import console
from framework.core.contracts import Splits
from framework.core.errors import UserError
from framework.models import saved
from framework.reports.folder import RunFolder
from framework.training.config import composing
from framework.training.config.arguments import Arguments, replayable
from framework.training.config.settings import Settings, build
from framework.training.runs import sweeping
from framework.training.runs.job import Job, preprocessed, wants_refit
from framework.training.splitting import training_data

_SHOWING_FLAGS = ("-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info")


def train(overrides: Sequence[str] = ()) -> RunFolder:
    """Run `altitude train` with these words. Returns the run, or the best one of a sweep."""
    arguments = Arguments.parse(
        overrides.split() if isinstance(overrides, str) else list(overrides)
    )
    only_shows = any(flag.partition("=")[0] in _SHOWING_FLAGS for flag in arguments.flags)
    if arguments.is_sweep and not only_shows:
        folder = sweeping.prepare(arguments)
        try:
            _run_hydra(_sweep_job, arguments)
        finally:
            sweeping.clean_up(folder)
        return sweeping.conclude(folder)

    if resumed := arguments.value("resume"):
        arguments = _with_earlier_overrides(arguments, RunFolder(Path(resumed)))
    elif not arguments.value("output_dir") and (place := arguments.value("hydra.run.dir")):
        arguments.set("output_dir", place)
    finished: list[RunFolder] = []
    _run_hydra(lambda config: finished.append(_job(config).run()), arguments)
    if not finished:
        raise SystemExit(0)  # Hydra printed what a flag asked for
    return finished[0]


def fit(overrides: Sequence[str], train: Sequence[Any], val: Sequence[Any] | None = None) -> Any:
    """Train on `Document`s or `Sentence`s in memory, and return the predictor. Silent, no files."""
    from framework.training.lightning.hardware import trainer_options
    from framework.training.lightning.stages import Stages

    arguments = Arguments.parse(list(overrides))
    with _explained(arguments):
        settings = Settings.checked(composing.plain(composing.compose(arguments.for_hydra())))
    if settings.distributed:
        raise UserError("framework.fit runs in one process. For trainer=ddp use framework.train.")
    learner, task = build("model", settings.model), tasks.named(settings.task)
    splits = Splits(list(train), None if val is None else list(val))
    task.check(splits.train, learner, settings.input_limits())
    data = training_data(splits, task.stratum, settings.split, settings.seed)
    data = preprocessed(data, settings)
    run = Stages(settings.seed, trainer_options(settings.trainer))
    with run.active(), console.silence():
        predictor = learner.fit(data, run)
        predictor = (wants_refit(settings, splits) and learner.refit(data, run)) or predictor
    if settings.preprocess:
        predictor.preprocess = saved.load(settings.preprocess)
    return predictor


def _job(config: DictConfig, sweep: Path | None = None, folder: Path | None = None) -> Job:
    context = HydraConfig.get()
    choices = {k: v for k, v in context.runtime.choices.items() if not k.startswith("hydra/")}
    composing.refuse_clashes(choices)
    settings = Settings.checked(composing.plain(config))
    settings.output_dir = folder or settings.resume or settings.output_dir
    return Job(settings, choices, replayable(_unresolved(context.overrides.task)), sweep)


def _sweep_job(config: DictConfig) -> float:
    """At the top level, so that launchers can send it to other processes."""
    context = HydraConfig.get()
    sweep = Path(context.sweep.dir)
    folder = sweep / context.sweep.subdir
    title = f"{context.job.num}: {' '.join(_unresolved(context.overrides.task))}"
    return sweeping.attempt(lambda: _job(config, sweep, folder).run(), folder, title)


def _unresolved(words: Any) -> list[str]:
    return list(map(str, OmegaConf.to_container(words) or ()))


def _with_earlier_overrides(arguments: Arguments, folder: RunFolder) -> Arguments:
    if not folder.record():
        raise UserError(f"{folder.path} isn't a run that can be resumed: it has no run.json.")
    earlier = Arguments.parse(folder.record()["overrides"]).overrides
    if "trainer" in arguments.overrides:
        earlier = {key: word for key, word in earlier.items() if not key.startswith("trainer.")}
    return Arguments(arguments.flags, earlier | arguments.overrides)


def _run_hydra(task: Callable[[DictConfig], Any], arguments: Arguments) -> None:
    composing.register_plugins()
    composing.use_ready_configs(arguments)
    main = hydra.main(f"pkg://{composing.CONFIG_MODULE}", "config", version_base="1.3")(task)
    argv, verbosity = sys.argv, os.environ.get("HYDRA_FULL_ERROR", "0")
    # Hydra takes its arguments from sys.argv alone, and without the variable it prints and exits.
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["altitude train", *arguments.for_hydra()], "1"
    try:
        with _explained(arguments):
            main()
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = argv, verbosity


@contextmanager
def _explained(arguments: Arguments) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise composing.explain(error, arguments) from error
