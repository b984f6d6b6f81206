"""The tables that show where a classifier goes wrong, and what withholding answers would gain."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.results import Table
from framework.tasks.classification import metrics
from framework.tasks.classification.abstaining import Answers
from framework.tasks.classification.documents import Document, as_labels

MISTAKES_SHOWN = 15
TEXT_SHOWN = 300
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
        f"Expected calibration error: {metrics.calibration_error(bins):.2%}.",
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
            shown = text if len(text) <= TEXT_SHOWN else text[: TEXT_SHOWN - 1] + "…"
            rows.append([", ".join(right), ", ".join(said), float(confidence[i]), shown])
        if len(rows) == MISTAKES_SHOWN:
            break
    columns = ["true", "predicted", "confidence", "text"]
    return Table("Most confident mistakes", columns, rows, percent=["confidence"])


def coverage(answers: Answers, truth: NDArray[np.bool_], multilabel: bool) -> Table:
    """The precision of `answers` as a threshold falls. `truth` has shape (documents, labels)."""
    whole = _whole(truth, multilabel)
    steps = np.ceil(np.linspace(0, min(whole, len(answers.correct)), COVERAGE_STEPS + 1)[1:])
    thresholds = dict.fromkeys(answers.confidence[steps.astype(int) - 1].tolist())
    rows = [[*_above(threshold, answers, whole, multilabel), threshold] for threshold in thresholds]
    rates = [_reach(multilabel), "precision"]
    note = "What is answered, and how much of that is right, if --threshold withholds the rest."
    title = "Precision against coverage"
    return Table(title, [*rates, "threshold"], rows, note, rates, kind="coverage")


def asked_precision(
    held_out: Answers, probabilities: NDArray[Any], truth: NDArray[np.bool_], multilabel: bool
) -> Table:
    """What `min_precision` chooses on the `held_out` answers, and how that does on other texts."""
    answers, whole = Answers.of(probabilities, truth, multilabel), _whole(truth, multilabel)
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
