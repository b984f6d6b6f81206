"""The settings of `model=dropout`, and the rules for those that are left to the data.

The rules were chosen on validation data of the development corpora in docs/results/classifier.md.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)
from pydantic.dataclasses import dataclass

Rate = Annotated[float, Field(ge=0, lt=1)]
Method = Literal["dual", "marginalized", "sampled"]

DROPOUT_PATH = (0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0)
SAMPLED_TEXTS = 1_000
SHORT_BYTES = 400  # in UTF-8, where a Chinese character is about as long as half a word
QUERY_CHARACTERS = 70
SMALL_CHARACTERS = 200_000
LARGE_CHARACTERS = 12_000_000
MANY_CLASSES = 16


@dataclass(config=ConfigDict(coerce_numbers_to_str=True), kw_only=True)
class Settings:
    """conf/model/dropout.yaml says what each setting means."""

    dropout_rate: Rate | Literal["auto"] | None = None
    dropout_path: Annotated[Sequence[Rate], Field(min_length=1)] = DROPOUT_PATH
    noise: Literal["binomial", "blankout"] = "binomial"
    method: Annotated[Method, BeforeValidator(lambda name: name or "dual")] = "dual"
    l2: NonNegativeFloat | None = None
    idf_power: NonNegativeFloat | None = None
    nb_power: NonNegativeFloat | None = None
    class_weight: Literal["balanced", "none"] | dict[str, PositiveFloat] | None = None
    recalibrate: bool = True
    calibrate: bool = True
    word_ngrams: Annotated[int, Field(ge=1, le=8)] | None = None
    char_ngrams: Annotated[int, Field(ge=0, le=12)] | None = None
    min_char_ngrams: Annotated[int, Field(ge=2, le=12)] | None = None
    pair_window: Annotated[int, Field(ge=0, le=32)] | None = None
    edges: bool | None = None
    counts: bool | Literal["log"] | None = None
    min_count: PositiveInt | None = None
    length_power: Annotated[float, Field(ge=0, le=1)] = 0.5
    max_megabytes: PositiveFloat | None = None
    epochs: PositiveInt = 100
    tolerance: NonNegativeFloat | None = None
    learning_rate: PositiveFloat = 0.03
    batch_size: PositiveInt = 256
    patience: PositiveInt | None = None
    hints: bool = True


def _are_short(texts: Sequence[str]) -> bool:
    """Whether the mean of `texts` is a few sentences at most."""
    sample = texts[:: max(1, len(texts) // SAMPLED_TEXTS)]
    size = sum(len(text.encode("utf-8", "surrogatepass")) for text in sample)
    return size < SHORT_BYTES * len(sample)


def suited_to(
    texts: Sequence[str], classes: int, multilabel: bool, taught: bool, method: str
) -> dict[str, Any]:
    """The defaults of `method` for `texts` in so many `classes`, `multilabel`, `taught` or not."""
    characters = sum(map(len, texts))
    short, large = _are_short(texts), characters > LARGE_CHARACTERS
    # Parts of words help wherever they are affordable, and most where a text has few words.
    subwords = characters <= LARGE_CHARACTERS * (4 if short else 1)
    are_queries = characters < QUERY_CHARACTERS * len(texts)
    features = {
        "word_ngrams": 2 if subwords else 3,
        "char_ngrams": 5 if subwords else 0,
        # Nearly every long text has the shortest ones, which costs time for each class.
        "min_char_ngrams": 2 if short or classes <= MANY_CLASSES else 4,
        # In a query of a few words, those that go together tell much, such as `card` and `lost`.
        # A student gains nothing by them, and would predict a third slower.
        "pair_window": 8 if are_queries and not (large or taught) else 0,
        "min_count": 1 + (characters > SMALL_CHARACTERS) + large,
    }
    if method == "dual":
        return features | {
            "edges": short,
            "counts": "log",
            # In a short text even `not` or `when` may decide. In a long one they are filler.
            "dropout_rate": 0.35 if short else 0.25,
            "idf_power": 0.5 if short else 1.0,
            "nb_power": 0.5,
            "class_weight": "balanced",
            "tolerance": 0.1 if multilabel else 0.2,  # rare labels take longer to settle
        }
    return features | {
        "edges": False,
        "counts": False,
        "dropout_rate": 0.6 if short else 0.5,
        "l2": round(0.11 * math.sqrt(len(texts) / classes), 3),
        "idf_power": 0.0,
        "nb_power": 1.0,
        "class_weight": "none" if multilabel else "balanced",
        "tolerance": 0.02,
    }
