"""A stage's items as a LightningDataModule, shuffled and sharded the same way on every run."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, Trainer

from framework.core.errors import UserError


def reseed(*labels: object) -> None:
    """Seed all generators by where training stands, so that a resumed run needs no saved state."""
    seed = _seed(*labels)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - plugins may draw from the global generator
    torch.manual_seed(seed)


class Batches:
    """Each process takes every n-th item of the batch that a single process would see.

    Nothing is padded, so no item counts twice, and all processes take equally many steps.
    """

    def __init__(self, items: Sequence[Any], source: "StageData", shuffled: bool) -> None:
        assert source.trainer
        self.items, self.source, self.shuffled = items, source, shuffled
        self.trainer: Trainer = source.trainer
        processes = self.trainer.world_size
        if len(items) < processes:
            raise UserError(f"{len(items)} examples can't be shared by {processes} processes.")
        size = max(source.batch_size or len(items), processes)
        self.bounds = [*range(0, len(items) - processes + 1, size), len(items)]
        self.whole = None

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        order, trainer = np.arange(len(self.items)), self.trainer
        if self.shuffled:
            reseed(self.source.label, trainer.current_epoch, trainer.global_rank)
        if len(self) == 1:
            if self.whole is None:
                self.whole = self._collated(order)
            yield self.whole
            return
        if self.shuffled:
            np.random.default_rng(_seed(self.source.label, trainer.current_epoch)).shuffle(order)
        for start, end in zip(self.bounds, self.bounds[1:], strict=False):
            yield self._collated(order[start:end])

    def _collated(self, rows: np.ndarray) -> Any:
        shard = rows[self.trainer.global_rank :: self.trainer.world_size]
        return self.source.collate([self.items[i] for i in shard.tolist()])


class StageData(LightningDataModule):
    def __init__(
        self,
        train: Sequence[Any],
        val: Sequence[Any] | None,
        collate: Callable[[list[Any]], Any],
        batch_size: int | None,
        label: str,
    ) -> None:
        super().__init__()
        self.train, self.val = train, val
        self.collate, self.batch_size, self.label = collate, batch_size, label

    def train_dataloader(self) -> Batches:
        return Batches(self.train, self, shuffled=True)

    def val_dataloader(self) -> Batches:
        return Batches(self.val or (), self, shuffled=False)


def _seed(*labels: object) -> int:
    return zlib.crc32(repr(labels).encode())
