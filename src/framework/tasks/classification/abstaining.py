"""When a classifier withholds its answer. docs/how-to/abstaining.md describes the options."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.tasks.classification.intervals import wilson
from framework.tasks.classification.options import ClassifierOptions

HELD_OUT = "held_out"  # the key of the held-out `Answers` in a model's metadata
CANDIDATES_PER_LABEL = 3


class Answers(NamedTuple):
    """The answers that a classifier could give on labelled texts, most confident first.

    Attributes:
        confidence: The probability of each.
        correct: Whether each is right.
    """

    confidence: NDArray[np.float64]
    correct: NDArray[np.bool_]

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

    def assured_precisions(self) -> NDArray[np.float64]:
        """For each answer, a lower bound on the precision if its confidence is the threshold.

        The bound is the low end of Wilson's 95% interval. It is 0 for all but the last of equally
        confident answers, since no threshold separates them.
        """
        counts = np.arange(1, len(self.correct) + 1)
        low, _ = wilson(self.correct.cumsum() / counts, counts)
        return np.where(np.diff(self.confidence, append=-1) < 0, low, 0)

    def threshold_for(self, precision: float) -> float | None:
        """The lowest threshold that assures `precision` on new texts, or None if none does."""
        enough = np.flatnonzero(self.assured_precisions() >= precision)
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
    options: ClassifierOptions,
    decided: list[Any],
    probabilities: NDArray[Any],
    labels: Sequence[str],
    texts: Sequence[str],
) -> list[Any]:
    """The answers under `options`, before any fallback. None stands for no answer.

    Args:
        options: Those of the model.
        decided: The model's own answers: a label for each text, or a list of labels.
        probabilities: Shape (texts, labels).
        labels: The names of its columns.
        texts: What was classified.
    """
    if not (options.abstains or options.at_least_one) or not decided:
        return decided
    if isinstance(decided[0], str):
        sure = (probabilities.max(axis=1) >= np.float64(options.threshold or 0)).tolist()
        answers = [label if kept else None for label, kept in zip(decided, sure, strict=True)]
    else:
        answers = _label_sets(options, decided, probabilities, labels)
    if not options.abstains:
        return answers
    return [a if text.strip() else None for a, text in zip(answers, texts, strict=True)]


def with_fallback(options: ClassifierOptions, answers: list[Any], multilabel: bool) -> list[Any]:
    """What `withhold` gave, with the fallback or an empty label in place of each None."""
    if not options.abstains:
        return answers
    if multilabel:
        return [answer or ([options.fallback] if options.fallback else []) for answer in answers]
    return [options.fallback or "" if answer is None else answer for answer in answers]


def _label_sets(
    options: ClassifierOptions,
    decided: list[Any],
    probabilities: NDArray[Any],
    labels: Sequence[str],
) -> list[Any]:
    if options.threshold is not None:
        chosen = probabilities >= np.float64(options.threshold)
        decided = [[labels[i] for i in np.flatnonzero(row).tolist()] for row in chosen]
    likeliest = probabilities.argmax(axis=1).tolist()
    return [
        given or ([labels[best]] if options.at_least_one else None)
        for given, best in zip(decided, likeliest, strict=True)
    ]


def _saved_threshold(metadata: Mapping[str, Any], precision: float) -> float:
    if HELD_OUT not in metadata:
        raise UserError(
            "min_precision needs held-out scores, which this model lacks: older releases didn't "
            "save them. Train it again, or give a threshold; `altitude evaluate` shows the "
            "precision at each."
        )
    answers = Answers(**metadata[HELD_OUT])
    threshold = answers.threshold_for(precision)
    if threshold is None:
        best = math.floor(1000 * answers.assured_precisions().max()) / 1000
        raise UserError(
            f"No threshold assures a precision of {precision:g}: this model's "
            f"{len(answers.correct):,} held-out answers vouch for {best:g} at most. Ask for that, "
            "give a threshold, or train with more labelled or more held-out data."
        )
    return threshold
