"""What tests share. The texts here are model-written."""

import csv
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import framework

ROOT = Path(__file__).parents[1]
SAVED = ROOT / "tests" / "stored" / "format-1"
ALTITUDE = [sys.executable, "-m", "framework"]
QUIET = ["logger=none", "report=false", "trainer=cpu"]
TINY_NORMALIZER = [
    "model=normalizer",
    "model.window=16",
    "model.embedding=8",
    *(
        f"model.{network}.{setting}"
        for network in ("normalizer", "flagger")
        for setting in ("units=24", "pretrain_epochs=2", "epochs=3", "refit_epochs=1")
    ),
]

TOPICS = {
    "card lost": ["card", "lost", "stolen", "wallet", "missing"],
    "007": ["spy", "agent", "martini", "mission", "secret"],
    "café": ["latte", "espresso", "beans", "milk", "crème"],
}
FILLER = ["the", "a", "my", "is", "was", "and", "so", "very", "today", "please", "we", "it"]


def documents(count=90, seed=0, topics=TOPICS):
    rng = random.Random(seed)
    labels = [list(topics)[i % len(topics)] for i in range(count)]
    words = (rng.choices(topics[label], k=3) + rng.choices(FILLER, k=5) for label in labels)
    return [
        framework.Document(" ".join(rng.sample(w, 8)), y)
        for w, y in zip(words, labels, strict=True)
    ]


def write_csv(path, rows, header=("text", "label"), encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def run(command, stdin="", check=True, **options):
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, text=True, **options
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def altitude(*words, **options):
    return run([*ALTITUDE, *words], **options)


def wandb_runs(folder):
    return sorted(folder.glob("wandb/offline-run-*"))


def wandb_summary(run_folder):
    return json.loads(run([sys.executable, "-m", "wandb", "leet", "summary", run_folder]).stdout)


def weights(model):
    import safetensors.numpy

    return safetensors.numpy.load_file(model / "arrays.safetensors")


def needs_corpus(name):
    present = "ALTITUDE_DATA" in os.environ and Path(os.environ["ALTITUDE_DATA"], name).exists()
    return pytest.mark.skipif(not present, reason=f"$ALTITUDE_DATA lacks {name}")
