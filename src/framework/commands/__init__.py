"""The `altitude` command: arguments in, text out. Each subcommand imports only what it needs."""

import atexit
import errno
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
    # Imports and corpora make a million objects that stay; collecting among them is wasted time.
    gc.set_threshold(2_000_000 if words[:1] == ["train"] else 200_000)
    atexit.register(gc.freeze)
    _stand_in_for_closed_streams(output_matters=words[:1] != ["train"])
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
            "from its source: pip install ."
        )
    except MemoryError:
        sys.exit("Error: out of memory. Try a smaller file, or a machine with more.")
    except Interrupted as interruption:
        sys.exit(interruption.status)
    except OSError as error:
        # Python flushes standard output once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EBADF:
            sys.exit("Error: standard output is closed, so the results have nowhere to go.")
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            sys.exit(f"Error: {error}")


def _stand_in_for_closed_streams(output_matters: bool) -> None:
    """Python has None for a stream that is closed at its start, which libraries don't expect.

    Notices are then dropped. Input and results fail as on any closed file, since their stand-ins
    are open the wrong way round.
    """
    output = os.O_RDONLY if output_matters else os.O_WRONLY
    streams = (("stdin", os.O_WRONLY, "r"), ("stdout", output, "w"), ("stderr", os.O_WRONLY, "w"))
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))
