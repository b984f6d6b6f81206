"""A sweep's jobs, ranked on validation data, with repeats over seeds and folds pooled."""

import io
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from framework.core import atomic, console
from framework.core.errors import UserError
from framework.core.results import Table
from framework.formats import writing
from framework.reports.folder import RunFolder

FAILURE = "error.txt"
OBJECTIVE = "val/f1"
_SHOWN = (OBJECTIVE, "val/accuracy", "val/err", "test/f1")
_REPEATS = {"seed", "split.fold"}
_NOT_SETTINGS = ("output_dir", "resume", "overwrite", "logger")


@dataclass
class Group:
    """The jobs that share their settings."""

    values: tuple[Any, ...]
    jobs: list[RunFolder]

    def score(self, name: str) -> tuple[float | None, float | None]:
        """Mean, and standard deviation if there are repeats."""
        scores = [job.metrics[name] for job in self.jobs if name in job.metrics]
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        return (statistics.fmean(scores) if scores else None), spread

    @property
    def best(self) -> RunFolder:
        return max(self.jobs, key=lambda job: job.metrics[OBJECTIVE])


@dataclass
class Summary:
    folder: Path
    varied: list[str]
    groups: list[Group]  # best first
    failures: list[str]

    @property
    def best(self) -> RunFolder:
        return self.groups[0].best

    def table(self, names: list[str]) -> Table:
        scores = [title for name in names for title in (name, f"{name} sd")]
        rows = [
            [
                rank,
                *group.values,
                len(group.jobs),
                *(n for name in names for n in group.score(name)),
            ]
            for rank, group in enumerate(self.groups, 1)
        ]
        columns = ["rank", *self.varied, "runs", *scores]
        return Table(f"Ranked by mean {OBJECTIVE}", columns, rows, percent=scores)

    def text(self) -> str:
        table = self.table([name for name in _SHOWN if name in self.best.metrics])
        table.columns = ["±" if column.endswith(" sd") else column for column in table.columns]
        table.percent.append("±")
        return "\n".join([console.render(table), "", *self.failures, f"Best:   {self.best.model}"])

    def write_csv(self) -> Path:
        table, text = self.table(list(self.best.metrics)), io.StringIO()
        rows = [[*row, str(g.best.model)] for row, g in zip(table.rows, self.groups, strict=True)]
        writing.write_delimited(text, [*table.columns, "best model"], rows)
        atomic.write_text(self.folder / "report.csv", text.getvalue())
        return self.folder / "report.csv"

    def write_plot(self) -> Path:
        from framework.reports.sweep_plot import draw

        points = [(group.values, *group.score(OBJECTIVE)) for group in self.groups]
        with atomic.replacing(self.folder / "report.png") as draft:
            draw(self.varied, points, OBJECTIVE).savefig(draft, format="png", dpi=120)
        return self.folder / "report.png"


def jobs(folder: Path) -> list[RunFolder]:
    """The jobs below a sweep's folder, finished or not."""
    marks = [path for name in ("run.json", FAILURE) for path in folder.glob(f"*/**/{name}")]
    paths = {mark.parent for mark in marks}
    return [RunFolder(path) for path in sorted(paths, key=lambda path: (len(path.name), path))]


def summarize(folder: Path) -> Summary:
    finished, failures = [], []
    for job in jobs(folder):
        if job.has(FAILURE):
            problem = (job.path / FAILURE).read_text("utf-8").strip().splitlines()[-1]
            failures.append(f"Failed: {job.path}: {problem}")
        elif job.has("metrics.json"):
            finished.append(job)
        else:
            failures.append(f"Unfinished: {job.path}")
    if not finished:
        raise UserError("\n".join([f"No job in {folder} has finished.", *failures]))
    settings = list(map(_settings, finished))
    # A setting that only follows from the choice of model or data isn't one that was swept.
    swept = {
        word.partition("=")[0].lstrip("+") for job in finished for word in job.record()["overrides"]
    }
    keys = dict.fromkeys(key for each in settings for key in each if key in swept - _REPEATS)
    varied = [key for key in keys if len({repr(each.get(key)) for each in settings}) > 1]
    members = defaultdict(list)
    for job, each in zip(finished, settings, strict=True):
        members[tuple(each.get(key) for key in varied)].append(job)
    groups = [Group(values, group) for values, group in members.items()]
    groups.sort(key=lambda group: group.score(OBJECTIVE)[0] or 0, reverse=True)
    return Summary(folder, varied, groups, failures)


def _settings(job: RunFolder) -> dict[str, Any]:
    flat = dict(job.record()["choices"])

    def add(node: dict[str, Any], prefix: str) -> None:
        for key, value in node.items():
            if isinstance(value, dict):
                add(value, f"{prefix}{key}.")
            elif not f"{prefix}{key}".startswith(_NOT_SETTINGS):
                flat[f"{prefix}{key}"] = str(value) if isinstance(value, list | bool) else value

    add(yaml.safe_load((job.path / "config.yaml").read_bytes()), "")
    return flat
