"""The task: its examples, how they are read and scored, its toy data and its output."""

import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from framework import Evaluation, Objective, Source, Table, Task, UserError, read_labelled

MISSES_SHOWN = 10


class Rated(NamedTuple):
    text: str
    value: float


class Regression(Task[Rated, Any]):
    example = Rated
    unit = "texts"
    baseline = "the mean"
    sample = "a lovely, quiet room"
    objective = Objective("rmse", "min")
    toy_score = 0.3

    def read(self, source: Source) -> list[Rated]:
        return read_labelled(source, _rated, names=["value", "rating", "score", "stars"])

    def describe(self, examples: Sequence[Rated]) -> str:
        values = [example.value for example in examples]
        return f"Values from {min(values):g} to {max(values):g}, {np.mean(values):.3g} on average."

    def evaluate(self, model: Any, examples: Sequence[Rated], detailed: bool) -> Evaluation:
        truth = np.array([example.value for example in examples])
        predicted = np.array(model.predict([example.text for example in examples]))
        worst = np.argsort(-abs(predicted - truth))[:MISSES_SHOWN]
        rows = [[float(truth[i]), float(predicted[i]), examples[i].text] for i in worst]
        return Evaluation(
            scores=_scores(predicted - truth),
            baseline=_scores(truth.mean() - truth),
            tables=[Table("Largest errors", ["true", "predicted", "text"], rows)] * detailed,
            fractions=False,
        )

    def answer(
        self, model: Any, inputs: list[str], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        if explain:
            raise UserError("A regression model can't explain its predictions.")
        return [{"prediction": round(value, 3)} for value in model.predict(inputs)]

    def toy_examples(self, count: int, seed: int) -> list[Rated]:
        """Each word adds its worth to the value."""
        worth = {"awful": -2, "noisy": -1, "room": 0, "stay": 0, "clean": 1, "lovely": 2}
        rng = random.Random(seed)
        texts = [rng.sample(list(worth), rng.randint(1, 4)) for _ in range(count)]
        return [Rated(" ".join(words), 3.0 + sum(map(worth.__getitem__, words))) for words in texts]


def _rated(text: str, value: str) -> Rated:
    if not math.isfinite(float(value)):
        raise ValueError(f"{value} is no finite number")
    return Rated(text, float(value))


def _scores(errors: np.ndarray) -> dict[str, float]:
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(abs(errors)))}
