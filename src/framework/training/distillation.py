"""Distillation: a teacher labels unlabelled texts, and a student learns from its probabilities."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from framework.core import console
from framework.core.data import SoftLabels, TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.learner import Capabilities, Cost, Learner, WrappingLearner
from framework.core.predictor import Predictor
from framework.core.run import Run
from framework.storage import saved
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, indicator_matrix
from framework.tasks.copies import text_key

BATCH_TEXTS = 2048
LABELS_LISTED = 5
CALIBRATION_TEXTS = 5000


def with_teacher(
    student: Learner[Document], teacher: Path | Learner[Document], data: TrainingData[Document]
) -> Learner[Document]:
    """Make a learner that trains `student` on the true labels and on a teacher's.

    Args:
        student: Any learner of a classifier.
        teacher: The folder of a saved classifier, or a learner to train before the student.
        data: The run's data. The teacher labels its `unlabelled` texts.

    Raises:
        UserError: The teacher doesn't fit the data, or has nothing to label.
    """
    if not all(isinstance(example, Document) for example in data.examples[:1]):
        raise UserError("Only a classifier can learn from a teacher. Leave teacher= out.")
    pool = _pool(data)
    if not isinstance(teacher, Learner):
        teacher = SavedTeacher(_load_teacher(teacher, data))
    if any(d.multilabel for d in data.examples) and not teacher.capabilities.multilabel:
        raise UserError(
            "The data has several labels a document, which the teacher can't learn. "
            "Choose another teacher."
        )
    return Student(student, pool, teacher)


class SavedTeacher(Learner[Document]):
    """A classifier that has been trained already, and so is the same for every fold."""

    multilabel = zero_shot = True
    fit_cost = Cost()

    def __init__(self, model: Classifier) -> None:
        self.model = model

    def fit(self, data: TrainingData[Document], run: Run) -> Predictor:
        return self.model

    def validation_notes(self) -> list[str]:
        return [
            "If the saved teacher learned from any of the validation texts, the validation scores "
            "are too high. Score on texts that it never saw (data.val or data.test), or train "
            "both models in one run, with a model's config as the teacher."
        ]


class Student(WrappingLearner[Document]):
    """Fits the `teacher` anew for each fold, so never on the fold itself, and then `inner`."""

    def __init__(
        self, inner: Learner[Document], pool: list[str], teacher: Learner[Document]
    ) -> None:
        super().__init__(inner)
        self.pool, self.teacher = pool, teacher
        self.fitted: Any = None  # the teacher's latest model, which gave `answers`

    @property
    def capabilities(self) -> Capabilities:
        own, teacher = self.inner.capabilities, self.teacher.capabilities
        for_pool = own.fit_cost.seconds(len(self.pool), sum(map(len, self.pool)), classes=2)
        cost = own.fit_cost + Cost(fixed=for_pool) + teacher.fit_cost
        return replace(own, zero_shot=teacher.zero_shot, fit_cost=cost)

    def fit(self, data: TrainingData[Document], run: Run) -> Predictor:
        fitted = self.teacher.fit(replace(data, unlabelled=self.pool), run.scope("teacher"))
        if fitted is not self.fitted:
            self._ask(fitted)
        model = self.inner.fit(self._with_answers(data), run)
        if not data.val and self.fitted.thresholds is None and isinstance(model, Classifier):
            _calibrate(model, self.answers, run.seed)
        return model

    def refit(self, data: TrainingData[Document], run: Run) -> Predictor | None:
        if fitted := self.teacher.refit(replace(data, unlabelled=self.pool), run.scope("teacher")):
            self._ask(fitted)
        return self.inner.refit(self._with_answers(data), run)

    def validation_notes(self) -> list[str]:
        return [*self.teacher.validation_notes(), *self.inner.validation_notes()]

    def _ask(self, teacher: Predictor) -> None:
        """Have `teacher` label the pool."""
        assert isinstance(teacher, Classifier)
        pool, blocks = self.pool, []
        with console.progress(desc="Labelling", total=len(pool), unit=" texts", leave=False) as bar:
            for start in range(0, len(pool), BATCH_TEXTS):
                blocks.append(teacher.probabilities(pool[start : start + BATCH_TEXTS]))
                bar.update(len(blocks[-1]))
        self.fitted = teacher
        self.answers = SoftLabels(pool, teacher.labels, np.concatenate(blocks, dtype=np.float32))

    def _with_answers(self, data: TrainingData[Document]) -> TrainingData[Document]:
        """`data` with the teacher's probabilities, or else its decisions as further examples."""
        # Each class is an example of itself, so that the student has those that the pool lacks.
        added = [
            Document(f"{name} {description}", name if self.fitted.thresholds is None else (name,))
            for name, description in data.classes.items()
        ]
        is_teachable = self.inner.capabilities.teachable
        if not is_teachable:
            decisions = self.fitted.decide(self.answers.probabilities)
            labels = [label if isinstance(label, str) else tuple(label) for label in decisions]
            added += map(Document, self.pool, labels)
        return TrainingData(
            examples=data.examples + added,
            held_out=data.held_out + [False] * len(added),
            weights=data.weights and data.weights + [1.0] * len(added),
            soft_labels=self.answers if is_teachable else None,
        )


def _calibrate(student: Classifier, answers: SoftLabels, seed: int) -> None:
    """With no true label to calibrate it by, `student` becomes as sure as its teacher."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(answers.texts))[:CALIBRATION_TEXTS]
    cumulative = answers.probabilities[rows].cumsum(axis=1)
    drawn = (cumulative[:, :-1] < random.random((len(rows), 1))).sum(axis=1)
    documents = [Document("", answers.labels[column]) for column in drawn]
    scores = student.uncalibrated_scores([answers.texts[row] for row in rows])
    student.calibrate_on_folds(scores, indicator_matrix(documents, student.labels))


def _pool(data: TrainingData[Document]) -> list[str]:
    """The distinct unlabelled texts, without those that are among the labelled ones.

    A pool is often the file from which the labelled texts were drawn. A student that had learned
    a validation text from the teacher would score better on it than on a new text.
    """
    distinct = {key: text for text in data.unlabelled if (key := text_key(text))}
    if not distinct:
        raise UserError("The teacher has no texts to label. Give it some: unlabelled=FILE.")
    labelled = {text_key(document.text) for document in data.examples}
    pool = [text for key, text in distinct.items() if key not in labelled]
    if not pool:
        raise UserError(
            "The teacher has no texts to label: all the unlabelled ones are in the labelled data "
            "too. Give it others: unlabelled=FILE."
        )
    if len(pool) < len(distinct):
        console.say(f"Left out {len(distinct) - len(pool):,} unlabelled texts that have a label.")
    return pool


def _load_teacher(path: Path, data: TrainingData[Document]) -> Classifier:
    teacher = saved.load(path)
    if not isinstance(teacher, Classifier):
        raise UserError(f"The teacher {path} is a model for {teacher.task}. Give a classifier.")
    ours = {*data.classes, *(label for document in data.examples for label in document.labels)}
    theirs = set(teacher.labels)
    if ours != theirs:
        sides = {"the teacher": theirs - ours, "the data": ours - theirs}
        found = " ".join(f"Only {side} has {_listed(own)}." for side, own in sides.items() if own)
        raise UserError(
            f"The teacher {path} has other labels than the training data. {found} "
            "Give a teacher that was trained on the same labels."
        )
    if any(d.multilabel != (teacher.thresholds is not None) for d in data.examples[:1]):
        gives, has = ("one label", "several") if teacher.thresholds is None else ("several", "one")
        raise UserError(
            f"The teacher {path} gives a text {gives}, but the training data gives it {has}. "
            "Give a teacher that was trained on the same kind of labels."
        )
    return teacher


def _listed(labels: Iterable[str]) -> str:
    names = [excerpt(label) for label in sorted(labels)]
    more = f" and {len(names) - LABELS_LISTED:,} more" if len(names) > LABELS_LISTED else ""
    return ", ".join(names[:LABELS_LISTED]) + more
