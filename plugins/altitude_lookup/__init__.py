"""The baseline of lexical normalization: each token's most frequent replacement in training."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from framework import (
    Candidate,
    Learner,
    Normalizer,
    Run,
    Sentence,
    TrainingData,
    corrects_case,
    is_sensitive,
)


@dataclass(eq=False)
class LookupTable(Normalizer):
    """Replaces tokens whatever their context.

    Attributes:
        replacements: For a token, its spelling and the share of the token's uses that had it.
    """

    requirements: ClassVar[tuple[str, ...]] = ()

    replacements: dict[str, tuple[str, float]]

    def propose(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        def proposal(token: str) -> Sequence[Candidate]:
            entry = self.replacements.get(token if self.cased else token.lower())
            return [Candidate(*entry)] if entry else ()

        return [list(map(proposal, tokens)) for tokens in sentences]


class LookupLearner(Learner[Sentence]):
    """Counts a `LookupTable`. It has no settings, and chooses nothing on validation data."""

    def fit(self, data: TrainingData[Sentence], run: Run) -> LookupTable:
        run.on_cpu("The lookup table")
        return count_replacements(data.train)

    def refit(self, data: TrainingData[Sentence], run: Run) -> LookupTable:
        return count_replacements(data.examples)


def count_replacements(sentences: list[Sentence]) -> LookupTable:
    """The table of `sentences`, less addresses and long numbers. The first seen wins a tie."""
    cased = corrects_case(sentences)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for token, gold in sentence.folded(cased).pairs:
            spellings[token][gold] += 1
    best = {token: max(counts, key=counts.__getitem__) for token, counts in spellings.items()}
    replacements = {
        token: (spelling, spellings[token][spelling] / spellings[token].total())
        for token, spelling in best.items()
        if spelling != token and not (is_sensitive(token) or is_sensitive(spelling))
    }
    return LookupTable(replacements, cased=cased)
