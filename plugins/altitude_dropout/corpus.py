"""Training data in the form that the linear models learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.sharding import Shard
from altitude_dropout.text import characters, vocabulary
from altitude_dropout.text.features import Features, Featurizer, Rows, length_factors
from altitude_dropout.text.kernels import Floats, Ints
from altitude_dropout.weights import Weights
from framework import Document, Run, TrainingData, UserError, compiled, indicator_matrix

Truth = NDArray[np.bool_]

SCORED_IN_TRAINING = 300


class Solution(NamedTuple):
    """A linear model over the columns of a corpus.

    Attributes:
        weights: Shape (features, scores): a NumPy array, or a SciPy CSR array.
        intercepts: Shape (scores,).
        warm_start: The solver's own variables, from which its next fit may start.
        quantize: Whether the saved model keeps a byte of each weight, and half of each key.
    """

    weights: Any
    intercepts: NDArray[Any]
    warm_start: Any = None
    quantize: bool = False


class Usage(NamedTuple):
    """How the training documents use each feature.

    Attributes:
        frequencies: How many documents have it.
        squares: Σ (value · the document's length factor)².
    """

    frequencies: Floats
    squares: Floats


@dataclass(eq=False, kw_only=True)
class Corpus:
    """The labelled documents, then any that a teacher labelled.

    Every process has all texts and labels, but only its own documents' features.

    Attributes:
        texts: One for each document.
        labels: The classes, sorted. They include those that only validation has, for a refit.
        learned: Whether training has each class.
        multilabel: Whether a document may have several.
        truth: Shape (documents, labels). For a teacher's documents, its decisions.
        taught: The teacher's probabilities for the last documents, shape (some documents, labels).
        importances: Each document's weight in the loss, which is 1 on average.
        held_out: Whether each document is for validation.
        featurizer: Its vocabulary covers the validation texts too.
        ranks: The column of each key of the vocabulary.
        matrix: The features of this process's documents.
        lengths: Each document's number of features.
        length_power: As in `length_factors`.
        shard: Which documents are this process's.
    """

    texts: list[str]
    labels: list[str]
    learned: Truth
    multilabel: bool
    truth: Truth
    taught: Floats
    importances: Floats
    held_out: Truth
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
        values = features.values(int(arrays["counts"].max(initial=0)))
        return cls(
            **_supervision(data, data.held_out),
            texts=texts,
            featurizer=replace(blank, vocabulary=arrays["vocabulary"]),
            ranks=arrays["ranks"],
            matrix=Rows(arrays["counts"], arrays["columns"], arrays["offsets"], values),
            lengths=shard.assembled(arrays["lengths"], np.arange(len(texts))),
            length_power=length_power,
            shard=shard,
        )

    def for_refit(self, data: TrainingData[Document]) -> "Corpus":
        """This corpus with the labels of `data`, which has the same texts, and nothing held out."""
        return replace(self, **_supervision(data, [False] * len(data.examples)))

    @cached_property
    def train_rows(self) -> Ints:
        """The documents to learn from."""
        return np.flatnonzero((self.importances > 0) & ~self.held_out)

    @property
    def validates(self) -> bool:
        """Whether any document is held out."""
        return bool(self.held_out.any())

    @cached_property
    def scored_rows(self) -> Ints:
        """The documents to score: those for validation or, without any, some for training."""
        if self.validates:
            return np.flatnonzero(self.held_out)
        sample = np.random.default_rng(0).permutation(self.train_rows)[:SCORED_IN_TRAINING]
        return np.sort(sample)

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
    def usage(self) -> Usage:
        """The features' use in the training documents."""
        everyone = np.ones(len(self.texts))
        return Usage(self.totals(everyone, power=0), self.totals(self.factors[:, 0] ** 2, power=2))

    def totals(self, weights: NDArray[Any], power: int = 1) -> Floats:
        """For each feature, Σ value^`power` · `weights` over the training documents with it."""
        counts, columns, offsets, values = self.matrix
        rows = self.shard.local(self.train_rows[weights[self.train_rows] != 0])
        own, sums = weights[self.shard.documents], np.zeros(len(self.ranks), np.float32)
        compiled(_add_rows)(counts, columns, offsets, values**power, rows, own.astype("f4"), sums)
        return self.shard.summed(sums)

    def scores(self, weights: Any, rows: Ints) -> NDArray[np.float64]:
        """The scores of `rows` under a dense or CSR matrix of `weights`, without intercepts."""
        sums = Weights.of(weights).product(self.matrix, self.shard.local(rows))
        return np.asarray(self.shard.assembled(sums, rows) * self.factors[rows], np.float64)

    def val_scores(self, solution: Solution) -> NDArray[np.float64]:
        """The scores of the `scored_rows` under `solution`."""
        return np.asarray(self.scores(solution.weights, self.scored_rows) + solution.intercepts)


def _add_rows(
    counts: Ints,
    columns: Ints,
    offsets: Ints,
    values: Floats,
    rows: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    for row in rows:
        weight = weights[row]
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            sums[np.uint32(columns[entry])] += weight * values[counts[entry]]


def texts_of(data: TrainingData[Document]) -> list[str]:
    """The labelled texts of `data`, then those that a teacher labelled."""
    texts = [document.text for document in data.examples]
    return texts + data.soft_labels.texts if data.soft_labels else texts


def labels_of(data: TrainingData[Document]) -> list[str]:
    """The classes of the examples of `data`, and those of its teacher."""
    distinct = {document.label: document for document in data.examples}.values()
    labels = {label for document in distinct for label in document.labels}
    return sorted(labels.union(data.soft_labels.labels if data.soft_labels else ()))


def _supervision(data: TrainingData[Document], held_out: list[bool]) -> dict[str, Any]:
    """The fields of a `Corpus` that don't depend on the texts."""
    labels, teacher = labels_of(data), data.soft_labels
    multilabel = any(document.multilabel for document in data.examples[:1])
    truth = indicator_matrix(data.examples, labels)
    learned = truth[~np.array(held_out, bool)].any(axis=0)

    taught = np.zeros((len(teacher.texts) if teacher else 0, len(labels)), np.float32)
    if teacher:
        columns = list(map(labels.index, teacher.labels))
        taught[:, columns], learned[columns] = teacher.probabilities, True
    best = np.arange(len(labels)) == taught.argmax(axis=1, keepdims=True)

    weights = np.array(data.weights or np.ones(len(truth)), np.float64)
    if len(weights):
        if not weights[~np.array(held_out)].any():
            raise UserError("Only validation examples have a weight above 0. Give others one too.")
        weights /= weights[weights > 0].mean()
    return {
        "labels": labels,
        "learned": learned,
        "multilabel": multilabel,
        "truth": np.r_[truth, taught >= 0.5 if multilabel else best],
        "taught": taught,
        "importances": np.r_[weights, np.ones(len(taught))].astype(np.float32),
        "held_out": np.r_[held_out, np.zeros(len(taught))].astype(bool),
    }
