"""The features of how a candidate reads in its place, by the English trigram model."""

from collections.abc import Sequence

import numpy as np

from altitude_ranker.features.columns import Features
from altitude_ranker.features.context import Batch, Spelling
from altitude_ranker.language import trigrams
from altitude_ranker.language.spelling import Array

CONTEXT_WEIGHT = 0.8  # of the PMI in a candidate's score
ATTESTED_COST, OTHER_COST = 3.0, 9.0  # of an edit that the channel didn't price
# The text scorer starts from the noisy channel's verdict, which trees would be slow to learn.
PRIOR = {"trigram.log_odds": 0.6}
_CLASSES = ("the", "a", "was", "am", "will", "we")
_NEVER = -99.0


def of_candidates(
    batch: Batch, positions: Sequence[int], spellings: Sequence[Sequence[Spelling]], known: Features
) -> Features:
    """A row for each of the `spellings` at each of `positions`, whose `known` features it uses."""
    sizes = np.array(list(map(len, spellings)))
    starts = sizes.cumsum() - sizes
    contexts = batch.trigram_contexts(positions)
    phrases = [[phrase for phrase, _ in competing] for competing in spellings]
    pairs = map(trigrams.associations, phrases, contexts)
    left, right = np.array([pair for each in pairs for pair in each]).T
    prior = np.array([trigrams.prior(phrase) for each in phrases for phrase in each])
    pmi = left + right

    # The noisy channel's own verdict, log P(word, context) P(token | word), for trees to adjust.
    is_attested = (known["slang.rank"] >= 0) | (known["remembered.count"] >= 0)
    edits = np.where(known["respelled.edits"] >= 0, known["respelled.edits"], OTHER_COST)
    edits = np.where(is_attested, np.minimum(edits, ATTESTED_COST), edits)
    edits[starts] = 0
    frequency = (np.maximum(known["form.zipf"], 0.5) - 9) * np.log(10)
    score = np.where(known["form.words"] > 1, prior, frequency) - edits + CONTEXT_WEIGHT * pmi

    def of_best_edit(values: Array) -> Array:
        competing = values.copy()
        competing[starts] = _NEVER
        return np.maximum.reduceat(competing, starts).repeat(sizes)

    own, best = starts.repeat(sizes), of_best_edit(score)
    odds = np.exp(np.minimum(score - best, 0))
    odds[starts] = 0
    classes = np.array([trigrams.word_class(context[2]) for context in contexts]).repeat(sizes, 0)
    unknown = (np.array(contexts)[:, 1:3] == trigrams.UNKNOWN).repeat(sizes, 0)
    columns = {
        "prior": prior,
        "token_prior": prior[own],
        "left": left,
        "right": right,
        "pmi": pmi,
        "token_pmi": pmi[own],
        "pmi_gain": pmi - pmi[own],
        "gain": score - score[own],
        "best_gain": best - score[own],
        "best_pmi": of_best_edit(np.where(score == best, pmi, _NEVER)),
        "lead": score - best,
        "share": odds / np.maximum(np.add.reduceat(odds, starts), 1).repeat(sizes),
        "unknown_left": unknown[:, 0],
        "unknown_right": unknown[:, 1],
        **{f"next_after_{name}": each for name, each in zip(_CLASSES, classes.T, strict=True)},
    }
    columns["log_odds"] = _log_odds(columns["gain"], prior[own], known, starts, sizes)
    return Features.of("trigram", columns)


def _log_odds(
    gain: Array, token_prior: Array, known: Features, starts: Array, sizes: Array
) -> Array:
    """Each candidate's `gain`, bounded, and centred so that the likeliest of its run has 4.

    The gain takes a token's frequency to be that of a word in its own right. That of listed slang
    is mostly the slang's, and a word that a curated list has is less likely to be a typo.
    """
    is_slang = (known["slang.exact"] > 0) & (known["token.length"] > 2)
    lists = (token_prior > trigrams.UNKNOWN_PRIOR).astype(int) + (known["token.standard"] > 0)
    gain = gain + ATTESTED_COST * np.where(known["token.is_slang"], is_slang, -lists)
    gain[starts] = 0
    gain = gain.clip(-8, 8)
    centred: Array = gain - np.maximum.reduceat(gain, starts).repeat(sizes) + 4
    return centred
