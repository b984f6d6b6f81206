"""The `altitude` command: arguments in, text out. Each subcommand imports only what it needs."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from framework.commands.parser import parse
from framework.core.console import visible
from framework.core.errors import UserError
from framework.core.interruption import Interrupted, handling_signals, interrupt


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with a short message.

    Args:
        argv: The words after `altitude`; by default, the process's.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["-sc"]:  # Hydra's completion script calls the program without its command
        words.insert(0, "train")
    # Imports and corpora make a million objects that stay. Collecting garbage among them would
    # nearly double the time of a small training.
    gc.set_threshold(2_000_000 if words[:1] == ["train"] else 200_000)
    atexit.register(gc.freeze)
    if sys.stdout is None:
        sys.exit("Error: standard output is closed, so the results have nowhere to go.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be beyond the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with handling_signals(interrupt):
            if words[:1] == ["train"]:
                importlib.import_module("framework.training.entry").train(words[1:])
            else:
                arguments = parse(words)
                arguments.run(arguments)
            sys.stdout.flush()
    except UserError as error:
        sys.exit(f"Error: {visible(str(error))}")
    except ModuleNotFoundError as error:
        if (package := (error.name or "framework").partition(".")[0]) == "framework":
            raise
        sys.exit(
            f"Error: altitude {words[0]} needs the package {package}, which isn't installed. An "
            "exported model's environment only predicts and serves. For the rest, install Altitude "
            "with its dependencies, as its README says."
        )
    except MemoryError:
        sys.exit("Error: out of memory. Try a smaller file, or a machine with more.")
    except Interrupted as interruption:
        sys.exit(interruption.status)
    except OSError as error:
        # Python flushes standard output once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            sys.exit(f"Error: {error}")
