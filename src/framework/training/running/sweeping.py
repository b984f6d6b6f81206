"""A sweep: its folder, and its jobs, whose failures are recorded rather than raised."""

import contextlib
import gc
import math
import traceback
from functools import partial
from pathlib import Path

from framework import tasks
from framework.core import atomic, console
from framework.core.errors import UserError
from framework.core.results import Objective
from framework.reports import sweep as reports
from framework.storage.run_folder import RunFolder
from framework.storage.sweep_folder import FAILURE, INDEX, SweepFolder
from framework.training import loading
from framework.training.config import jobs
from framework.training.config.arguments import Arguments
from framework.training.running import claiming, distributed, provenance
from framework.training.running.job import Job
from framework.training.running.schedule import Schedule

_OF_HYDRA = ("multirun.yaml", "optimization_results.yaml")


def sweep(arguments: Arguments) -> RunFolder:
    """Run the missing jobs and print the ranking. Returns the best run, unless a job failed."""
    folder = _folder(arguments)
    arguments.overrides.pop("output_dir", None)
    arguments.set("hydra.sweep.dir", folder.path)
    overwrite = (arguments.value("overwrite") or "").lower() == "true"
    if not (overwrite or (folder.path / INDEX).exists()) and any(
        job.model.exists() for job in folder.jobs()
    ):
        raise UserError(
            f"{folder.path} already holds models, which aren't from a sweep of this release. "
            "Choose another folder, or add overwrite=true."
        )
    with (
        claiming.locked(folder.path),
        folder.inventory.writing(INDEX, *_OF_HYDRA),
        atomic.scratch(folder.path) as scratch,
        # submitit starts its workers with `python -m`, which would search the current folder first.
        jobs.environment({"PYTHONSAFEPATH": "1"}),
    ):
        schedule = Schedule(folder.path.absolute(), scratch.absolute(), overwrite)
        before = set(folder.path.iterdir())
        try:
            jobs.sweep(arguments, partial(_attempt, schedule))
        finally:
            loading.forget_shared()
            for path in set(folder.path.iterdir()) - before:
                with contextlib.suppress(OSError):  # Hydra makes one for a job that isn't run too
                    path.rmdir()

    summary = reports.summarize(folder)
    following = console.command("altitude", "report", folder.path)
    print(f"\n{summary.text()}\nNext:   {following}", flush=True)
    if failed := [
        job
        for job in schedule.started()
        if not job.has("metrics.json") or job.inventory.holds(FAILURE)
    ]:
        raise UserError(f"{len(failed)} of the sweep's jobs failed. The others are saved.")
    return summary.best


def _folder(arguments: Arguments) -> SweepFolder:
    if arguments.value("resume"):
        raise UserError(
            "resume continues one job, so it doesn't go with -m. To finish a sweep, run it again."
        )
    if "ddp" in (arguments.value("trainer") or "").split(","):
        raise UserError(distributed.NOT_IN_A_SWEEP)
    given = arguments.value("hydra.sweep.dir") or arguments.value("output_dir")
    if given and RunFolder(Path(given)).latest().record():
        raise UserError(f"{given} holds a run. Give the sweep a folder of its own.")
    return SweepFolder(Path(given) if given else claiming.new_folder("sweep"))


def _attempt(schedule: Schedule, job: jobs.SweepJob) -> float:
    """Run `job` unless the sweep has it already, and return its objective for a search."""
    title, objective, folder = " ".join(job.varied), Objective(), None
    console.say(f"\n=== Job {job.number}: {title}")
    try:
        request = job.request()
        objective = tasks.named(request.settings.task).objective
        folder, is_known = schedule.assign(job, provenance.job_digest(request.settings.plain()))
        if is_known and folder.has("metrics.json") and folder.latest() == folder:
            console.say(f"Already in {folder.path}, skipping.")
        else:
            folder.inventory.remove([FAILURE])
            request.settings.output_dir = folder.path
            request.settings.resume = folder.path if is_known and folder.latest().record() else None
            Job(request, schedule, job.varied).run()
        if objective.metric in folder.metrics:  # there is none without validation data
            return folder.metrics[objective.metric]
    except Exception as error:
        problem = str(error) if isinstance(error, UserError) else traceback.format_exc()
        console.say(f"Job failed: {problem}")
        folder = folder or schedule.assign(job, title)[0]
        with contextlib.suppress(UserError), folder.inventory.writing(FAILURE):
            atomic.write_text(folder.path / FAILURE, f"{job.number}: {title}\n{problem}\n")
    finally:
        gc.collect(1)  # a Trainer's cycles hold the job's arrays, and are still young
    return 0.0 if objective == Objective() else objective.gain(-math.inf)  # the worst there is
