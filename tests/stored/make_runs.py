"""Write the plugin, the interrupted runs and the sweep that later releases must still go on with.

Usage: python tests/stored/make_runs.py

Run it once, when a format is released. It fails if `format-VERSION` has them already.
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
from make import FORMAT

import framework
from framework import commands
from framework.core.interruption import Interrupted
from framework.training.lightning.tracking import Tracker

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


def write_plugin():
    commands.main(["new-plugin", "bow"])
    source = Path("bow/altitude_plugin_bow/__init__.py")
    source.write_text(source.read_text().replace("2**15", "2**8"))  # or the fixtures take 20 MB
    shutil.copytree("bow", FORMAT / "plugin" / "bow")
    metadata = Path("bow/altitude_plugin_bow-0.1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: altitude-plugin-bow\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text("[altitude.plugins]\nbow = altitude_plugin_bow\n")
    sys.path.insert(0, str(Path("bow").absolute()))
    run = make.train("trained", "model=bow data=file data.train=topics.jsonl")
    make.keep(run, toy_data.CLASSIFIER_TEXTS, FORMAT / "plugin" / "saved")


def write_interrupted(name, overrides, last_stage, last_epoch):
    record = Tracker.point

    def record_and_signal(tracker, stage, epoch, metrics, step):
        record(tracker, stage, epoch, metrics, step)
        if (stage, epoch) == (last_stage, last_epoch):
            signal.raise_signal(signal.SIGTERM)

    folder = Path("interrupted", name)
    with mock.patch.object(Tracker, "point", record_and_signal), contextlib.suppress(Interrupted):
        make.train(folder, f"data=file {overrides}")
    assert not (folder / "model").exists()
    make.copy_run(folder, FORMAT / folder)


def write_sweep():
    overrides = "model=naive_bayes data=file data.train=topics.jsonl logger=none report=false"
    framework.train(["-m", *overrides.split(), "seed=1,2", "hydra.sweep.dir=sweep"])
    make.copy_run("sweep", FORMAT / "sweep")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        (FORMAT / "interrupted").mkdir()
        for name in ("topics.jsonl", "slang.norm"):
            shutil.copy(make.HERE / "format-1" / "interrupted" / name, name)
            shutil.copy(name, FORMAT / "interrupted")
        write_plugin()
        for name, run in INTERRUPTED.items():
            write_interrupted(name, *run)
        write_sweep()
