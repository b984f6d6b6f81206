"""A GPU against the CPU, for the two published models and the encoder.

Each is trained and scored on both devices in this one process, after a short run that loads the
libraries. `--device cpu --epochs 1` rehearses it on a machine without a GPU.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from common import Stopwatch, corpus, markdown

import framework

# The settings, and the corpus whose test texts are then predicted.
MODELS = {
    "normalizer": (["experiment=normalizer_paper"], "wnut2015"),
    "dropout": (["experiment=dropout_paper", "data=polarity"], "polarity"),
    "encoder": (["model=embedding", "data=banking77"], "banking77"),
}
QUIET = ["logger=none", "report=false", "split.cross_validate=false"]


def measure(name: str, device: str, words: list[str]) -> tuple[float, float, float]:
    """Seconds to train and score, the validation F1, and texts predicted in a second."""
    settings, data = MODELS[name]
    splits = corpus(data)
    texts = [example.text for example in splits.test or splits.train]
    with tempfile.TemporaryDirectory() as scratch:
        place = [f"output_dir={Path(scratch, 'run')}", f"trainer.accelerator={device}"]
        with Stopwatch() as training:
            run = framework.train([*settings, *QUIET, *place, *words])
        model = framework.load(run.model, device=device)
        model.predict(["the first call moves the weights"])
        with Stopwatch() as predicting:
            model.predict(texts)
        return training.seconds, run.metrics["val/f1"], len(texts) / predicting.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--device", default="cuda", choices=["cuda", "mps", "cpu"])
    parser.add_argument("--epochs", type=int, help="at most so many in each stage")
    parser.add_argument("overrides", nargs="*", help="further settings, for every run")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU, so there is nothing to measure.")
    words = [f"trainer.max_epochs={arguments.epochs or 'null'}", *arguments.overrides]

    rows = []
    for name in arguments.models:
        measure(
            name, arguments.device, [*words, "trainer.max_epochs=1", "split.train_fraction=0.05"]
        )
        cpu, gpu = (measure(name, device, words) for device in ("cpu", arguments.device))
        training = [f"{cpu[0]:.1f}", f"{gpu[0]:.1f}", f"{cpu[0] / gpu[0]:.1f}"]
        predicting = [f"{cpu[2]:,.0f}", f"{gpu[2]:,.0f}", f"{gpu[2] / cpu[2]:.1f}"]
        rows.append([name, *training, *predicting, f"{100 * cpu[1]:.1f}", f"{100 * gpu[1]:.1f}"])
    device = torch.cuda.get_device_name() if arguments.device == "cuda" else arguments.device
    print(f"{device} against {framework.available_cores()} cores, torch {torch.__version__}\n")
    columns = ["Training, s: CPU", "GPU", "Ratio", "Texts a second: CPU", "GPU", "Ratio"]
    markdown(["Model", *columns, "Validation F1: CPU", "GPU"], rows)


if __name__ == "__main__":
    main()
