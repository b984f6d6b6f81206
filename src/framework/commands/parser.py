"""The list of commands. Each has a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
from collections.abc import Sequence

COMMANDS = {
    "train": "train a model; see `altitude train --help`",
    "predict": "run a saved model on a file, or on standard input",
    "evaluate": "score a saved model on a labelled file",
    "report": "write a run's report, or rank a sweep's jobs",
    "plugins": "list the installed plugins, their options and their health",
    "new-plugin": "write an installable plugin to start from",
}


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The arguments, and the command's function as `run`. Only that command is imported."""
    parser = argparse.ArgumentParser(
        prog="altitude", description="Small, fast models for noisy text."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name in words[:1]:
            module = importlib.import_module(f"framework.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)
