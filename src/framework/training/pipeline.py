"""The one path behind `train` and `fit`: check, split, fit, refit, calibrate, validate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from framework import tasks
from framework.core import console
from framework.core.data import Splits, TrainingData
from framework.core.errors import UserError, excerpt
from framework.core.learner import Learner
from framework.core.predictor import Predictor
from framework.core.results import Evaluation
from framework.tasks.base import Fold, HeldOut, Task
from framework.tasks.classification.classes import read_classes
from framework.tasks.files import read_pool
from framework.training import splitting
from framework.training.config import jobs
from framework.training.config.settings import Settings
from framework.training.distillation import with_teacher
from framework.training.lightning.learners import build_learner
from framework.training.lightning.stages import Stages
from framework.training.planning import Plan, Planner
from framework.training.preprocessing import Preprocessed


class Pipeline:
    """Trains what `request` asks for. Whatever can be refused without data is refused here.

    Its `run` must be active while it trains, and records nothing until it is told where.
    """

    def __init__(self, request: jobs.Request) -> None:
        self.settings: Settings = request.settings
        self.model = str(request.choices.get("model") or self.settings.model.get("_target_"))
        self.task: Task[Any, Any] = tasks.named(self.settings.task)
        self.learner: Learner[Any] = build_learner("model", self.settings.model, self.settings.seed)
        if self.settings.preprocess:
            self.learner = Preprocessed.around(self.learner, self.settings)
        self.run = Stages.checked(self.settings, self.learner, self.model)

    @classmethod
    def in_memory(cls, overrides: Sequence[str] | str) -> "Pipeline":
        """One for this process alone, from `overrides` as `altitude train` takes them."""
        pipeline = cls(jobs.composed(overrides))
        if pipeline.run.hardware.distributed:
            raise UserError("This runs in one process. Only `train` takes trainer=ddp.")
        return pipeline

    def plan(
        self,
        splits: Splits[Any],
        unlabelled: Sequence[str] | None = None,
        weights: Sequence[float] | None = None,
        split_version: int = splitting.NEAR_COPIES,
    ) -> Plan:
        """Check the data and split it.

        Args:
            splits: The labelled examples.
            unlabelled: Texts without labels. By default, those of the setting `unlabelled`.
            weights: One for each of `splits.train`.
            split_version: That of the release which began the run.
        """
        settings = self.settings
        if not settings.classes:
            self.task.check(splits.train, self.learner, settings.input_limits())
        if weights is not None and not self.learner.capabilities.takes_weights:
            raise UserError(f"model={self.model} can't weight its examples. Leave the weights out.")
        classes = self._classes(splits.train)
        planner = Planner(settings, self.task, splits, split_version)
        data = planner.first_data(weights)
        data.unlabelled, data.classes = self._unlabelled(unlabelled, splits), classes
        learner = self._with_teacher(data)
        if classes and not learner.capabilities.zero_shot:
            raise UserError(f"model={self.model} can't learn from class names. Leave classes= out.")
        plan = planner.plan(learner, data)
        self.run.cache.memory = {} if plan.folds or plan.by_time else None
        return plan

    def describe(self, plan: Plan, test: list[Any] | None) -> None:
        """Say how much data there is, how it will be scored, and what it holds."""
        data = plan.data
        console.say(f"{self.task.unit.capitalize()}: {plan.sizes(test)}.")
        if data.examples and (description := self.task.describe(data.examples)):
            console.say(description)
        if data.classes:
            seen = {label for example in data.examples for label in example.labels}
            missing = len(data.classes.keys() - seen)
            console.say(f"{len(data.classes):,} named classes, {missing:,} without an example.")

    def train(self, plan: Plan, detailed: bool = False) -> tuple[Predictor, Evaluation]:
        """The final model and its validation scores: if `detailed`, with intervals and tables."""
        learner, data, task, run = plan.learner, plan.data, self.task, self.run
        model = first = learner.fit(data, run)
        if run.warm_start:
            run.warm_start.check_used(self.model)
        if plan.refits and (refitted := learner.refit(data, run)):
            model = refitted
            console.say(f"Refitted on all {len(data.examples):,} {task.unit}.")
        notes = learner.validation_notes()
        held_out = self._held_out(plan, first)
        if run.rank:
            return model, Evaluation({})  # the first process scores for all

        model.limits = self.settings.input_limits()
        held_out.calibration = task.calibrate(model, held_out)
        run.record(**model.chosen_settings())
        evaluation = task.validate(model, held_out, detailed)
        evaluation.notes += notes
        evaluation.definitions = task.definitions
        if detailed:
            evaluation.tables += [*run.placed(first).analyze(data.val), *run.tables]
        model.saved_metadata.update(
            plan.metadata,
            settings=self.settings.of_model(run.recorded),
            validation_scores=evaluation.scores,
            training={"examples": len(data.train if model is first else data.examples)},
        )
        return model, evaluation

    def folds(self, plan: Plan) -> Iterator[tuple[Predictor, list[int]]]:
        """For each of `plan.folds`, a model that didn't learn from its rows, and those rows."""
        if not plan.folds:
            return
        for number, held in enumerate(console.progress(iterable=plan.folds, desc="folds")):
            data = replace(plan.data, held_out=[i in held for i in range(len(plan.data.examples))])
            with console.silence():
                model = plan.learner.fit(data, self.run.unrecorded(f"fold_{number}"))
            yield model, sorted(held)

    def _held_out(self, plan: Plan, first: Predictor) -> HeldOut[Any, Any]:
        """Train what else the scores need, beside the `first` model."""
        data, run = plan.data, self.run
        scored = list(self.folds(plan))
        if data.val and not scored:
            scored = [(first, [row for row, held in enumerate(data.held_out) if held])]
        held_out = HeldOut(
            folds=[
                Fold(run.placed(model), [data.examples[row] for row in rows])
                for model, rows in scored
            ],
            texts=[*(example.text for example in data.examples), *data.unlabelled],
            is_given=plan.has_own_val,
        )
        if plan.by_time:
            by_time = plan.part(*plan.by_time)
            with console.silence():
                model = plan.learner.fit(by_time, run.unrecorded("older"))
            held_out.newest = Fold(run.placed(model), by_time.val)
            held_out.times = [plan.times[row] for _, rows in scored for row in rows]
            held_out.newest_times = [plan.times[row] for row in plan.by_time[1]]
        return held_out

    def _classes(self, examples: list[Any]) -> dict[str, str]:
        """Those of `classes=`. A label that they lack is more likely a typo than a new class."""
        settings = self.settings
        if not settings.classes:
            return {}
        if settings.task != "classification":
            raise UserError(f"classes goes with a classifier, not with {settings.task}.")
        classes, limits = read_classes(settings.classes), settings.input_limits()
        if len(classes) > limits.classes:
            raise limits.exceeded("classes", f"{settings.classes} has {len(classes):,} classes")
        for label in sorted({label for e in examples for label in e.labels} - classes.keys()):
            raise UserError(
                f"The training data has the label {excerpt(label)}, which {settings.classes} "
                "lacks. Add it there, or correct it."
            )
        return classes

    def _unlabelled(self, given: Sequence[str] | None, splits: Splits[Any]) -> Sequence[str]:
        settings = self.settings
        offered = given is not None or bool(settings.unlabelled)
        if settings.teacher and not offered:
            raise UserError("A teacher needs texts to label: unlabelled=FILE.")
        if offered and not (settings.teacher or self.learner.capabilities.semi_supervised):
            advice = " Give it a teacher to label them: teacher=MODEL."
            raise UserError(
                f"model={self.model} doesn't learn from unlabelled texts by itself."
                + advice * (settings.task == "classification")
            )
        if given is not None:
            return given
        limits = settings.input_limits()
        return read_pool(settings.unlabelled, settings.data, splits.metadata, limits)

    def _with_teacher(self, data: TrainingData[Any]) -> Learner[Any]:
        teacher: Any = self.settings.teacher
        if not teacher:
            return self.learner
        if isinstance(teacher, dict):
            teacher = build_learner("teacher", teacher, self.settings.seed)
        return with_teacher(self.learner, teacher, data)


def cross_validate(
    overrides: Sequence[str], splits: Splits[Any]
) -> list[tuple[Predictor, list[int]]]:
    """For each fold of `splits.train`, a model that didn't learn from its rows, and those rows.

    A row whose class has no other is in no fold. `overrides` are as for `altitude train`.
    """
    pipeline = Pipeline.in_memory([*overrides, "++split.cross_validate=true"])
    if splits.train and not isinstance(splits.train[0], pipeline.task.example):
        raise UserError(f"model={pipeline.model} is for {pipeline.settings.task}. Choose another.")
    # The labels of a row's near-copies are the best evidence on its own, so they may be learned.
    plan = pipeline.plan(replace(splits, val=None), split_version=splitting.EXACT_COPIES)
    with pipeline.run.active():
        return list(pipeline.folds(plan))
