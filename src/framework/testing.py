"""Conformance checks, for a plugin's own tests. They need the plugin to be installed."""

import itertools
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from framework import tasks
from framework.core.data import Splits
from framework.storage import saved
from framework.training.config import jobs
from framework.training.config.building import build
from framework.training.in_memory import fit, is_typed

__all__ = ["check_data", "check_model"]

_ODD_TEXTS = ["", " \t", "?!", "東京 🙂 ñandú", "x" * 300]
_THREADS = 4
_CALLS_A_TURN = 23


def check_model(name: str, overrides: Sequence[str] = ()) -> None:
    """Assert that a model learns its task's toy data, and behaves as users expect of any model.

    Args:
        name: Its option in the group `model`.
        overrides: Further settings, such as smaller sizes.
    """
    words = [f"model={name}", "trainer=cpu", *overrides]
    task = tasks.named(jobs.composed(words).settings.task)
    examples, unseen = task.toy_examples(240, seed=1), task.toy_examples(40, seed=2)
    texts = [example.text for example in unseen] + _ODD_TEXTS

    trained = fit(words, examples)
    with tempfile.TemporaryDirectory() as scratch:
        saved.save(trained, Path(scratch, "first"))
        folder = shutil.move(Path(scratch, "first"), Path(scratch, "moved"))
        model = saved.load(folder)
        predictions = model.predict(texts)

        objective = task.objective
        score = task.evaluate(model, unseen, detailed=True).scores[objective.score]
        learned = objective.gain(score) >= objective.gain(task.toy_score)
        assert learned, f"it doesn't learn a toy task: {objective.score} is {score:.2f}"
        assert len(predictions) == len(texts), "there must be one answer for each text"
        assert predictions == trained.predict(texts), "the reloaded model answers differently"
        one_by_one = [model.predict([text])[0] for text in texts]
        assert predictions == one_by_one, "an answer depends on the rest of the batch"
        assert model.predict([]) == [], "no texts must give no answers"
        sent = pickle.loads(pickle.dumps(model))
        assert sent.predict(texts) == predictions, "it can't be sent to another process"
        _check_threads(saved.load(folder), texts, predictions)

        twin = fit(words, examples)
        assert twin.predict(texts) == predictions, "the same seed gave another model"
        task.check_conformance(model, twin, _ODD_TEXTS)


def check_data(name: str, overrides: Sequence[str] = ()) -> None:
    """Assert that a data plugin gives valid examples, and the same ones each time.

    Args:
        name: Its option in the group `data`.
        overrides: Further settings, such as its files.
    """
    config = jobs.composed([f"data={name}", *overrides]).settings.data
    assert "task" in config, "its config must name its task"
    task = tasks.named(config["task"])
    splits = build("data", config)
    assert isinstance(splits, Splits), "the function must return framework.Splits"
    assert splits.train, "the training split is empty"
    assert build("data", config) == splits, "a second call gave other examples"
    for example in [*splits.train, *(splits.val or ()), *(splits.test or ())]:
        assert isinstance(example, task.example), f"{example!r} is no {task.example.__name__}"
        assert is_typed(example), f"{example!r} holds more than strings"
        lengths = {len(part) for part in example if isinstance(part, list)}  # type: ignore[attr-defined]
        assert len(lengths) <= 1, f"{example!r} isn't token for token"


def _check_threads(model: Any, texts: list[str], expected: list[Any]) -> None:
    """Threads share a model that has just been loaded, each starting at another text."""
    calls = itertools.count()

    def give_way(*_: Any) -> None:
        """Left alone, a short prediction would end before another thread got a turn."""
        if next(calls) % _CALLS_A_TURN == 0:
            time.sleep(1e-5)

    starts = [i * len(texts) // (2 * _THREADS) for i in range(2 * _THREADS)]
    try:
        with ThreadPoolExecutor(_THREADS, initializer=sys.setprofile, initargs=(give_way,)) as pool:
            answers = list(pool.map(lambda i: model.predict(texts[i:] + texts[:i]), starts))
    except Exception as error:
        raise AssertionError(f"it isn't safe in threads: {error!r}") from error
    right = [expected[i:] + expected[:i] for i in starts]
    assert answers == right, "it isn't safe in threads: they get other answers"
