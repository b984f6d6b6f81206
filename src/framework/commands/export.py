"""Write a folder that runs a saved model without the training packages."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading
from framework.core import console
from framework.export.bundle import export


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="new, or an earlier export")
    loading.add_arguments(parser)


def run(arguments: Namespace) -> None:
    """Export the model that `arguments` name, and say how to run it."""
    options = loading.given_options(arguments)
    export(arguments.model.expanduser(), arguments.folder.expanduser(), options)
    console.say(
        f"Wrote {arguments.folder}. To run it, in a fresh virtual environment:\n"
        f"  {console.command('cd', arguments.folder)} && pip install -r requirements.txt\n"
        "  altitude serve model"
    )
