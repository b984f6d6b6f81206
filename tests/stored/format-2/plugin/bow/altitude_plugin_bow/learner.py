"""The training half: a LightningModule, and a learner whose fields are the config's keys."""

from dataclasses import dataclass

import torch
from pytorch_lightning import LightningModule
from torchmetrics.classification import MulticlassF1Score

from framework import Document, Learner, Run, TrainingData
from altitude_plugin_bow import BagOfWords, word_ids

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # word ids, documents' offsets, labels


class Module(LightningModule):
    def __init__(self, words: int, labels: int, learning_rate: float) -> None:
        super().__init__()
        self.bag = torch.nn.EmbeddingBag(words, labels, mode="sum")
        torch.nn.init.zeros_(self.bag.weight)
        self.f1, self.learning_rate = MulticlassF1Score(labels), learning_rate

    def training_step(self, batch: Batch) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.bag(*batch[:2]), batch[2])

    def validation_step(self, batch: Batch) -> None:
        self.f1.update(self.bag(*batch[:2]), batch[2])
        self.log("val/f1", self.f1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate)


@dataclass
class BagOfWordsLearner(Learner[Document]):
    epochs: int
    learning_rate: float
    batch_size: int

    def fit(self, data: TrainingData[Document], run: Run) -> BagOfWords:
        labels = sorted({document.label for document in data.examples})
        words = sorted({word for document in data.train for word in document.text.lower().split()})
        vocabulary = {word: i for i, word in enumerate(words)}

        def collate(documents: list[Document]) -> Batch:
            ids = [torch.tensor(word_ids(d.text, vocabulary), dtype=torch.long) for d in documents]
            offsets = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
            return torch.cat(ids), offsets, torch.tensor([labels.index(d.label) for d in documents])

        module = Module(len(words), len(labels), self.learning_rate)
        schedule = {"epochs": self.epochs, "batch_size": self.batch_size, "patience": 3}
        run.fit(module, data.train, data.val, collate=collate, **schedule)
        return BagOfWords(vocabulary, module.bag.weight.detach().numpy(), labels=labels)
