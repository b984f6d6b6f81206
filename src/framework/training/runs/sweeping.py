"""A sweep's folder, and its jobs' failures, which are recorded rather than raised."""

import gc
import shutil
import traceback
from collections.abc import Callable
from pathlib import Path

from framework.core import atomic
from framework.core import console
from framework.reports import folder as runs
from framework.core.errors import UserError
from framework.reports import sweep as reports
from framework.reports.folder import RunFolder
from framework.training.runs import distributed
from framework.training import loading
from framework.training.config.arguments import Arguments
from framework.training.runs.job import SWEEP_CACHE


def prepare(arguments: Arguments) -> Path:
    """Choose the sweep's folder, and tell Hydra."""
    if arguments.value("resume"):
        raise UserError("resume continues one job, so it doesn't go with -m.")
    if "ddp" in (arguments.value("trainer") or "").split(","):
        raise UserError(distributed.NOT_IN_A_SWEEP)
    given = arguments.value("hydra.sweep.dir") or arguments.value("output_dir")
    folder = Path(given) if given else runs.new_folder("sweep")
    used = any(job.model.exists() for job in reports.jobs(folder))
    if used and (arguments.value("overwrite") or "").lower() != "true":
        raise UserError(
            f"{folder} already holds models. Choose another folder, or add overwrite=true."
        )
    arguments.overrides.pop("output_dir", None)
    arguments.set("hydra.sweep.dir", folder)
    return folder


def attempt(job: Callable[[], RunFolder], folder: Path, title: str) -> float:
    """Run one job. Returns its validation F1, the objective of a search; a failure scores 0."""
    console.say(f"\n=== Job {title}")
    (folder / reports.FAILURE).unlink(missing_ok=True)
    try:
        return job().metrics["val/f1"]
    except Exception as error:
        problem = str(error) if isinstance(error, UserError) else traceback.format_exc()
        console.say(f"Job failed: {problem}")
        atomic.write_text(folder / reports.FAILURE, f"{title}\n{problem}\n")
        return 0.0
    finally:
        gc.collect(1)  # a Trainer's cycles hold the job's arrays, and are still young


def clean_up(folder: Path) -> None:
    loading.forget_shared()
    shutil.rmtree(folder / SWEEP_CACHE, ignore_errors=True)


def conclude(folder: Path) -> RunFolder:
    """Print the ranking, and return the best job, unless any failed."""
    summary = reports.summarize(folder)
    print(
        f"\n{summary.text()}\nNext:   {console.command('altitude', 'report', folder)}", flush=True
    )
    if summary.failures:
        raise UserError(
            f"{len(summary.failures)} of the sweep's jobs failed. The others are saved."
        )
    return summary.best
