"""The arguments that say how a file is to be read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from framework.commands.loading import assignments
from framework.core.limits import Limits
from framework.core.predictor import Predictor
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source

_AS_GIVEN = ("encoding", "delimiter", "sheet", "skip_rows", "text_column")
_IF_LABELLED = ("label_column", "label_separator", "skip_unlabelled")
_SWITCH = {"yes": True, "no": False, "true": True, "false": False}


def add_reading_arguments(parser: ArgumentParser, labelled: bool = False) -> None:
    """Add the flags for reading a file to `parser`, and if it is `labelled` those for labels."""
    group = parser.add_argument_group("reading the input (default: as in training, or as found)")
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME"}
    group.add_argument("--input-format", metavar="NAME", help="csv, xlsx, jsonl, norm, lines, ...")
    group.add_argument("--encoding", metavar="NAME")
    group.add_argument("--delimiter", metavar="CHARACTER")
    group.add_argument("--quoted", choices=_SWITCH, metavar="yes|no", help="quotes enclose cells")
    group.add_argument("--sheet", metavar="NAME")
    group.add_argument("--header", choices=_SWITCH, metavar="yes|no")
    group.add_argument(
        "--skip-rows", action="append", default=[], metavar="N", help="such as 2, or 1-3"
    )
    group.add_argument("--text-column", **several, help="repeat it to join several")
    group.add_argument("--limit", action="append", default=[], metavar="NAME=N")
    if labelled:
        group.add_argument("--label-column", **several, help="repeat it for columns of 0 and 1")
        group.add_argument("--label-separator", metavar="MARK", help="separates a cell's labels")
        group.add_argument("--skip-unlabelled", action="store_true")


def open_source(arguments: Namespace, path: Path | None, model: Predictor | None = None) -> Source:
    """The file at `path`, or standard input, to be read as `arguments` and `model`'s data say."""
    options = ReadOptions(
        format=arguments.input_format,
        header=_SWITCH.get(arguments.header),
        quoted=_SWITCH.get(arguments.quoted),
        limits=Limits.given(assignments(arguments.limit)),
        remembered=model.saved_metadata | {"labels": getattr(model, "labels", ())} if model else {},
        origin="flags",
        **{
            name: getattr(arguments, name) for name in _AS_GIVEN + _IF_LABELLED if name in arguments
        },
    )
    return Source(None if path == Path("-") else path, options)
