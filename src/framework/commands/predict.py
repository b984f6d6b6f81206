"""altitude predict"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading, reading
from framework.core.errors import UserError
from framework.core.threads import available_cores
from framework.inference.files import Output, predict_file
from framework.models import saved


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="INPUT", nargs="?")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE")
    parser.add_argument(
        "--format",
        choices=("jsonl", "json", "csv", "tsv", "xlsx", "parquet"),
        help="of the output (default: the input's); jsonl adds probabilities or edits",
    )
    parser.add_argument("--explain", action="store_true", help="add the features behind a label")
    parser.add_argument("--verbatim", action="store_true", help="don't defuse formulas in CSV")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    loading.add_arguments(parser)
    reading.add_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write an answer for each row of the input that `arguments` name."""
    model = loading.load_model(arguments)
    source = reading.open_source(arguments, arguments.input, model)
    path = arguments.output
    if path and saved.locate(arguments.model).resolve() in path.resolve().parents:
        raise UserError(f"--output {path} lies inside the model. Choose another place.")
    output = Output(path, arguments.format, arguments.explain, arguments.verbatim)
    predict_file(model, source, output, arguments.jobs or available_cores())
