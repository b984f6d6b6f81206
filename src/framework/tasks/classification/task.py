"""Classification, as the commands see it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.data import TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.learner import Learner
from framework.core.limits import Limits
from framework.core.results import Evaluation
from framework.formats.reading.source import Source
from framework.tasks.base import Fold, Task
from framework.tasks.classification import conformance
from framework.tasks.classification.classifier import Classifier, likeliest
from framework.tasks.classification.documents import Document
from framework.tasks.classification.reading import lookalike_notices, read_documents
from framework.tasks.comparison import Comparison

CLASSES_LISTED = 12
# With fewer held-out documents than this, a score's interval is about ±10 points or wider.
ENOUGH_HELD_OUT = 100
ENOUGH_HELD_OUT_PER_CLASS = 2
# Up to these sizes five more fits are cheap. A fit's cost grows with documents times classes.
CHEAP_DOCUMENTS = 3_000
CHEAP_DOCUMENTS_TIMES_CLASSES = 500_000


class Classification(Task[Document, Classifier]):
    """One label for each text, or several. The scoring modules need SciPy, and load on demand."""

    example = Document
    unit = "documents"
    baseline = "most frequent class"
    sample = "some text to label"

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
        if (
            any(document.multilabel for document in examples)
            and not learner.capabilities.multilabel
        ):
            raise UserError("The data has several labels a document. Use model=dropout for that.")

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

    def needs_cross_validation(self, data: TrainingData[Document]) -> bool:
        documents, classes = len(data.examples), len(_class_counts(data.examples))
        enough = max(ENOUGH_HELD_OUT, ENOUGH_HELD_OUT_PER_CLASS * classes)
        cheap = min(CHEAP_DOCUMENTS, CHEAP_DOCUMENTS_TIMES_CLASSES / max(classes, 1))
        return len(data.val) < enough and documents <= cheap

    def validate(
        self, model: Classifier, folds: Sequence[Fold[Document, Classifier]], detailed: bool
    ) -> Evaluation:
        from framework.tasks.classification.validation import validate

        return validate(model, folds, detailed)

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
        probabilities = model.probabilities(inputs)
        answers = [{"prediction": answer} for answer in model.answers_for(inputs, probabilities)]
        if top := model.prediction_options.top:
            ranked = likeliest(probabilities, model.labels, top)
            for answer, pairs in zip(answers, ranked, strict=True):
                for rank, (label, confidence) in enumerate(pairs, 1):
                    answer |= {f"label_{rank}": label, f"confidence_{rank}": confidence}
        if detailed:
            for answer, row in zip(answers, probabilities.tolist(), strict=True):
                answer["probabilities"] = dict(zip(model.labels, row, strict=True))
        if explain:
            for answer, text, best in zip(answers, inputs, probabilities.argmax(1), strict=True):
                evidence = model.explain(text, model.labels[best])
                answer["explanation"] = {feature: round(weight, 4) for feature, weight in evidence}
        return answers

    def as_cells(self, answer: dict[str, Any]) -> dict[str, Any]:
        """The evidence in `answer` reads `lost (1.25); card (0.8)`, and not as JSON."""
        if "explanation" not in answer:
            return answer
        evidence = (f"{words} ({weight:.3g})" for words, weight in answer["explanation"].items())
        return answer | {"explanation": "; ".join(evidence)}

    def toy_examples(self, count: int, seed: int) -> list[Document]:
        return conformance.toy_documents(count, seed)

    def check_conformance(self, model: Classifier, twin: Classifier, odd_texts: list[str]) -> None:
        conformance.check(model, twin, odd_texts)


def _class_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(label for document in documents for label in document.labels)


TASK = Classification()
