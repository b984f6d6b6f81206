"""A guarded web server for one application. Its libraries are imported only when it runs."""

import ipaddress
import os
import socket
import threading
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from framework.core import console
from framework.core.errors import UserError
from framework.core.extras import missing_extra
from framework.core.interruption import handling_signals

if TYPE_CHECKING:
    from starlette.applications import Starlette

PACKAGES = ("fastapi", "fastapi_offline", "httptools", "prometheus_client", "uvicorn")
TOKEN_VARIABLE = "ALTITUDE_TOKEN"
STALL_SECONDS = 10
# Longer than a load balancer's usual 60, so that it never reuses a connection just being closed.
KEEP_ALIVE_SECONDS = 75
# After a signal, open requests have this long to finish. `docker stop` kills after ten seconds.
GRACE_SECONDS = 6
THREAD_GRACE_SECONDS = 2


class LocalServer:
    """Serves a command's Starlette or FastAPI application and its page, with the shared guards.

    It listens from the start, so that a port in use is found before any long work. Use it in a
    `with` block, which closes the port.

    Args:
        arguments: A command's, with those of `add_arguments`.

    Attributes:
        address: The server's URL.
    """

    def __init__(self, arguments: Namespace) -> None:
        _check(arguments)
        if not all(map(find_spec, PACKAGES)):
            raise missing_extra("serve", "Serving")
        self._arguments = arguments
        self._listener = _listen(arguments.host, arguments.port)
        host, port = self._listener.getsockname()[:2]
        self._loopback = ipaddress.ip_address(host).is_loopback
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.close()

    @staticmethod
    def add_arguments(parser: ArgumentParser) -> None:
        """Add the server's flags to `parser`."""
        add = parser.add_argument_group("the server").add_argument
        add("--host", default="127.0.0.1", help="default: %(default)s, this machine")
        add("--port", type=int, default=8000, help="default: %(default)s; 0: a free one")
        add(
            "--token",
            default=os.environ.get(TOKEN_VARIABLE),
            help=f"the bearer token to require; ${TOKEN_VARIABLE} keeps it out of the process list",
        )
        add(
            "--allow-host",
            action="append",
            default=[],
            metavar="NAME",
            help="a name under which a proxy offers the server; may be repeated",
        )
        add(
            "--max-bytes",
            type=int,
            default=5_000_000,
            metavar="N",
            help="in a request (default: %(default)s)",
        )
        add(
            "--timeout",
            type=float,
            default=60,
            metavar="SECONDS",
            help="for a request (default: %(default)s)",
        )

    def run(self, app: "Starlette", page: Path, greeting: str) -> None:
        """Serve until SIGTERM or Ctrl-C.

        Args:
            app: The routes. A `UserError` that one raises is answered with status 422.
            page: A folder with index.html, and scripts and styles that it finds under static/,
                beside style.css and common.js.
            greeting: What to tell the user once the server is ready.
        """
        import uvicorn
        from starlette.exceptions import HTTPException

        from framework.serving import connections, guards, pages

        given = self._arguments
        pages.add_page(app, page)
        app.add_exception_handler(UserError, guards.explain)
        app.add_exception_handler(HTTPException, guards.explain)
        policy = guards.Policy(
            token=given.token,
            host=given.host.lower(),
            proxies={name.lower() for name in given.allow_host},
            loopback=self._loopback,
            max_bytes=given.max_bytes,
            seconds=given.timeout,
        )
        stall_seconds = min(STALL_SECONDS, given.timeout)
        protocol: Any = partial(connections.Connection, stall_seconds, given.timeout)
        config = uvicorn.Config(
            guards.Guard(app, policy),
            http=protocol,
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        if not (given.token or self._loopback):
            console.say(f"Anyone who reaches this port can use it. Set ${TOKEN_VARIABLE}.")
        with handling_signals(server.handle_exit):  # uvicorn raises the signal again at its end
            console.say(f"{greeting} Ctrl-C stops it.")
            server.run([self._listener])
        # A thread can't be killed, and Python would wait for one that is deep in a model.
        last_resort = threading.Timer(THREAD_GRACE_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()


def _check(arguments: Namespace) -> None:
    # An unset shell variable gives an empty value, which mustn't open the server to everyone.
    if not arguments.host.strip():
        raise UserError("--host is empty. Name an address, such as 127.0.0.1.")
    if arguments.token is not None and arguments.token.split() != [arguments.token]:
        raise UserError(
            f"The token (--token or ${TOKEN_VARIABLE}) is empty or holds white space. "
            "Give one without, or none at all."
        )
    for name in arguments.allow_host:
        if not name or "/" in name or "*" in name or name.count(":") == 1:
            raise UserError(f"--allow-host takes a bare name such as example.com, not {name!r}.")
    if not (arguments.max_bytes > 0 and 0 < arguments.timeout < float("inf")):
        raise UserError("--max-bytes and --timeout must be positive numbers.")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(
            f"Can't listen at {host}, port {port}: {reason}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, a response's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
