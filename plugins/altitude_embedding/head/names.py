"""A class's name and its description, as a vector."""

import re
from collections.abc import Mapping

import numpy as np

from altitude_embedding.encoder.model import Vectors

# An encoder was trained on sentences, and places a bare name less well than the mean of these.
TEMPLATES = ("{}", "This is about {}.", "A question about {}", "an example of {}")


def as_words(label: str) -> str:
    """`lost card` for `lost_card`, `LostCard` or `LOST-CARD`."""
    split = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return " ".join(re.split(r"[\s_\-:/.|]+", split)).strip().lower()


def has_word(label: str) -> bool:
    """Whether `label` could mean anything to an encoder, as `3` and `c1` can't."""
    return re.search(r"[^\W\d]{2}|[\u3040-\u9fff]", as_words(label)) is not None


def phrasings(label: str, description: str) -> list[list[str]]:
    """The texts that stand for a class: a group for its name, and one for its `description`."""
    name = as_words(label) if has_word(label) else ""
    named = [[template.format(name) for template in TEMPLATES]] if name else []
    return named + ([[description]] if description else [])


def class_vector(groups: list[list[str]], vectors: Mapping[str, Vectors]) -> Vectors:
    """The mean of the `vectors` of `phrasings`, in which each of the `groups` counts alike."""
    means = [
        np.mean([vectors[text] for text in group], axis=0, dtype=np.float32) for group in groups
    ]
    return np.asarray(np.mean(means, axis=0), np.float16)
