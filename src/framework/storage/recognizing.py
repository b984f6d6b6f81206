"""Our files in a folder without an inventory, known by their content.

Such a folder is of format 1 or 2, or was copied without its hidden files.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from framework.storage.inventory import files_in

_START_BYTES = 65_536
_CONFIG = rb"(?=(?:.*\n)?model:\s)(?=.*\nsplit:\s+\w+: )(?=.*\noverwrite: )"
_CHECKPOINT = rb"PK\x03\x04.{26}\w+/data\.pkl"
_RECORD = rb'\{\s*"format_version": \d+,\s*"overrides": \['

# What a file of each name starts with.
_OF_A_RUN = {
    "run.json": _RECORD,
    "config.yaml": _CONFIG,
    "metrics.json": rb'\{(?:\s*"(?:val|test)/[^"]+": [-+.\w]+,?)+\s*\}\s*\Z',
    "analysis.json": rb'\{\s*"baseline": "[^\n]*\s*"splits": \{',
    "report.html": rb"\s*<!doctype html>.*? Altitude</title>",
    "curves.jsonl": rb'\{"stage": "[^"]+", "epoch": \d',
    "train.log": rb"(?:.*\n)?\w+: [\d,]+(?: for training, [\d,]+ for validation|, cross-v)",
    "csv/hparams.yaml": _CONFIG,
    "csv/metrics.csv": rb"(?:[^,\n]+/[^,\n]+,)*step(?:,[^,\n]+/[^,\n]+)+\n",
    "tensorboard/hparams.yaml": _CONFIG,
    "tensorboard/events.out.tfevents.*": rb".*?brain\.Event.*?(?:/epoch\x15|val/f1\x15)",
    "wandb/run-id.txt": rb"[a-z0-9]{8}\Z",
}
_OF_A_FAILED_JOB = {"error.txt": rb"\d+: (?:\S+=[^\n]*)?\n"}
_OF_A_SWEEP = {
    "multirun.yaml": rb"hydra:\s.*altitude_conf",
    "optimization_results.yaml": rb"name: optuna\s+best_params:",
    "report.csv": rb"[^\n]*rank,[^\n]*,best model\r?\n",
    "report.png": rb"\x89PNG.{8}IHDR\0\0\x03\xc0\0\0\x02\x40.*?Matplotlib",  # 960 by 576
}
_OF_AN_EXPORT = {"requirements.txt": rb"# Written by `altitude export`, which replaces this file"}


def run_files(folder: Path) -> Iterator[str]:
    """Those of a run, or of a sweep's job."""
    yield from _matching(folder, _OF_A_FAILED_JOB)
    if any(_matching(folder, {"run.json": _RECORD})):
        yield from _matching(folder, _OF_A_RUN)
        yield from _checkpoints(folder)


def sweep_files(folder: Path) -> Iterator[str]:
    """Those beside a sweep's jobs."""
    if any(_matching(folder, {"*/**/run.json": _RECORD})):
        yield from _matching(folder, _OF_A_SWEEP)


def export_files(folder: Path) -> Iterator[str]:
    """Those beside an export's model: its requirements, and the wheels that it made for them."""
    for name in _matching(folder, _OF_AN_EXPORT):
        listed = (folder / name).read_text("utf-8", "replace").split()
        yield name
        yield from (w for w in files_in(folder, "wheels/*+export.*.whl") if f"./{w}" in listed)


def _checkpoints(folder: Path) -> Iterator[str]:
    """A user's copy of a checkpoint has our content, so the name must also be a stage's."""
    curves = folder / "curves.jsonl"
    stages = set(
        re.findall(rb'"stage": "([^"]+)"', curves.read_bytes() if curves.is_file() else b"")
    )
    for name in _matching(folder, {"checkpoints/**/*.ckpt": _CHECKPOINT}):
        ours = rb"checkpoints/(.+?)(?:\.last|/epoch=\d+-step=\d+)?\.ckpt"
        match = re.fullmatch(ours, name.encode(errors="replace"))
        # A stage that was interrupted in its first epoch has no curve yet.
        in_progress = name.endswith(".last.ckpt") and not (folder / "metrics.json").exists()
        if in_progress or (match and match[1] in stages):
            yield name


def _matching(folder: Path, starts: dict[str, bytes]) -> Iterator[str]:
    for pattern, start in starts.items():
        for name in files_in(folder, pattern):
            with (folder / name).open("rb") as file:
                if re.match(start, file.read(_START_BYTES), re.DOTALL):
                    yield name
