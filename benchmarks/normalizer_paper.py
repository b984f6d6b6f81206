"""The paper's normalizer: the fast recipe against the literal one, and Figure 3.

Usage: normalizer_paper.py recipe [--f1 0.8]
       normalizer_paper.py figure3 [--widths 1500 6000] [--layers 2 4] [--pretrain 250 500]
"""

import argparse
import contextlib
import io
import itertools
import json
import tempfile
from typing import Any

from common import Stopwatch, markdown, save
from matplotlib.figure import Figure

import framework

BASE = [
    "model=normalizer",
    "data=wnut2015",
    "test=false",
    "refit=false",
    "logger=none",
    "report=false",
]


def train(words: list[str], scratch: str) -> Any:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return framework.train([*BASE, *words, f"output_dir={scratch}", "overwrite=true"])


def recipe(scratch: str, options: argparse.Namespace) -> None:
    """Both at the default size and with one optimizer. The schedule doubles until F1 is reached."""
    train(["trainer.max_epochs=1", "split.train_fraction=0.01"], scratch)  # imports aren't timed
    rows = []
    for name, distinct in [("distinct pairs", True), ("every token", False)]:
        for epochs in (2, 4, 8, 16, 32):
            schedule = [f"pretrain_epochs=[1,{4 * epochs}]", f"epochs={epochs}"]
            words = [f"model.{net}.{s}" for net in ("normalizer", "flagger") for s in schedule]
            with Stopwatch() as watch:
                f1 = train([*words, f"model.distinct_pairs={distinct}"], scratch).metrics["val/f1"]
            rows.append([name, 1 + 5 * epochs, f"{watch.seconds:.0f}", f"{f1:.2%}"])
            if f1 >= options.f1:
                break
    markdown(["recipe", "epochs", "seconds", "validation F1"], rows)


def figure3(scratch: str, options: argparse.Namespace) -> None:
    """The normalizer alone, on every token of a tenth of the training data."""
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.add_subplot(xlabel="epoch of fine-tuning", ylabel="validation tokens wrong, %")
    alone = [
        "use_flagger=false",
        "use_conformer=false",
        "distinct_pairs=false",
        "anneal=false",
        "patience=null",
    ]
    for width, layers, pretrain in itertools.product(
        options.widths, options.layers, options.pretrain
    ):
        network = [
            f"units={width}",
            f"layers={layers}",
            f"pretrain_epochs={pretrain}",
            f"epochs={options.epochs}",
        ]
        words = [f"model.{s}" for s in (*alone, *(f"normalizer.{s}" for s in network))]
        result = train([*words, "split.train_fraction=0.1"], scratch)
        points = map(json.loads, (result.path / "curves.jsonl").read_text().splitlines())
        errors = [
            100 * (1 - point["val/accuracy"]) for point in points if point["stage"] == "normalizer"
        ]
        style = "-" if pretrain == max(options.pretrain) else "--"
        label = f"{layers} × {width}, pre-trained {pretrain} epochs a layer"
        axes.plot(range(1, len(errors) + 1), errors, style, label=label)
        print(f"{label}: {errors[-1]:.1f}%")
    axes.grid(alpha=0.25)
    axes.legend(fontsize=8)
    save(figure, "normalizer-3")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("recipe", "figure3"))
    parser.add_argument("--f1", type=float, default=0.8)
    parser.add_argument("--widths", type=int, nargs="+", default=[128, 384])
    parser.add_argument("--layers", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--pretrain", type=int, nargs="+", default=[2, 6])
    parser.add_argument("--epochs", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"recipe": recipe, "figure3": figure3}[arguments.what](folder, arguments)
