"""Run a saved model on a file, or on standard input."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading, reading, writing
from framework.core.threads import available_cores
from framework.inference.files import Output, predict_file


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="INPUT", nargs="?")
    writing.add_arguments(parser, "default: standard output", "; jsonl adds probabilities or edits")
    parser.add_argument("--explain", action="store_true", help="add the features behind a label")
    parser.add_argument(
        "--summary", type=Path, metavar="FILE", help="a normalizer's edits, counted"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    loading.add_arguments(parser)
    reading.add_reading_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write an answer for each row of the input that `arguments` name."""
    model = loading.load_model(arguments)
    source = reading.open_source(arguments, arguments.input, model)
    writing.refuse_harmful_output(arguments, source, arguments.model)
    output = Output(
        arguments.output, arguments.format, arguments.explain, arguments.verbatim, arguments.summary
    )
    predict_file(model, source, output, arguments.jobs or available_cores())
