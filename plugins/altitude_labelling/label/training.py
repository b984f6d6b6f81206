"""The page's button: `altitude train` on the output, in a process of its own."""

import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from altitude_labelling.label.store import Store
from framework import UserError

MESSAGE_CHARACTERS = 1_000


class Training:
    """Trains one model at a time from the labels of a `store`, each in a new folder of `runs`.

    Attributes:
        model: The overrides that choose the model.
    """

    def __init__(self, store: Store, runs: Path) -> None:
        self._store, self._runs = store, runs
        self.model: list[str] = []
        self._process: subprocess.Popen[str] | None = None
        self._status: dict[str, Any] = {"state": "idle"}
        self._report: Path | None = None

    def status(self) -> dict[str, Any]:
        """The `state`: idle, running, done with the `model`'s path, or failed with a `message`."""
        return self._status

    def start(self) -> None:
        """Begin to train, unless a training is under way."""
        if self._status["state"] == "running":
            return
        pool, output = self._store.pool, self._store.output
        folder = self._runs / time.strftime(f"{output.name.partition('.')[0]}-%Y%m%d-%H%M%S")
        text_columns = ",".join(str(position + 1) for position in pool.table.text_columns)
        overrides = [
            *self.model,
            "data=file",
            f"data.train={output}",
            f"data.text_column=[{text_columns}]",
            f"data.label_column={pool.label_column + 1}",
            "data.header=true",
            *([] if self._store.notes.multilabel else ["data.label_separator=none"]),
            "refit=true",
            "logger=none",
            f"output_dir={folder}",
        ]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "framework", "train", *overrides],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self._status = {"state": "running"}
        threading.Thread(target=self._finish, args=(self._process, folder), daemon=True).start()

    def report(self) -> str:
        """The HTML report of the latest model."""
        if self._report is None or not self._report.is_file():
            raise UserError("There is no report. Train a model first.")
        return self._report.read_text("utf-8")

    def stop(self) -> None:
        """End a training that is under way."""
        if self._process:
            self._process.terminate()

    def _finish(self, process: "subprocess.Popen[str]", folder: Path) -> None:
        _, said = process.communicate()
        if process.returncode:
            message = said.rpartition("Error: ")[2].strip()[-MESSAGE_CHARACTERS:]
            self._status = {"state": "failed", "message": message or "Training was stopped."}
        else:
            self._report = folder / "report.html"
            self._status = {"state": "done", "model": str(folder / "model")}
