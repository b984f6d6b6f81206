"""The predicting half: a linear model over n-grams, in NumPy."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text import characters
from altitude_dropout.text.features import (
    Features,
    Featurizer,
    length_factors,
    phrase,
    worth_compiling,
)
from altitude_dropout.text.kernels import Floats, Ints
from altitude_dropout.weights import Weights
from framework import (
    Classifier,
    Document,
    Table,
    best_thresholds,
    fit_temperature,
    to_probabilities,
)

Doubles = NDArray[np.float64]

BY_WORD_CHARACTERS = 400  # in a longer text, too many character n-grams recur
# For novelty. They were chosen on subsets of Banking77 and HWU64, against texts of other corpora.
NO_EVIDENCE = -4.0  # the score of a text that is clearly of another class
EVIDENCE_POWER = 0.25
UNKNOWN_PADDING = 0.1  # of a typical length, so that a stray `the` isn't a wholly familiar text


@dataclass(eq=False)
class LinearClassifier(Classifier):
    """A score is x·w, times a factor for the text's length, plus b.

    Two classes share one score, and else each has its own.

    Attributes:
        character_runs: The tokenizer's table of characters, as `characters.packed` gives it.
        features: The fields of `Features`.
        typical_length: The training texts' mean number of features.
        length_power: As in `length_factors`.
        vocabulary: The features' keys, sorted.
        weights: Shape (features, scores) or, if they are sparse, the entries feature by feature.
        intercepts: Shape (scores,).
        temperature: Scores are divided by it to give probabilities.
        top_features: For each label, its strongest phrases, with their weights.
        sparsity: For sparse weights, the `sizes` of the features' rows, and the entries' `scores`.
        steps: Under a size limit, what the bytes of each score's weights are multiplied by.
        units: With many scores, what the bytes of each feature's weights are multiplied by.
        calibrates: Whether held-out scores may set the temperature.
    """

    requirements: ClassVar[tuple[str, ...]] = ("numba",)
    familiar_novelty: ClassVar[float] = -1.0

    character_runs: Ints
    features: dict[str, Any]
    typical_length: float
    length_power: float
    vocabulary: Ints
    weights: NDArray[Any]
    intercepts: Floats
    temperature: float = 1.0
    top_features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    sparsity: dict[str, Ints] = field(default_factory=dict)
    steps: Floats | None = None
    units: Floats | None = None
    calibrates: bool = True

    def scores(self, texts: Sequence[str]) -> Doubles:
        """The scores of `texts` before the temperature, shape (texts, scores)."""
        return self._in_chunks(texts, lambda scores, _: [scores])[0]

    def classify(self, texts: list[str]) -> Doubles:
        return self._in_chunks(texts, lambda scores, _: [self._probabilities(scores)])[0]

    def classify_with_novelty(self, texts: list[str]) -> tuple[Doubles, Doubles]:
        """A text is novel if few of its features are known, and no class has a high score.

        The first tells most among few classes, where one of them must score well, and the second
        among many, where nearly every word is known.
        """

        def assessed(scores: Doubles, known: Doubles) -> list[Doubles]:
            best = scores.max(axis=1) if scores.shape[1] > 1 else np.abs(scores[:, 0])
            evidence = np.logaddexp(0, best - NO_EVIDENCE)
            return [self._probabilities(scores), -known * evidence**EVIDENCE_POWER]

        probabilities, novelty = self._in_chunks(texts, assessed)
        return probabilities, novelty

    def uncalibrated_scores(self, texts: list[str]) -> Doubles:
        scores = self.scores(texts)
        return scores if scores.shape[1] > 1 else np.c_[np.zeros(len(scores)), scores]

    def calibrate_on_folds(self, raw_scores: NDArray[Any], truth: NDArray[np.bool_]) -> Doubles:
        multilabel = self.thresholds is not None
        if self.calibrates:
            self.temperature, _ = fit_temperature(raw_scores, truth, multilabel)
        probabilities = to_probabilities(raw_scores / self.temperature, multilabel)
        if multilabel:
            self.thresholds = best_thresholds(probabilities, truth)
        return probabilities

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """A character n-gram is credited to its word, and a pair reads `first … second`."""
        tokens, positions, spans = self._featurizer.located([text])
        scale = self._factors(np.array([len(positions)]))[0] / self.temperature
        known = np.flatnonzero(positions >= 0)
        found, firsts, counts = np.unique(positions[known], return_index=True, return_counts=True)
        weights = self._weights.of_features(found)
        weights = weights if weights.shape[1] > 1 else np.c_[-weights, weights]
        values = self._featurizer.features.values(counts.max(initial=0))[counts]
        weights = weights[:, self.labels.index(label)] * values * scale
        order = np.argsort(firsts)
        totals: dict[str, float] = defaultdict(float)
        for span, weight in zip(spans[known[firsts[order]]].tolist(), weights[order], strict=True):
            totals[phrase(tokens, span)] += float(weight)
        ranked = sorted(totals.items(), key=lambda item: -item[1])[:count]
        return [(words, weight) for words, weight in ranked if weight > 0]

    def analyze(self, examples: Sequence[Document]) -> list[Table]:
        rows: list[list[Any]] = [
            [label, " · ".join(words for words, _ in features)]
            for label, features in self.top_features.items()
        ]
        return [Table("Top features", ["class", "strongest words and phrases"], rows)]

    def _in_chunks(
        self, texts: Sequence[str], finish: Callable[[Doubles, Doubles], list[Doubles]]
    ) -> list[Doubles]:
        """The arrays that `finish` makes of the scores of `texts` and their known shares."""
        featurizer, weights = self._featurizer, self._weights
        compiled = worth_compiling(texts, effort=2)
        # A word's sum is a whole row, which saves nothing where the weights are sparse or few.
        has_rows = weights.scores is None and weights.width > 1 and featurizer.features.char_ngrams
        by_word = BY_WORD_CHARACTERS if has_rows else 0

        def scored(part: Sequence[str]) -> list[Doubles]:
            matrix, lengths, unknown, words, parts = featurizer.counted(part, compiled, by_word)
            sums = weights.product(matrix, None, compiled)
            if words.counts.any():
                word_sums = Weights.of(weights.product(parts, None, compiled))
                sums += word_sums.product(words, None, compiled)
            sums *= self._factors(lengths)
            known = (lengths - unknown) / (lengths + UNKNOWN_PADDING * self.typical_length)
            return finish(np.add(sums, self.intercepts, dtype=np.float64), known)

        return list(map(np.concatenate, zip(*featurizer.map(texts, scored), strict=True)))

    def _probabilities(self, scores: Doubles) -> Doubles:
        return to_probabilities(scores / self.temperature, self.thresholds is not None)

    @cached_property
    def _featurizer(self) -> Featurizer:
        table = characters.unpacked(self.character_runs)
        return Featurizer(table, Features(**self.features), self.vocabulary)

    @cached_property
    def _weights(self) -> Weights:
        values, scores, starts = self.weights, self.sparsity.get("scores"), None
        if scores is not None:
            starts = np.append(0, self.sparsity["sizes"].cumsum(dtype=np.int64))
        if self.steps is not None:
            values = values * (self.steps if scores is None else self.steps[scores])
        return Weights(values, len(self.intercepts), scores, starts, self.units)

    def _factors(self, lengths: Ints) -> Floats:
        factors: Floats = length_factors(lengths, self.typical_length, self.length_power)
        return factors
