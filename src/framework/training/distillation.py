"""Distillation: a teacher labels unlabelled texts, and a student learns from its probabilities."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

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
    if isinstance(teacher, Learner):
        if (
            any(document.multilabel for document in data.examples)
            and not teacher.capabilities.multilabel
        ):
            raise UserError(
                "The data has several labels a document, which the teacher can't learn. "
                "Choose another teacher."
            )
        return TaughtByLearner(student, pool, teacher)
    return TaughtByModel(student, pool, _load_teacher(teacher, data))


class TaughtByModel(WrappingLearner[Document]):
    """A student of a saved classifier, which labels the pool once for all folds."""

    def __init__(self, student: Learner[Document], pool: list[str], teacher: Classifier) -> None:
        super().__init__(student)
        self.pool, self.teacher = pool, teacher

    @property
    def capabilities(self) -> Capabilities:
        return _of_student(self.inner, self.pool, zero_shot=True)

    def fit(self, data: TrainingData[Document], run: Run) -> Predictor:
        return _fit(self.inner, data, self.teacher, self._answers, run)

    def refit(self, data: TrainingData[Document], run: Run) -> Predictor | None:
        return self.inner.refit(_with_answers(data, self.inner, self.teacher, self._answers), run)

    def validation_notes(self) -> list[str]:
        """What a reader of the validation scores should know."""
        return [
            "If the saved teacher learned from any of the validation texts, the validation scores "
            "are too high. Score on texts that it never saw (data.val or data.test), or train "
            "both models in one run, with a model's config as the teacher."
        ]

    @cached_property
    def _answers(self) -> SoftLabels:
        return _label(self.teacher, self.pool)


class TaughtByLearner(WrappingLearner[Document]):
    """A student whose teacher is trained anew for each fold, and so never on the fold itself."""

    def __init__(
        self, student: Learner[Document], pool: list[str], teacher: Learner[Document]
    ) -> None:
        super().__init__(student)
        self.pool, self.teacher = pool, teacher

    @property
    def capabilities(self) -> Capabilities:
        teacher = self.teacher.capabilities
        student = _of_student(self.inner, self.pool, teacher.zero_shot)
        return replace(student, fit_cost=student.fit_cost + teacher.fit_cost)

    def fit(self, data: TrainingData[Document], run: Run) -> Predictor:
        teacher = self.teacher.fit(replace(data, unlabelled=self.pool), run.scope("teacher"))
        assert isinstance(teacher, Classifier)
        self.fitted = teacher
        return _fit(self.inner, data, teacher, _label(teacher, self.pool), run)

    def refit(self, data: TrainingData[Document], run: Run) -> Predictor | None:
        refitted = self.teacher.refit(replace(data, unlabelled=self.pool), run.scope("teacher"))
        teacher = refitted or self.fitted
        assert isinstance(teacher, Classifier)
        answers = _label(teacher, self.pool)
        return self.inner.refit(_with_answers(data, self.inner, teacher, answers), run)

    def validation_notes(self) -> list[str]:
        return [*self.teacher.validation_notes(), *self.inner.validation_notes()]


def _of_student(student: Learner[Document], pool: list[str], zero_shot: bool) -> Capabilities:
    """The capabilities of `student`, each of whose fits learns from the `pool` too."""
    own = student.capabilities
    seconds = own.fit_cost.seconds(len(pool), sum(map(len, pool)), classes=2)
    return replace(own, zero_shot=zero_shot, fit_cost=own.fit_cost + Cost(fixed=seconds))


def _fit(
    student: Learner[Document],
    data: TrainingData[Document],
    teacher: Classifier,
    answers: SoftLabels,
    run: Run,
) -> Predictor:
    """Train `student`. With no true label to calibrate it by, it becomes as sure as its teacher."""
    model = student.fit(_with_answers(data, student, teacher, answers), run)
    if not data.val and teacher.thresholds is None and isinstance(model, Classifier):
        random = np.random.default_rng(run.seed)
        rows = random.permutation(len(answers.texts))[:CALIBRATION_TEXTS]
        cumulative = answers.probabilities[rows].cumsum(axis=1)
        drawn = (cumulative[:, :-1] < random.random((len(rows), 1))).sum(axis=1)
        documents = [Document("", answers.labels[column]) for column in drawn]
        scores = model.uncalibrated_scores([answers.texts[row] for row in rows])
        model.calibrate_on_folds(scores, indicator_matrix(documents, model.labels))
    return model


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


def _label(teacher: Classifier, pool: list[str]) -> SoftLabels:
    blocks = []
    with console.progress(desc="Labelling", total=len(pool), unit=" texts", leave=False) as bar:
        for start in range(0, len(pool), BATCH_TEXTS):
            blocks.append(teacher.probabilities(pool[start : start + BATCH_TEXTS]))
            bar.update(len(blocks[-1]))
    return SoftLabels(pool, teacher.labels, np.concatenate(blocks, dtype=np.float32))


def _with_answers(
    data: TrainingData[Document],
    student: Learner[Document],
    teacher: Classifier,
    answers: SoftLabels,
) -> TrainingData[Document]:
    """`data` with the teacher's probabilities, or else with its decisions as further examples."""
    # Each class is an example of itself, so that the student has those that the pool lacks.
    added = [
        Document(f"{name} {description}", name if teacher.thresholds is None else (name,))
        for name, description in data.classes.items()
    ]
    is_teachable = student.capabilities.teachable
    if not is_teachable:
        decisions = teacher.decide(answers.probabilities)
        labels = [label if isinstance(label, str) else tuple(label) for label in decisions]
        added += map(Document, answers.texts, labels)
    return TrainingData(
        examples=data.examples + added,
        held_out=data.held_out + [False] * len(added),
        weights=data.weights and data.weights + [1.0] * len(added),
        soft_labels=answers if is_teachable else None,
    )
