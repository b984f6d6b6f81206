"""Learners that leave what they were given in SEEN, for tests to look at."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule
from torch.nn.functional import cross_entropy, dropout
from torch.utils.data import DataLoader, TensorDataset

from framework import Learner, Verbatim
from own_plugin import BUCKETS, Average, Linear, Neural, counts

SEEN = {}


class Module(LightningModule):
    def __init__(self, labels, learner):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(BUCKETS, labels))
        self.learner = learner

    def training_step(self, batch):
        SEEN["logger"] = self.logger
        loss = cross_entropy(dropout(batch[0], self.learner.dropout) @ self.weights, batch[1])
        self.log("batch_loss", loss)
        return loss

    def validation_step(self, batch):
        loss = cross_entropy(batch[0] @ self.weights, batch[1])
        scripted = self.learner.scores and self.learner.scores[self.current_epoch]
        self.log(self.learner.monitor, scripted or loss, sync_dist=True)
        SEEN.setdefault("weights", {})[self.current_epoch] = self.weights.detach().clone()

    def configure_optimizers(self):
        return self.learner.optimizer(self.parameters())


class Data(LightningDataModule):
    def __init__(self, train, val):
        super().__init__()
        self.train, self.val = train, val

    def train_dataloader(self):
        return self.train

    def val_dataloader(self):
        return self.val


@dataclass
class LinearLearner(Learner):
    distributable: ClassVar[bool] = True

    optimizer: Any
    epochs: int
    data: str
    dropout: float
    monitor: str
    mode: str | None
    patience: int | None
    scores: list[float] | None  # the monitored value in each epoch
    anything: Any
    notes_file: Path | None
    column: Verbatim | None
    pretrained: str | None
    rate_path: list[float] | None

    def fit(self, data, run):
        SEEN["learner"] = self
        labels = sorted({document.label for document in data.examples})
        train, val = (
            TensorDataset(
                torch.from_numpy(counts([document.text for document in split])),
                torch.tensor([labels.index(document.label) for document in split]),
            )
            for split in (data.train, data.val)
        )
        loaders = DataLoader(train, 16, shuffle=True), DataLoader(val, 100)
        given = {"loaders": loaders, "module": [Data(*loaders)], "items": (train, val)}[self.data]
        module = Module(len(labels), self)
        run.fit(
            module,
            *given,
            batch_size=16 if self.data == "items" else None,
            epochs=self.epochs,
            patience=self.patience,
            monitor=self.monitor,
            mode=self.mode,
        )
        assert run.gather(run.rank) == list(range(run.world_size))
        return Linear(module.weights.detach().numpy(), labels=labels)


class TemplateModule(LightningModule):
    def __init__(self, net, optimizer):
        super().__init__()
        self.save_hyperparameters(ignore="net")
        self.net = net

    def training_step(self, batch):
        return cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("dev_score", -self.training_step(batch))

    def configure_optimizers(self):
        return self.hparams.optimizer(self.parameters())


@dataclass
class TemplateLearner(Learner):
    """In the style of Lightning and Hydra's templates: the config builds the network."""

    net: torch.nn.Linear
    optimizer: Any
    epochs: int

    def fit(self, data, run):
        return self.trained(data.train, data.val, run, "fit")

    def refit(self, data, run):
        return self.trained(data.examples, [], run, "refit")

    def trained(self, train, val, run, stage):
        labels = sorted({document.label for document in train})
        items = ([(counts([d.text])[0], labels.index(d.label)) for d in s] for s in (train, val))
        module = TemplateModule(self.net, self.optimizer)
        run.fit(module, *items, epochs=self.epochs, patience=9, monitor="dev_score", stage=stage)
        return Linear(self.net.weight.detach().numpy().T, labels=labels)


@dataclass
class NeuralLearner(TemplateLearner):
    width: int | None

    def trained(self, train, val, run, stage):
        run.record(width=np.int64(BUCKETS), documents=len(train))
        return Neural(self.net, labels=super().trained(train, val, run, stage).labels)


@dataclass
class AverageLearner(Learner):
    members: dict[str, Learner]

    def fit(self, data, run):
        members = {name: each.fit(data, run.scope(name)) for name, each in self.members.items()}
        return Average(members, labels=next(iter(members.values())).labels)


@dataclass
class Recorder(Callback):
    note: str = ""

    def on_train_epoch_end(self, trainer, module):
        SEEN.setdefault("epochs", []).append((self.note, trainer.current_epoch))


@dataclass
class Signal(Callback):
    """Sends this process signals in an epoch, unless the file `signalled` shows that it has."""

    names: list[str]
    epoch: int = 1

    def on_train_batch_start(self, trainer, *_):
        if trainer.current_epoch == self.epoch and not Path("signalled").exists():
            Path("signalled").touch()
            for name in self.names:
                signal.raise_signal(signal.Signals[name])
