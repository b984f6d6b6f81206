"""What a training does with its data: which rows it holds out, and which further fits it makes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from framework.core.data import Splits, TrainingData
from framework.core.errors import UserError
from framework.core.learner import Learner
from framework.tasks.base import Task
from framework.training import splitting
from framework.training.config.settings import Settings


@dataclass
class Plan:
    """The data of one training, and what is to be done with it.

    Attributes:
        learner: The model's learner, within those of `preprocess` and `teacher`.
        data: For the first fit.
        metadata: For the model to keep.
        has_own_val: Whether the validation data is the user's choice, and not random rows.
        refits: Whether the model finally learns from the validation data too.
        folds: The held-out rows of each fold, if scores come from a cross-validation.
        times: When each of the examples of `data` was written, if there is a `by_time`.
        by_time: The older rows and the newest, for one more fit, if the data has dates.
    """

    learner: Learner[Any]
    data: TrainingData[Any]
    metadata: dict[str, Any]
    has_own_val: bool
    refits: bool = False
    folds: list[set[int]] = field(default_factory=list)
    times: Sequence[datetime | None] = ()
    by_time: tuple[list[int], list[int]] | None = None

    def part(self, train: list[int], val: list[int]) -> TrainingData[Any]:
        """`data` with only the rows of `train` and `val`."""
        data = self.data
        return replace(
            data,
            examples=[data.examples[row] for row in train + val],
            held_out=[False] * len(train) + [True] * len(val),
            weights=data.weights and [data.weights[row] for row in train + val],
        )

    def sizes(self, test: Sequence[Any] | None) -> str:
        """How many examples there are for what, among them the `test` data."""
        data = self.data
        sizes = [f"{len(data.train):,} for training"]
        if self.folds:
            sizes = [f"{len(data.examples):,}, cross-validated in {len(self.folds)} folds"]
        elif data.val:
            sizes.append(f"{len(data.val):,} for validation")
        if self.by_time:
            sizes.append(f"the newest {len(self.by_time[1]):,} also scored on their own")
        if test:
            sizes.append(f"{len(test):,} for testing")
        if data.unlabelled:
            sizes.append(f"{len(data.unlabelled):,} without labels")
        return ", ".join(sizes)


class Planner:
    """Divides `splits` as `settings` say, by the `version` of the split that the run began with."""

    def __init__(
        self, settings: Settings, task: Task[Any, Any], splits: Splits[Any], version: int
    ) -> None:
        self.settings, self.task, self.splits, self.version = settings, task, splits, version
        split, examples, seed = settings.split, splits.train, settings.seed
        self.given = list(splits.val or ()) if split.fold is None else []
        self.uses_all = split.fold is None and split.train_fraction == 1
        strata = list(map(task.stratum, examples))
        if (
            self.given or not splits.scored
        ) and self.uses_all:  # no row is left out, so none need stay together
            self.rows = splitting.Splitter(strata, [], seed)
        else:
            self.rows = splitting.splitter(examples, strata, splits.groups, seed, version)

    def first_data(self, weights: Sequence[float] | None) -> TrainingData[Any]:
        """The labelled data of the first fit, with the `weights` of the training split's rows."""
        split, train, given = self.settings.split, self.splits.train, self.given
        scored = self.splits.scored
        if split.fold is not None:
            held = self.rows.folds(split.folds)[split.fold]
        else:
            held = set() if given or not scored else self.rows.held_out(split.val_fraction)
        if scored and not (held or given or self.settings.classes):
            raise UserError(
                f"With {len(train):,} training examples, none can be held out for validation "
                "while all are still learned from. Add more, or give data.val."
            )
        kept = sorted(held | self.rows.thinned(split.train_fraction, held))
        return TrainingData(
            examples=[train[i] for i in kept] + given,
            held_out=[i in held for i in kept] + [True] * len(given),
            weights=None if weights is None else [weights[i] for i in kept] + [1.0] * len(given),
        )

    def plan(self, learner: Learner[Any], data: TrainingData[Any]) -> Plan:
        """What follows the first fit of `learner` on `data`.

        By default, further fits only make up for what was held out of one whole file.
        """
        split, splits = self.settings.split, self.splits
        plan = Plan(learner, data, splits.metadata, has_own_val=bool(self.given))
        is_whole = self.uses_all and bool(data.val)
        is_random = is_whole and not self.given
        if split.cross_validate is True and not is_random:
            raise UserError(
                "split.cross_validate=true cuts the whole training split into folds, so it doesn't "
                "go with validation data, split.fold or split.train_fraction."
            )
        refits, crosses = self.settings.refit, split.cross_validate
        if refits == "auto":
            refits = is_random or (is_whole and "split_column" in splits.metadata)
        plan.refits = refits
        # Further fits would start from weights that may have learned their held-out rows.
        fits_further = is_random and not self.settings.init_from
        if crosses == "auto":
            cost = learner.capabilities.fit_cost
            crosses = fits_further and self.task.needs_cross_validation(data, split.folds, cost)
        if crosses:
            plan.folds = list(filter(None, self.rows.folds(split.folds)))
        if fits_further and splits.times and self.version >= splitting.NEAR_COPIES:
            older, newest = splitting.by_time(splits.train, splits.times)
            if newest and self.task.validates_on_newest(plan.part(older, newest)):
                plan.times, plan.by_time = splits.times, (older, newest)
        return plan
