"""A sweep as a paper's table: models against data sets, as Markdown, LaTeX or CSV."""

import io
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from framework.core.errors import UserError, suggest
from framework.core.results import mode_of
from framework.formats.writing.tables import write_delimited
from framework.reports.sweep import Group, Summary
from framework.storage.run_folder import RunFolder

_ERRORS = ("mae", "mse", "rmse")  # beside the names that `mode_of` knows
_SAME_AMOUNT = 0.02  # splits by group or by fold differ a little in size
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # which may follow a line break
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
}


@dataclass
class Cell:
    """One model's score on one data set.

    Attributes:
        mean: Over seeds and folds.
        deviation: Their sample standard deviation, if there are several.
        runs: How many there are.
        examples: How many labelled examples each learned from, on average, if that is recorded.
        unlabelled: Likewise, how many texts without labels.
        is_best: Whether no mean in its column is better.
        is_unlike: Whether most of its column learned from another amount of data.
    """

    mean: float
    deviation: float | None
    runs: int
    examples: int | None
    unlabelled: int
    is_best: bool = False
    is_unlike: bool = False

    def amount(self) -> str:
        unlabelled = f" and {self.unlabelled:,} unlabelled texts" if self.unlabelled else ""
        return f"{self.examples:,} examples{unlabelled}"

    def has_amount_of(self, other: "Cell") -> bool:
        if self.examples is None or other.examples is None:
            return True
        pairs = ((self.examples, other.examples), (self.unlabelled, other.unlabelled))
        return all(abs(a - b) <= _SAME_AMOUNT * max(a, b) for a, b in pairs)


@dataclass
class Pivot:
    """A table of one metric.

    Attributes:
        metric: Such as `test/f1`.
        settings: The model, and the other settings that tell the rows apart.
        rows: Each row's values of those.
        columns: For each data set, its cells by row.
        fractions: Whether the scores are fractions, to be shown as percentages.
    """

    metric: str
    settings: list[str]
    rows: list[tuple[str, ...]]
    columns: dict[str, dict[tuple[str, ...], Cell]]
    fractions: bool

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\`*|<>\[\]&~$]|(?<!\w)_+|_+(?!\w)", _backslashed, text)

        header, *body = self._grid(escape, "**{}**".format)
        rule = [":--"] * len(self.settings) + ["--:"] * len(self.columns)
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        return "\n".join([*lines, "", *map(escape, self._notes())])

    def latex(self) -> str:
        def escape(text: str) -> str:
            return text.translate(str.maketrans(_LATEX_ESCAPES))

        header, *body = (
            " & ".join(row) + r" \\" for row in self._grid(escape, r"\textbf{{{}}}".format)
        )
        return "\n".join(
            [
                r"\begin{table}  % needs \usepackage{booktabs}",
                r"\centering",
                rf"\caption{{{escape(' '.join(self._notes()))}}}",
                rf"\begin{{tabular}}{{{'l' * len(self.settings)}{'r' * len(self.columns)}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table}",
            ]
        )

    def csv(self) -> str:
        """Unrounded, with the marks in columns of their own."""
        endings = ("", " sd", " runs", " best", " examples", " other amount")

        def values(cell: Cell | None) -> list[Any]:
            if cell is None:
                return [None] * len(endings)
            return [
                cell.mean,
                cell.deviation,
                cell.runs,
                cell.is_best,
                cell.examples,
                cell.is_unlike,
            ]

        header = [*self.settings, *(name + ending for name in self.columns for ending in endings)]
        rows = [
            [*row, *(value for cells in self.columns.values() for value in values(cells.get(row)))]
            for row in self.rows
        ]
        write_delimited(text := io.StringIO(), header, rows)
        return "\n".join(text.getvalue().removesuffix("\r\n").removesuffix("\n").split("\r\n"))

    def _grid(self, escape: Callable[[str], str], bold: Callable[[str], str]) -> list[list[str]]:
        def shown(cell: Cell | None) -> str:
            if cell is None:
                return "--"
            numbers = [cell.mean] if cell.deviation is None else [cell.mean, cell.deviation]
            text = " ± ".join(f"{100 * n:.2f}" if self.fractions else f"{n:.4g}" for n in numbers)
            marked = bold(escape(text)) if cell.is_best else escape(text)
            return marked + escape("†" * cell.is_unlike)

        return [list(map(escape, [*self.settings, *self.columns]))] + [
            [*map(escape, row), *(shown(cells.get(row)) for cells in self.columns.values())]
            for row in self.rows
        ]

    def _notes(self) -> list[str]:
        counts = sorted({cell.runs for cells in self.columns.values() for cell in cells.values()})
        runs = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        spread = "one run each" if counts == [1] else f"mean ± standard deviation of {runs} runs"
        notes = [f"{self.metric}{' in percent' * self.fractions}: {spread}. The best is in bold."]
        for name, cells in self.columns.items():
            if unlike := {row: cell for row, cell in cells.items() if cell.is_unlike}:
                amounts = "; ".join(
                    f"{' '.join(row)} from {c.amount()}" for row, c in unlike.items()
                )
                notes.append(
                    f"† These learned from different amounts of data on {name}: {amounts}; "
                    f"the rest from {_usual(list(cells.values())).amount()}."
                )
        return notes


def pivot(summary: Summary, metric: str | None) -> Pivot:
    """The table of `metric`. By default that is the objective, on test data if all runs have it."""
    jobs = [job for group in summary.groups for job in group.jobs]
    metric = _checked(metric, jobs)
    of_data = [key for key in summary.varied if key.partition(".")[0] == "data" and key != "data"]
    settings = ["model", *(key for key in summary.varied if key not in ("model", "data", *of_data))]
    members: dict[str, dict[tuple[str, ...], list[RunFolder]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for group in sorted(summary.groups, key=lambda group: _order(group.jobs[0])):
        for job in (job for job in group.jobs if metric in job.metrics):
            values = job.record()["choices"] | dict(zip(summary.varied, group.values, strict=True))
            row = tuple(_text(values[key]) for key in settings)
            members[_data_name(job, values, of_data)][row].append(job)

    objective, score = summary.objective, metric.rpartition("/")[2]
    mode = "min" if score in _ERRORS else mode_of(score)
    if score == objective.score:
        mode = objective.mode
    columns = {
        name: _marked({row: _cell(runs, metric) for row, runs in found.items()}, mode)
        for name, found in members.items()
    }
    rows = list(dict.fromkeys(row for cells in columns.values() for row in cells))
    return Pivot(metric, settings, rows, columns, summary.fractions)


def _checked(metric: str | None, jobs: list[RunFolder]) -> str:
    if metric is None:
        tested = f"test/{jobs[0].objective.score}"
        metric = tested if all(tested in job.metrics for job in jobs) else jobs[0].objective.metric
    known = {name for job in jobs for name in job.metrics}
    if metric not in known:
        raise UserError(f"No run has the metric {metric}. {suggest(metric, known)}")
    return metric


def _cell(jobs: list[RunFolder], metric: str) -> Cell:
    mean, deviation = Group((), jobs).score(metric)
    assert mean is not None
    amounts = [job.record()["learned_from"] for job in jobs]
    if not all(amounts):
        return Cell(mean, deviation, len(jobs), None, 0)
    examples, unlabelled = (
        round(statistics.fmean(each[kind] for each in amounts))
        for kind in (metric.partition("/")[0], "unlabelled")
    )
    return Cell(mean, deviation, len(jobs), examples, unlabelled)


def _marked(cells: dict[tuple[str, ...], Cell], mode: str) -> dict[tuple[str, ...], Cell]:
    best = (max if mode == "max" else min)(cell.mean for cell in cells.values())
    usual = _usual(list(cells.values()))
    for cell in cells.values():
        cell.is_best, cell.is_unlike = cell.mean == best, not cell.has_amount_of(usual)
    return cells


def _usual(cells: list[Cell]) -> Cell:
    """One with the most common amount of data, or with the largest of several such."""
    counts: Counter[tuple[int | None, int]] = Counter(
        (cell.examples, cell.unlabelled) for cell in cells if cell.examples is not None
    )
    return max(cells, key=lambda cell: (counts[cell.examples, cell.unlabelled], cell.examples or 0))


def _data_name(job: RunFolder, values: dict[str, Any], varied: list[str]) -> str:
    """That of the report, such as `tickets.csv`, with the data's settings that were swept."""
    name = values.get("data.train") or job.read("analysis.json").get("data") or values["data"]
    details = [
        f"{key.removeprefix('data.')}={values[key]}"
        for key in varied
        if key != "data.train" and values[key] is not None
    ]
    return _text(" ".join([str(name), *details]))


def _order(job: RunFolder) -> tuple[int, str]:
    return len(job.path.name), str(job.path)


def _text(value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, float) and len(str(value)) > 8 else str(value)
    return "" if value is None else " ".join(text.split())


def _backslashed(match: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in match[0])
