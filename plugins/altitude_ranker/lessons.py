"""The rows that the trees learn from.

A sentence's features come from the counts of the *other* folds. From its own, every right answer
would look familiar, and the trees would learn to trust what a new sentence never offers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from altitude_ranker import capitals, features
from altitude_ranker.choices import Chooser
from altitude_ranker.context import Context
from altitude_ranker.memory import steps
from altitude_ranker.spelling import Array, fold
from framework import Sentence


class Rows(NamedTuple):
    features: Array
    targets: Array
    weights: Array
    sizes: Array  # of the runs of rows that are rivals

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        used = [part for part in parts if len(part.targets)] or parts[:1]
        return cls(*map(np.concatenate, zip(*used, strict=True)))


@dataclass
class Fold:
    """Held-out sentences with the places in them to learn from: (sentence, position, span)."""

    chooser: Chooser
    sentences: list[Sentence]
    places: list[tuple[int, int, int]]
    weight: float

    @classmethod
    def of(cls, chooser: Chooser, sentences: list[Sentence]) -> "Fold":
        places = [
            (s, i, span) for s, sentence in enumerate(sentences) for i, span in steps(sentence)
        ]
        return cls(chooser, sentences, places, 1.0)

    def __post_init__(self) -> None:
        self.contexts = [Context(tokens, self.chooser.knowledge) for tokens, _ in self.sentences]
        self.answers = {
            (s, i): (fold(self.sentences[s].gold[i]), span)
            for s, i, span in self.places
            if self.chooser.may_change(self.contexts[s].folded[i]) and self.sentences[s].gold[i]
        }

    def gate_rows(self) -> Rows:
        """Does the token's spelling change?"""
        tokens = [self.contexts[s].folded[i] for s, i in self.answers]
        changes = [
            span == 1 and form != t
            for t, (form, span) in zip(tokens, self.answers.values(), strict=True)
        ]
        index = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
        rows = (
            features.of_tokens(list(index), self.chooser.knowledge) if index else np.empty((0, 0))
        )
        return self._rows(
            rows[[index[token] for token in tokens]], [[change] for change in changes]
        )

    def scorer_rows(self) -> Rows:
        """Which candidate is the right one?"""
        choices, rows = self.chooser.choices(self.contexts, self.answers)
        return self._rows(
            rows, [[form == self.answers[s, i] for form in forms] for s, i, forms in choices]
        )

    def capital_rows(self, dotted_i: bool) -> Rows:
        """How is the right form written?"""
        rows: list[list[float]] = []
        targets = []
        for (s, i), (form, _) in self.answers.items():
            options = capitals.variants(self.contexts[s], i, form, dotted_i)
            rows += options.values()
            targets.append([option == self.sentences[s].gold[i] for option in options])
        return self._rows(np.array(rows, np.float32), targets)

    def _rows(self, rows: Array, runs: list[list[bool]]) -> Rows:
        targets = np.array([target for run in runs for target in run], bool)
        sizes = np.array(list(map(len, runs)), np.int64)
        return Rows(rows, targets, np.full(len(targets), self.weight), sizes)
