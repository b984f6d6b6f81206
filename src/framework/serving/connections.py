"""The limits on a connection that uvicorn lacks.

uvicorn starts its only timer after a response, and with httptools it takes headers of any size.
Hypercorn has both limits, but spends nearly three times the CPU on a request. Granian has them too,
but running it inside another program is experimental.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 65_536
MAX_PIPELINED_REQUESTS = 100
# The limits above are checked after each piece of this size.
PIECE_BYTES = 16_384

_HEADER_TOO_LARGE = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\n"
    b"content-length: 0\r\nconnection: close\r\n\r\n"
)


class _PairedWrites:
    """A `transport` that sends a response's header and body in one system call, and not two."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._held:
            self._held += data
            self._flush()
        else:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


class Connection(HttpToolsProtocol):
    """Drops a client that stalls while it sends or reads, or whose header has no end.

    Args:
        stall_seconds: How long a client may take over a header, or pause in a body.
        request_seconds: How long the application may take over a request.
        **arguments: Those that uvicorn gives its protocols.
    """

    def __init__(self, stall_seconds: float, request_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = stall_seconds
        self._idle_seconds = request_seconds + self.timeout_keep_alive
        self._bytes_outside_body = 0
        self._unsent_bytes = 0
        self._last_sent = self.loop.time()
        self._input_due = self.loop.time() + stall_seconds

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _PairedWrites(transport, self.loop)))
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), PIECE_BYTES):
            piece = data[start : start + PIECE_BYTES]
            self._bytes_outside_body += len(piece)
            super().data_received(piece)
            if self._bytes_outside_body >= MAX_HEADER_BYTES:
                self.transport.write(_HEADER_TOO_LARGE)
                self.transport.close()
            elif len(self.pipeline) > MAX_PIPELINED_REQUESTS:
                self.transport.close()
            if self.transport.is_closing():
                return

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._input_due = self.loop.time() + self._stall_seconds

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._bytes_outside_body = 0
        if not self.cycle.response_complete:  # the body of a refused request earns no more time
            self._input_due = self.loop.time() + self._stall_seconds

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._bytes_outside_body = 0
        self._input_due = self.loop.time() + self._idle_seconds

    def _watch(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent_bytes:
            self._unsent_bytes, self._last_sent = unsent, now
        self._timer = self.loop.call_later(self._stall_seconds / 10, self._watch)
        if now > min(self._input_due, self._last_sent + self._stall_seconds):
            self.transport.abort()
