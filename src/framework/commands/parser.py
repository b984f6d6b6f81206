"""Finding the commands, which are entry points of the group `altitude.commands`.

Each names a module with `add_arguments(parser)` and `run(arguments)`. The first line of its
docstring is its summary. `train` is no such module, since Hydra reads its arguments.
"""

import argparse
import importlib.metadata
import importlib.util
import pydoc
from collections.abc import Sequence

from framework.core import discovery

ENTRY_POINT_GROUP = "altitude.commands"


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The arguments in `words`, and the command's function as `run`. Only that is imported."""
    points = discovery.entry_points(ENTRY_POINT_GROUP)
    if not words or words[0] not in points.names:
        return _overview(points).parse_args(words)  # which prints help, the version or an error
    module = points[words[0]].load()
    parser = argparse.ArgumentParser(prog=f"altitude {words[0]}", description=module.__doc__)
    module.add_arguments(parser)
    parser.set_defaults(command=words[0], run=module.run)
    return parser.parse_intermixed_args(words[1:])  # a flag may stand between two files


def _overview(points: importlib.metadata.EntryPoints) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("altitude", description="Small, fast models for noisy text.")
    version = importlib.metadata.version("altitude-text")
    parser.add_argument("--version", action="version", version=f"altitude {version}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("train", help="Train a model; see `altitude train --help`.")
    for name in sorted(points.names):
        commands.add_parser(name, help=_summary(points[name].module).replace("%", "%%"))
    return parser


def _summary(module: str) -> str:
    """The first line of the docstring of `module`, which is read and not run."""
    try:
        spec = importlib.util.find_spec(module)
    except Exception:  # a broken plugin mustn't hide the other commands
        spec = None
    if spec is None or spec.origin is None:
        return "Its plugin can't be imported; see `altitude plugins`."
    return pydoc.synopsis(spec.origin) or ""
