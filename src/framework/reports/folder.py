"""A run's folder: what lies where."""

import contextlib
import itertools
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framework.core.errors import UserError

RUNS = Path("runs")


@dataclass(frozen=True)
class RunFolder:
    """What `framework.train` returns: its `path`, its `model` and its `metrics`."""

    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def metrics(self) -> dict[str, float]:
        scores: dict[str, float] = self.read("metrics.json")
        return scores

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            problem = "is damaged" if self.has(name) else "is missing"
            raise UserError(f"{self.path} isn't a finished run: {name} {problem}.") from error

    def record(self) -> dict[str, Any]:
        """How the run was started: its overrides, its sweep, and a digest of its data."""
        return dict(self.read("run.json")) if self.has("run.json") else {}


def new_folder(suffix: str) -> Path:
    """A new, empty folder under runs/, even if another process wants one in the same second."""
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{suffix}"
    RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = RUNS / (stem if number == 1 else f"{stem}-{number}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return path
