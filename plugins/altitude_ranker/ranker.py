"""The predicting half: score each token's candidates, then their capitals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from altitude_ranker import capitals
from altitude_ranker.channel import Channel
from altitude_ranker.choices import Chooser
from altitude_ranker.context import Context
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.memory import Memory
from altitude_ranker.spelling import Alphabet, Array
from altitude_ranker.trees import Forest
from altitude_ranker.vectors import Vectors
from altitude_ranker.wordlists import WordList
from framework import Candidate, Normalizer

Place = tuple[int, int]  # a sentence, and a position in it
Beliefs = dict[tuple[str, int], float]  # a form and the tokens that it spans → its probability
BATCH_TOKENS = 10_000
ALTERNATIVES = 4
NEGLIGIBLE = 0.01
LEAST_MASS = 0.4  # where no candidate is believed in, the least bad mustn't look certain


@dataclass(eq=False)
class Ranker(Normalizer):
    languages: list[str]
    letters: str
    typed_letters: str
    word_list: dict[str, Any]
    memory: dict[str, Any]
    rules: dict[str, float]
    vectors: dict[str, Array]
    gate: dict[str, Array]
    scorer: dict[str, Array]
    capitalizer: dict[str, Array]  # empty unless `cased`

    @cached_property
    def chooser(self) -> Chooser:
        parts = WordList(**self.word_list), Memory(**self.memory), Channel(self.rules)
        return Chooser(
            Knowledge(Alphabet(self.letters), *parts, Vectors(**self.vectors)),
            Forest(**self.gate),
            frozenset(self.typed_letters),
        )

    def propose(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        proposals: list[list[Sequence[Candidate]]] = []
        start = size = 0
        for end, tokens in enumerate(sentences, 1):
            size += len(tokens)
            if size >= BATCH_TOKENS or end == len(sentences):
                proposals += self._propose(sentences[start:end])
                start, size = end, 0
        return proposals

    def _propose(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        contexts = [Context(tokens, self.chooser.knowledge) for tokens in sentences]
        beliefs = self._spellings(contexts)
        if self.cased:
            beliefs = self._with_capitals(contexts, beliefs)
        proposals: list[list[Sequence[Candidate]]] = [[()] * len(tokens) for tokens in sentences]
        for (sentence, position), believed in sorted(beliefs.items()):
            token = (contexts[sentence].tokens if self.cased else contexts[sentence].folded)[
                position
            ]
            kept = believed.pop((token, 1), 0.0)
            ranked = sorted(believed.items(), key=lambda item: -item[1])[:ALTERNATIVES]
            if not ranked or proposals[sentence][position]:  # the latter: the tail of a merge
                continue
            scale = max(kept + sum(believed.values()), LEAST_MASS)
            candidates = [Candidate(form, p / scale) for (form, _), p in ranked]
            proposals[sentence][position] = candidates
            if ranked[0][0][1] > 1 and candidates[0].confidence > self.threshold:
                proposals[sentence][position + 1] = [Candidate("", candidates[0].confidence)]
        return proposals

    def _spellings(self, contexts: list[Context]) -> dict[Place, Beliefs]:
        choices, rows = self.chooser.choices(contexts)
        scores = _scores(self.scorer, rows, [len(choice.forms) for choice in choices])
        return {
            (sentence, position): {
                form: p for form, p in zip(forms, scores, strict=False) if p > NEGLIGIBLE
            }
            for sentence, position, forms in choices
        }

    def _with_capitals(
        self, contexts: list[Context], spellings: dict[Place, Beliefs]
    ) -> dict[Place, Beliefs]:
        """P(written form) = P(spelling) · P(capitals | spelling)."""
        groups = []
        rows: list[list[float]] = []
        for sentence, context in enumerate(contexts):
            for position, token in enumerate(context.folded):
                if self.chooser.may_change(token):
                    for (form, span), p in spellings.get(
                        (sentence, position), {(token, 1): 1.0}
                    ).items():
                        options = capitals.variants(
                            context, position, form, self.languages[:1] == ["tr"]
                        )
                        groups.append(((sentence, position), span, p, options))
                        rows += options.values()
        scores = _scores(self.capitalizer, np.array(rows), [len(group[-1]) for group in groups])
        beliefs: dict[Place, Beliefs] = defaultdict(dict)
        for place, span, p, options in groups:
            chances = dict(zip(options, scores, strict=False))
            for option, chance in chances.items():
                if (joint := p * chance / sum(chances.values())) > NEGLIGIBLE:
                    beliefs[place][option, span] = joint
        return beliefs


def _scores(forest: dict[str, Array], rows: Array, sizes: list[int]) -> Iterator[float]:
    return iter(Forest(**forest).probabilities(rows, np.array(sizes)).tolist() if sizes else ())
