"""Training data in the form that the linear models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.paper.recalibration import Truth
from altitude_dropout.saving.weights import Weights
from altitude_dropout.sharding import Shard
from altitude_dropout.text import characters, vocabulary
from altitude_dropout.text.features import Features, Featurizer, Rows, length_factors
from altitude_dropout.text.kernels import Floats, Ints
from framework import Document, Run, SoftLabels, TrainingData, UserError


@dataclass(eq=False, kw_only=True)
class Corpus:
    """The labelled documents, then any that a teacher labelled.

    Every process has all texts and labels, but only its own documents' features.

    Attributes:
        texts: One for each document.
        labels: The classes, sorted.
        multilabel: Whether a document may have several.
        truth: Shape (documents, labels). For a teacher's documents, its decisions.
        taught: The teacher's probabilities for the last documents, shape (some documents, labels).
        importances: Each document's weight in the loss, which is 1 on average.
        held_out: Whether each document is for validation.
        val_labels: The labels of those, among which may be some that training lacks.
        featurizer: Its vocabulary covers the validation texts too, for the sake of a refit.
        ranks: The column of each key of the vocabulary.
        matrix: The features of this process's documents.
        lengths: Each document's number of features.
        length_power: As in `length_factors`.
        shard: Which documents are this process's.
    """

    texts: list[str]
    labels: list[str]
    multilabel: bool
    truth: Truth
    taught: Floats | None
    importances: Floats
    held_out: Truth
    val_labels: list[tuple[str, ...]]
    featurizer: Featurizer
    ranks: Ints
    matrix: Rows
    lengths: Ints
    length_power: float
    shard: Shard

    @classmethod
    def of(
        cls,
        data: TrainingData[Document],
        run: Run,
        features: Features,
        min_count: int,
        max_features: int,
        length_power: float = 0.0,
    ) -> "Corpus":
        """Featurize `data`, or take the result from `run`'s cache.

        `features`, `min_count` and `max_features` are as for `vocabulary.learn`, and `length_power`
        as for `length_factors`.
        """
        texts, shard = texts_of(data), Shard(run.rank, run.world_size, run.gather)
        table = characters.character_table(characters.is_turkic(texts))
        blank = Featurizer(table, features, np.empty(0, np.int64))

        def learn() -> dict[str, Any]:
            return vocabulary.learn(blank, texts[shard.documents], min_count, max_features, shard)

        # Processes count together, so none may skip that for what a cache holds.
        key = repr((features, min_count, max_features))
        arrays = run.cached([key, *texts], learn) if shard.size == 1 else learn()
        if not len(arrays["vocabulary"]):
            raise UserError(
                "The training texts hold no words that recur. Is the text column right?"
            )
        counts = arrays["counts"]
        return cls(
            **_supervision(data),
            texts=texts,
            featurizer=replace(blank, vocabulary=arrays["vocabulary"]),
            ranks=arrays["ranks"],
            matrix=Rows(counts, arrays["columns"], arrays["offsets"], features.values(counts)),
            lengths=shard.assembled(arrays["lengths"], np.arange(len(texts))),
            length_power=length_power,
            shard=shard,
        )

    def relabelled(self, data: TrainingData[Document]) -> "Corpus":
        """This corpus with the labels of `data`, which has the same texts."""
        return replace(self, **_supervision(data))

    @cached_property
    def all_rows(self) -> Ints:
        """The documents that a refit learns from."""
        return np.flatnonzero(self.importances > 0)

    @cached_property
    def train_rows(self) -> Ints:
        """The documents that the first fit learns from."""
        return np.flatnonzero((self.importances > 0) & ~self.held_out)

    @cached_property
    def val_rows(self) -> Ints:
        """The documents for validation."""
        return np.flatnonzero(self.held_out)

    @cached_property
    def typical_length(self) -> float:
        """The mean of the training documents' lengths."""
        return max(float(self.lengths[self.train_rows].mean()), 1)

    @cached_property
    def factors(self) -> Floats:
        """What each document's w·x is multiplied by, shape (documents, 1)."""
        factors: Floats = length_factors(self.lengths, self.typical_length, self.length_power)
        return factors

    @cached_property
    def targets(self) -> Truth:
        """`truth` with a column for each score. Two classes have one, for the second."""
        return self.truth[:, 1:] if len(self.labels) == 2 and not self.multilabel else self.truth

    @cached_property
    def soft_targets(self) -> Floats | None:
        """`taught` with a column for each score."""
        return None if self.taught is None else self.taught[:, -self.targets.shape[1] :]

    def scores(self, weights: Any, rows: Ints) -> NDArray[np.float64]:
        """The scores of `rows` under a dense or CSR matrix of `weights`, without intercepts."""
        sums = Weights.of(weights).product(self.matrix, self.shard.local(rows))
        return np.asarray(self.shard.assembled(sums, rows) * self.factors[rows], np.float64)


def texts_of(data: TrainingData[Document]) -> list[str]:
    """The labelled texts of `data`, then those that a teacher labelled."""
    texts = [document.text for document in data.examples]
    return texts + data.soft_labels.texts if data.soft_labels else texts


def _supervision(data: TrainingData[Document]) -> dict[str, Any]:
    """The fields of a `Corpus` that don't depend on the texts."""
    labels = sorted({label for document in data.train for label in document.labels})
    multilabel = any(document.multilabel for document in data.train)
    truth, held_out = _indicators(data.examples, labels), np.array(data.held_out)
    importances = np.array(data.weights or np.ones(len(truth)), np.float64)
    if not importances[~held_out].any():
        raise UserError("Only validation examples have a weight above 0. Give others one too.")
    importances /= importances[importances > 0].mean()
    taught = None
    if data.soft_labels:
        taught = _aligned(data.soft_labels, labels)
        best = np.arange(len(labels)) == taught.argmax(axis=1, keepdims=True)
        truth = np.r_[truth, taught >= 0.5 if multilabel else best]
        held_out = np.r_[held_out, np.zeros(len(taught), bool)]
        importances = np.r_[importances, np.ones(len(taught))]
    return {
        "labels": labels,
        "multilabel": multilabel,
        "truth": truth,
        "taught": taught,
        "importances": importances.astype(np.float32),
        "held_out": held_out,
        "val_labels": [document.labels for document in data.val],
    }


def _aligned(answers: SoftLabels, labels: list[str]) -> Floats:
    """The teacher's probabilities of `labels`, and 0 for one that it doesn't know."""
    columns = {label: column for column, label in enumerate(answers.labels)}
    padded: Floats = np.c_[answers.probabilities, np.zeros(len(answers.texts))].astype(np.float32)
    return padded[:, [columns.get(label, -1) for label in labels]]


def _indicators(documents: Sequence[Document], labels: list[str]) -> Truth:
    index = {label: i for i, label in enumerate(labels)}
    cells = [
        (row, index[label])
        for row, document in enumerate(documents)
        for label in document.labels
        if label in index
    ]
    truth = np.zeros((len(documents), len(labels)), bool)
    truth[tuple(np.transpose(cells))] = True
    return truth
