"""The predicting half: a linear rule over n-grams, in NumPy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_dropout import characters
from altitude_dropout.calibration import Floats, to_probabilities
from altitude_dropout.features import Featurizer
from altitude_dropout.kernels import BLANK, Ints
from framework import Classifier, Document, Table


@dataclass(eq=False)
class LinearClassifier(Classifier):
    """A score is x·w + b. Two classes share one score, and else each has its own."""

    character_runs: Ints
    word_ngrams: int
    char_ngrams: int
    counts: bool
    vocabulary: Ints
    weights: NDArray[np.float32]  # (features, scores)
    intercepts: NDArray[np.float32]  # (scores,)
    temperature: float = 1.0
    top_features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)

    @cached_property
    def featurizer(self) -> Featurizer:
        table = characters.from_runs(self.character_runs)
        return Featurizer(table, self.word_ngrams, self.char_ngrams, self.counts, self.vocabulary)

    def scores(self, texts: Sequence[str]) -> Floats:
        blocks = self.featurizer.blocks(texts, lambda block: block @ self.weights)
        return np.concatenate(list(blocks), dtype=np.float64) + self.intercepts

    def classify(self, texts: list[str]) -> Floats:
        return to_probabilities(self.scores(texts) / self.temperature, self.thresholds is not None)

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """A character n-gram is credited to the word or words in which it lies."""
        stream, columns, spans = self.featurizer.located(text)
        if not self.counts:
            first = np.unique(columns, return_index=True)[1]
            columns, spans = columns[first], spans[first]
        blanks = np.flatnonzero(stream == BLANK)
        starts = blanks[np.searchsorted(blanks, spans[:, 0], "right") - 1] + 1
        ends = blanks[np.searchsorted(blanks, spans[:, 1] - 1)]
        tokens = stream.astype("<i4").tobytes().decode("utf-32-le")
        totals: dict[str, float] = defaultdict(float)
        weights = label_weights(
            self.weights[columns] / self.temperature, self.labels.index(label)
        ).tolist()
        for start, end, weight in zip(starts.tolist(), ends.tolist(), weights, strict=True):
            totals[tokens[start:end]] += weight
        ranked = sorted(totals.items(), key=lambda item: -item[1])[:count]
        return [(phrase, weight) for phrase, weight in ranked if weight > 0]

    def analyze(self, examples: Sequence[Document]) -> list[Table]:
        rows: list[list[Any]] = [
            [label, " · ".join(phrase for phrase, _ in features)]
            for label, features in self.top_features.items()
        ]
        return [Table("Top features", ["class", "words that speak most for it"], rows)]


def label_weights(weights: NDArray[Any], label: int) -> NDArray[Any]:
    """How much each feature speaks for a label. A lone score speaks for the second of two."""
    if weights.shape[1] == 1:
        return weights[:, 0] if label else -weights[:, 0]
    return weights[:, label]
