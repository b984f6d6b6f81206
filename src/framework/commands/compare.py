"""Tell whether a new model beats an old one, and on which rows."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from framework import tasks
from framework.commands import loading, reading, writing
from framework.core import console
from framework.core.errors import UserError
from framework.reports import comparison as shown
from framework.tasks.base import Fold
from framework.tasks.files import read_rows


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")
    parser.add_argument("input", type=Path, metavar="FILE", help="data that neither learned from")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument("--full-text", action="store_true", help="mask no address or long number")
    writing.add_arguments(parser, "for all the rows that flipped, with their columns")
    loading.add_arguments(parser, top=False)
    reading.add_reading_arguments(parser, labelled=True)


def run(arguments: Namespace) -> None:
    """Print how the two models that `arguments` name differ on a labelled file."""
    if arguments.format and not arguments.output:
        raise UserError("--format is for the rows that --output FILE gets. Give that, or --json.")
    old, new = (loading.load_model(arguments, path) for path in (arguments.old, arguments.new))
    if old.task != new.task:
        raise UserError(
            f"{arguments.old} is for {old.task}, and {arguments.new} for {new.task}. "
            "Give two models of one task."
        )
    task, examples = tasks.named(new.task), _read(arguments, new)
    old_examples = examples
    if old.saved_metadata.get("text_columns") != new.saved_metadata.get("text_columns"):
        old_examples = _read(arguments, old, again=True)
    if len(old_examples) != len(examples):
        raise UserError("The models read different rows. Name the text's column: --text-column.")
    comparison = task.compare(Fold(old, old_examples), Fold(new, examples))
    for note in comparison.notes:
        console.say(note)

    if arguments.output:
        rows = ([*examples.rows[f.row], f.old, f.new, f.change] for f in comparison.flips)
        writing.write(
            arguments, examples.table, ["old_prediction", "new_prediction", "change"], rows
        )
    details = shown.details(comparison, examples)
    if not arguments.full_text:
        labels = [label for model in (old, new) for label in getattr(model, "labels", ())]
        details = [table.masked(labels) for table in details]
    if arguments.json:
        print(json.dumps(shown.as_json(comparison, len(examples), *details), indent=2, default=str))
        return
    for table in shown.tables(comparison, *details):
        print(console.render(table), end="\n\n")
    print(shown.verdict(comparison, task, len(examples)))


def _read(arguments: Namespace, model: Any, again: bool = False) -> Any:
    """The examples, from the columns that `model` was trained on; with their rows if needed."""
    source = reading.open_source(arguments, arguments.input, model)
    if again and source.is_stream:
        raise UserError("The models read different columns, which takes a file and not a pipe.")
    writing.refuse_harmful_output(arguments, source, arguments.old, arguments.new)
    if arguments.output:
        return read_rows(source, model.task)
    examples = tasks.named(model.task).read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return examples
