"""The API's description, and Swagger's page for it. All links are relative, for proxies' sake."""

import importlib.metadata
from typing import Any

from fastapi.openapi.docs import get_swagger_ui_html
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from framework.serving.schemas import ModelDescription, PredictResponse, Problem

REFERENCE = "#/components/schemas/{model}"


def routes(request: type[BaseModel], needs_token: bool) -> list[BaseRoute]:
    """Those of the docs, for a server whose /predict takes a `request`."""
    page = get_swagger_ui_html(
        title="Altitude's API",
        openapi_url="openapi.json",
        swagger_js_url="static/swagger/swagger-ui-bundle.js",
        swagger_css_url="static/swagger/swagger-ui.css",
        swagger_favicon_url="static/swagger/favicon.png",
    )
    return [
        Route("/docs", page, methods=["GET"]),
        Route("/openapi.json", JSONResponse(_document(request, needs_token)), methods=["GET"]),
        Mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")])),
    ]


def _document(request: type[BaseModel], needs_token: bool) -> dict[str, Any]:
    def content(model: type[BaseModel]) -> dict[str, Any]:
        return {"application/json": {"schema": {"$ref": REFERENCE.format(model=model.__name__)}}}

    def operation(summary: str, answer: type[BaseModel] | None = None) -> dict[str, Any]:
        answered = {"description": "Answered", "content": content(answer) if answer else {}}
        refused = {"description": "Refused", "content": content(Problem)}
        return {"summary": summary, "responses": {"200": answered, "4XX": refused}}

    predict = operation("Answer as altitude predict --format jsonl does", PredictResponse)
    predict["requestBody"] = {"required": True, "content": content(request)}
    models = (request, PredictResponse, ModelDescription, Problem)
    _, schemas = models_json_schema([(m, "validation") for m in models], ref_template=REFERENCE)
    bearer = {"token": {"type": "http", "scheme": "bearer"}} if needs_token else {}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Altitude", "version": importlib.metadata.version("altitude-text")},
        "servers": [{"url": "."}],
        "security": [{name: []} for name in bearer],
        "paths": {
            "/predict": {"post": predict},
            "/model": {"get": operation("Describe the model, and the limits", ModelDescription)},
            "/health": {"get": operation("Answer once the model is warm") | {"security": []}},
            "/metrics": {"get": operation("Counts, durations and drift, for Prometheus")},
        },
        "components": {"schemas": schemas["$defs"], "securitySchemes": bearer},
    }
