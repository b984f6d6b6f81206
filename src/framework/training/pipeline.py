"""The one path behind `train` and `fit`: check, split, fit, refit, validate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from framework import tasks
from framework.core import console
from framework.core.data import Splits, TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.learner import Learner
from framework.core.predictor import Predictor
from framework.core.results import Evaluation
from framework.tasks.base import Fold, Task
from framework.tasks.classification.classes import read_classes
from framework.training import loading
from framework.training.config import jobs
from framework.training.config.settings import Settings
from framework.training.distillation import with_teacher
from framework.training.preprocessing import Preprocessed
from framework.training.splitting import splitter

if TYPE_CHECKING:
    from framework.training.lightning.stages import Stages


@dataclass
class Plan:
    """The data of one training, and what is to be done with it.

    Attributes:
        learner: The model's learner, within those of `preprocess` and `teacher`.
        data: For the first fit.
        refits: Whether the model finally learns from the validation data too.
        folds: The held-out rows of each fold, if scores come from a cross-validation.
        metadata: For the model to keep.
    """

    learner: Learner[Any]
    data: TrainingData[Any]
    refits: bool
    folds: list[set[int]]
    metadata: dict[str, Any]


class Pipeline:
    """Trains what `request` asks for. Whatever can be refused without data is refused here."""

    def __init__(self, request: jobs.Request) -> None:
        self.settings: Settings = request.settings
        self.model = str(request.choices.get("model") or self.settings.model.get("_target_"))
        self.task: Task[Any, Any] = tasks.named(self.settings.task)

        from framework.training.lightning.learners import build_learner  # imports torch

        self.learner: Learner[Any] = build_learner("model", self.settings.model, self.settings.seed)
        if self.settings.preprocess:
            self.learner = Preprocessed.around(self.learner, self.settings)

        from framework.training.lightning.callbacks import build_callbacks  # imports Lightning
        from framework.training.lightning.hardware import Hardware

        self.hardware: Hardware = Hardware.checked(self.settings.trainer, self.learner, self.model)
        build_callbacks(self.settings.callbacks)

    def plan(
        self,
        splits: Splits[Any],
        unlabelled: Sequence[str] | None = None,
        weights: Sequence[float] | None = None,
        copies_together: bool = True,
    ) -> Plan:
        """Check the data and split it.

        Args:
            splits: The labelled examples.
            unlabelled: Texts without labels. By default, those of the setting `unlabelled`.
            weights: One for each of `splits.train`.
            copies_together: Whether the copies of a text stay on one side of a split.
        """
        settings, task, split = self.settings, self.task, self.settings.split
        classes = read_classes(settings.classes) if settings.classes else {}
        if classes:
            _refuse_unlisted(splits.train, classes, settings)
        else:
            task.check(splits.train, self.learner, settings.input_limits())
        if weights is not None and not self.learner.capabilities.takes_weights:
            raise UserError(f"model={self.model} can't weight its examples. Use model=dropout.")

        strata = list(map(task.stratum, splits.train))
        rows = splitter(splits.train, strata, splits.groups, settings.seed, copies_together)
        given = list(splits.val or ()) if split.fold is None else []
        if split.fold is not None:
            held = rows.folds(split.folds)[split.fold]
        else:
            held = set() if given else rows.held_out(split.val_fraction)
        if not (held or given or classes):
            few = f"{len(set(splits.groups)):,} groups of " if splits.groups else ""
            raise UserError(
                f"With {few}{len(splits.train):,} training examples, none can be held out for "
                "validation while all are still learned from. Add more, or give data.val."
            )
        kept = sorted(held | rows.thinned(split.train_fraction, held))
        data = TrainingData(
            examples=[splits.train[i] for i in kept] + given,
            held_out=[i in held for i in kept] + [True] * len(given),
            weights=None if weights is None else [weights[i] for i in kept] + [1.0] * len(given),
            unlabelled=self._unlabelled(unlabelled, splits),
            classes=classes,
        )
        learner = self._with_teacher(data)
        if classes and not learner.capabilities.zero_shot:
            raise UserError(f"model={self.model} can't learn from class names. Leave classes= out.")

        # By default, a refit or folds only make up for what was held out of a whole split.
        whole = bool(held) and not splits.val and split.fold is None and split.train_fraction == 1
        if split.cross_validate is True and not whole:
            raise UserError(
                "split.cross_validate=true cuts the whole training split into folds, so it doesn't "
                "go with validation data, split.fold or split.train_fraction."
            )
        crosses = split.cross_validate
        if crosses == "auto":
            crosses = whole and task.needs_cross_validation(data)
        return Plan(
            learner=learner,
            data=data,
            refits=whole if settings.refit == "auto" else settings.refit,
            folds=list(filter(None, rows.folds(split.folds))) if crosses else [],
            metadata=splits.metadata,
        )

    def stages(self, plan: Plan, **places: Any) -> "Stages":
        """The run for `plan`. `places` say where it is recorded, as `Stages` takes them."""
        from framework.training.lightning.stages import Stages

        run = Stages(self.settings.seed, self.hardware, self.settings.callbacks, **places)
        run.cache.memory = {} if plan.folds else None
        return run

    def train(
        self, plan: Plan, run: "Stages", detailed: bool = False
    ) -> tuple[Predictor, Evaluation]:
        """The final model, and its validation scores.

        Args:
            plan: What to train on.
            run: Which must be active.
            detailed: Whether the scores are for a report, which also shows intervals and tables.
        """
        learner, data = plan.learner, plan.data
        model = validated = learner.fit(data, run)
        if plan.refits and (refitted := learner.refit(data, run)):
            model = refitted
            console.say("Refitted on training and validation data; val/ scores are from before.")
        notes = learner.validation_notes()
        folds = [Fold(m, [data.examples[i] for i in rows]) for m, rows in self.folds(plan, run)]
        if run.rank:
            return model, Evaluation({})  # the first process scores for all

        evaluation = Evaluation({})  # without true labels, there is nothing to score
        if data.val:
            evaluation = self.task.validate(model, folds or [Fold(validated, data.val)], detailed)
        evaluation.notes += notes
        if detailed:
            evaluation.tables += [*validated.analyze(data.val), *run.tables]
        settings = {key: value for key, value in self.settings.model.items() if key != "_target_"}
        model.saved_metadata.update(
            plan.metadata, settings=settings, validation_scores=evaluation.scores
        )
        model.limits = self.settings.input_limits()
        return model, evaluation

    def folds(self, plan: Plan, run: "Stages") -> Iterator[tuple[Predictor, list[int]]]:
        """For each of `plan.folds`, a model that didn't learn from its rows, and those rows."""
        if not plan.folds:
            return
        for number, held in enumerate(console.progress(iterable=plan.folds, desc="folds")):
            data = replace(plan.data, held_out=[i in held for i in range(len(plan.data.examples))])
            with console.silence():
                model = plan.learner.fit(data, run.unrecorded(f"fold_{number}"))
            yield model, sorted(held)

    def _unlabelled(self, given: Sequence[str] | None, splits: Splits[Any]) -> Sequence[str]:
        settings = self.settings
        offered = given is not None or bool(settings.unlabelled)
        if settings.teacher and not offered:
            raise UserError("A teacher needs texts to label: unlabelled=FILE.")
        if offered and not (settings.teacher or self.learner.capabilities.semi_supervised):
            advice = " Add teacher=MODEL, or use experiment=distilled."
            raise UserError(
                f"model={self.model} doesn't learn from unlabelled texts by itself."
                + advice * (settings.task == "classification")
            )
        return loading.load_unlabelled(settings, splits) if given is None else given

    def _with_teacher(self, data: TrainingData[Any]) -> Learner[Any]:
        teacher: Any = self.settings.teacher
        if not teacher:
            return self.learner
        if isinstance(teacher, dict):
            from framework.training.lightning.learners import build_learner

            teacher = build_learner("teacher", teacher, self.settings.seed)
        return with_teacher(self.learner, teacher, data)


def _refuse_unlisted(examples: list[Any], classes: dict[str, str], settings: Settings) -> None:
    """A label that the classes file lacks is more likely a typo than a further class."""
    if settings.task != "classification":
        raise UserError(f"classes goes with a classifier, not with {settings.task}.")
    for label in sorted({label for e in examples for label in e.labels} - classes.keys()):
        raise UserError(
            f"The training data has the label {excerpt(label)}, which {settings.classes} lacks. "
            "Add it there, or correct it."
        )


def cross_validate(
    overrides: Sequence[str], splits: Splits[Any]
) -> list[tuple[Predictor, list[int]]]:
    """For each fold of `splits.train`, a model that didn't learn from its rows, and those rows.

    A row whose class has no other is in no fold. `overrides` are as for `altitude train`.
    """
    pipeline = Pipeline(jobs.composed([*overrides, "++split.cross_validate=true"]))
    if pipeline.hardware.distributed:
        raise UserError("This cross-validation runs in one process, and not under trainer=ddp.")
    if splits.train and not isinstance(splits.train[0], pipeline.task.example):
        raise UserError(f"model={pipeline.model} is for {pipeline.settings.task}. Choose another.")
    plan = pipeline.plan(replace(splits, val=None))
    run = pipeline.stages(plan)
    with run.active():
        return list(pipeline.folds(plan, run))
