"""Holding examples out for validation, for a fold, or to draw a learning curve."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from framework.core.contracts import Example, Splits, TrainingData
from framework.core.errors import UserError
from framework.training.config.settings import SplitSettings


def training_data(
    splits: Splits[Example],
    stratum: Callable[[Example], Hashable],
    settings: SplitSettings,
    seed: int,
) -> TrainingData[Example]:
    """Each stratum keeps at least one example for training, and gives one if it has two."""
    strata = _shuffled_strata(splits.train, stratum, seed)
    given_val = list(splits.val or ()) if settings.fold is None else []
    held: set[int] = set()
    if settings.fold is not None:
        dealt = [i for members in strata if len(members) > 1 for i in members]
        held.update(dealt[settings.fold :: settings.folds])
    elif not given_val:
        for members in strata:
            size = max(1, round(settings.val_fraction * len(members)))
            held.update(members[: min(size, len(members) - 1)])
    if not held and not given_val:
        raise UserError(
            f"With {len(splits.train)} training examples none can be held out for validation. "
            "Add more, or give data.val."
        )
    kept = set(held)
    for members in strata:  # a smaller fraction's examples are among a larger one's
        rest = [i for i in members if i not in held]
        kept.update(rest[: max(1, round(settings.train_fraction * len(rest)))])
    rows = sorted(kept)
    return TrainingData(
        examples=[splits.train[i] for i in rows] + given_val,
        held_out=[i in held for i in rows] + [True] * len(given_val),
    )


def _shuffled_strata(
    examples: Sequence[Example], stratum: Callable[[Example], Hashable], seed: int
) -> list[list[int]]:
    order = list(range(len(examples)))
    random.Random(seed).shuffle(order)
    strata = defaultdict(list)
    for i in order:
        strata[stratum(examples[i])].append(i)
    return list(strata.values())
