"""A comparison of two models, as tables, a verdict and JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from framework.core.results import Table
from framework.reports.run import score_name
from framework.tasks.base import Task
from framework.tasks.comparison import Comparison, Flip

ROWS_SHOWN = 10
TEXT_SHOWN = 70
# If fewer examples flip, even all in one direction are no evidence at 5%: 2 / 2⁵ is over 6%.
FLIPS_FOR_A_VERDICT = 6


def details(comparison: Comparison, examples: Sequence[Any]) -> list[Table]:
    """All of `comparison` that quotes its `examples`: the breakdown, and the flips from row 1."""
    flips = [[flip.row + 1, *flip[1:], examples[flip.row].text] for flip in comparison.flips]
    return [comparison.breakdown or Table("", [], []), Table("", [*Flip._fields, "text"], flips)]


def tables(comparison: Comparison, breakdown: Table, flips: Table) -> list[Table]:
    """The largest changes in the `breakdown`, some of the `flips`, and last the scores."""
    rows, note = breakdown.rows, breakdown.note
    if len(rows) > 2 * ROWS_SHOWN:
        gap = ["…", *[None] * (len(breakdown.columns) - 1)]
        note += f" --json has all {len(rows):,}."
        rows = [*rows[:ROWS_SHOWN], gap, *rows[-ROWS_SHOWN:]]
    found = [replace(breakdown, rows=rows, note=note)]
    for change in ("broken", "fixed", "changed"):
        own = [flip for flip in _records(flips) if flip["change"] == change]
        rows = [
            [_cell(f[key]) for key in ("text", "truth", "old", "new")] for f in own[:ROWS_SHOWN]
        ]
        note = "--output FILE or --json gives them all." if len(own) > ROWS_SHOWN else ""
        title = f"{change.capitalize()}: {len(own):,}"
        found.append(Table(title, ["text", "true", "old", "new"], rows, note))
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


def as_json(comparison: Comparison, size: int, breakdown: Table, flips: Table) -> dict[str, Any]:
    """All of `comparison` on `size` examples, with its `breakdown` and `flips`."""
    return {
        "examples": size,
        "scores": {
            name: {"old": old, "new": new, "difference": new - old, "interval": interval}
            for name, (old, new, interval) in comparison.scores.items()
        },
        "changes": _records(breakdown),
        "flipped": _records(flips),
    }


def _records(table: Table) -> list[dict[str, Any]]:
    keys = [column.lower().replace(" ", "_") for column in table.columns]
    return [dict(zip(keys, row, strict=True)) for row in table.rows]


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


def _cell(value: Any) -> Any:
    value = ", ".join(map(str, value)) if isinstance(value, list) else value
    too_long = isinstance(value, str) and len(value) > TEXT_SHOWN
    return value[: TEXT_SHOWN - 1] + "…" if too_long else value
