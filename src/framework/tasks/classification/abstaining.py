"""When a classifier withholds its answer. docs/how-to/abstaining.md describes the options."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.tasks.classification.intervals import wilson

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


@dataclass(frozen=True)
class DecisionRule:
    """The options that every classifier takes. They change answers, and never probabilities.

    Attributes:
        top: How many of the likeliest labels a record lists.
        threshold: No label with a lower probability is given. In a multi-label model it replaces
            the labels' own thresholds.
        min_precision: The share of answers that should be right. It sets `threshold`.
        fallback: The label of a text that gets no other.
        at_least_one: A multi-label model gives its likeliest label where it would give none.
    """

    top: int | None = None
    threshold: float | None = None
    min_precision: float | None = None
    fallback: str | None = None
    at_least_one: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                _check(name, value)

    @property
    def abstains(self) -> bool:
        """Whether a text may go without an answer, as a blank one then does."""
        return self.threshold is not None or self.fallback is not None

    def updated(
        self, options: dict[str, Any], metadata: Mapping[str, Any], multilabel: bool
    ) -> "DecisionRule":
        """This rule with `options`, checked for a model with this `metadata`. None unsets one."""
        asked = DecisionRule(**options)
        threshold, precision = asked.threshold, asked.min_precision
        if threshold is not None and precision is not None:
            raise UserError("min_precision chooses the threshold. Give one of the two, not both.")
        if precision is not None:
            options = options | {"threshold": _saved_threshold(metadata, precision)}
        elif options.keys() & {"threshold", "min_precision"}:  # either replaces the other
            options = options | {"threshold": threshold, "min_precision": None}
        rule = replace(self, **options)
        if rule.at_least_one and not multilabel:
            raise UserError("at_least_one is for multi-label models. This one gives one label.")
        if rule.at_least_one and rule.min_precision is not None:
            raise UserError("at_least_one adds unsure labels, which would break min_precision.")
        return rule

    def apply(
        self,
        decided: list[Any],
        probabilities: NDArray[Any],
        labels: Sequence[str],
        texts: Sequence[str],
    ) -> list[Any]:
        """The answers under this rule, before any fallback. None stands for no answer.

        Args:
            decided: The model's own answers: a label for each text, or a list of labels.
            probabilities: Shape (texts, labels).
            labels: The names of its columns.
            texts: What was classified.
        """
        if not (self.abstains or self.at_least_one) or not decided:
            return decided
        if isinstance(decided[0], str):
            sure = (probabilities.max(axis=1) >= np.float64(self.threshold or 0)).tolist()
            answers = [label if kept else None for label, kept in zip(decided, sure, strict=True)]
        else:
            answers = self._label_sets(decided, probabilities, labels)
        if not self.abstains:
            return answers
        return [a if text.strip() else None for a, text in zip(answers, texts, strict=True)]

    def with_fallback(self, answers: list[Any], multilabel: bool) -> list[Any]:
        """What `apply` gave, with the fallback or an empty label in place of each None."""
        if not self.abstains:
            return answers
        if multilabel:
            return [answer or ([self.fallback] if self.fallback else []) for answer in answers]
        return [self.fallback or "" if answer is None else answer for answer in answers]

    def _label_sets(
        self, decided: list[Any], probabilities: NDArray[Any], labels: Sequence[str]
    ) -> list[Any]:
        if self.threshold is not None:
            chosen = probabilities >= np.float64(self.threshold)
            decided = [[labels[i] for i in np.flatnonzero(row).tolist()] for row in chosen]
        likeliest = probabilities.argmax(axis=1).tolist()
        return [
            given or ([labels[best]] if self.at_least_one else None)
            for given, best in zip(decided, likeliest, strict=True)
        ]


OPTIONS = tuple(field.name for field in fields(DecisionRule))


def _check(name: str, value: Any) -> None:
    number = isinstance(value, Real) and not isinstance(value, bool)
    valid, expected = {
        "top": (number and isinstance(value, Integral) and int(value) > 0, "1, 2, 3 or more"),
        "threshold": (number and 0 <= value <= 1, "between 0 and 1"),
        "min_precision": (number and 0 < value < 1, "above 0 and below 1, such as 0.95"),
        "fallback": (isinstance(value, str), "a label, as text"),
        "at_least_one": (isinstance(value, bool), "true or false"),
    }[name]
    if not valid:
        raise UserError(f"{name} must be {expected}, not {value!r}.")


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
