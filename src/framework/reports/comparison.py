"""A comparison of two models, as tables, a verdict and JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from framework.core.results import Table
from framework.reports.run import score_name
from framework.tasks.base import Task
from framework.tasks.comparison import Comparison

ROWS_SHOWN = 10
TEXT_SHOWN = 70
# If fewer examples flip, even all in one direction are no evidence at 5%: 2 / 2⁵ is over 6%.
FLIPS_FOR_A_VERDICT = 6


def tables(
    comparison: Comparison, examples: Sequence[Any], labels: list[str], full_text: bool
) -> list[Table]:
    """The largest changes in `comparison`, some of the flipped `examples`, and last the scores.

    Unless `full_text`, addresses and long numbers are masked in all but the models' `labels`.
    """
    found = []
    if breakdown := comparison.breakdown:
        rows, note = breakdown.rows, breakdown.note
        if len(rows) > 2 * ROWS_SHOWN:
            gap = ["…", *[None] * (len(breakdown.columns) - 1)]
            note += f" --json has all {len(rows):,}."
            rows = [*rows[:ROWS_SHOWN], gap, *rows[-ROWS_SHOWN:]]
        found.append(replace(breakdown, rows=rows, note=note))
    for change in ("broken", "fixed", "changed"):
        flips = [flip for flip in comparison.flips if flip.change == change]
        rows = [
            list(map(_joined, (examples[flip.row].text, flip.truth, flip.old, flip.new)))
            for flip in flips[:ROWS_SHOWN]
        ]
        note = "--output FILE or --json gives them all." if len(flips) > ROWS_SHOWN else ""
        title = f"{change.capitalize()}: {len(flips):,}"
        found.append(Table(title, ["text", "true", "old", "new"], rows, note))
    found = [table if full_text else table.masked(labels) for table in found]
    found = [replace(each, rows=[list(map(_cut, row)) for row in each.rows]) for each in found]
    return [table for table in [*found, _scores(comparison)] if table.rows]


def verdict(comparison: Comparison, task: Task[Any, Any], size: int) -> str:
    """Whether `comparison`, on `size` examples, tells the models apart in the `task`'s score."""
    counts = Counter(flip.change for flip in comparison.flips)
    if not counts:
        return f"The models give the same answers on all {size:,} {task.unit}."
    flipped = f"{counts.total():,} of {size:,} {task.unit} flipped"
    if counts["fixed"] or counts["broken"]:
        flipped += f": {counts['fixed']:,} fixed and {counts['broken']:,} broken"
    interval = comparison.scores[task.objective.score].interval or (0, 0)
    least, most = sorted(map(task.objective.gain, interval))
    name = score_name(task.objective.score)
    if least <= 0 <= most or counts.total() < FLIPS_FOR_A_VERDICT:
        return f"{flipped}. This data can't tell which model is better in {name}."
    return f"{flipped}. The new model is {'better' if least > 0 else 'worse'} in {name}."


def as_json(comparison: Comparison, examples: Sequence[Any]) -> dict[str, Any]:
    """All of `comparison`. A flip's `row` counts the `examples` from 1."""
    table = comparison.breakdown or Table("", [], [])
    keys = [column.lower().replace(" ", "_") for column in table.columns]
    return {
        "examples": len(examples),
        "scores": {
            name: {"old": old, "new": new, "difference": new - old, "interval": interval}
            for name, (old, new, interval) in comparison.scores.items()
        },
        "changes": [dict(zip(keys, row, strict=True)) for row in table.rows],
        "flipped": [
            flip._asdict() | {"row": flip.row + 1, "text": examples[flip.row].text}
            for flip in comparison.flips
        ],
    }


def _scores(comparison: Comparison) -> Table:
    def signed(value: float) -> str:
        return f"{100 * value:+.2f}" if comparison.fractions else f"{value:+.4g}"

    rows = [
        [score_name(name), old, new, new - old, interval and " to ".join(map(signed, interval))]
        for name, (old, new, interval) in comparison.scores.items()
    ]
    rates = ["old", "new", "difference"]
    percent = rates if comparison.fractions else []
    return Table("Scores", ["", *rates, "95% interval"], rows, percent=percent)


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _cut(value: Any) -> Any:
    too_long = isinstance(value, str) and len(value) > TEXT_SHOWN
    return value[: TEXT_SHOWN - 1] + "…" if too_long else value
