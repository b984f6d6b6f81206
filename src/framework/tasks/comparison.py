"""Two models on the same examples: the paired difference of their scores, and what changed.

Both models meet the same easy and hard examples, so the difference is far more precise than their
separate intervals suggest.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from framework.core.results import Table
from framework.tasks import bootstrap

if TYPE_CHECKING:
    from framework.tasks.base import Fold, Task

BLOCKS = 20
Change = Literal["fixed", "broken", "changed"]


class Difference(NamedTuple):
    """A score of the `old` and the `new` model, and the 95% `interval` of new minus old."""

    old: float
    new: float
    interval: tuple[float, float] | None


class Flip(NamedTuple):
    """An example that the two models answer differently.

    Attributes:
        row: Its position among the examples.
        change: Whether the new answer is better, worse, or neither as far as the task can tell.
        old: The old model's answer.
        new: The new model's.
        truth: The right one, if the task names it.
    """

    row: int
    change: Change
    old: Any
    new: Any
    truth: Any = None


@dataclass
class Comparison:
    """What `altitude compare` shows.

    Attributes:
        scores: By name.
        flips: In the examples' order.
        breakdown: Where the difference comes from, such as the change in each class.
        notes: What a reader of the scores should know.
        fractions: Whether the scores are fractions, to be shown as percentages.
    """

    scores: dict[str, Difference]
    flips: list[Flip]
    breakdown: Table | None = None
    notes: list[str] = field(default_factory=list)
    fractions: bool = True


def change_of(old_errors: int, new_errors: int) -> Change:
    """What to call a flip that turns `old_errors` in an example into `new_errors`."""
    if old_errors == new_errors:
        return "changed"
    return "fixed" if new_errors < old_errors else "broken"


def paired_differences(
    outcomes: Any, frequencies: np.ndarray, scores: bootstrap.Scores
) -> dict[str, Difference]:
    """Both models' `scores`, with their difference ± 1.96 bootstrap standard errors.

    A row of `outcomes` holds the old model's counts and then the new one's, for a kind of example
    that occurs `frequencies` times.
    """

    def differences(totals: np.ndarray) -> dict[str, float]:
        old, new = map(scores, np.split(totals, 2))
        return {name: new[name] - old[name] for name in old}

    old, new = map(scores, np.split(frequencies @ outcomes, 2))
    resampled = bootstrap.resample(outcomes, frequencies, differences)
    return {name: _difference(old[name], new[name], 1.96 * resampled[name].std()) for name in old}


def compare_in_blocks(
    task: "Task[Any, Any]", old: "Fold[Any, Any]", new: "Fold[Any, Any]"
) -> Comparison:
    """Compare `old` and `new` for any `task`, through its `evaluate` and `answer` alone.

    The examples are dealt into blocks, and the interval is Student's, from how the difference
    varies between the blocks.
    """
    from scipy.special import stdtrit

    blocks = min(BLOCKS, len(old.examples) // 2)

    def in_blocks(side: "Fold[Any, Any]") -> list[dict[str, float]]:
        parts = (side.examples[first::blocks] for first in range(blocks))
        return [task.evaluate(side.model, part, detailed=False).scores for part in parts]

    def answers(side: "Fold[Any, Any]") -> list[Any]:
        texts = [example.text for example in side.examples]
        return [record["prediction"] for record in task.answer(side.model, texts, False, False)]

    before, after = (task.evaluate(*side, detailed=False) for side in (old, new))
    pairs = list(zip(in_blocks(old), in_blocks(new), strict=True))
    scores = {}
    for name in before.scores:
        margin = None
        if blocks > 1:
            spread = np.std([second[name] - first[name] for first, second in pairs], ddof=1)
            margin = stdtrit(blocks - 1, 0.975) * spread / np.sqrt(blocks)
        scores[name] = _difference(before.scores[name], after.scores[name], margin)
    both = enumerate(zip(answers(old), answers(new), strict=True))
    flips = [Flip(row, "changed", was, now) for row, (was, now) in both if was != now]
    return Comparison(scores, flips, fractions=after.fractions)


def _difference(old: float, new: float, margin: float | None) -> Difference:
    if margin is None:
        return Difference(old, new, None)
    return Difference(old, new, (float(new - old - margin), float(new - old + margin)))
