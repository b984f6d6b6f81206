"""`framework.train`, which is behind train.py and `altitude train`."""

from collections.abc import Sequence
from pathlib import Path

from framework.storage.run_folder import RunFolder
from framework.training.config import jobs
from framework.training.config.arguments import Arguments
from framework.training.running import sweeping
from framework.training.running.job import Job


def train(overrides: Sequence[str] | str = ()) -> RunFolder:
    """Train into a folder, as `altitude train` does.

    Args:
        overrides: The words after `altitude train`: Hydra's overrides and flags.

    Returns:
        The run, with its `path`, `model` and `metrics`; for a sweep, the best one.
    """
    arguments = Arguments.parse(overrides)
    if arguments.is_sweep and not arguments.only_shows:
        return sweeping.sweep(arguments)
    if not arguments.value("output_dir") and (place := arguments.value("hydra.run.dir")):
        changes_folder = (arguments.value("hydra.job.chdir") or "").lower() == "true"
        arguments.set("output_dir", Path(place).absolute() if changes_folder else place)
    return jobs.run(arguments, lambda request: Job(request).run())
