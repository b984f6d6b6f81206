"""Pick the rows of a pool that are most worth labelling."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading, reading, writing
from framework.core import console
from framework.core.errors import UserError
from framework.inference.suggesting import suggest
from framework.tasks.files import read_rows


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("pool", type=Path, metavar="POOL", help="texts that have no label yet")
    parser.add_argument("-n", type=writing.row_count, default=100, help="rows (default: 100)")
    writing.add_arguments(parser, "for the rows, best first (default: standard output)")
    reading.add_reading_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write the rows of the pool that `arguments` name which are most worth labelling."""
    model = loading.load_model(arguments)
    source = reading.open_source(arguments, arguments.pool, model)
    writing.refuse_harmful_output(arguments, source, arguments.model)
    pool = read_rows(source)
    chosen = suggest(model, pool, arguments.n)
    if not chosen:
        raise UserError(f"{source.name} holds no text to choose from.")
    writing.write(arguments, pool.table, [], (pool.rows[i] for i in chosen))
    reason = ": all but blank texts and copies" if len(chosen) < arguments.n else ""
    console.say(f"Chose {len(chosen):,} of {len(pool):,} rows{reason}.")
