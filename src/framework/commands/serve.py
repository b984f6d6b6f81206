"""Answer HTTP requests with a saved model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.commands import loading
from framework.core.errors import UserError
from framework.serving.server import LocalServer


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("--max-texts", type=int, default=10_000, metavar="N", help="in a request (default: 10000)")
    add("--limit", action="append", default=[], metavar="NAME=N", help="on a text")
    LocalServer.add_arguments(parser)
    loading.add_arguments(parser)


def run(arguments: Namespace) -> None:
    """Serve the model that `arguments` name, until SIGTERM or Ctrl-C."""
    if arguments.max_texts < 1:
        raise UserError("--max-texts must be 1 or more.")
    with LocalServer(arguments) as server:
        from framework.serving import api, service  # which need the extra that was just checked

        model = loading.load_model(arguments)
        ready = service.Service(model, max_bytes=arguments.max_bytes, max_texts=arguments.max_texts)
        app = api.create_app(ready, needs_token=bool(arguments.token))
        greeting = f"Serving {arguments.model} at {server.address} (API docs: /docs)."
        server.run(app, api.PAGE, greeting)
