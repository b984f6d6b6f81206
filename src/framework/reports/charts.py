"""The geometry of the report's charts, which its template draws as SVG.

A plotting library would take longer to import than a small model takes to train.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from framework.core.results import Table

LEFT, RIGHT, TOP, BOTTOM = 52, 290, 10, 150  # the plot's edges within a 300 by 185 picture
MATRIX_CLASSES = 100
PHONE_CHARACTERS = 44


@dataclass
class LineChart:
    """A curve in the picture's coordinates. A tick is a position with its caption."""

    title: str
    x_title: str
    points: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


@dataclass
class Matrix:
    """A confusion matrix's `labels` in order, its filled cells, and how many classes it omits."""

    labels: list[str]
    cells: list[tuple[int, int, int, float]]  # row, column, documents, share of the row
    left_out: int


def line_chart(
    title: str, points: Sequence[Sequence[float]], x_title: str, unit_square: bool = False
) -> LineChart:
    """Place `points` in the picture.

    Args:
        title: The chart's caption.
        points: Rows that start with x and y. Those whose y isn't finite are left out.
        x_title: The caption of the x axis.
        unit_square: Both axes run from 0 to 1, whatever the points.
    """
    finite = [(point[0], point[1]) for point in points if math.isfinite(point[1])] or [(1, 0)]
    xs, ys = ((0, 1), (0, 1)) if unit_square else zip(*finite, strict=True)
    counted = not unit_square and all(float(x).is_integer() for x in xs)
    x_ticks, y_ticks = _ticks(xs, 1 if counted else 0), _ticks(ys, 0)

    def place(value: float, ticks: list[float], start: int, end: int) -> float:
        return round(start + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start), 1)

    return LineChart(
        title,
        x_title,
        [(place(x, x_ticks, LEFT, RIGHT), place(y, y_ticks, BOTTOM, TOP)) for x, y in finite],
        [(place(x, x_ticks, LEFT, RIGHT), f"{x:.5g}") for x in x_ticks],
        [(place(y, y_ticks, BOTTOM, TOP), f"{y:.5g}") for y in y_ticks],
    )


def matrix(confusions: Table) -> Matrix:
    """The `confusions` as a matrix, in which classes that are mixed up lie side by side."""
    totals: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for right, said, count in confusions.rows:
        totals[right] += count
        errors.update({right: count * (right != said), said: count * (right != said)})
    shown = {label for label, _ in errors.most_common(MATRIX_CLASSES)}
    chains = {label: [label] for label in sorted(shown)}
    rows = [row for row in confusions.rows if row[0] in shown and row[1] in shown]
    for right, said, _ in rows:  # most frequent first
        if chains[right] is not chains[said] and len(shown) > 12:
            joined = chains[right] + chains[said]
            chains |= dict.fromkeys(joined, joined)
    labels = list(dict.fromkeys(label for chain in chains.values() for label in chain))
    index = {label: i for i, label in enumerate(labels)}
    cells = [
        (index[right], index[said], count, count / totals[right]) for right, said, count in rows
    ]
    return Matrix(labels, cells, len(errors) - len(shown))


def errors(confusions: Table) -> Table:
    """`confusions` without the right answers."""
    return replace(confusions, rows=[row for row in confusions.rows if row[0] != row[1]])


def is_wide(table: Table) -> bool:
    """Whether a phone's screen is too narrow for the columns of `table` to stand side by side."""
    widths = (sum(len(cell) for cell in row if isinstance(cell, str)) for row in table.rows)
    return max(widths, default=0) + 8 * sum(table.numeric()) > PHONE_CHARACTERS


def _ticks(values: Sequence[float], least_step: float) -> list[float]:
    """Three to six round numbers that enclose `values`."""
    low, high = min(values), max(values)
    rough = max((high - low) / 4, least_step, abs(high) * 1e-3) or 0.25
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude >= rough * 0.999)
    first = math.floor(low / step)
    return [i * step for i in range(first, max(math.ceil(high / step), first + 1) + 1)]
