"""Normalization, as the commands see it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.core.learner import Learner
from framework.core.limits import Limits
from framework.core.results import Evaluation
from framework.formats.reading.source import Source
from framework.tasks.base import Fold, Task
from framework.tasks.comparison import Comparison
from framework.tasks.examples import Inputs
from framework.tasks.normalization import conformance, reading
from framework.tasks.normalization.comparison import compare
from framework.tasks.normalization.evaluation import evaluate
from framework.tasks.normalization.normalizer import Edit, Normalizer, apply_edits
from framework.tasks.normalization.sentences import Sentence
from framework.tasks.normalization.uncertainty import uncertainty


class Normalization(Task[Sentence, Normalizer]):
    """Lexical normalization: each token of a sentence has a right spelling."""

    example = Sentence
    unit = "sentences"
    baseline = "changing nothing"
    sample = "u r gr8"

    def read(self, source: Source) -> list[Sentence]:
        return reading.read_sentences(source)

    def check(
        self, examples: Sequence[Sentence], learner: Learner[Sentence], limits: Limits
    ) -> None:
        if all(sentence.tokens == sentence.gold for sentence in examples):
            raise UserError("The training data changes no token, so there is nothing to learn.")

    def describe(self, examples: Sequence[Sentence]) -> str:
        pairs = [pair for sentence in examples for pair in sentence.pairs]
        changes = [(token, gold) for token, gold in pairs if token != gold]
        return (
            f"{len(pairs):,} tokens, of which {len(changes):,} change, "
            f"in {len(set(changes)):,} different ways."
        )

    def evaluate(
        self, model: Normalizer, examples: Sequence[Sentence], detailed: bool
    ) -> Evaluation:
        return evaluate(model, examples, detailed)

    def compare(
        self, old: Fold[Sentence, Normalizer], new: Fold[Sentence, Normalizer]
    ) -> Comparison:
        return compare(old, new)

    def uncertainty(self, model: Normalizer, texts: list[str]) -> NDArray[np.float64]:
        return uncertainty(model, texts)

    def inputs(self, source: Source) -> Inputs:
        return reading.inputs(source)

    def toy_examples(self, count: int, seed: int) -> list[Sentence]:
        return conformance.toy_examples(count, seed)

    def check_conformance(self, model: Normalizer, twin: Normalizer, odd_texts: list[str]) -> None:
        conformance.check(model, twin, odd_texts)

    def answer(
        self, model: Normalizer, inputs: list[Any], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        if explain:
            raise UserError(
                "--explain is for classifiers. --format jsonl shows a normalizer's edits."
            )
        predictions: list[Any]
        if inputs and isinstance(inputs[0], list):
            predictions = model.predict_tokens(inputs)
            edits = list(map(_token_edits, inputs, predictions))
        else:
            found = model.edits(inputs)
            predictions = list(map(apply_edits, inputs, found))
            edits = [list(map(_record, each)) if detailed else [] for each in found]
        if not detailed:
            return [{"prediction": prediction} for prediction in predictions]
        return [{"prediction": p, "edits": e} for p, e in zip(predictions, edits, strict=True)]


def _record(edit: Edit) -> dict[str, Any]:
    alternatives = [{"replacement": text, "confidence": p} for text, p in edit.alternatives]
    return edit._asdict() | {"alternatives": alternatives}


def _token_edits(tokens: list[str], outputs: list[str]) -> list[dict[str, Any]]:
    """Edits of the tokens joined by single spaces."""
    edits, start = [], 0
    for token, output in zip(tokens, outputs, strict=True):
        end = start + len(token)
        if output != token:
            edits.append({"start": start, "end": end, "original": token, "replacement": output})
        start = end + 1
    return edits


TASK = Normalization()
