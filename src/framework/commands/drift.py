"""Tell whether new texts differ from a classifier's training data. It needs no labels."""

import json
import random
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from framework import tasks
from framework.commands import loading, reading
from framework.core import console
from framework.core.errors import UserError
from framework.reports import drift as shown
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.drift import FEWEST_TEXTS, PROFILE, Monitor
from framework.tasks.copies import is_blank

TEXTS_COMPARED = 10_000
BATCH_TEXTS = 1_000


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="FILE", help="recent texts")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    reading.add_reading_arguments(parser)


def run(arguments: Namespace) -> None:
    """Print how the file that `arguments` name has drifted, and end with status 1 if it has."""
    model = loading.load_model(arguments)
    if not isinstance(model, Classifier):
        raise UserError(f"drift needs a classifier, but {arguments.model} is for {model.task}.")
    if PROFILE not in model.saved_metadata:
        raise UserError(
            f"{arguments.model} has no profile of its training texts: it is from an older release, "
            "or learned from class names alone. Train it again, on labelled or unlabelled texts."
        )
    task, source = tasks.named(model.task), reading.open_source(arguments, arguments.input, model)
    texts = [text for _, _, text in task.inputs(source) if not is_blank(text)]
    if len(texts) < FEWEST_TEXTS:
        raise UserError(
            f"{source.name} has {len(texts)} texts, which can't show drift. Give at least "
            f"{FEWEST_TEXTS}, and better some hundreds."
        )
    if len(texts) > TEXTS_COMPARED:
        console.say(f"Comparing a random {TEXTS_COMPARED:,} of {len(texts):,} texts.")
        texts = random.Random(0).sample(texts, TEXTS_COMPARED)

    monitor = Monitor(model, window=None)
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = texts[start : start + BATCH_TEXTS]
        monitor.update(batch, task.answer(model, batch, detailed=True, explain=False))
    drift = monitor.report()
    new_words = Counter(word for text in texts for word in monitor.new_words(text, drift))
    if arguments.json:
        print(json.dumps(shown.as_json(drift, new_words), indent=2), flush=True)
    else:
        tables = map(console.render, shown.tables(drift, new_words))
        print(*tables, shown.verdict(drift), sep="\n\n", flush=True)
    if drift.drifted:
        sys.exit(1)
