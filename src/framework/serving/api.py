"""A model as a web application. docs/how-to/serve.md describes its routes."""

import asyncio
import codecs
import importlib.metadata
import secrets
from contextlib import suppress
from importlib import resources
from typing import Any

from fastapi import Request, Response, Security
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from framework import tasks
from framework.core import discovery
from framework.core.errors import UserError
from framework.core.predictor import Predictor
from framework.serving import schemas
from framework.serving.batching import Batcher, Options, Record

# Enough text for a model to compile what it would otherwise compile during some later request.
WARM_UP_TEXTS = 64
WARM_UP_CHARACTERS = 10_000
LINGER_SECONDS = 5


class Service:
    """The endpoints for one model, which is warmed up before this returns.

    Args:
        model: What `framework.load` returned.
        token: The bearer token that callers must send, if any.
        max_bytes: The largest body that a request may have.
        max_texts: The most texts that a request may have.
    """

    def __init__(
        self, model: Predictor, *, token: str | None, max_bytes: int, max_texts: int
    ) -> None:
        self.token = token
        self._model = model
        self._task = tasks.named(model.task)
        self._batcher = Batcher(self._answer)
        self._warm_up()
        plugin = discovery.providing(type(model).__module__)
        self._description = schemas.ModelDescription(
            plugin=plugin.name if plugin else None,
            predictor=type(model).__name__,
            task=model.task,
            labels=getattr(model, "labels", None),
            validation_scores=model.saved_metadata.get("validation_scores") or {},
            explains=self._can_explain(),
            max_bytes=max_bytes,
            max_texts=max_texts,
        )

    async def predict(self, request: Request) -> Response:
        """Answer for each text, as `altitude predict --format jsonl` does."""
        self._authorize(request)
        body = await self._read(request)
        options = tuple(body.model_dump(exclude={"texts"}, exclude_none=True).items())
        try:
            records = await self._batcher.answer(body.texts, options)
        except UserError as error:
            raise RefusedError(422, str(error)) from error
        content = to_json({"predictions": records}, inf_nan_mode="null", fallback=_plain)
        return Response(content, media_type="application/json")

    async def model(self, request: Request) -> schemas.ModelDescription:
        """Describe the model, and the limits on a request."""
        self._authorize(request)
        return self._description

    async def health(self) -> dict[str, str]:
        """Answer once the model is loaded and warm. This needs no token."""
        return {"status": "ok"}

    def _answer(self, texts: list[str], options: Options) -> list[Record]:
        adjustments = dict(options)
        explain = adjustments.pop("explain", False)
        model = self._model.with_options(**adjustments) if adjustments else self._model
        texts = model.limits.checked(texts)
        answers = self._task.answer(model, texts, True, explain) if texts else []
        return [{"text": text, **answer} for text, answer in zip(texts, answers, strict=True)]

    def _warm_up(self) -> None:
        sample = f"{self._task.sample} "
        text = sample * (WARM_UP_CHARACTERS // (WARM_UP_TEXTS * len(sample)) + 1)
        self._answer([text[: self._model.limits.document_characters]] * WARM_UP_TEXTS, ())

    def _can_explain(self) -> bool:
        try:
            (record,) = self._answer([self._task.sample], (("explain", True),))
        except UserError:
            return False
        return "explanation" in record

    def _authorize(self, request: Request) -> None:
        if self.token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        right = secrets.compare_digest(given.strip().encode("latin-1"), self.token.encode())
        if not (right and scheme.lower() == "bearer"):
            message = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
            raise RefusedError(401, message)

    async def _read(self, request: Request) -> schemas.PredictRequest:
        if request.scope["query_string"]:  # else ?top=3 would be ignored without a word
            raise RefusedError(
                422, "Options go in the JSON body, beside texts, not in the address."
            )
        content = await _content(request, self._description.max_bytes)
        try:
            body = schemas.PredictRequest.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
        except ValidationError as error:
            raise RefusedError(*schemas.first_problem(error)) from error
        if len(body.texts) > (limit := self._description.max_texts):
            raise RefusedError(
                413,
                f"The request has {len(body.texts):,} texts, over the limit of {limit:,}. "
                "Send fewer at a time, or start the server with a larger --max-texts.",
            )
        return body


def create_app(service: Service) -> ASGIApp:
    """The ASGI application of `service`, with its OpenAPI docs and a page to try the model on."""
    version = importlib.metadata.version("altitude-text")
    app = FastAPIOffline(title="Altitude", version=version, redoc_url=None)
    # The service checks the token itself. This only tells OpenAPI that there is one.
    protected = [Security(HTTPBearer(auto_error=False))] if service.token else []
    body = {"application/json": {"schema": schemas.PredictRequest.model_json_schema()}}
    app.add_api_route(
        "/predict",
        service.predict,
        methods=["POST"],
        dependencies=protected,
        response_model=schemas.PredictResponse,
        responses={"4XX": {"model": schemas.Problem, "description": "Refused"}},
        openapi_extra={"requestBody": {"required": True, "content": body}},
    )
    app.add_api_route("/model", service.model, dependencies=protected)
    app.add_api_route("/health", service.health)
    page = resources.files("framework.serving").joinpath("page.html").read_text("utf-8")
    app.add_route("/", lambda request: HTMLResponse(page), include_in_schema=False)
    app.add_exception_handler(RefusedError, _refuse)

    async def with_shortcut(scope: Scope, receive: Receive, send: Send) -> None:
        """FastAPI's routing takes longer than a small model, so predictions go round it."""
        if (scope.get("method"), scope.get("path")) != ("POST", "/predict"):
            await app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await service.predict(request)
        except RefusedError as error:
            response = await _refuse(request, error)
        await response(scope, receive, send)

    return with_shortcut


class RefusedError(Exception):
    """A request that gets the 4xx `status`, and `detail` as its message."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class _EarlyResponse(JSONResponse):
    """Is sent at once, and then discards the rest of the request's body for a while.

    Closing a connection with unread data resets it, and a client that is still sending would see
    a broken pipe in place of the message.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, headers = self.status_code, self.raw_headers
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, RefusedError)
    kind = JSONResponse if getattr(request.state, "all_read", False) else _EarlyResponse
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
    return kind({"detail": str(error)}, error.status, headers)


async def _content(request: Request, limit: int) -> bytes:
    """The request's body, which is refused as soon as it is known to exceed `limit` bytes."""
    content, more = bytearray(), True
    size = int(request.headers.get("content-length", 0))
    while more and size <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise RefusedError(400, "The connection was closed in the middle of the request.")
        content += message.get("body", b"")
        size, more = len(content), message.get("more_body", False)
    request.state.all_read = not more
    if size > limit:
        raise RefusedError(
            413,
            f"The request is over the limit of {limit:,} bytes. "
            "Send fewer texts at a time, or start the server with a larger --max-bytes.",
        )
    return bytes(content)


def _plain(value: Any) -> Any:
    """What JSON holds for a value that it has no type for, such as one of NumPy's."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
