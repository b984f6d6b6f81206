"""altitude evaluate"""

import json
from argparse import Namespace

from framework import console, tasks
from framework.commands.shared import model_and_source
from framework.errors import UserError
from framework.reports.run import headline

ROWS_PRINTED = 100


def run(arguments: Namespace) -> None:
    model, source = model_and_source(arguments)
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
