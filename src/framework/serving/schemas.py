"""The bodies of the server's requests and responses, as it checks them and OpenAPI shows them."""

import codecs
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from framework.core.errors import UserError, excerpt, suggest
from framework.core.options import Options

EXAMPLE = '{"texts": ["some text"]}'


class PredictRequest(BaseModel):
    """Texts, and options that hold for this request alone. An option left out is the server's."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"texts": ["some text"]}]},
    )

    texts: list[str | dict[str, Any]] = Field(
        fail_fast=True, description="Strings, or objects with the model's `text_columns`."
    )
    explain: bool | None = Field(None, description="Add the features behind the labels.")


class Prediction(BaseModel):
    """A record of `altitude predict --format jsonl`, with `probabilities`, `edits` or the like."""

    model_config = ConfigDict(extra="allow")

    text: str
    prediction: Any
    abstained: bool = Field(False, description="Whether the model withheld its answer.")


class PredictResponse(BaseModel):
    """One prediction for each text, in order."""

    predictions: list[Prediction]


class ModelDescription(BaseModel):
    """The model that is being served."""

    id: str | None = Field(description="A digest of the saved model.")
    date: str | None = Field(description="The day on which it was trained, in UTC.")
    plugin: str | None
    predictor: str
    task: str
    text_columns: list[str] = Field(description="The columns of the training data's texts.")
    labels: list[str] | None
    thresholds: dict[str, float] | None = Field(description="The confidence that a label needs.")
    validation_scores: dict[str, Any]
    explains: bool = Field(description="Whether a request may ask to `explain`.")
    max_bytes: int = Field(description="The largest body that a request may have.")
    max_texts: int = Field(description="The most texts that a request may have.")


class Problem(BaseModel):
    """Why a request was refused, and the remedy."""

    detail: str


def request_schema(options: type[Options]) -> type[PredictRequest]:
    """`PredictRequest` with those of a model's `options` that a request may set."""
    fields: dict[str, Any] = {
        name: (field.rebuild_annotation() | None, Field(None, description=field.description))
        for name, field in options.request_fields().items()
    }
    return create_model(
        "PredictRequest", __base__=PredictRequest, __doc__=PredictRequest.__doc__, **fields
    )


def parse(schema: type[PredictRequest], body: bytes) -> tuple[list[Any], dict[str, Any]]:
    """The texts and the options in `body`. A wrong one is refused with its first problem."""
    try:
        content = from_json(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        detail = f"Invalid JSON: {error}. Send UTF-8 JSON such as {EXAMPLE}."
        raise HTTPException(400, detail) from error
    # Checked here, since pydantic would list every one of half a million unknown fields.
    for name in content if isinstance(content, dict) else ():
        if name != "texts" and name not in schema.model_fields:
            choices = suggest(name[:60], schema.model_fields)
            raise UserError(f"There is no field {excerpt(name)}. {choices}")
    try:
        request = schema.model_validate(content)
    except ValidationError as error:
        raise UserError(_first_problem(error)) from error
    options = {name: value for name, value in content.items() if value is not None}
    del options["texts"]
    return request.texts, options


def _first_problem(error: ValidationError) -> str:
    problem = error.errors(include_url=False, include_input=False)[0]
    match problem["loc"]:
        case ("texts", int(index), *_):
            return f"Text {index + 1} is not a string, nor an object of columns."
        case (name, *_) if name != "texts":
            return f"{name}: {problem['msg']}."
    return f"The body must be an object with a list of texts, such as {EXAMPLE}."
