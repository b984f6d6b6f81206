"""A run's report: one HTML file that needs nothing beside it, made from the run's folder alone."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from framework.core import atomic, console
from framework.core.results import Evaluation, Table
from framework.reports import charts
from framework.storage.run_folder import RunFolder

_SCORE_NAMES = {"f1": "F1", "micro_f1": "micro F1", "err": "ERR"}
ROWS_PRINTED = 100
_SPLIT_NAMES = {"val": "Validation", "test": "Test"}


def score_name(name: str) -> str:
    """What tables call the score that has this `name` in `Evaluation.scores`."""
    return _SCORE_NAMES.get(name, name.replace("_", " "))


def headline(evaluations: dict[str, Evaluation], baseline: str) -> Table:
    """Each score on each split with its interval, beside the trivial baseline's on the last.

    Args:
        evaluations: By the split's name.
        baseline: What the trivial baseline is called.
    """
    evaluations = {split: each for split, each in evaluations.items() if each.scores}
    if not evaluations:
        return Table("Scores", [], [])
    last = list(evaluations.values())[-1]
    names = list(last.scores)
    columns: list[tuple[str, list[Any]]] = [("", list(map(score_name, names)))]
    for split, evaluation in evaluations.items():
        columns.append((split, [evaluation.scores.get(name) for name in names]))
        if evaluation.intervals:
            bounds = map(evaluation.intervals.get, names)
            columns.append(("95% interval", [b and _interval(*b, last.fractions) for b in bounds]))
    if last.baseline:
        columns.append((baseline, [last.baseline.get(name) for name in names]))
    titles, cells = zip(*columns, strict=True)
    rows = list(map(list, zip(*cells, strict=True)))
    percent = [*evaluations, baseline] if last.fractions else []
    return Table("Scores", list(titles), rows, percent=percent)


def summary(evaluations: dict[str, Evaluation], baseline: str) -> str:
    """The end of a training in the terminal. Without labels, tables stand in for the scores."""
    val = evaluations["val"]
    tables = [] if val.scores else [_first_rows(table) for table in val.tables]
    tables.append(headline(evaluations, baseline))
    return "\n\n".join([*(console.render(table) for table in tables if table.rows), val.method])


def write_report(folder: RunFolder) -> Path:
    """Write report.html into a run's `folder`, and return its path."""
    import jinja2

    analysis, record = folder.read("analysis.json"), folder.record()
    evaluations = {
        split: Evaluation(**fields | {"tables": [Table(**table) for table in fields["tables"]]})
        for split, fields in analysis["splits"].items()
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html.jinja").render(
        data=analysis.get("data") or record["choices"].get("data"),
        model=record["choices"].get("model"),
        overrides=record["overrides"],
        scores=headline(evaluations, analysis["baseline"]),
        splits={_SPLIT_NAMES[split]: evaluation for split, evaluation in evaluations.items()},
        definitions={
            score_name(name): meaning
            for name, meaning in evaluations["val"].definitions.items()
            if any(name in evaluation.scores for evaluation in evaluations.values())
        },
        curves=_curves(folder.path / "curves.jsonl"),
        tables=[table for table in evaluations["val"].tables if table.rows],
        config=(folder.path / "config.yaml").read_text("utf-8"),
        charts=charts,
        zip=zip,
    )
    atomic.write_text(folder.path / "report.html", page)
    return folder.path / "report.html"


def _first_rows(table: Table) -> Table:
    if len(table.rows) <= ROWS_PRINTED:
        return table
    return replace(table, rows=table.rows[:ROWS_PRINTED], note=f"{table.note} The report has all.")


def _interval(low: float, high: float, fractions: bool) -> str:
    return f"{100 * low:.1f} – {100 * high:.1f}" if fractions else f"{low:.4g} – {high:.4g}"


def _curves(path: Path) -> list[charts.LineChart]:
    """A chart for each series of several points. After a resume, an epoch's later record counts."""
    series: dict[tuple[str, str], dict[float, float]] = defaultdict(dict)
    for line in path.read_text("ascii").splitlines() if path.exists() else ():
        try:
            metrics = json.loads(line)
        except ValueError:
            continue  # cut short by a kill
        stage, epoch = metrics.pop("stage"), metrics.pop("epoch")
        for name, value in metrics.items():
            series[stage, name][epoch] = value
    return [
        charts.line_chart(f"{stage}: {name}", sorted(points.items()), "epoch")
        for (stage, name), points in series.items()
        if len(points) > 1
    ]
