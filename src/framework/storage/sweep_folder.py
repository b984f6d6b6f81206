"""A sweep's folder: a run for each job, and the tables that are made from them."""

from dataclasses import dataclass
from pathlib import Path

from framework.storage import recognizing
from framework.storage.inventory import Inventory
from framework.storage.run_folder import DRAFT, RunFolder

INDEX = "sweep.json"  # which job lies in which folder
FAILURE = "error.txt"  # in the folder of a job that failed


@dataclass(frozen=True)
class SweepFolder:
    """The folder at `path`. Any folder with runs below it can be reported on as a sweep."""

    path: Path

    @property
    def inventory(self) -> Inventory:
        """The files that the sweep wrote, besides its jobs'."""
        return Inventory(self.path, recognizing.sweep_files)

    def jobs(self) -> list[RunFolder]:
        """The jobs, finished or not."""
        marks = [path for name in ("run.json", FAILURE) for path in self.path.glob(f"*/**/{name}")]
        paths = {mark.parent for mark in marks if mark.parent.name != DRAFT}
        found = map(RunFolder, sorted(paths, key=lambda path: (len(path.name), path)))
        return [job for job in found if job.record() or job.inventory.holds(FAILURE)]
