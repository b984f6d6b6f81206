"""Classification, as the commands see it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from framework.core.data import TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.learner import Cost, Learner
from framework.core.limits import Limits
from framework.core.results import Evaluation
from framework.formats.reading.source import Source
from framework.tasks.base import Fold, HeldOut, Task
from framework.tasks.classification import conformance, drift, records
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document
from framework.tasks.classification.reading import lookalike_notices, read_documents
from framework.tasks.comparison import Comparison

CLASSES_LISTED = 12
# With fewer held-out documents, a score's interval is about ±8 points or wider.
SCARCE_HELD_OUT, SCARCE_PER_CLASS = 150, 2
SECONDS_IF_SCARCE = 120


class Classification(Task[Document, Classifier]):
    """One label for each text, or several. The scoring modules need SciPy, and load on demand."""

    example = Document
    unit = "documents"
    baseline = "most frequent class"
    sample = "some text to label"
    definitions: ClassVar[dict[str, str]] = {
        "precision": "Of the texts given a class, the share that has it; the mean over classes.",
        "recall": "Of the texts that have a class, the share given it; the mean over classes.",
        "f1": "The harmonic mean of a class's precision and recall. It is a macro average: the "
        "mean over classes, in which a rare one counts as much as a common one.",
        "micro_f1": "F1 of all labels pooled, in which common ones count most.",
        "accuracy": "The share of texts labelled correctly. With several labels a text, that takes "
        "an exact match: all of its labels, and no other.",
        "calibration_error": "The mean gap between the confidence in the given labels and the "
        "share of them that is right. Lower is better.",
    }

    def read(self, source: Source) -> list[Document]:
        return read_documents(source)

    def check(
        self, examples: Sequence[Document], learner: Learner[Document], limits: Limits
    ) -> None:
        counts = _class_counts(examples)
        if len(counts) < 2:
            found = f"only one class, {excerpt(next(iter(counts)))}" if counts else "no labels"
            raise UserError(f"The training data has {found}. A classifier needs two or more.")
        if len(examples) >= 20 and len(counts) > 0.9 * len(examples) and not examples[0].multilabel:
            raise UserError(
                f"The training data has {len(counts):,} classes in {len(examples):,} documents. "
                "Is the label column an ID? Name the right one: data.label_column=NAME."
            )
        if len(counts) > limits.classes:
            problem = f"The training data has {len(counts):,} classes (is the label column an ID?)"
            raise limits.exceeded("classes", problem)
        if any(d.multilabel for d in examples) and not learner.capabilities.multilabel:
            raise UserError(
                "The data has several labels a document, which this model can't learn. Choose a "
                "multi-label model."
            )

    def describe(self, examples: Sequence[Document]) -> str:
        counts = _class_counts(examples)
        ranked = [f"{label} {count:,}" for label, count in counts.most_common()]
        if len(ranked) > CLASSES_LISTED:
            ranked[CLASSES_LISTED - 3 : -3] = ["…"]
        kind = ", several a document" if examples[0].multilabel else ""
        lines = [f"{len(counts):,} classes{kind}: {', '.join(ranked)}."]
        return "\n".join(lines + lookalike_notices(counts))

    def stratum(self, example: Document) -> Hashable:
        return example.labels[:1]

    def evaluate(
        self, model: Classifier, examples: Sequence[Document], detailed: bool
    ) -> Evaluation:
        from framework.tasks.classification.evaluation import evaluate

        return evaluate(model, examples, detailed)

    def needs_cross_validation(self, data: TrainingData[Document], folds: int, cost: Cost) -> bool:
        classes = len(_class_counts(data.examples))
        characters = sum(len(document.text) for document in data.train)
        seconds = folds * cost.seconds(len(data.train), characters, classes)
        # The more is held out already, the less the folds narrow the margin of `min_precision`.
        plenty = len(data.val) / max(SCARCE_HELD_OUT, SCARCE_PER_CLASS * classes)
        return seconds <= SECONDS_IF_SCARCE / max(plenty, 1) ** 2

    def validates_on_newest(self, data: TrainingData[Document]) -> bool:
        """Not if the classes were collected one after another, so that most are new."""
        older = _class_counts(data.train)
        known = sum(older.keys() >= set(document.labels) for document in data.val)
        return len(older) > 1 and 2 * known > len(data.val)

    def calibrate(self, model: Classifier, held_out: HeldOut[Document, Classifier]) -> Any:
        from framework.tasks.classification.calibrating import calibrate

        return calibrate(model, held_out)

    def validate(
        self, model: Classifier, held_out: HeldOut[Document, Classifier], detailed: bool
    ) -> Evaluation:
        from framework.tasks.classification.validation import validate

        return validate(model, held_out, detailed)

    def monitor(self, model: Classifier) -> drift.Monitor | None:
        return drift.Monitor(model) if drift.PROFILE in model.saved_metadata else None

    def compare(
        self, old: Fold[Document, Classifier], new: Fold[Document, Classifier]
    ) -> Comparison:
        from framework.tasks.classification.comparison import compare

        return compare(old, new)

    def uncertainty(self, model: Classifier, texts: list[str]) -> NDArray[np.float64]:
        """1 minus the lead of the likeliest label, or with several that of the closest call."""
        probabilities = model.probabilities(texts).astype(np.float64)
        if model.thresholds is not None:
            # The odds of a label over those of its threshold, as the lead of one side.
            above = probabilities * (1 - np.array(model.thresholds))
            below = (1 - probabilities) * np.array(model.thresholds)
            lead = (abs(above - below) / np.maximum(above + below, 1e-300)).min(axis=1)
        else:
            second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
            lead = first - second
        return np.asarray(1 - lead)

    def answer(
        self, model: Classifier, inputs: list[str], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        return records.records(model, inputs, detailed, explain)

    def as_cells(self, answer: dict[str, Any]) -> dict[str, Any]:
        return records.as_cells(answer)

    def toy_examples(self, count: int, seed: int) -> list[Document]:
        return conformance.toy_documents(count, seed)

    def check_conformance(self, model: Classifier, twin: Classifier, odd_texts: list[str]) -> None:
        conformance.check(model, twin, odd_texts)


def _class_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(label for document in documents for label in document.labels)


TASK = Classification()
