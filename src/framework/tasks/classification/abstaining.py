"""When a classifier withholds its answer. docs/how-to/abstaining.md describes the options."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.tasks.classification.documents import label_lists
from framework.tasks.classification.intervals import wilson
from framework.tasks.classification.options import ClassifierOptions

HELD_OUT = "held_out"  # the key of the held-out `Answers` in a model's metadata
CANDIDATES_PER_LABEL = 3
LEVELS_SAVED = 300


class Assessment(NamedTuple):
    """What a classifier makes of some texts, before any option applies.

    Attributes:
        probabilities: Shape (texts, labels).
        unfamiliar: Whether each text is unlike the training data.
        blank: Whether each text has nothing to read.
    """

    probabilities: NDArray[np.floating[Any]]
    unfamiliar: NDArray[np.bool_]
    blank: NDArray[np.bool_]

    def reason(self, row: int) -> str:
        """Why the answer to the text in this `row` is withheld, given that it is."""
        if self.blank[row]:
            return "blank"
        return "unfamiliar" if self.unfamiliar[row] else "unsure"


class Answers(NamedTuple):
    """The answers that a classifier could give on labelled texts, most confident first.

    Attributes:
        confidence: The probability of each answer or, if they are binned, the least in each bin.
        correct: Whether each answer is right, or how many in each bin are.
        sizes: How many answers each bin has, if they are binned.
    """

    confidence: NDArray[np.float64]
    correct: NDArray[Any]
    sizes: NDArray[np.int32] | None = None

    @classmethod
    def of(
        cls, probabilities: NDArray[Any], truth: NDArray[np.bool_], multilabel: bool
    ) -> "Answers":
        """Each text's likeliest label or, if `multilabel`, the likeliest pairs of text and label.

        `probabilities` and `truth` have shape (texts, labels).
        """
        if multilabel:
            confidence, correct = probabilities.ravel(), truth.ravel()
            # Beyond this many, two answers in three are wrong: no threshold of use lies there.
            count = min(CANDIDATES_PER_LABEL * max(int(truth.sum()), 1), truth.size)
            kept = confidence >= np.partition(confidence, -count)[-count]
            confidence, correct = confidence[kept], correct[kept]
        else:
            confidence = probabilities.max(axis=1)
            correct = truth[np.arange(len(truth)), probabilities.argmax(axis=1)]
        order = np.argsort(-confidence, kind="stable")
        return cls(confidence[order].astype(np.float64), correct[order])

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many answers there are down to each level of confidence."""
        sizes = np.ones(len(self.correct)) if self.sizes is None else self.sizes
        return sizes.cumsum(dtype=np.int64)

    def binned(self) -> "Answers":
        """The same in a few hundred bins, so that a model's size doesn't grow with its data."""
        if len(self.correct) <= LEVELS_SAVED:
            return self
        edges = np.linspace(0, len(self.correct), LEVELS_SAVED + 1).astype(int)
        correct = np.add.reduceat(self.correct, edges[:-1], dtype=np.int32)
        return Answers(self.confidence[edges[1:] - 1], correct, np.diff(edges).astype(np.int32))

    def precision_bounds(self) -> NDArray[np.float64]:
        """For each level of confidence, a lower bound on the precision with it as the threshold.

        The bound is the low end of Wilson's 95% interval. It is 0 for all but the last of equal
        levels, since no threshold separates them.
        """
        low, _ = wilson(self.correct.cumsum() / self.counts, self.counts)
        return np.where(np.diff(self.confidence, append=-1) < 0, low, 0)

    def threshold_for(self, precision: float) -> float | None:
        """The lowest threshold whose bound reaches `precision`, or None if none does."""
        enough = np.flatnonzero(self.precision_bounds() >= precision)
        return float(self.confidence[enough[-1]]) if len(enough) else None


def resolved(
    options: ClassifierOptions, given: Set[str], metadata: Mapping[str, Any], multilabel: bool
) -> ClassifierOptions:
    """`options`, of which those named in `given` are new, checked for a model with `metadata`.

    `min_precision` sets the threshold, and a new value of either replaces the other.
    """
    if "min_precision" in given and options.min_precision is not None:
        if "threshold" in given and options.threshold is not None:
            raise UserError("min_precision chooses the threshold. Give one of the two, not both.")
        threshold = _saved_threshold(metadata, options.min_precision)
        options = options.model_copy(update={"threshold": threshold})
    elif given & {"threshold", "min_precision"}:
        unset = {"threshold", "min_precision"} - given
        options = options.model_copy(update=dict.fromkeys(unset))
    if options.at_least_one and not multilabel:
        raise UserError("at_least_one is for multi-label models. This one gives one label.")
    if options.at_least_one and options.min_precision is not None:
        raise UserError("at_least_one adds unsure labels, which would break min_precision.")
    return options


def withhold(
    options: ClassifierOptions, decided: list[Any], assessment: Assessment, labels: Sequence[str]
) -> list[Any]:
    """The answers under `options`, before any fallback. None stands for no answer.

    Args:
        options: Those of the model.
        decided: The model's own answers: a label for each text, or a list of labels.
        assessment: What they were decided on.
        labels: The names of its columns.
    """
    probabilities, withheld = assessment.probabilities, assessment.blank
    if options.min_precision is not None:  # held-out answers say nothing about such texts
        withheld = withheld | assessment.unfamiliar
    if decided and not isinstance(decided[0], str):
        decided = _label_sets(options, decided, probabilities, labels)
    elif options.threshold is not None:
        withheld = withheld | (probabilities.max(axis=1) < np.float64(options.threshold))
    answers = list(decided)
    for row in np.flatnonzero(withheld).tolist():
        answers[row] = None
    return answers


def _label_sets(
    options: ClassifierOptions,
    decided: list[Any],
    probabilities: NDArray[Any],
    labels: Sequence[str],
) -> list[Any]:
    if options.threshold is not None:
        decided = label_lists(probabilities >= np.float64(options.threshold), labels)
    if options.at_least_one:
        likeliest = probabilities.argmax(axis=1).tolist()
        return [given or [labels[best]] for given, best in zip(decided, likeliest, strict=True)]
    return [given or None for given in decided] if options.abstains else decided


def _saved_threshold(metadata: Mapping[str, Any], precision: float) -> float:
    if HELD_OUT not in metadata:
        raise UserError(
            "min_precision needs held-out scores, which this model lacks: older releases didn't "
            "save them. Train it again, or give a threshold; `altitude evaluate` shows the "
            "precision at each."
        )
    if not metadata[HELD_OUT]:
        raise UserError(
            "min_precision needs labels to measure a precision on, and this model had none to hold "
            "out. Label some texts and train with them as data.train or data.val, or give a "
            "threshold."
        )
    answers = Answers(**metadata[HELD_OUT])
    threshold = answers.threshold_for(precision)
    if threshold is None:
        best = math.floor(1000 * answers.precision_bounds().max()) / 1000
        raise UserError(
            f"No threshold guarantees a precision of {precision:g}: this model's "
            f"{answers.counts[-1]:,} held-out answers support {best:g} at most. Ask for that, "
            "give a threshold, or train with more labelled or more held-out data "
            "(split.cross_validate=true holds out every row in turn)."
        )
    return threshold
