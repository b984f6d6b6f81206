"""Group unlabelled texts, and write the groups as a file of classes."""

import itertools
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from altitude_labelling.discover import page
from framework import (
    UserError,
    add_reading_arguments,
    missing_extra,
    open_source,
    read_rows,
    say,
    write_table,
)

FORMATS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("pool", type=Path, metavar="POOL", help="texts that have no label yet")
    add("-k", type=int, help="the number of groups (default: proposed from the texts)")
    add("--output", "-o", type=Path, required=True, metavar="FILE", help="for the classes")
    add("--map", type=Path, metavar="FILE", help="default: the output's name, with .html")
    add("--assignments", type=Path, metavar="FILE", help="for the pool's rows, with their group")
    add("--encoder", metavar="NAME", help="on the Hugging Face Hub, or a folder; none: use none")
    add("--full-text", action="store_true", help="mask no address or long number")
    add_reading_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write the classes and the map of the pool that `arguments` name."""
    map_path = arguments.map or arguments.output.with_suffix(".html")
    _check_outputs(arguments, map_path)
    if not find_spec("sklearn"):
        raise missing_extra("discover", "Discovering classes")
    pool = read_rows(open_source(arguments, arguments.pool))

    from altitude_labelling.discover.groups import COLUMNS, discover

    found = discover(pool, arguments.k, arguments.encoder, arguments.full_text)
    write_table(COLUMNS, [group.row() for group in found.groups], arguments.output)
    if arguments.assignments:
        columns = [*pool.table.columns, _unused("group", pool.table.columns)]
        rows = ([*row, label] for row, label in zip(pool.rows, found.labels, strict=True))
        write_table(columns, rows, arguments.assignments, like=pool.table)
    page.write(map_path, arguments.pool.name, found.groups, found.points())
    for group in found.groups:
        say(f"{group.size:>8,}  {group.label}")
    say(f"Wrote {len(found.groups)} classes to {arguments.output}, and their map to {map_path}.")
    say("Rename, merge or delete its rows as you see fit. Then train with classes=FILE.")


def _check_outputs(arguments: Namespace, map_path: Path) -> None:
    """Before any work, refuse outputs that can't be written, or would replace another file."""
    tables = [path for path in (arguments.output, arguments.assignments) if path]
    for path in tables:
        if path.suffix.lower() not in FORMATS:
            raise UserError(f"The output {path} must end in one of {', '.join(FORMATS)}.")
    for first, second in itertools.combinations([arguments.pool, *tables, map_path], 2):
        same = first.exists() and second.exists() and first.samefile(second)
        if same or first.resolve() in (second.resolve(), *second.resolve().parents):
            raise UserError(f"The output {second} would overwrite {first}. Choose another file.")
    for path in (*tables, map_path):
        if path.is_dir():
            raise UserError(f"The output {path} is a folder. Name a file.")
    if not arguments.map and map_path.exists() and not page.is_map(map_path):
        raise UserError(f"The map would replace {map_path}. Name another file: --map FILE.")


def _unused(name: str, columns: list[str]) -> str:
    names = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(1)))
    return next(each for each in names if each not in columns)
