"""How all in this folder that ../make.py doesn't write was written. It runs on release 0.2.0 only.

Usage, with that release's tests/saved_models on PYTHONPATH: python make_extras.py
"""

import contextlib
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import make
import toy_data

import framework
from framework import commands
from framework.core.interruption import Interrupted
from framework.training.lightning.tracking import Tracker

HERE = Path(__file__).resolve().parent
CHECKOUT = Path(framework.__file__).parents[2]
NETWORKS = " ".join(
    f"model.{network}.{setting}"
    for network in ("normalizer", "flagger")
    for setting in ("layers=1", "units=24", "dropout_rate=0", "pretrain_epochs=2", "epochs=6")
)
# A run's overrides, and the stage and epoch after which it gets SIGTERM.
INTERRUPTED = {
    "dropout": ("model=dropout data.train=topics.jsonl", "fit", 1),
    "bow": ("model=bow data.train=topics.jsonl", "fit", 3),
    "normalizer": (
        f"model=normalizer data.train=slang.norm model.window=6 model.embedding=4 {NETWORKS} "
        "refit=false",
        "flagger",
        3,
    ),
}


def keep(folder):
    """The one edit: absolute paths are made relative, so that the runs work anywhere."""
    for path in folder.rglob("*"):
        if path.name in ("run.json", "config.yaml", "train.log", "sweep.json", "multirun.yaml"):
            text = path.read_text().replace(f"{Path.cwd()}/", "").replace(str(Path.cwd()), ".")
            path.write_text(text.replace(f"{CHECKOUT}/", ""))
    shutil.copytree(folder, HERE / folder)


def write_plugin():
    commands.main(["new-plugin", "bow"])
    shutil.copytree("bow", HERE / "plugin" / "bow")
    metadata = Path("bow/altitude_plugin_bow-0.1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: altitude-plugin-bow\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text("[altitude.plugins]\nbow = altitude_plugin_bow\n")
    sys.path.insert(0, str(Path("bow").absolute()))
    run = make.train("trained", "model=bow data=file data.train=topics.jsonl")
    make.keep(run, toy_data.CLASSIFIER_TEXTS, HERE / "plugin" / "saved")


def write_interrupted(name, overrides, last_stage, last_epoch):
    record = Tracker.epoch

    def record_and_signal(tracker, stage, epoch, metrics):
        record(tracker, stage, epoch, metrics)
        if (stage, epoch) == (last_stage, last_epoch):
            signal.raise_signal(signal.SIGTERM)

    folder = Path("interrupted", name)
    with mock.patch.object(Tracker, "epoch", record_and_signal), contextlib.suppress(Interrupted):
        make.train(folder, f"data=file {overrides}")
    assert not (folder / "model").exists()
    keep(folder)


def write_sweep():
    overrides = "model=naive_bayes data=file data.train=topics.jsonl logger=none report=false"
    framework.train(["-m", *overrides.split(), "seed=1,2", "hydra.sweep.dir=sweep"])
    keep(Path("sweep"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        (HERE / "interrupted").mkdir()
        for name in ("topics.jsonl", "slang.norm"):
            shutil.copy(HERE.parent / "format-1" / "interrupted" / name, name)
            shutil.copy(name, HERE / "interrupted")
        write_plugin()
        for name, run in INTERRUPTED.items():
            write_interrupted(name, *run)
        write_sweep()
