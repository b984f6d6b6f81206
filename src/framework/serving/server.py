"""Running a web application until a signal ends it."""

import gc
import ipaddress
import socket

import uvicorn
from starlette.types import ASGIApp

from framework.core.errors import UserError
from framework.core.interruption import handling_signals

# After a signal, requests have this long to finish: a stalled upload mustn't keep the server alive.
GRACE_SECONDS = 30
# Longer than a load balancer's usual 60, so that it never reuses a connection just being closed.
KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    """A socket that listens at `host` and `port`. With port 0, the system chooses a free one."""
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


def address(listener: socket.socket) -> str:
    """The URL at which `listener` is reached."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    """Whether only this machine can reach `listener`."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve `app` at `listener`. On SIGTERM or Ctrl-C, finish the open requests, and return."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # The model and the imports stay, so collections pass them over, and can be frequent and brief.
    gc.freeze()
    gc.set_threshold(10_000)
    with handling_signals(server.handle_exit):  # uvicorn raises the signal again when it is done
        server.run([listener])
