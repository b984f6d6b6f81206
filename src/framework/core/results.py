"""What an evaluation has to show. Plain data: the terminal, the report and W&B each draw it."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class Table:
    """Rows under named columns.

    Attributes:
        title: Its heading.
        columns: The columns' names.
        rows: A list of cells for each row.
        note: A sentence below it.
        percent: The columns whose floats are fractions, to be shown as percentages.
        kind: How the report draws it: table, bars, confusion, calibration or sentences.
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
                return f"{100 * value:.2f}%" if column in self.percent else f"{value:.4g}"
            return "" if value is None else str(value)

        return [list(map(cell, row, self.columns)) for row in self.rows]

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
        baseline: The scores of the task's trivial rule.
        notes: What a reader of the scores should know.
        tables: Where the model goes wrong.
        fractions: Whether the scores are fractions, to be shown as percentages.
    """

    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    baseline: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    fractions: bool = True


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


def mode_of(metric: str | None) -> str:
    """Whether a `metric` of this name is best at its "min" or its "max"."""
    return "min" if (metric or "").lower().endswith(("loss", "error")) else "max"
