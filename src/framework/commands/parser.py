"""The list of commands. Each has a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
from collections.abc import Sequence

COMMANDS = {
    "train": "train a model; see `altitude train --help`",
    "predict": "run a saved model on a file, or on standard input",
    "evaluate": "score a saved model on a labelled file",
    "compare": "tell whether a new model beats an old one, and on which rows",
    "audit": "rank a labelled file's rows by how likely their label is wrong",
    "suggest": "pick the rows of a pool that are most worth labelling",
    "serve": "answer HTTP requests with a saved model",
    "export": "write a folder that runs a saved model without the training packages",
    "report": "write a run's report, or rank a sweep's jobs",
    "plugins": "list the installed plugins, their options and their health",
    "new-plugin": "write an installable plugin to start from",
}


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The arguments in `words`, and the command's function as `run`. Only that is imported."""
    parser = argparse.ArgumentParser(
        prog="altitude", description="Small, fast models for noisy text."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        if name in words[:1]:
            module = importlib.import_module(f"framework.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(command=name, run=module.run)
            return command.parse_intermixed_args(words[1:])  # a flag may stand between two files
    return parser.parse_args(words)
