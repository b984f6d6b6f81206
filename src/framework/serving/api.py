"""The routes of `altitude serve`. docs/how-to/serve.md describes them.

They are Starlette's own: FastAPI's further layers take longer than a small model does, and would
cost a quarter of the throughput.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from framework.core.errors import UserError
from framework.serving import guards, metrics, openapi, schemas, uploads
from framework.serving.service import Service

PAGE = Path(__file__).with_name("page")
JSON = "application/json"


class _Application(Starlette):
    """Calls its first route without Starlette's middleware and router, for the same reason."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self.router.routes[0]
        assert isinstance(route, Route)
        if scope["path"] != route.path or scope["method"] != "POST":
            await super().__call__(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await route.endpoint(request)
        except (UserError, HTTPException) as error:
            response = await guards.explain(request, error)
        await response(scope, receive, send)


def create_app(service: Service, needs_token: bool) -> Starlette:
    """The application of `service`, with its OpenAPI docs."""
    schema = schemas.request_schema(service.model.options_model)

    async def predict(request: Request) -> Response:
        started = time.perf_counter()
        if request.scope["query_string"]:  # else ?top=3 would be ignored without a word
            raise UserError("Options go in the JSON body, beside texts, not in the address.")
        texts, options = schemas.parse(schema, await request.body())
        slices = []
        async for records in service.answer(texts, **options):
            slices.append(to_json(records, inf_nan_mode="null", fallback=_plain)[1:-1])
            request.state.memory.reserve(len(slices[-1]))
        service.metrics.durations.observe(time.perf_counter() - started)
        return _predictions(slices)

    async def predict_file(request: Request) -> Response:
        chosen = request.query_params.get
        name, content = chosen("name", "texts.csv"), await request.body()
        upload = uploads.Upload(name, content, chosen("text_column"), chosen("sheet"))
        messages = uploads.answer(service, upload, request.state.memory)
        return StreamingResponse(messages, media_type="application/x-ndjson")

    async def model(request: Request) -> Response:
        return Response(service.description.model_dump_json(), media_type=JSON)

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def figures(request: Request) -> Response:
        content = await asyncio.to_thread(service.metrics.render)
        return Response(content, media_type=metrics.MEDIA_TYPE)

    routes = [
        Route("/predict", predict, methods=["POST"]),
        Route("/predict/file", predict_file, methods=["POST"]),
        Route("/model", model),
        Route("/health", health),
        Route("/metrics", figures),
    ]
    return _Application(routes=[*routes, *openapi.routes(schema, needs_token)])


def _predictions(slices: list[bytes]) -> Response:
    """The response with these runs of JSON records. Many are sent as fast as the client reads."""
    head, tail = b'{"predictions":[', b"]}"
    if len(slices) < 2:
        return Response(b"".join([head, *slices, tail]), media_type=JSON)

    async def pieces() -> AsyncIterator[bytes]:
        for number, piece in enumerate(slices):
            yield (b"," if number else head) + piece
        yield tail

    return StreamingResponse(pieces(), media_type=JSON)


def _plain(value: Any) -> Any:
    """What JSON holds for a value that it has no type for, such as one of NumPy's."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
