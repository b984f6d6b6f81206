"""A sweep's jobs, ranked on validation data, with repeats over seeds and folds pooled."""

import io
import os
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framework.core import atomic, console
from framework.core.errors import UserError
from framework.core.results import Objective, Table
from framework.formats.writing import tables as writing
from framework.storage.run_folder import RunFolder
from framework.storage.settings import flattened
from framework.storage.sweep_folder import FAILURE, SweepFolder

TABLE, PLOT = "report.csv", "report.png"
_ALSO_SHOWN = ("val/accuracy", "val/err")
_REPEATS = {"seed", "split.fold"}
_NOT_SETTINGS = ("output_dir", "resume", "rerun", "overwrite", "logger", "report")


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
        return max(self.jobs, key=lambda job: objective.gain(job.metrics.get(objective.metric, 0)))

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

    folder: SweepFolder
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

    @property
    def fractions(self) -> bool:
        """Whether the scores are fractions, to be shown as percentages."""
        splits = self.best.read("analysis.json")["splits"]
        return all(evaluation.get("fractions", True) for evaluation in splits.values())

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
        title = f"Ranked by mean {self.objective.metric}"
        return Table(title, columns, rows, percent=[*scores, "±"] if self.fractions else [])

    def text(self) -> str:
        objective = self.objective
        shown = dict.fromkeys([objective.metric, *_ALSO_SHOWN, f"test/{objective.score}"])
        table = self.table([name for name in shown if name in self.best.metrics])
        table.columns = ["±" if column.endswith(" sd") else column for column in table.columns]
        verdict = f"Best:   {self.best.model}"
        if objective.metric not in self.best.metrics:
            verdict = "These runs had no validation data, so none is named the best."
        elif len(self.rankings) > 1:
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
        with self.folder.inventory.writing(TABLE):
            atomic.write_text(self.folder.path / TABLE, text.getvalue())
        return self.folder.path / TABLE

    def write_plot(self) -> Path:
        from framework.reports.sweep_plot import draw

        metric = self.objective.metric
        points = [(g.values, *g.score(metric)) for g in self.groups if metric in g.best.metrics]
        with (
            self.folder.inventory.writing(PLOT),
            atomic.replacing(self.folder.path / PLOT) as draft,
        ):
            draw(self.varied, points, metric).savefig(draft, format="png", dpi=120)
        return self.folder.path / PLOT


def summarize(folder: SweepFolder) -> Summary:
    """Rank the runs below `folder`, or the one that it is."""
    lone = RunFolder(folder.path)
    finished, failures = [], []
    for job in [lone] if lone.record() else folder.jobs():
        if job.inventory.holds(FAILURE):
            problem = (job.path / FAILURE).read_text("utf-8").strip().splitlines()[-1]
            failures.append(f"Failed: {job.path}: {problem}")
        elif job.has("metrics.json"):
            finished.append(job)
        else:
            failures.append(f"Unfinished: {job.path}")
    if not finished:
        raise UserError("\n".join([f"No job in {folder.path} has finished.", *failures]))
    settings = _with_file_names(finished, list(map(_settings, finished)))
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
    if digest := job.record()["validation_digest"]:
        return str(digest)
    config = job.config()
    split = {key: value for key, value in config["split"].items() if key != "train_fraction"}
    return repr([config["data"], split, config["seed"]])


def _settings(job: RunFolder) -> dict[str, Any]:
    values = {
        key: str(value) if isinstance(value, list | dict | bool) else value
        for key, value in flattened(job.config()).items()
        if not key.startswith(_NOT_SETTINGS)
    }
    return values | dict(job.record()["choices"])


def _with_file_names(jobs: list[RunFolder], settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Call each input file by its name, or by as much more as tells it from the others."""
    files: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for number, record in enumerate(job.record() for job in jobs):
        for key, path in record["paths"].items():
            paths = path if isinstance(path, list) else [path]
            files[key][number] = os.pathsep.join(paths), record["inputs"].get(key, "")
    for key, found in files.items():
        for spell in (_names, lambda path, _: path, lambda path, digest: f"{path} ({digest[:8]})"):
            spelled = {number: spell(*file) for number, file in found.items()}
            if len(set(spelled.values())) == len(set(found.values())):
                break
        for number, name in spelled.items():
            settings[number][key] = name
    return settings


def _names(paths: str, digest: str) -> str:
    return ", ".join(Path(path).name for path in paths.split(os.pathsep))
