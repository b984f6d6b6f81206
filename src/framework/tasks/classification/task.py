"""Classification, as the commands see it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from framework.core.contracts import Learner
from framework.core.errors import UserError, excerpt
from framework.core.limits import Limits
from framework.core.results import Evaluation
from framework.formats.source import Source
from framework.formats.tables import open_table
from framework.tasks.base import Inputs, Task
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document
from framework.tasks.classification.reading import read_documents

CLASSES_LISTED = 12


class Classification(Task[Document, Classifier]):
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
        if any(document.multilabel for document in examples) and not learner.multilabel:
            raise UserError("The data has several labels a document. Use model=dropout for that.")

    def describe(self, examples: Sequence[Document]) -> str:
        counts = _class_counts(examples)
        ranked = [f"{label} {count:,}" for label, count in counts.most_common()]
        if len(ranked) > CLASSES_LISTED:
            ranked[CLASSES_LISTED - 3 : -3] = ["…"]
        kind = ", several a document" if examples[0].multilabel else ""
        lines = [f"{len(counts):,} classes{kind}: {', '.join(ranked)}."]
        folded = Counter(label.casefold() for label in counts)
        if alike := sorted(label for label in counts if folded[label.casefold()] > 1):
            lines.append(f"These differ only in case, and are kept apart: {', '.join(alike[:10])}.")
        return "\n".join(lines)

    def stratum(self, example: Document) -> Hashable:
        return example.labels[:1]

    def evaluate(
        self, model: Classifier, examples: Sequence[Document], detailed: bool
    ) -> Evaluation:
        from framework.tasks.classification.evaluation import evaluate  # imports torch

        return evaluate(model, examples, detailed)

    def inputs(self, source: Source) -> Inputs:
        if source.format == "norm":
            raise UserError(f"{source.name} is a normalizer's input, but this is a classifier.")
        table = open_table(source)
        return Inputs(table, table.text_column(), source.format)

    def answer(
        self, model: Classifier, inputs: list[str], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        probabilities = model.probabilities(inputs)
        answers = [{"prediction": prediction} for prediction in model.decide(probabilities)]
        if detailed:
            for answer, row in zip(answers, probabilities.tolist(), strict=True):
                answer["probabilities"] = dict(zip(model.labels, row, strict=True))
        if explain:
            for answer, text, best in zip(answers, inputs, probabilities.argmax(1), strict=True):
                evidence = model.explain(text, model.labels[best])
                answer["explanation"] = {feature: round(weight, 4) for feature, weight in evidence}
        return answers


def _class_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(label for document in documents for label in document.labels)


TASK = Classification()
