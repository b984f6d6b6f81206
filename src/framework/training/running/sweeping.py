"""A sweep: its folder, and its jobs, whose failures are recorded rather than raised."""

import gc
import math
import secrets
import shutil
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from framework import tasks
from framework.core import atomic, console
from framework.core.errors import UserError
from framework.core.results import Objective
from framework.reports import sweep as reports
from framework.storage.run_folder import RunFolder
from framework.training import loading
from framework.training.config import jobs
from framework.training.config.arguments import Arguments
from framework.training.running import claiming, distributed
from framework.training.running.job import SWEEP_CACHE, Job


def sweep(arguments: Arguments) -> RunFolder:
    """Run all jobs and print their ranking. Returns the first of it, unless a job failed."""
    folder = _folder(arguments)
    arguments.overrides.pop("output_dir", None)
    arguments.set("hydra.sweep.dir", folder)
    with claiming.locked(folder):
        try:
            jobs.launch(arguments, partial(_attempt, secrets.token_hex(8)))
        finally:
            loading.forget_shared()
            shutil.rmtree(folder / SWEEP_CACHE, ignore_errors=True)

    summary = reports.summarize(folder)
    following = console.command("altitude", "report", folder)
    print(f"\n{summary.text()}\nNext:   {following}", flush=True)
    if summary.failures:
        raise UserError(
            f"{len(summary.failures)} of the sweep's jobs failed. The others are saved."
        )
    return summary.best


def _folder(arguments: Arguments) -> Path:
    if arguments.value("resume"):
        raise UserError("resume continues one job, so it doesn't go with -m.")
    if "ddp" in (arguments.value("trainer") or "").split(","):
        raise UserError(distributed.NOT_IN_A_SWEEP)
    given = arguments.value("hydra.sweep.dir") or arguments.value("output_dir")
    folder = Path(given) if given else claiming.new_folder("sweep")
    used = any(job.model.exists() for job in reports.jobs(folder))
    if used and (arguments.value("overwrite") or "").lower() != "true":
        raise UserError(
            f"{folder} already holds models. Choose another folder, or add overwrite=true."
        )
    return folder


def _attempt(sweep_id: str, make_request: Callable[[], jobs.Request]) -> float:
    """Run the current job, and return its objective for a search."""
    place, objective = jobs.SweepJob.current(), Objective()
    folder, identity = RunFolder(place.folder), f"{sweep_id}/{place.number}"
    console.say(f"\n=== Job {place.number}: {place.title}")
    folder.remove(reports.FAILURE)
    try:
        request = make_request()
        objective = tasks.named(request.settings.task).objective
        request.settings.output_dir = folder.path
        if folder.latest().record().get("identity") == identity:  # Slurm has requeued it
            request.settings.resume = folder.path
        return Job(request, place.sweep, identity).run().metrics[objective.metric]
    except Exception as error:
        problem = str(error) if isinstance(error, UserError) else traceback.format_exc()
        console.say(f"Job failed: {problem}")
        failure = f"{place.number}: {place.title}\n{problem}\n"
        atomic.write_text(folder.path / reports.FAILURE, failure)
        return 0.0 if objective == Objective() else objective.gain(-math.inf)  # the worst there is
    finally:
        gc.collect(1)  # a Trainer's cycles hold the job's arrays, and are still young
