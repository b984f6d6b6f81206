"""Which folder each job of a sweep gets, so that running the sweep again adds only what is new."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from framework.core import atomic
from framework.storage.run_folder import RunFolder
from framework.storage.sweep_folder import INDEX
from framework.training.config.jobs import SweepJob


@dataclass(frozen=True)
class Schedule:
    """One launch of a sweep. Its jobs may run in several processes, which share the index.

    Attributes:
        sweep: The sweep's folder.
        scratch: A folder of this launch alone, by whose name it is known.
        overwrite: Whether the jobs of earlier launches are replaced, rather than kept.
    """

    sweep: Path
    scratch: Path
    overwrite: bool

    def assign(self, job: SweepJob, digest: str) -> tuple[RunFolder, bool]:
        """The folder for `job`, and whether an attempt with the same `digest` has had it before."""
        entry = {"digest": digest, "launch": self.scratch.name, "number": job.number}
        with FileLock(self.scratch / "index.lock"):
            index = self._index()
            earlier = next((name for name in index if self._continues(entry, index[name])), None)
            name = earlier or self._new(job.subfolder, index)
            atomic.write_json(self.sweep / INDEX, index | {name: entry})
        return RunFolder(self.sweep / name), earlier is not None

    def started(self) -> list[RunFolder]:
        """The folders of this launch's jobs."""
        index, launch = self._index(), self.scratch.name
        return [RunFolder(self.sweep / name) for name in index if index[name]["launch"] == launch]

    def _continues(self, entry: dict[str, Any], earlier: dict[str, Any]) -> bool:
        if earlier == entry:  # Slurm has requeued it
            return True
        is_same_job = earlier["digest"] == entry["digest"]
        return is_same_job and earlier["launch"] != entry["launch"] and not self.overwrite

    def _new(self, wanted: str, index: dict[str, Any]) -> str:
        if self.overwrite:
            return wanted
        others = (str(n) if wanted.isdigit() else f"{wanted}-{n + 2}" for n in itertools.count())
        return next(
            name
            for name in itertools.chain([wanted], others)
            if name not in index and not RunFolder(self.sweep / name).record()
        )

    def _index(self) -> dict[str, Any]:
        path = self.sweep / INDEX
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
