"""Training data in the form that the linear models learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from altitude_dropout.sharding import Shard
from altitude_dropout.simd import blocks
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
        table = np.zeros((2 * len(self.ranks), 1), np.float32)
        self.add_up(np.ones_like(self.factors), self.factors**2, table)
        return Usage(*table.reshape(-1, 2).T.copy())

    def sparse(self, power: int = 1) -> csr_array:
        """`matrix` in floats, raised to a `power`. It shares the columns, so mustn't be sorted."""
        counts, columns, offsets, values = self.matrix
        # SciPy would widen the columns to the offsets' type, doubling their memory.
        offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)
        shape = len(offsets) - 1, len(self.ranks)
        return csr_array(((values**power)[counts], columns, offsets), shape)

    def totals(self, weights: NDArray[Any], power: int = 1) -> Floats:
        """Σ value^`power` · `weights` over the training documents, shape (features, columns)."""
        masked = np.zeros(weights.shape, np.float32)
        masked[self.train_rows] = weights[self.train_rows]
        sums: Floats = self.sparse(power).T @ masked[self.shard.documents]
        return self.shard.summed(np.ascontiguousarray(sums))

    def add_up(self, firsts: Floats, seconds: Floats, table: Floats) -> None:
        """Sum `firsts` where x > 0, and `seconds` times x², over the training documents.

        `table` takes the sums, as in `blocks.add_up`.
        """
        matrix, shard, lanes = self.matrix, self.shard, (0,) * table.shape[1]
        presence = tuple(matrix._replace(values=np.ones_like(matrix.values)))
        add_up, own = compiled(blocks.add_up), self.train_rows[shard.holds(self.train_rows)]
        add_up(presence, matrix.values**2, own, shard.size, firsts, seconds, table, lanes)
        shard.summed(table)

    def scores(self, weights: Any, rows: Ints) -> NDArray[np.float64]:
        """The scores of `rows` under a dense or CSR matrix of `weights`, without intercepts."""
        sums = Weights.of(weights).product(self.matrix, self.shard.local(rows))
        return np.asarray(self.shard.assembled(sums, rows) * self.factors[rows], np.float64)

    def val_scores(self, solution: Solution) -> NDArray[np.float64]:
        """The scores of the `scored_rows` under `solution`."""
        return np.asarray(self.scores(solution.weights, self.scored_rows) + solution.intercepts)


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
