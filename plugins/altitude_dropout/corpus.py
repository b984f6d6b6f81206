"""Training data in the form that both linear models learn from, and the classifier made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from altitude_dropout import characters
from altitude_dropout.calibration import Floats, Truth
from altitude_dropout.classifier import LinearClassifier, label_weights
from altitude_dropout.features import Features, Featurizer, length_factors, sparse_rows
from altitude_dropout.kernels import Ints
from altitude_dropout.products import CountMatrix
from framework import Document, Run, TrainingData, UserError

MAX_WEIGHTS = 20_000_000  # features times scores; training holds some twenty arrays of this size
TOP_FEATURES = 12
SEARCHED_TEXTS = 1_500
SEARCHED_CHARACTERS = 20_000


@dataclass(eq=False)
class Corpus:
    texts: list[str]
    labels: list[str]
    truth: Truth  # (documents, labels)
    multilabel: bool
    featurizer: Featurizer
    counts: CountMatrix
    lengths: Ints  # (documents,)
    ranks: Ints  # the column of each key of the vocabulary
    train_rows: Ints
    val_rows: Ints
    length_power: float

    @classmethod
    def of(
        cls,
        data: TrainingData[Document],
        run: Run,
        features: Features,
        min_count: int,
        length_power: float = 0.0,
    ) -> "Corpus":
        """What only validation texts hold is featurized too, but has no weight until a refit."""
        texts = [document.text for document in data.examples]
        labels = sorted({label for document in data.train for label in document.labels})
        multilabel = any(document.multilabel for document in data.train)
        table = characters.character_table()
        blank = Featurizer(table, features, np.empty(0, np.int64))
        max_features = MAX_WEIGHTS // len(labels)

        key = repr((features, min_count, max_features))
        arrays = run.cached([key, *texts], lambda: blank.learn(texts, min_count, max_features))
        vocabulary = arrays["vocabulary"]
        if not len(vocabulary):
            raise UserError(
                "The training texts hold no words that recur. Is the text column right?"
            )
        counts = sparse_rows(
            arrays["values"], arrays["columns"], arrays["offsets"], len(vocabulary)
        )
        held_out = np.array(data.held_out)
        return cls(
            texts,
            labels,
            _indicators(data.examples, labels),
            multilabel,
            replace(blank, vocabulary=vocabulary),
            CountMatrix(counts),
            arrays["lengths"],
            arrays["ranks"],
            np.flatnonzero(~held_out),
            np.flatnonzero(held_out),
            length_power,
        )

    @cached_property
    def typical_length(self) -> float:
        return max(float(self.lengths[self.train_rows].mean()), 1)

    @cached_property
    def factors(self) -> NDArray[np.float32]:
        """Shape (documents, 1)."""
        return length_factors(self.lengths, self.typical_length, self.length_power)

    @cached_property
    def targets(self) -> Truth:
        """Shape (documents, scores)."""
        return self.truth[:, 1:] if len(self.labels) == 2 and not self.multilabel else self.truth

    @cached_property
    def all_rows(self) -> Ints:
        return np.arange(len(self.texts))

    @cached_property
    def squares(self) -> CountMatrix:
        counts = self.counts.by_document
        return CountMatrix(
            sparse_rows(counts.data**2, counts.indices, counts.indptr, counts.shape[1])
        )

    def totals(
        self, rows: Ints, of: CountMatrix | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each feature's count in `rows`: for each score's class (features, scores), and in all."""
        members = torch.tensor(np.c_[self.targets[rows], np.ones(len(rows))], dtype=torch.float32)
        totals = (of or self.counts)[rows].times(members, transposed=True).numpy()
        return totals[:, :-1], totals[:, -1:]

    def scores(self, weights: NDArray[np.float32], rows: Ints) -> Floats:
        sums = self.counts[rows] @ torch.from_numpy(weights)
        return (sums * torch.from_numpy(self.factors[rows])).double().numpy()

    def classifier(
        self,
        weights: NDArray[np.float32],
        intercepts: Floats,
        temperature: float,
        thresholds: list[float] | None,
    ) -> LinearClassifier:
        used = np.count_nonzero(weights, axis=1)[self.ranks] > 0
        model = LinearClassifier(
            labels=self.labels,
            thresholds=thresholds,
            character_runs=characters.to_runs(self.featurizer.table),
            features=self.featurizer.features._asdict(),
            typical_length=self.typical_length,
            length_power=self.length_power,
            vocabulary=self.featurizer.vocabulary[used],
            weights=weights[self.ranks[used]],
            intercepts=intercepts.astype(np.float32),
            temperature=temperature,
        )
        for index, label in enumerate(self.labels):
            texts = self._showing_strongest(label_weights(weights, index), index)
            found = [item for text in texts for item in model.evidence(text, label, TOP_FEATURES)]
            strongest = dict(sorted(found, key=lambda item: item[1]))  # a phrase's last is its best
            model.top_features[label] = sorted(strongest.items(), key=lambda item: -item[1])[
                :TOP_FEATURES
            ]
        return model

    def _showing_strongest(self, weights: NDArray[np.float32], label: int) -> list[str]:
        """A few of a class's texts that between them hold its strongest features.

        Features are hashes, so it takes a text to put a name to one.
        """
        wanted = np.zeros(len(weights), bool)
        wanted[np.argpartition(-weights, min(TOP_FEATURES, len(weights) - 1))[:TOP_FEATURES]] = True
        texts, counts = [], self.counts.by_document
        for row in np.flatnonzero(self.truth[:, label])[:SEARCHED_TEXTS].tolist():
            columns = counts.indices[counts.indptr[row] : counts.indptr[row + 1]]
            if wanted[columns].any():
                wanted[columns] = False
                texts.append(self.texts[row][:SEARCHED_CHARACTERS])
        return texts


def _indicators(documents: Sequence[Document], labels: list[str]) -> Truth:
    index = {label: i for i, label in enumerate(labels)}
    cells = [
        (row, index[label])
        for row, d in enumerate(documents)
        for label in d.labels
        if label in index
    ]
    truth = np.zeros((len(documents), len(labels)), bool)
    truth[tuple(np.transpose(cells))] = True
    return truth
