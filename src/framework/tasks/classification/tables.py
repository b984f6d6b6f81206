"""The tables that show where a classifier goes wrong, and what withholding answers would gain."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.results import Table, significant_digits
from framework.tasks.classification import metrics
from framework.tasks.classification.abstaining import Answers, Assessment
from framework.tasks.classification.documents import Document, as_labels, indicator_matrix

MISTAKES_SHOWN = 15
TEXT_SHOWN = 300
SAMPLES_PER_CLASS = 3
COVERAGE_STEPS = 10
PRECISIONS_SHOWN = (0.8, 0.9, 0.95, 0.99)
NO_ANSWER = "(no answer)"


def per_class(labels: list[str], totals: NDArray[Any]) -> Table:
    """The scores of each of `labels`, from the `totals` of `metrics`."""
    each = metrics.per_label(totals)
    columns = [each[name].tolist() for name in ("precision", "recall", "f1", "gold")]
    rows = [list(row) for row in zip(labels, *columns, strict=True)]
    rates = ["precision", "recall", "F1"]
    rows.sort(key=lambda row: (not row[4], row[3]))
    columns = ["class", *rates, "documents"]
    return Table("Scores per class", columns, rows, "Weakest first.", rates, kind="bars")


def confusions(predicted: list[Any], gold: list[Any]) -> Table:
    """How often each `gold` label meets each `predicted` one, most frequent first."""
    pairs = Counter(zip(gold, predicted, strict=True)).most_common()
    rows = [[right, said or NO_ANSWER, count] for (right, said), count in pairs]
    return Table("Confusions", ["true", "predicted", "documents"], rows, kind="confusion")


def calibration(bins: list[tuple[float, float, int]]) -> Table:
    """The `bins` of `metrics.reliability`."""
    return Table(
        "Calibration",
        ["confidence", "correct", "predictions"],
        list(map(list, bins)),
        f"For the labels given. Expected calibration error: {metrics.calibration_error(bins):.2%}.",
        percent=["confidence", "correct"],
        kind="calibration",
    )


def mistakes(
    documents: Sequence[Document], predicted: list[Any], confidence: NDArray[Any]
) -> Table:
    """The `documents` that were `predicted` wrongly with the most `confidence` in a wrong label."""
    rows: list[list[Any]] = []
    for i in np.argsort(-confidence, kind="stable").tolist():
        text, right, said = documents[i].text, documents[i].labels, as_labels(predicted[i])
        if set(said) != set(right):
            rows.append([", ".join(right), ", ".join(said), float(confidence[i]), _start(text)])
        if len(rows) == MISTAKES_SHOWN:
            break
    columns = ["true", "predicted", "confidence", "text"]
    return Table("Most confident mistakes", columns, rows, percent=["confidence"])


def coverage(answers: Answers, truth: NDArray[np.bool_], multilabel: bool) -> Table:
    """The precision of `answers` as a threshold falls. `truth` has shape (documents, labels)."""
    whole = _whole(truth, multilabel)
    steps = np.ceil(np.linspace(0, min(whole, len(answers.correct)), COVERAGE_STEPS + 1)[1:])
    thresholds = dict.fromkeys(map(_typable, answers.confidence[steps.astype(int) - 1].tolist()))
    rows = [[*_above(threshold, answers, whole, multilabel), threshold] for threshold in thresholds]
    rates = [_reach(multilabel), "precision"]
    note = "What is answered, and how much of that is right, if --threshold withholds the rest."
    title = "Precision against coverage"
    return Table(title, [*rates, "threshold"], rows, note, rates, kind="coverage")


def asked_precision(
    held_out: Answers, assessment: Assessment, truth: NDArray[np.bool_], multilabel: bool
) -> Table:
    """What `min_precision` chooses on the `held_out` answers, and how that does on other texts."""
    withheld = (assessment.unfamiliar | assessment.blank)[:, None]
    answers = Answers.of(np.where(withheld, -1, assessment.probabilities), truth, multilabel)
    whole = _whole(truth, multilabel)
    rows = [
        [f"{precision:g}", threshold, *_above(threshold, answers, whole, multilabel)]
        for precision in PRECISIONS_SHOWN
        if (threshold := held_out.threshold_for(precision)) is not None
    ]
    rates = [_reach(multilabel), "precision"]
    note = "The thresholds come from the held-out scores that were saved with the model."
    return Table(
        "Asking for a precision", ["--min-precision", "threshold", *rates], rows, note, rates
    )


def class_mix(labels: list[str], probabilities: NDArray[Any], predicted: list[Any]) -> Table:
    """How many unlabelled texts, with these `probabilities`, were `predicted` each of `labels`."""
    given = indicator_matrix([Document("", answer) for answer in predicted], labels)
    rows: list[list[Any]] = [
        [label, int(own.sum()), float(column[own].mean()) if own.any() else None, float(own.mean())]
        for label, own, column in zip(labels, given.T, probabilities.T, strict=True)
    ]
    rows.sort(key=lambda row: -row[1])
    rates, note = ["mean confidence", "share"], f"Predicted for {len(given):,} unlabelled texts."
    return Table("Mix of classes", ["class", "texts", *rates], rows, note, rates, kind="bars")


def samples(
    labels: list[str], probabilities: NDArray[Any], predicted: list[Any], pool: Sequence[Document]
) -> Table:
    """For each of `labels`, a few of the texts of the `pool` that were `predicted` it."""
    given = indicator_matrix([Document("", answer) for answer in predicted], labels)
    rows: list[list[Any]] = []
    for label, own, column in zip(labels, given.T, probabilities.T, strict=True):
        ranked = np.flatnonzero(own)[np.argsort(-column[own], kind="stable")]
        for part in np.array_split(ranked, SAMPLES_PER_CLASS):
            rows += [[label, float(column[i]), _start(pool[i].text)] for i in part[:1].tolist()]
    note = "For each class, the surest text and others that are less sure."
    return Table("Sample texts", ["class", "confidence", "text"], rows, note, ["confidence"])


def _start(text: str) -> str:
    """Cut at a space, since half an address could no longer be recognized and masked."""
    return text if len(text) <= TEXT_SHOWN else text[:TEXT_SHOWN].rsplit(" ", 1)[0] + " …"


def _typable(threshold: float) -> float:
    """Rounded down to the digits that are shown, so that what a reader types gives that row."""
    scale = 10 ** significant_digits(threshold)
    return float(min(math.floor(threshold * scale + 1e-6) / scale, threshold))


def _reach(multilabel: bool) -> str:
    return "recall" if multilabel else "coverage"


def _whole(truth: NDArray[np.bool_], multilabel: bool) -> int:
    """What full coverage amounts to: all true labels, or all documents."""
    return max(int(truth.sum()), 1) if multilabel else len(truth)


def _above(threshold: float, answers: Answers, whole: int, multilabel: bool) -> list[Any]:
    """Recall or coverage, and precision, of the answers that reach `threshold`."""
    correct = answers.correct[answers.confidence >= threshold]
    reached = int(correct.sum()) if multilabel else len(correct)
    return [reached / whole, float(correct.mean()) if len(correct) else None]
