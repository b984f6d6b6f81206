"""The bodies of the server's requests and responses, as it checks them and OpenAPI shows them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from framework.core.errors import excerpt, suggest

EXAMPLE = '{"texts": ["some text"]}'


class PredictRequest(BaseModel):
    """Texts, and options that hold for this request alone. An option left out is the server's."""

    # No option here may name a file, as a normalizer's `dictionary` does: callers would read it.
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"texts": ["some text"]}]},
    )

    texts: list[str] = Field(fail_fast=True)
    top: int | None = Field(None, description="Add this many likeliest labels, with confidences.")
    threshold: float | None = Field(None, description="The confidence needed for a label or edit.")
    min_precision: float | None = Field(
        None, description="Answer only where this share of the answers is right."
    )
    fallback: str | None = Field(None, description="The label of a text that gets no answer.")
    at_least_one: bool | None = Field(
        None, description="A multi-label model gives its likeliest label rather than none."
    )
    explain: bool | None = Field(None, description="Add the features behind the likeliest label.")


class Prediction(BaseModel):
    """A record of `altitude predict --format jsonl`, with `probabilities`, `edits` or the like."""

    model_config = ConfigDict(extra="allow")

    text: str
    prediction: Any


class PredictResponse(BaseModel):
    """One prediction for each text, in order."""

    predictions: list[Prediction]


class ModelDescription(BaseModel):
    """The model that is being served."""

    plugin: str | None
    predictor: str
    task: str
    labels: list[str] | None
    validation_scores: dict[str, Any]
    explains: bool = Field(description="Whether a request may ask to `explain`.")
    max_bytes: int = Field(description="The largest body that a request may have.")
    max_texts: int = Field(description="The most texts that a request may have.")


class Problem(BaseModel):
    """Why a request was refused, and the remedy."""

    detail: str


def first_problem(error: ValidationError) -> tuple[int, str]:
    """The status and message for a body that `error` says is no `PredictRequest`."""
    problems = error.errors(include_url=False, include_input=False)
    problem = min(problems, key=lambda p: p["type"] == "missing")  # a misspelling explains a lack
    match problem["type"], problem["loc"]:
        case "json_invalid", _:
            return 400, f"{problem['msg']}. Send UTF-8 JSON such as {EXAMPLE}."
        case "extra_forbidden", (name,):
            choices = suggest(str(name)[:60], PredictRequest.model_fields)
            return 422, f"There is no field {excerpt(name)}. {choices}"
        case _, ("texts", int(index)):
            return 422, f"Text {index + 1} is not a string."
        case _, (name,) if name != "texts":
            return 422, f"{name}: {problem['msg']}."
    return 422, f"The body must be an object with a list of texts, such as {EXAMPLE}."
