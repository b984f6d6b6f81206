"""Rescoring doubtful tokens with a masked-word model.

A candidate with the probability p gets the odds pᵃ exp(b PMI). Its PMI is the log of its
probability in the gap, by that model, over its frequency in the language.
"""

import math
from typing import Any

import numpy as np

from altitude_ranker.features.context import Batch, Probabilities
from altitude_ranker.language import trigrams
from altitude_ranker.language.spelling import LONGEST
from altitude_ranker.raw_text import best_spellings, rescaled

TREES_WEIGHT, CONTEXT_WEIGHT = 0.9, 0.7  # a and b
DOUBTFUL = 0.01  # the model is asked if two of a token's candidates are likelier than this
DOUBTFUL_SLANG = 0.25  # it has read little chat
JARGON = 0.8  # nor about an unknown word that is this likely to be meant, which it can't argue for
UNKNOWN_FIT = 0.25  # the PMI of any other unknown word, as a share of its best rival's
CONTEXT_WORDS = 6  # on either side


def rescore(batch: Batch, likely: Probabilities, model: Any) -> None:
    """Ask a masked-word `model` about the doubtful tokens, and weigh its answers in."""
    best, word_list = best_spellings(likely), batch.resources.word_list
    doubtful, gaps = [], []
    for position, text in zip(best, batch.sentence_at(np.array(list(best))).tolist(), strict=True):
        chances, token = likely[position], batch.folded[position]
        least = DOUBTFUL_SLANG if token in word_list.slang else DOUBTFUL
        if sum(p > least for p in chances.values()) < 2:
            continue
        if chances.get((token, 1), 0) > JARGON and not trigrams.is_known(token):
            continue
        if _may_be_shorthand(batch, position) and chances.get((token, 1), 0) > DOUBTFUL_SLANG:
            del likely[position]
            continue
        start = max(position - CONTEXT_WORDS, batch.starts[text])
        end = min(position + 1 + CONTEXT_WORDS, batch.starts[text + 1] - 1)
        before, after = (
            " ".join(best.get(p, batch.tokens[p][:LONGEST]) for p in side)
            for side in (range(start, position), range(position + 1, end))
        )
        if before or after:  # a word on its own has no context to read
            doubtful.append(position)
            gaps.append((before, after, [spelling for spelling, _ in chances]))

    for position, scores in zip(doubtful, model.log_probabilities(gaps), strict=True):
        chances, token = likely[position], batch.folded[position]
        pmi = {
            spelling: score - (max(word_list.entry(spelling)[0], 2) - 9) * math.log(10)
            for (spelling, _), score in zip(chances, scores, strict=True)
            if score is not None
        }
        # A name or a known word that the model can't score may fit as well as its rivals.
        is_word = trigrams.is_known(token) or not (token.isalpha() and batch.is_plain(position))
        pmi.setdefault(token, max([0.0, *pmi.values()]) * (1 if is_word else UNKNOWN_FIT))
        odds = {
            key: p**TREES_WEIGHT * math.exp(CONTEXT_WEIGHT * pmi.get(key[0], 0.0))
            for key, p in chances.items()
        }
        likely[position] = rescaled(odds, chances)


def _may_be_shorthand(batch: Batch, position: int) -> bool:
    """Whether slang of a letter or two stands before a noun, as in `im injection` and `r knee`.

    The model can't argue for such a modifier, which it has seldom read.
    """
    token, following = batch.folded[position : position + 2]
    is_slang = len(token) <= 2 and token in batch.resources.word_list.slang
    return is_slang and trigrams.is_noun(following)
