"""The arguments that say where a command's table goes."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from framework.core.errors import UserError
from framework.formats.reading.source import Source
from framework.formats.reading.tables import FileTable
from framework.formats.writing import tables as writing
from framework.storage import saved


def add_arguments(parser: ArgumentParser, output: str, formats: str = "") -> None:
    """Add the flags to `parser`. `output` says what is written, and `formats` more on those."""
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help=output)
    parser.add_argument(
        "--format",
        choices=writing.OUTPUT_FORMATS,
        help=f"of the output (default: as its name ends, or else the input's){formats}",
    )
    parser.add_argument("--verbatim", action="store_true", help="don't defuse formulas in CSV")


def refuse_harmful_output(arguments: Namespace, source: Source, *models: Path) -> None:
    """Before any work, refuse an `--output` that would overwrite `source` or one of `models`."""
    writing.output_format(arguments.output, arguments.format, "csv")  # which refuses some endings
    for path in filter(None, (arguments.output, getattr(arguments, "summary", None))):
        writing.refuse_to_overwrite(source, path)
        if any(saved.locate(model).resolve() in path.resolve().parents for model in models):
            raise UserError(f"The output {path} lies inside the model. Choose another place.")


def write(arguments: Namespace, like: FileTable, added: list[str], rows: Iterable[Any]) -> None:
    """Write `rows`, which have the columns of the input `like` and then those `added`."""
    writing.write_table(
        writing.extend_columns(like.columns, added),
        rows,
        arguments.output,
        format=arguments.format,
        like=like,
        verbatim=arguments.verbatim,
    )


def row_count(word: str) -> int:
    """The type of an argument such as `-n`: `word` as a positive number."""
    if not word.isdecimal() or int(word) < 1:
        raise ArgumentTypeError(f"expected a number of rows, 1 or more, not {word!r}")
    return int(word)
