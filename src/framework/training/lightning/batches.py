"""A stage's data as a Trainer takes it, shuffled the same way on every run."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from torch.utils.data import (
    DataLoader,
    Dataset,
    IterableDataset,
    RandomSampler,
    default_collate,
    get_worker_info,
)

from framework.core.errors import UserError
from framework.training.lightning.seeding import reseed, seed_of

Task = tuple[np.ndarray, tuple[object, ...]]  # a batch's rows, and its position in the training


@dataclass
class StageData:
    """What `Run.fit` was given, whose docstring has the meanings. `label` seeds the shuffling."""

    train: Any
    val: Any
    collate: Callable[[list[Any]], Any] | None
    batch_size: int | None
    sharded: bool
    label: str

    def __post_init__(self) -> None:
        if isinstance(self.train, LightningDataModule) and self.val is not None:
            raise UserError("run.fit takes validation data from the LightningDataModule alone.")
        batched = isinstance(self.train, DataLoader | LightningDataModule)
        if batched and not _is_items(self.val) and (self.collate or self.batch_size):
            raise UserError(
                "run.fit's collate and batch_size are for lists. Give them to the DataLoader."
            )

    @property
    def validates(self) -> bool:
        if isinstance(self.train, LightningDataModule):
            loader = getattr(self.train.val_dataloader, "__func__", None)
            return loader is not LightningDataModule.val_dataloader
        return len(self.val) > 0 if _is_items(self.val) else self.val is not None

    def arguments(self, trainer: Trainer, workers: int) -> dict[str, Any]:
        """The data, as keyword arguments of `trainer.fit`. `workers` collate the lists' batches."""
        if isinstance(self.train, LightningDataModule):
            return {"datamodule": self.train}

        pinned = trainer.strategy.root_device.type == "cuda"

        def loader(data: Any, shuffled: bool) -> Any:
            if isinstance(data, IterableDataset):  # each worker would yield all of it
                return DataLoader(data, self.batch_size, collate_fn=self.collate, pin_memory=pinned)
            if not _is_items(data):
                return data
            return Batches(data, self, trainer, shuffled, workers, pinned)

        val = loader(self.val, shuffled=False) if self.validates else None
        return {"train_dataloaders": loader(self.train, shuffled=True), "val_dataloaders": val}


class Batches:
    """Batches of a list. Each process takes every n-th item of the batch that one alone would see.

    Nothing is padded, so no item counts twice, and all processes take equally many steps.
    """

    def __init__(
        self,
        items: Sequence[Any],
        data: StageData,
        trainer: Trainer,
        shuffled: bool,
        workers: int,
        pinned: bool,
    ) -> None:
        self.label, self.trainer, self.shuffled = data.label, trainer, shuffled
        self.collate = Collator(items, data.collate or default_collate)
        processes = 1 if data.sharded else trainer.world_size
        if len(items) < processes:
            raise UserError(f"{len(items)} examples can't be shared by {processes} processes.")
        self.share = slice(trainer.global_rank % processes, None, processes)
        size = max(data.batch_size or len(items), processes)
        self.bounds = [*range(0, len(items) - processes + 1, size), len(items)]
        self.whole = None  # the only batch, if there is just one: it is collated once
        self.epoch: list[Task] = []
        self.loader = DataLoader(
            self.collate,
            batch_size=None,
            sampler=self.epoch,
            num_workers=workers,
            collate_fn=_as_it_is,
            pin_memory=pinned,
            persistent_workers=workers > 0,
            generator=torch.Generator(),  # so that it doesn't draw from the global one
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        order, epoch = np.arange(self.bounds[-1]), self.trainer.current_epoch
        if self.shuffled:
            reseed(self.label, epoch, self.trainer.global_rank)
        if len(self) == 1:
            if self.whole is None:
                self.whole = self.collate[order[self.share], ()]
            yield self.whole
            return
        if self.shuffled:
            np.random.default_rng(seed_of(self.label, epoch)).shuffle(order)
        self.epoch[:] = [
            (order[start:end][self.share], (self.label, epoch, self.trainer.global_rank, start))
            for start, end in itertools.pairwise(self.bounds)
        ]
        yield from self.loader


@dataclass
class Collator(Dataset[Any]):
    """A dataset whose keys are whole batches."""

    items: Sequence[Any]
    collate: Callable[[list[Any]], Any]

    def __getitem__(self, task: Task) -> Any:
        rows, position = task
        if get_worker_info():  # a worker has its own generators, and outlives the epoch
            reseed(*position)
        return self.collate([self.items[i] for i in rows.tolist()])


class SeedLoaders(Callback):
    """Seeds each epoch of a user's DataLoader by its number, as `Batches` does for a list."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.sampler: RandomSampler | None = None

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        sampler = getattr(trainer.train_dataloader, "sampler", None)
        if isinstance(sampler, RandomSampler) and (self.sampler or sampler.generator is None):
            seed = seed_of(self.label, trainer.current_epoch)
            self.sampler, sampler.generator = sampler, torch.Generator().manual_seed(seed)

    def on_train_batch_start(
        self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        if batch_idx == 0 and not isinstance(trainer.train_dataloader, Batches):
            reseed(self.label, trainer.current_epoch, trainer.global_rank)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.sampler:
            self.sampler.generator = None


def _is_items(data: Any) -> bool:
    """Whether `data` is examples to make batches of, and not one or more DataLoaders."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], DataLoader):
        return False
    return hasattr(data, "__getitem__") and not isinstance(data, dict | IterableDataset)


def _as_it_is(batch: Any) -> Any:
    """A DataLoader's default would turn a batch's tuples into lists, and arrays into tensors."""
    return batch
