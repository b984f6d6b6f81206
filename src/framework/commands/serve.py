"""Answer HTTP requests with a saved model."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading
from framework.core import console
from framework.core.errors import UserError

TOKEN_VARIABLE = "ALTITUDE_TOKEN"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, this machine")
    parser.add_argument(
        "--port", type=int, default=8000, help="default: %(default)s; 0: a free one"
    )
    parser.add_argument(
        "--token",
        default=os.environ.get(TOKEN_VARIABLE),
        help=f"the bearer token to require; ${TOKEN_VARIABLE} keeps it out of the process list",
    )
    group = parser.add_argument_group("limits on a request")
    for flag, default in (("--max-bytes", 5_000_000), ("--max-texts", 10_000)):
        group.add_argument(flag, type=int, default=default, metavar="N", help=f"default: {default}")
    group.add_argument("--limit", action="append", default=[], metavar="NAME=N", help="on a text")
    loading.add_arguments(parser)


def run(arguments: Namespace) -> None:
    """Serve the model that `arguments` name, until SIGTERM or Ctrl-C."""
    _check(arguments)
    try:
        from framework.serving import api, server
    except ModuleNotFoundError as error:
        raise UserError(
            f"Serving needs the package {error.name}. In Altitude's source folder, install the "
            'extra that brings it: pip install ".[serve]"'
        ) from error
    model = loading.load_model(arguments)
    with server.listen(arguments.host, arguments.port) as listener:
        service = api.Service(
            model,
            token=arguments.token,
            max_bytes=arguments.max_bytes,
            max_texts=arguments.max_texts,
        )
        app, address = api.create_app(service), server.address(listener)
        if not (arguments.token or server.is_loopback(listener)):
            console.say(f"Anyone who reaches this port can use the model. Set ${TOKEN_VARIABLE}.")
        console.say(f"Serving {arguments.model} at {address} (API docs: /docs). Ctrl-C stops it.")
        server.run(app, listener)


def _check(arguments: Namespace) -> None:
    # An unset shell variable gives an empty value, which mustn't open the server to everyone.
    if not arguments.host.strip():
        raise UserError("--host is empty. Name an address, such as 127.0.0.1.")
    if arguments.token is not None and arguments.token.split() != [arguments.token]:
        raise UserError(
            f"The token (--token or ${TOKEN_VARIABLE}) is empty or holds white space. "
            "Give one without, or none at all."
        )
    if min(arguments.max_bytes, arguments.max_texts) < 1:
        raise UserError("--max-bytes and --max-texts must be 1 or more.")
