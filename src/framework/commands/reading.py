"""The arguments that say how a file is to be read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands.loading import assignments
from framework.core.contracts import Predictor
from framework.core.limits import Limits
from framework.formats.source import ReadOptions, Source

_AS_GIVEN: tuple[str, ...] = ("encoding", "delimiter", "sheet", "text_column")
_AS_GIVEN += ("label_column", "label_separator", "skip_unlabelled")


def add_arguments(parser: ArgumentParser, labelled: bool = False) -> None:
    group = parser.add_argument_group("reading the input (default: found from the file)")
    group.add_argument("--input-format", metavar="NAME", help="csv, xlsx, jsonl, norm, lines, ...")
    group.add_argument("--encoding", metavar="NAME")
    group.add_argument("--delimiter", metavar="CHARACTER")
    group.add_argument("--sheet", metavar="NAME")
    group.add_argument("--header", choices=("yes", "no"))
    group.add_argument("--text-column", metavar="NAME")
    group.add_argument("--limit", action="append", default=[], metavar="NAME=N")
    if labelled:
        group.add_argument("--label-column", metavar="NAME")
        group.add_argument(
            "--label-separator", metavar="MARK", help="parts several labels in a cell"
        )
        group.add_argument("--skip-unlabelled", action="store_true")


def open_source(arguments: Namespace, path: Path | None, model: Predictor | None) -> Source:
    """The file at `path`, or standard input, to be read for `model`."""
    options = ReadOptions(
        format=arguments.input_format,
        header=arguments.header and arguments.header == "yes",
        limits=Limits.given(assignments(arguments.limit)),
        as_flags=True,
        **{name: getattr(arguments, name) for name in _AS_GIVEN if name in arguments},
    )
    return Source(None if path == Path("-") else path, options)
