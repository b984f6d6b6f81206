"""`framework.train`, which is behind train.py and `altitude train`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from framework.core.errors import UserError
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

    if resumed := arguments.value("resume"):
        arguments = _with_earlier_words(arguments, RunFolder(Path(resumed)))
    elif not arguments.value("output_dir") and (place := arguments.value("hydra.run.dir")):
        changes_folder = (arguments.value("hydra.job.chdir") or "").lower() == "true"
        arguments.set("output_dir", Path(place).absolute() if changes_folder else place)
    return _run_one_job(arguments)


def _run_one_job(arguments: Arguments) -> RunFolder:
    outcomes: list[RunFolder | UserError] = []

    def job(make_request: Callable[[], jobs.Request]) -> None:
        try:
            outcomes.append(Job(make_request()).run())
        except UserError as mistake:  # or Hydra would print a heading of its own above it
            outcomes.append(mistake)

    jobs.launch(arguments, job)
    if not outcomes:
        raise SystemExit(0)  # Hydra printed what a flag asked for
    if isinstance(outcomes[0], UserError):
        raise outcomes[0]
    return outcomes[0]


def _with_earlier_words(arguments: Arguments, folder: RunFolder) -> Arguments:
    record = folder.latest().record()
    if not record:
        raise UserError(f"{folder.path} isn't a run that can be resumed: it has no run.json.")
    earlier = Arguments.parse(record["overrides"])
    # Another option of a group has other settings.
    replaced = tuple(
        f"{g}." for g in ("trainer", "logger", "callbacks") if g in arguments.overrides
    )
    kept = {key: word for key, word in earlier.overrides.items() if not key.startswith(replaced)}
    if record.get("format_version", 1) == 1:
        kept = _recorded_settings(folder.latest()) | kept
    sources = earlier.sources | arguments.sources
    return Arguments(kept | arguments.overrides, sources, arguments.flags)


def _recorded_settings(folder: RunFolder) -> dict[str, str]:
    """The model's plain settings as overrides, since defaults may have changed with the release."""
    settings = yaml.safe_load((folder.path / "config.yaml").read_bytes())["model"]
    return {
        f"model.{name}": f"++model.{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in settings.items()
        if name not in ("_target_", "task") and not isinstance(value, dict | list)
    }
