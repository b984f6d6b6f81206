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
from framework.core.results import Objective, Table
from framework.formats.writing import tables as writing
from framework.storage.run_folder import DRAFT, FINISHED_DRAFT, RunFolder

FAILURE = "error.txt"
_ALSO_SHOWN = ("val/accuracy", "val/err")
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
        objective = self.jobs[0].objective
        return max(self.jobs, key=lambda job: objective.gain(job.metrics[objective.metric]))

    @property
    def validation_data(self) -> frozenset[str]:
        """Equal for two groups whose scores can be compared."""
        return frozenset(map(_validation_data, self.jobs))


@dataclass
class Summary:
    """A sweep's outcome.

    Attributes:
        folder: The sweep's.
        varied: The settings that differ between groups.
        rankings: For each set of validation data, the groups that were scored on it, best first.
        failures: A line for each job that didn't finish.
    """

    folder: Path
    varied: list[str]
    rankings: list[list[Group]]
    failures: list[str]

    @property
    def groups(self) -> list[Group]:
        return [group for ranking in self.rankings for group in ranking]

    @property
    def best(self) -> RunFolder:
        """The best job of the first ranking."""
        return self.groups[0].best

    @property
    def objective(self) -> Objective:
        return self.best.objective

    def table(self, names: list[str]) -> Table:
        """A row for each group, with the mean and standard deviation of the metrics `names`."""
        scores = [title for name in names for title in (name, f"{name} sd")]
        apart = len(self.rankings) > 1
        rows = [
            [
                *[f"set {number}"] * apart,
                rank,
                *group.values,
                len(group.jobs),
                *(n for name in names for n in group.score(name)),
            ]
            for number, ranking in enumerate(self.rankings, 1)
            for rank, group in enumerate(ranking, 1)
        ]
        columns = [*["validation data"] * apart, "rank", *self.varied, "runs", *scores]
        fractions = self.best.read("analysis.json")["splits"]["val"].get("fractions", True)
        title = f"Ranked by mean {self.objective.metric}"
        return Table(title, columns, rows, percent=[*scores, "±"] if fractions else [])

    def text(self) -> str:
        objective = self.objective
        shown = dict.fromkeys([objective.metric, *_ALSO_SHOWN, f"test/{objective.score}"])
        table = self.table([name for name in shown if name in self.best.metrics])
        table.columns = ["±" if column.endswith(" sd") else column for column in table.columns]
        verdict = f"Best:   {self.best.model}"
        if len(self.rankings) > 1:
            verdict = (
                "These runs were validated on different data, so none is named the best. "
                "To compare two on one file: altitude compare OLD NEW FILE"
            )
        return "\n".join([console.render(table), "", *self.failures, verdict])

    def write_csv(self) -> Path:
        names = list(dict.fromkeys(name for group in self.groups for name in group.best.metrics))
        table, text = self.table(names), io.StringIO()
        rows = [[*row, str(g.best.model)] for row, g in zip(table.rows, self.groups, strict=True)]
        writing.write_delimited(text, [*table.columns, "best model"], rows)
        atomic.write_text(self.folder / "report.csv", text.getvalue())
        return self.folder / "report.csv"

    def write_plot(self) -> Path:
        from framework.reports.sweep_plot import draw

        metric = self.objective.metric
        points = [(g.values, *g.score(metric)) for g in self.groups if metric in g.best.metrics]
        with atomic.replacing(self.folder / "report.png") as draft:
            draw(self.varied, points, metric).savefig(draft, format="png", dpi=120)
        return self.folder / "report.png"


def jobs(folder: Path) -> list[RunFolder]:
    """The jobs below a sweep's folder, finished or not."""
    marks = [path for name in ("run.json", FAILURE) for path in folder.glob(f"*/**/{name}")]
    drafts = (DRAFT, FINISHED_DRAFT)
    paths = {mark.parent for mark in marks if mark.parent.name not in drafts}
    return [RunFolder(path) for path in sorted(paths, key=lambda path: (len(path.name), path))]


def summarize(folder: Path) -> Summary:
    """Rank the runs below `folder`."""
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
        members[job.objective, tuple(each.get(key) for key in varied)].append(job)
    groups = [Group(values, group) for (_, values), group in members.items()]
    groups.sort(key=_mean_gain, reverse=True)
    rankings = defaultdict(list)
    for group in groups:
        rankings[group.validation_data].append(group)
    return Summary(folder, varied, list(rankings.values()), failures)


def _mean_gain(group: Group) -> float:
    objective = group.jobs[0].objective
    return objective.gain(group.score(objective.metric)[0] or 0)


def _validation_data(job: RunFolder) -> str:
    """Format 1 has no digest of it, so there the settings that choose it stand in."""
    if digest := job.record().get("validation_digest"):
        return str(digest)
    config = yaml.safe_load((job.path / "config.yaml").read_bytes())
    split = {key: value for key, value in config["split"].items() if key != "train_fraction"}
    return repr([config["data"], split, config["seed"]])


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
