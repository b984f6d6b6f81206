"""One stage: a module, fitted by a Trainer of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.plugins.io.checkpoint_io import CheckpointIO
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping, ProgressBar

from framework.core import interruption
from framework.core.errors import UserError
from framework.training.lightning.batches import SeedLoaders, StageData
from framework.training.lightning.callbacks import Curves, Diverged, KeepBest, StageBar
from framework.training.lightning.checkpoints import (
    AtomicCheckpointIO,
    CheckpointFolder,
    SaveProgress,
)
from framework.training.lightning.hardware import Hardware
from framework.training.lightning.processes import Processes
from framework.training.lightning.tracking import Tracker


@dataclass
class Stage:
    """What `Run.fit` was asked for, whose docstring has the meanings."""

    name: str
    data: StageData
    epochs: int
    patience: int | None
    monitor: str
    mode: str | None
    callbacks: Sequence[Callback]


def fit_stage(
    module: LightningModule,
    stage: Stage,
    hardware: Hardware,
    processes: Processes,
    tracker: Tracker,
    checkpoints: CheckpointFolder | None,
) -> None:
    """Train `module` from its checkpoint if there is one, and give it its best weights."""
    start = checkpoints.start(module, stage.name) if checkpoints else None
    best = KeepBest(stage.monitor, stage.mode, stage.patience) if stage.patience else None
    dtypes = {weights.dtype for weights in module.parameters()}

    with _explained(hardware), interruption.handling_signals(interruption.interrupt):
        saver = SaveProgress(checkpoints.last(stage.name)) if checkpoints else None
        ours = [SeedLoaders(stage.data.label), Curves(stage.name, tracker.epoch), best, saver]
        folder = checkpoints.path / stage.name if checkpoints else None
        suited = hardware.suited_to(module, stage.name)
        trainer = _trainer(stage, list(filter(None, ours)), suited, processes, tracker, folder)
        data = stage.data.arguments(trainer)
        trainer.fit(module.train(), **data, ckpt_path=start, weights_only=True)

    if best and best.weights:
        module.load_state_dict(best.weights)
    if dtypes == {torch.float32} and trainer.precision in ("16-true", "bf16-true", "64-true"):
        module.float()
    if not all(torch.isfinite(weights).all() for weights in module.parameters()):
        raise Diverged(stage.name, "its weights aren't finite", trainer)
    if checkpoints and saver:
        checkpoints.finish(module, stage.name, trainer)
        saver.pass_signals_on()


def _trainer(
    stage: Stage,
    ours: list[Callback],
    hardware: Hardware,
    processes: Processes,
    tracker: Tracker,
    folder: Path | None,
) -> Trainer:
    """The user's `trainer` settings and callbacks, with ours wherever they don't replace them."""
    arguments: dict[str, Any] = {
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "use_distributed_sampler": not stage.data.sharded,
        "default_root_dir": folder,
    }
    arguments |= hardware.trainer_arguments() | {"max_epochs": stage.epochs}
    users = list(stage.callbacks)
    if not stage.data.validates:  # as in a refit
        arguments["limit_val_batches"] = 0
        users = [callback for callback in users if not _watches_validation(callback)]
        for callback in users:  # a validation metric may have any name, such as dev_f1
            if isinstance(callback, EarlyStopping):
                callback.strict = False
    has_bar = any(isinstance(callback, ProgressBar) for callback in users)
    if arguments.get("enable_progress_bar", True) and not has_bar:
        ours = [StageBar(stage.name, stage.monitor), *ours]

    plugins = arguments.pop("plugins", None) or []
    plugins = plugins if isinstance(plugins, list) else [plugins]
    defaults = {CheckpointIO: AtomicCheckpointIO(), ClusterEnvironment: processes.environment()}
    plugins += [p for kind, p in defaults.items() if not any(isinstance(q, kind) for q in plugins)]

    loggers: list[Any] = tracker.stage_loggers(stage.name)
    try:
        trainer = Trainer(
            **arguments,
            callbacks=[*users, *ours],
            plugins=plugins,
            logger=loggers,
            enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in users),
        )
    except (ValueError, TypeError) as error:
        raise MisconfigurationException(error) from error
    for logger in loggers:
        logger.trainer = trainer
    return trainer


def _watches_validation(callback: Callback) -> bool:
    monitor = getattr(callback, "monitor", None) or ""
    return isinstance(callback, EarlyStopping | Checkpoint) and monitor.startswith("val")


@contextmanager
def _explained(hardware: Hardware) -> Iterator[None]:
    """Meanwhile, the errors that come of a setting become `UserError`s."""
    precision = hardware.config["precision"]
    try:
        yield
    except MisconfigurationException as error:
        raise UserError(f"Lightning refuses the settings: {error}") from error
    except (RuntimeError, TypeError) as error:
        problem = str(error).strip().partition("\n")[0]
        if problem.startswith("Early stopping conditioned on"):
            raise UserError(problem) from error
        if precision == "32-true":
            raise
        raise UserError(
            f"The model failed with trainer.precision={precision}: {problem}. Use 32-true."
        ) from error
