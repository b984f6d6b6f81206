"""The training half: ridge regression on which words occur, by gradient descent."""

import statistics
from collections import Counter

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from pytorch_lightning import LightningModule
from torch import Tensor

from altitude_regression import Ridge, word_ids, words
from altitude_regression.task import Rated
from framework import Learner, Run, TrainingData, is_sensitive

Batch = tuple[Tensor, Tensor, Tensor]  # word ids, texts' offsets, standardized values
MIN_TEXTS = 3


class RidgeModule(LightningModule):
    """Minimizes Σ (w·x + b − y)² + l2 · ‖w‖². The intercept b isn't penalized."""

    def __init__(self, size: int, l2: float, learning_rate: float) -> None:
        super().__init__()
        self.bag = torch.nn.EmbeddingBag.from_pretrained(torch.zeros(size, 1), False, mode="sum")
        self.intercept = torch.nn.Parameter(torch.zeros(()))
        self.l2, self.learning_rate = l2, learning_rate

    def squared_errors(self, batch: Batch) -> Tensor:
        return (self.bag(*batch[:2])[:, 0] + self.intercept - batch[2]) ** 2

    def training_step(self, batch: Batch) -> Tensor:
        errors = self.squared_errors(batch)
        return (errors.sum() + self.l2 * self.bag.weight.square().sum()) / len(errors)

    def validation_step(self, batch: Batch) -> None:
        self.log("val/loss", self.squared_errors(batch).mean(), batch_size=len(batch[2]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate)


@dataclass
class RidgeLearner(Learner[Rated]):
    l2: NonNegativeFloat
    epochs: PositiveInt
    learning_rate: PositiveFloat
    patience: PositiveInt

    def fit(self, data: TrainingData[Rated], run: Run) -> Ridge:
        # The vocabulary is saved as plain text, so rare words and long numbers stay out of it.
        counts = Counter(word for example in data.train for word in words(example.text))
        seen = sorted(
            word for word, n in counts.items() if n >= MIN_TEXTS and not is_sensitive(word)
        )
        vocabulary = {word: i for i, word in enumerate(run.inherit("words", seen))}
        values = [example.value for example in data.train]
        scale = statistics.fmean(values), statistics.pstdev(values) or 1.0
        mean, spread = run.inherit("scale", scale)

        def collate(examples: list[Rated]) -> Batch:
            ids = [torch.tensor(word_ids(e.text, vocabulary), dtype=torch.long) for e in examples]
            offsets = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
            targets = torch.tensor([(e.value - mean) / spread for e in examples])
            return torch.cat(ids), offsets, targets

        module = RidgeModule(len(vocabulary), self.l2, self.learning_rate)
        run.fit(
            module,
            data.train,
            data.val,
            collate=collate,
            epochs=self.epochs,
            patience=self.patience,
            monitor="val/loss",
        )
        weights = spread * module.bag.weight.detach().numpy()[:, 0]
        return Ridge(vocabulary, weights, mean + spread * module.intercept.item())
