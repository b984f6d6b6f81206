"""A sweep's objective against its settings."""

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

Point = tuple[tuple[Any, ...], Any, Any]  # the varied settings' values, mean, spread
_MOST_LINES = 8
_MOST_ROWS = 30


def draw(varied: list[str], points: list[Point], objective: str) -> Figure:
    """Lines over a numeric setting where that is readable, and else a ranking."""
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.add_subplot()
    axes.grid(alpha=0.3)

    def described(values: tuple[Any, ...], but: int | None = None) -> str:
        parts = [
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
            for i, (key, value) in enumerate(zip(varied, values, strict=True))
            if i != but
        ]
        return ", ".join(parts).replace("$", r"\$")  # a dollar sign would start a formula

    numeric = [i for i in range(len(varied)) if all(type(p[0][i]) in (int, float) for p in points)]
    along = max(numeric, key=lambda i: len({p[0][i] for p in points}), default=None)
    lines = defaultdict(list)
    for values, mean, spread in points if along is not None else ():
        lines[described(values, along)].append((values[along or 0], mean, spread or 0))
    if along is not None and len(lines) <= _MOST_LINES:
        for label, line in sorted(lines.items()):
            xs, means, spreads = zip(*sorted(line), strict=True)
            axes.errorbar(xs, means, spreads, marker="o", capsize=3, label=label)
        axes.set(xlabel=varied[along], ylabel=f"{objective}, mean ± sd")
        if len(lines) > 1:
            axes.legend()
    else:
        values_of, means, spreads = zip(*points[:_MOST_ROWS][::-1], strict=True)
        rows = range(len(means))
        axes.errorbar(means, rows, xerr=[s or 0 for s in spreads], fmt="o", capsize=3)
        axes.set_yticks(rows, [described(values) or "all runs" for values in values_of])
        axes.set(xlabel=f"{objective}, mean ± sd")
    return figure
