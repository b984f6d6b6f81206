"""Conformance checks, for a plugin's own tests. They need the plugin to be installed."""

import pickle
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from framework import tasks
from framework.core.contracts import Splits
from framework.models import saved
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document
from framework.tasks.normalization.sentences import Sentence
from framework.training import entry
from framework.training.config import composing
from framework.training.config.settings import build

__all__ = ["check_data", "check_model"]

_FILLER = ["the", "we", "saw", "it", "today", "and", "then", "some", "more", "there"]
_TOPICS = {"card lost": ["card", "wallet", "stolen"], "007": ["spy", "agent", "martini"]}
_TOPICS |= {"wetter": ["regen", "schnee", "kälte"]}
_SLANG = {"u": "you", "r": "are", "gr8": "great", "thx": "thanks", "idk": "i don't know"}
_ODD_TEXTS = ["", " \t", "?!", "東京 🙂 ñandú", "x" * 300]


def check_model(name: str, overrides: Sequence[str] = ()) -> None:
    """Assert that `model=name` learns a toy task and behaves as users expect of any model."""
    words = [f"model={name}", "trainer=cpu", *overrides]
    task = composing.compose(words).model.task
    examples = _toy_examples(task, 240, seed=1)
    unseen = _toy_examples(task, 40, seed=2)
    texts = [example.text for example in unseen] + _ODD_TEXTS

    trained = entry.fit(words, examples)
    with tempfile.TemporaryDirectory() as scratch:
        saved.save(trained, Path(scratch, "first"), settings={}, scores={})
        model = saved.load(shutil.move(Path(scratch, "first"), Path(scratch, "moved")))
        predictions = model.predict(texts)

        f1 = tasks.named(task).evaluate(model, unseen, detailed=True).scores["f1"]
        assert f1 >= 0.9, f"it doesn't learn a toy task: F1 is {f1:.2f}"
        assert len(predictions) == len(texts), "there must be one answer for each text"
        assert predictions == trained.predict(texts), "the reloaded model answers differently"
        one_by_one = [model.predict([text])[0] for text in texts]
        assert predictions == one_by_one, "an answer depends on the rest of the batch"
        assert model.predict([]) == [], "no texts must give no answers"
        sent = pickle.loads(pickle.dumps(model))
        assert sent.predict(texts) == predictions, "it can't be sent to another process"

        again = entry.fit(words, examples)
        assert again.predict(texts) == predictions, "the same seed gave another model"
        if isinstance(model, Classifier):
            probabilities = model.probabilities(texts)
            assert probabilities.shape == (len(texts), len(_TOPICS)), "one probability a label"
            assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4), "they must sum to 1"
            same = np.allclose(again.probabilities(texts), probabilities, atol=1e-5)
            assert same, "the same seed gave other probabilities"
        else:
            assert predictions[-5:] == _ODD_TEXTS, "text with nothing to fix must stay as it is"


def check_data(name: str, overrides: Sequence[str] = ()) -> None:
    """Assert that `data=name` gives well-formed examples, and the same ones each time."""
    config = composing.plain(composing.compose([f"data={name}", *overrides]))["data"]
    assert config.get("task") in tasks.NAMES, "its config must name its task"
    splits = build("data", config)
    assert isinstance(splits, Splits), "the function must return framework.Splits"
    assert splits.train, "the training split is empty"
    assert build("data", config) == splits, "a second call gave other examples"
    kind = tasks.named(config["task"]).example
    for example in [*splits.train, *(splits.val or ()), *(splits.test or ())]:
        assert isinstance(example, kind), f"{example!r} is no {kind.__name__}"
        if isinstance(example, Sentence):
            assert len(example.tokens) == len(example.gold), f"{example!r} isn't token for token"
        parts: Any = example
        strings = [s for part in parts for s in ([part] if isinstance(part, str) else part)]
        assert all(isinstance(s, str) for s in strings), f"{example!r} holds more than strings"


def _toy_examples(task: str, count: int, seed: int) -> list[Any]:
    rng = random.Random(seed)

    def words(special: Sequence[str]) -> list[str]:
        return rng.sample(rng.choices(special, k=3) + rng.choices(_FILLER, k=4), 7)

    if task == "classification":
        labels = rng.choices(list(_TOPICS), k=count)
        return [Document(" ".join(words(_TOPICS[label])), label) for label in labels]
    sentences = [words(list(_SLANG)) for _ in range(count)]
    return [Sentence(tokens, [_SLANG.get(t, t) for t in tokens]) for tokens in sentences]
