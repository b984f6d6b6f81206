"""The `Run` that models are given: each stage is fitted by a fresh Trainer, and can be resumed."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Callback, LightningModule, Trainer

from framework.core import console, interruption
from framework.core.contracts import Arrays
from framework.core.results import Table
from framework.training.lightning import callbacks
from framework.training.lightning.batches import StageData, reseed
from framework.training.lightning.tracking import Tracker
from framework.training.runs import cache


@dataclass
class Stages:
    """Implements `framework.Run`.

    A finished stage leaves NAME.ckpt with its weights. One that might go on, having been
    interrupted or having run out of epochs, leaves NAME.last.ckpt with its whole state.
    """

    seed: int
    trainer_options: dict[str, Any]
    tracker: Tracker = field(default_factory=Tracker)
    checkpoints: Path | None = None
    cache_folder: Path | None = None
    resuming: bool = False
    tables: list[Table] = field(default_factory=list)
    _finished: list[str] = field(default_factory=list)

    rank = 0
    world_size = 1
    device = "cpu"

    @contextmanager
    def active(self) -> Iterator[None]:
        """Seeded and quiet, with denormals flushed: they slow a converging network severalfold."""
        loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
        levels = [logger.level for logger in loggers]
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        torch.set_flush_denormal(True)
        reseed(self.seed)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", PossibleUserWarning)
                warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
                yield
        finally:
            torch.set_flush_denormal(False)
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)

    def fit(
        self,
        module: LightningModule,
        train: Sequence[Any],
        val: Sequence[Any] | None,
        *,
        collate: Callable[[list[Any]], Any],
        epochs: int,
        batch_size: int | None = None,
        patience: int | None = None,
        monitor: str = "val/f1",
        stage: str = "fit",
    ) -> None:
        assert stage not in self._finished, f"two stages are named {stage}"
        epochs = min(epochs, self.trainer_options["max_epochs"] or epochs)
        if not self._restore(module, stage, epochs):
            data = StageData(train, val, collate, batch_size, f"{self.seed}/{stage}")
            best = callbacks.KeepBest(monitor, patience) if patience and val else None
            self._train(module, data, stage, epochs, best, monitor)
        self._finished.append(stage)
        module.cpu().eval()
        reseed(self.seed, stage)  # what follows is the same whether or not the stage was skipped

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        self.tracker.epoch(stage, step, metrics)

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        return cache.cached(self.cache_folder, key, compute) if self.cache_folder else compute()

    def show(self, table: Table) -> None:
        console.say(console.render(table))
        self.tables.append(table)

    def _restore(self, module: LightningModule, stage: str, epochs: int) -> bool:
        """Load the stage's weights, if an earlier attempt finished it."""
        if not (
            self.resuming and self.checkpoints and (self.checkpoints / f"{stage}.ckpt").exists()
        ):
            return False
        saved = torch.load(self.checkpoints / f"{stage}.ckpt", "cpu", weights_only=True)
        if not saved["stopped_early"] and saved["epochs"] < epochs:
            return False
        module.load_state_dict(saved["state_dict"])
        console.say(f"{stage}: already finished, skipping.")
        return True

    def _train(
        self,
        module: LightningModule,
        data: StageData,
        stage: str,
        epochs: int,
        best: callbacks.KeepBest | None,
        monitor: str,
    ) -> None:
        last = self.checkpoints / f"{stage}.last.ckpt" if self.checkpoints else None
        start_from = last if self.resuming and last and last.exists() else None
        saver = callbacks.Checkpoints(last) if last else None
        if self.resuming:
            self._forget_later_stages(keep=last)
        options: dict[str, Any] = {"num_sanity_val_steps": 0, "enable_model_summary": False}
        options |= self.trainer_options | {"max_epochs": epochs}
        if not data.val:
            options["limit_val_batches"] = 0
        shows_bar = options.get("enable_progress_bar", True)
        bar = callbacks.StageBar(stage, monitor) if shows_bar else None
        hooks: list[Callback | None] = [
            callbacks.Curves(stage, self.tracker.epoch),
            best,
            bar,
            saver,
        ]
        trainer = Trainer(
            **options,
            callbacks=[hook for hook in hooks if hook],
            plugins=[callbacks.AtomicCheckpointIO(), LightningEnvironment()],
            logger=False,
            enable_checkpointing=False,
            use_distributed_sampler=False,
        )
        with interruption.handling_signals(interruption.interrupt):
            trainer.fit(module.train(), data, ckpt_path=start_from, weights_only=True)
        if best and best.weights:
            module.load_state_dict(best.weights)
        if not all(torch.isfinite(weights).all() for weights in module.parameters()):
            raise callbacks.diverged(stage, "its weights aren't finite")
        if last and trainer.is_global_zero:
            outcome = {"epochs": trainer.current_epoch, "stopped_early": trainer.should_stop}
            checkpoint = outcome | {"state_dict": module.state_dict()}
            callbacks.AtomicCheckpointIO().save_checkpoint(
                checkpoint, last.with_name(f"{stage}.ckpt")
            )
            if trainer.should_stop:
                last.unlink(missing_ok=True)
        if saver and saver.signal:
            interruption.interrupt(saver.signal)

    def _forget_later_stages(self, keep: Path | None) -> None:
        """Once a stage trains on, whatever was built on its earlier weights is stale."""
        self.resuming = False
        if self.checkpoints and console.is_main_process():
            valid = {f"{stage}{end}" for stage in self._finished for end in (".ckpt", ".last.ckpt")}
            for path in self.checkpoints.glob("*.ckpt"):
                if path != keep and path.name not in valid:
                    path.unlink()
