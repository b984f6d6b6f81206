"""What an evaluation has to show. Plain data: the terminal, the report and W&B each draw it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Table:
    """Rows under named columns. Floats in the columns named by `percent` are fractions."""

    title: str
    columns: list[str]
    rows: list[list[Any]]
    note: str = ""
    percent: list[str] = field(default_factory=list)
    kind: str = "table"  # how the report draws it: also bars, confusion, calibration or sentences

    def formatted(self) -> list[list[str]]:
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
    """A predictor's scores on some examples, as fractions, with their context."""

    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]  # 95%, by bootstrap
    baseline: dict[str, float]
    notes: list[str]
    tables: list[Table]
