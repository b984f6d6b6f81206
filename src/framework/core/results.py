"""What an evaluation has to show. Plain data: the terminal, the report and W&B each draw it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from framework.core.privacy import is_sensitive, mask


@dataclass
class Table:
    """Rows under named columns.

    Attributes:
        title: Its heading.
        columns: The columns' names.
        rows: A list of cells for each row.
        note: A sentence below it.
        percent: The columns whose floats are fractions, to be shown as percentages.
        kind: How the report draws it: table, bars, confusion, calibration, coverage or sentences.
    """

    title: str
    columns: list[str]
    rows: list[list[Any]]
    note: str = ""
    percent: list[str] = field(default_factory=list)
    kind: str = "table"

    def formatted(self) -> list[list[str]]:
        """The rows, with each cell as it is shown."""

        def cell(value: Any, column: str) -> str:
            if isinstance(value, float):
                return f"{100 * value:.2f}%" if column in self.percent else readable(value)
            return "" if value is None else str(value)

        return [list(map(cell, row, self.columns)) for row in self.rows]

    def masked(self, labels: Collection[str] = ()) -> "Table":
        """Without addresses and long numbers, but for cells that hold only `labels`."""
        kept = set(labels)

        def cell(value: Any) -> Any:
            if isinstance(value, str):
                return value if kept.issuperset(value.split(", ")) else mask(value)
            if not isinstance(value, list | tuple):
                return value
            tokens = list(map(cell, value))
            if all(isinstance(token, str) and token in kept for token in value):
                return tokens
            if is_sensitive(" ".join(t for t in tokens if isinstance(t, str))):  # in several tokens
                return ["[number]" if any(map(str.isdigit, str(t))) else t for t in tokens]
            return tokens

        return replace(self, rows=[list(map(cell, row)) for row in self.rows])

    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [
            any(isinstance(row[i], int | float) for row in self.rows)
            for i in range(len(self.columns))
        ]


@dataclass
class Evaluation:
    """A predictor's scores on some examples, with their context.

    Attributes:
        scores: By name. They become `val/NAME` and `test/NAME`.
        intervals: The 95% intervals of those scores that have one.
        baseline: The scores of the task's trivial baseline.
        notes: What a reader of the scores should know.
        tables: Where the model goes wrong.
        fractions: Whether the scores are fractions, to be shown as percentages.
        method: Which examples were scored, and by what model.
        definitions: What each score means, in a line.
    """

    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    baseline: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    fractions: bool = True
    method: str = ""
    definitions: dict[str, str] = field(default_factory=dict)

    def masked(self, labels: Collection[str] = ()) -> "Evaluation":
        """Without the addresses and long numbers in what it quotes. `labels` stay as they are."""
        tables = [table.masked(labels) for table in self.tables]
        return replace(self, notes=list(map(mask, self.notes)), tables=tables)


@dataclass(frozen=True)
class Objective:
    """The validation score by which a sweep ranks its jobs, and which a search optimizes.

    Attributes:
        score: A name among `Evaluation.scores`.
        mode: Whether it should rise or fall.
    """

    score: str = "f1"
    mode: Literal["max", "min"] = "max"

    @property
    def metric(self) -> str:
        """Its key in a run's metrics."""
        return f"val/{self.score}"

    def gain(self, value: float) -> float:
        """`value`, with the sign that makes more better."""
        return value if self.mode == "max" else -value


def significant_digits(value: float) -> int:
    """Four, or more for a probability near 1, of which the distance from 1 is what matters."""
    return 2 - math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 4


def readable(value: float) -> str:
    """`value`, rounded to its `significant_digits`."""
    return f"{value:.{significant_digits(value)}g}"


def mode_of(metric: str | None) -> str:
    """Whether a `metric` of this name is best at its "min" or its "max"."""
    return "min" if (metric or "").lower().endswith(("loss", "error")) else "max"
