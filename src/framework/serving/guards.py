"""What every request to a local server passes through: who may ask, and for how much."""

import asyncio
import ipaddress
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# These hold nothing of the model or the data, and a browser can't add a token when it loads them.
OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
OPEN_FOLDER = "/static/"
# The bodies of all open requests and their responses share this much memory. Small ones are
# exempt, so that they go on when it is used up.
SHARED_BYTES = 128_000_000
EXEMPT_BYTES = 256_000
# Watching a request's deadline and client takes a task and a timer. They are started at these
# intervals for the requests that are open, so that most quick ones are spared.
WATCH_SECONDS = 0.05
LINGER_SECONDS = 5


@dataclass(frozen=True)
class Policy:
    """Who may ask, and for how much.

    Attributes:
        token: The bearer token that callers must send, if any.
        host: The name or address at which the server listens, in lower case.
        proxies: The names under which proxies offer it, in lower case.
        loopback: Whether only this machine can connect.
        max_bytes: The largest body that a request may have.
        seconds: The deadline of a request.
    """

    token: str | None
    host: str
    proxies: Collection[str]
    loopback: bool
    max_bytes: int
    seconds: float


class Guard:
    """ASGI middleware that holds the requests for `app` to a `policy`.

    A handler is cancelled at the deadline, and when its client leaves. One that builds a large
    response declares it piece by piece, with `request.state.memory.reserve(size)`.
    """

    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self.app = app
        self.policy = policy
        self.capacity = self.free_bytes = max(SHARED_BYTES, 10 * policy.max_bytes)
        self._unwatched: set[_Exchange] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange(self.policy, receive, send)
        memory = scope["state"]["memory"] = Reservation(self)
        headers = dict(scope["headers"])
        try:
            self._check_source(headers)
            self._check_token(scope["path"], headers)
            await exchange.read_body(int(headers.get(b"content-length", 0)), memory)
            self._unwatched.add(exchange)
            if self._timer is None:
                self._timer = asyncio.get_running_loop().call_later(WATCH_SECONDS, self._watch)
            try:
                await self.app(scope, exchange.receive, exchange.send)
            finally:
                self._unwatched.discard(exchange)
                exchange.stop_watching()
        except HTTPException as refusal:
            await exchange.refuse(refusal)
        except asyncio.CancelledError:  # by the watch, or by uvicorn, which would print a traceback
            late = (
                f"The request took over {self.policy.seconds:g} seconds. "
                "Send less at a time, or start the server with a larger --timeout."
            )
            status, detail = (504, late) if exchange.abandoned else (503, "The server is stopping.")
            await exchange.refuse(HTTPException(status, detail))
        finally:
            memory.release()

    def _watch(self) -> None:
        self._timer = None
        while self._unwatched:
            self._unwatched.pop().start_watching()

    def _check_source(self, headers: dict[bytes, bytes]) -> None:
        """Keep out the pages of other sites, which a browser on this machine would let in."""
        host = headers.get(b"host", b"").decode("latin-1").lower()
        # A site whose name is made to resolve to 127.0.0.1 is its own origin. Only Host shows it.
        if self.policy.loopback and host:
            name = _name_in(f"//{host}")
            if not (_is_loopback(name) or name == self.policy.host or name in self.policy.proxies):
                raise _foreign("host")
        origin = headers.get(b"origin", b"").decode("latin-1").lower()
        # A proxy may rewrite Host, and then only the browser's own verdict is left.
        same = origin.partition("//")[2] == host or headers.get(b"sec-fetch-site") == b"same-origin"
        if origin and not same and _name_in(origin) not in self.policy.proxies:
            raise _foreign("origin")

    def _check_token(self, path: str, headers: dict[bytes, bytes]) -> None:
        token = self.policy.token
        if token is None or path in OPEN_PATHS or path.startswith(OPEN_FOLDER):
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        right = secrets.compare_digest(given.strip(), token.encode(errors="surrogateescape"))
        if not (right and scheme.lower() == b"bearer"):
            detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


class Reservation:
    """One request's part of the memory that all the requests of a `guard` share."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._size = 0

    def reserve(self, size: int) -> None:
        """Account for `size` more bytes until the request ends, or refuse the request."""
        self._size += size
        self._guard.free_bytes -= size
        if self._size > (capacity := self._guard.capacity):
            detail = f"The response would be over {capacity:,} bytes. Send fewer texts at a time."
            raise HTTPException(413, detail)
        if self._guard.free_bytes < 0 and self._size > EXEMPT_BYTES:
            detail = "The server is busy with other large requests. Try again shortly."
            raise HTTPException(503, detail, {"Retry-After": "5"})

    def release(self) -> None:
        """Give back all that was reserved."""
        self._guard.free_bytes += self._size
        self._size = 0


class _Exchange:
    """One request and its response."""

    def __init__(self, policy: Policy, receive: Receive, send: Send) -> None:
        self._policy, self._receive, self._send = policy, receive, send
        self._loop = asyncio.get_running_loop()
        self._due = self._loop.time() + policy.seconds
        self.abandoned = False  # at its deadline, or by its client
        self._task = asyncio.current_task()
        self._body: bytes | None = None
        self._more_body = True
        self._responding = False
        self._watcher: asyncio.Task[None] | None = None

    async def read_body(self, declared: int, memory: Reservation) -> None:
        """Read the whole body, which is refused as soon as it is known to be too large."""
        pieces, size, limit = [], 0, self._policy.max_bytes
        while self._more_body and max(size, declared) <= limit:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "The connection was closed in the middle of the request.")
            self._more_body = message["more_body"]
            memory.reserve(len(message["body"]))
            pieces.append(message["body"])
            size += len(message["body"])
            if self._more_body and self._loop.time() > self._due:
                raise HTTPException(408, "The request's body arrived too slowly.")
        if max(size, declared) > limit:
            raise HTTPException(
                413,
                f"The request is over the limit of {limit:,} bytes. "
                "Send less at a time, or start the server with a larger --max-bytes.",
            )
        self._body = b"".join(pieces)

    def start_watching(self) -> None:
        """From now on, cancel the handler if the deadline passes or the client leaves."""
        self._watcher = self._loop.create_task(self._cancel_when_abandoned())

    def stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def refuse(self, refusal: HTTPException) -> None:
        """Send `refusal`, if no response has begun."""
        if self._responding:
            return
        response = _response(refusal)
        status, headers = response.status_code, response.raw_headers
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": response.body, "more_body": True})
        # Closing a connection with unread data resets it, and a client that is still sending would
        # see a broken pipe in place of the message.
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while self._more_body:
                    self._more_body = (await self._receive()).get("more_body", False)
        await self._send({"type": "http.response.body"})

    async def receive(self) -> Message:
        """ASGI's `receive`, for the application, once the body has been read."""
        if self._body is None:
            return await self._receive()
        body, self._body = self._body, None
        return {"type": "http.request", "body": body}

    async def send(self, message: Message) -> None:
        """ASGI's `send`, for the application."""
        self._responding = True
        await self._send(message)

    async def _cancel_when_abandoned(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._due):
                await self._receive()  # after the body, only a disconnection is left to receive
        assert self._task
        self.abandoned = True
        self._task.cancel()


async def explain(request: Request, error: Exception) -> Response:
    """The handler for what a route raises: an `HTTPException`, or else a user's mistake."""
    return _response(error if isinstance(error, HTTPException) else HTTPException(422, str(error)))


def _response(refusal: HTTPException) -> Response:
    detail = refusal.detail.encode(errors="backslashreplace").decode()  # it may quote a user
    return JSONResponse({"detail": detail}, refusal.status_code, refusal.headers)


@lru_cache(16)
def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    if name in ("127.0.0.1", "localhost") or name.endswith(".localhost"):
        return True
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _foreign(kind: str) -> HTTPException:
    remedy = "If it is yours, start the server with --allow-host NAME."
    return HTTPException(403, f"This request names a foreign {kind}. {remedy}")
