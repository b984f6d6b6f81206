"""The predicting half: a linear rule over n-grams, in NumPy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_dropout import characters
from altitude_dropout.calibration import Floats
from altitude_dropout.features import Features, Featurizer, length_factors
from altitude_dropout.kernels import Ints
from framework import Classifier, Document, Table, to_probabilities


@dataclass(eq=False)
class LinearClassifier(Classifier):
    """A score is x·w, times a factor for the text's length, plus b.

    Two classes share one score, and else each has its own.
    """

    character_runs: Ints
    features: dict[str, Any]  # the fields of `Features`
    typical_length: float
    length_power: float
    vocabulary: Ints
    weights: NDArray[np.float32]  # (features, scores)
    intercepts: NDArray[np.float32]  # (scores,)
    temperature: float = 1.0
    top_features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)

    @cached_property
    def featurizer(self) -> Featurizer:
        table = characters.from_runs(self.character_runs)
        return Featurizer(table, Features(**self.features), self.vocabulary)

    def scores(self, texts: Sequence[str]) -> Floats:
        blocks = self.featurizer.blocks(texts, lambda x, n: x @ self.weights * self._factors(n))
        return np.concatenate(list(blocks), dtype=np.float64) + self.intercepts

    def classify(self, texts: list[str]) -> Floats:
        return to_probabilities(self.scores(texts) / self.temperature, self.thresholds is not None)

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """A character n-gram is credited to its word, and a pair reads `first … second`."""
        stream, columns, spans = self.featurizer.located(text)
        scale = self._factors(np.array([len(columns)]))[0] / self.temperature
        counted = np.flatnonzero(columns >= 0)
        if not self.featurizer.features.counts:
            counted = counted[np.unique(columns[counted], return_index=True)[1]]
        columns, spans = columns[counted], spans[counted]
        tokens = stream.astype("<i4").tobytes().decode("utf-32-le")
        totals: dict[str, float] = defaultdict(float)
        weights = label_weights(self.weights[columns] * scale, self.labels.index(label))
        for (i, j, k, m), weight in zip(spans.tolist(), weights.tolist(), strict=True):
            totals[f"{tokens[i:j]} … {tokens[k:m]}" if k > j + 1 else tokens[i : max(j, m)]] += (
                weight
            )
        ranked = sorted(totals.items(), key=lambda item: -item[1])[:count]
        return [(phrase, weight) for phrase, weight in ranked if weight > 0]

    def analyze(self, examples: Sequence[Document]) -> list[Table]:
        rows: list[list[Any]] = [
            [label, " · ".join(phrase for phrase, _ in features)]
            for label, features in self.top_features.items()
        ]
        return [Table("Top features", ["class", "words that speak most for it"], rows)]

    def _factors(self, lengths: Ints) -> NDArray[np.float32]:
        return length_factors(lengths, self.typical_length, self.length_power)


def label_weights(weights: NDArray[Any], label: int) -> NDArray[Any]:
    """How much each feature speaks for a label. A lone score speaks for the second of two."""
    if weights.shape[1] == 1:
        return weights[:, 0] if label else -weights[:, 0]
    return weights[:, label]
