"""What the benchmarks share: the corpora, timing a process, significance, and printing."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
ALTITUDE = [str(Path(sys.executable).with_name("altitude"))]
CORPORA = ("imdb", "polarity", "banking77", "tweet_emotion")


class Process(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def corpus(name: str, with_test: bool = True) -> Any:
    """A corpus's `Splits`. One without a `data=` option is looked for as a folder of CSV files."""
    import framework
    from altitude_corpora import classification, downloads, normalization

    if name == "wnut2015":
        return normalization.wnut2015("official", with_test, {})
    if name == "banking77":
        return classification.banking77(with_test)
    if name in ("imdb", "polarity"):
        return getattr(classification, name)(with_test, {})
    folder = downloads.data_folder() / name
    if not folder.is_dir():
        sys.exit(f"{folder} doesn't exist. docs/results/classifier.md says where {name} is from.")
    splits = ("train", "val", "test")[: 2 + with_test]
    files = (next(folder.glob(f"{split}.csv*"), None) for split in splits)
    return framework.Splits(
        *(file and framework.read_examples(file, "classification") for file in files)
    )


def run(command: Sequence[object], stdin: str = "") -> Process:
    """Run a command to its end, and measure its wall time and peak memory."""
    # A forked child starts with its parent's peak, so a small process in between measures.
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "status = subprocess.call(sys.argv[2:]); seconds = time.perf_counter() - start;"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
        "open(sys.argv[1], 'w').write(f'{seconds} {peak}'); sys.exit(status)"
    )
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures")
        words = [sys.executable, "-c", wrapper, figures, *command]
        done = subprocess.run(list(map(str, words)), input=stdin, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        seconds, peak = map(float, figures.read_text().split())
    return Process(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout)


class Stopwatch:
    def __enter__(self) -> "Stopwatch":
        self.started = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self.started


def mcnemar(first_right: Sequence[bool], second_right: Sequence[bool]) -> float:
    """The exact two-sided p-value that two classifiers are right equally often."""
    from scipy.stats import binomtest

    pairs = list(zip(first_right, second_right, strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def markdown(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [columns, ["---"] * len(columns), *rows]
    print(
        *("| " + " | ".join(map(str, line)) + " |" for line in lines),
        "",
        sep=os.linesep,
        flush=True,
    )


def save(figure: Any, name: str) -> None:
    FIGURES.mkdir(exist_ok=True)
    figure.savefig(FIGURES / f"{name}.png", dpi=100)
    print(f"Wrote {FIGURES / name}.png")
