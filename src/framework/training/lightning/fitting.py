"""One stage: a module, fitted by a Trainer of its own."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.io.checkpoint_io import CheckpointIO
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping, ModelCheckpoint, ProgressBar

from framework.core import console, interruption
from framework.core.errors import UserError
from framework.training.lightning.batches import SeedLoaders, StageData
from framework.training.lightning.callbacks import Curves, Diverged, KeepBest, StageBar
from framework.training.lightning.checkpoints import NOTES
from framework.training.lightning.processes import lightning_rank
from framework.training.lightning.saving import Annotate, AtomicCheckpointIO, SaveProgress
from framework.training.lightning.trainer import SingleProcess, StageTrainer

if TYPE_CHECKING:
    from framework.training.lightning.stages import Stages

# Warnings about how the framework drives Lightning, which a user can do nothing about.
_EXPECTED_WARNINGS = (
    "The number of training batches .* is smaller than the logging interval",
    "You defined a `validation_step` but have no `val_dataloader`",
    "Checkpoint directory .* exists and is not empty",
    "The dirpath has changed from",
    "GPU available but not used",
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
)
_LOG_LEVELS = {
    "lightning_fabric": logging.WARNING,
    "pytorch_lightning": logging.WARNING,
    "pytorch_lightning.profilers": logging.INFO,  # at which they report
}


def check_module(module: object) -> None:
    """Refuse what a Trainer can't fit, which is mostly a module of the package `lightning`."""
    if not isinstance(getattr(module, "_orig_mod", module), LightningModule):  # if compiled
        raise UserError(
            f"run.fit takes a LightningModule of the package pytorch_lightning, which "
            f"{type(module).__name__} isn't. In place of `import lightning as L`, write "
            "`import pytorch_lightning as L`."
        )


@dataclass
class Stage:
    """What `run.fit` was asked for, whose docstring has the meanings."""

    run: "Stages"
    name: str
    data: StageData
    epochs: int
    patience: int | None
    monitor: str
    mode: str | None
    callbacks: Sequence[Callback]

    @property
    def folder(self) -> Path:
        """For the checkpoints that callbacks save."""
        saved = self.run.checkpoints
        return (saved.run.checkpoints if saved else self.run.scratch) / self.name

    def fit(self, module: LightningModule) -> None:
        """Train `module` from its checkpoint if there is one, and give it its best weights."""
        saved = self.run.checkpoints
        if saved and saved.restore(module, self.name, self.epochs):
            return
        start = saved.start(module, self.name) if saved else None
        after = saved.previous if saved else None
        notes = {"stage": self.name, "after": after, "inherited": self.run.inherited}
        outcome, saver = {"epochs": 0, "stopped_early": False}, None
        if self.epochs:
            with interruption.handling_signals(interruption.interrupt), self._environment():
                saver = SaveProgress(saved.last(self.name)) if saved else None
                trainer = self._train(module, start, [Annotate(notes), saver])
            outcome = {"epochs": trainer.current_epoch, "stopped_early": trainer.should_stop}
        if saved:
            saved.finish(module, self.name, outcome | {NOTES: notes})
        if saver:
            saver.pass_signals_on()

    def _train(
        self, module: LightningModule, start: Path | None, saving: list[Callback | None]
    ) -> Trainer:
        best = KeepBest(self.monitor, self.mode, self.patience) if self.patience else None
        ours = [SeedLoaders(self.data.label), Curves(self.name, self.run.tracker), best, *saving]
        trainer = self._trainer(module, list(filter(None, ours)))
        dtypes = {weights.dtype for weights in module.parameters()}
        data = self.data.arguments(trainer, self.run.hardware.workers)
        trainer.fit(module.train(), **data, ckpt_path=start, weights_only=True)

        if best and best.weights:
            module.load_state_dict(best.weights)
        if dtypes == {torch.float32} and trainer.precision in ("16-true", "bf16-true", "64-true"):
            module.float()
        if not all(torch.isfinite(weights).all() for weights in module.parameters()):
            raise Diverged(self.name, "its weights aren't finite", trainer)
        return trainer

    def _trainer(self, module: LightningModule, ours: list[Callback]) -> Trainer:
        """The user's `trainer` settings and callbacks, with ours where they don't replace them."""
        arguments: dict[str, Any] = {
            "num_sanity_val_steps": 0,
            "enable_model_summary": False,
            "use_distributed_sampler": not self.data.sharded,
            "default_root_dir": self.folder,
        }
        arguments |= self.run.hardware.trainer_arguments() | {"max_epochs": self.epochs}
        if not module.automatic_optimization:  # all stages share the settings, so don't refuse
            for name in sorted(arguments.keys() & {"gradient_clip_val", "accumulate_grad_batches"}):
                console.say(f"{self.name}: trainer.{name} has no effect on manual optimization.")
                del arguments[name]
        if not self.data.validates:
            arguments["limit_val_batches"] = 0

        users = self._users_callbacks()
        has_bar = any(isinstance(callback, ProgressBar) for callback in users)
        if arguments.get("enable_progress_bar", True) and not has_bar:
            ours = [StageBar(self.name, self.monitor), *ours]
        arguments["enable_checkpointing"] = any(isinstance(each, Checkpoint) for each in users)

        given = arguments.pop("plugins", None) or []
        given = given if isinstance(given, list) else [given]
        # Left to itself, Lightning would take a Slurm job's tasks for its own processes.
        environment = LightningEnvironment() if self.run.hardware.distributed else SingleProcess()
        defaults = {CheckpointIO: AtomicCheckpointIO(), ClusterEnvironment: environment}
        missing = [p for kind, p in defaults.items() if not any(isinstance(q, kind) for q in given)]
        arguments |= {"callbacks": [*users, *ours], "plugins": [*given, *missing]}
        try:
            return StageTrainer(self.name, self.run.tracker, **arguments)
        except (ValueError, TypeError) as error:
            raise MisconfigurationException(error) from error

    def _users_callbacks(self) -> list[Callback]:
        """A fold never writes to the user's folder, and a refit does without validation metrics."""
        kept = []
        for callback in self.callbacks:
            if isinstance(callback, ModelCheckpoint) and (self.run.fold or not callback.dirpath):
                callback.dirpath = str(self.folder)
            if isinstance(callback, EarlyStopping | Checkpoint) and not self.data.validates:
                if (getattr(callback, "monitor", None) or "").startswith("val"):
                    continue
                if isinstance(callback, EarlyStopping):  # the metric may have any name, as dev_f1
                    callback.strict = False
            kept.append(callback)
        return kept

    @contextmanager
    def _environment(self) -> Iterator[None]:
        """Set the process up for Lightning, and put it back as it was afterwards."""
        with lightning_rank(self.run.rank), warnings.catch_warnings(), ExitStack() as restore:
            # Folds would only repeat the warnings, and `framework.fit` prints nothing.
            for message in _EXPECTED_WARNINGS if self.run.checkpoints else [""]:
                warnings.filterwarnings("ignore", message)
            for name, level in _LOG_LEVELS.items():
                logger = logging.getLogger(name)
                restore.callback(logger.setLevel, logger.level)
                restore.callback(
                    vars(logger).update, handlers=logger.handlers, propagate=logger.propagate
                )
                logger.setLevel(level)
                logger.handlers, logger.propagate = [_Say()], False
            restore.callback(_set_deterministic, torch.get_deterministic_debug_mode())
            restore.callback(torch.set_flush_denormal, False)
            torch.set_flush_denormal(True)  # they slow a converging network severalfold
            try:
                yield
            except MisconfigurationException as error:
                raise UserError(f"Lightning refuses the settings: {error}") from error
            except RuntimeError as error:
                if str(error).startswith("Early stopping conditioned on"):
                    raise UserError(str(error)) from error
                raise


class _Say(logging.Handler):
    """Sends Lightning's log to the terminal and to train.log, like our own messages."""

    def emit(self, record: logging.LogRecord) -> None:
        console.say(record.getMessage())


def _set_deterministic(mode: int) -> None:
    if torch.get_deterministic_debug_mode() != mode:  # setting it imports torch's compiler
        torch.set_deterministic_debug_mode(mode)
