"""Score a saved model on a labelled file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework import tasks
from framework.commands import loading, reading
from framework.core import console
from framework.core.errors import UserError
from framework.reports.run import headline

ROWS_PRINTED = 100


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print the scores alone, as JSON")
    loading.add_arguments(parser, top=False)
    reading.add_arguments(parser, labelled=True)


def run(arguments: Namespace) -> None:
    """Print the scores of the model that `arguments` name, and where it goes wrong."""
    model = loading.load_model(arguments)
    source = reading.open_source(arguments, arguments.input, model)
    task = tasks.named(model.task)
    examples = task.read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    evaluation = task.evaluate(model, examples, detailed=not arguments.json)
    for note in evaluation.notes:
        console.say(note)
    if arguments.json:
        print(json.dumps(evaluation.scores, indent=2))
        return
    for table in [*evaluation.tables, *model.analyze(examples)]:
        if table.rows and table.kind != "sentences" and len(table.rows) <= ROWS_PRINTED:
            print(console.render(table), end="\n\n")
    print(console.render(headline({"score": evaluation}, task.baseline)))
