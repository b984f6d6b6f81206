"""The training half: a LightningModule, and a learner whose fields are the config's keys."""

import torch
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import cross_entropy
from torchmetrics import F1Score, MetricCollection, Precision, Recall

from framework import Document, Learner, Run, TrainingData, UserError
from altitude_plugin_bow import BagOfWords, Network, encode

Batch = tuple[Tensor, Tensor, Tensor]  # word ids, documents' offsets, labels


class Module(LightningModule):
    def __init__(self, network: Network, labels: int, learning_rate: float) -> None:
        super().__init__()
        self.network, self.learning_rate = network, learning_rate
        kinds = {"val/precision": Precision, "val/recall": Recall, "val/f1": F1Score}
        macro = {"num_classes": labels, "average": "macro", "validate_args": False}
        self.scores = MetricCollection(
            {name: kind("multiclass", **macro) for name, kind in kinds.items()}
        )

    def training_step(self, batch: Batch) -> Tensor:
        return cross_entropy(self.network(*batch[:2]), batch[2])

    def validation_step(self, batch: Batch) -> None:
        self.scores.update(self.network(*batch[:2]), batch[2])
        self.log_dict(self.scores, batch_size=len(batch[2]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate)


@dataclass
class BagOfWordsLearner(Learner[Document]):
    width: PositiveInt
    dropout: float
    epochs: PositiveInt
    patience: PositiveInt
    learning_rate: PositiveFloat
    batch_size: PositiveInt

    def fit(self, data: TrainingData[Document], run: Run) -> BagOfWords:
        seen = {document.label for document in data.examples}
        labels = run.inherit("labels", sorted(seen))  # under init_from, the earlier run's
        if new := sorted(seen - set(labels)):
            raise UserError(f"The model of init_from has no output for the label {new[0]}.")

        def collate(documents: list[Document]) -> Batch:
            gold = torch.tensor([labels.index(document.label) for document in documents])
            return *encode([document.text for document in documents]), gold

        network = Network(self.width, len(labels), self.dropout)
        run.fit(
            Module(network, len(labels), self.learning_rate),
            data.train,
            data.val,
            collate=collate,
            epochs=self.epochs,
            batch_size=self.batch_size,
            patience=self.patience,
        )
        return BagOfWords(network, labels=labels)
