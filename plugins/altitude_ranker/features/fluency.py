"""The features of how a candidate reads in its place, by the English trigram model."""

import numpy as np

from altitude_ranker.features.columns import Features, Runs
from altitude_ranker.features.fits import Fits
from altitude_ranker.language import trigrams
from altitude_ranker.language.spelling import Array

CONTEXT_WEIGHT = 0.8  # of the PMI in a candidate's score
ATTESTED_COST, OTHER_COST = 3.0, 9.0  # of an edit that the channel didn't price
# The text scorer starts from the noisy channel's verdict, which trees would be slow to learn.
PRIOR = {"trigram.log_odds": 0.6}
_CLASSES = ("the", "a", "was", "am", "will", "we")  # the columns' names for `trigrams.CUES`
_NEVER = -99.0


def of_candidates(fits: Fits, known: Features) -> Features:
    """A row for each of those of `fits`, whose `known` features it uses."""
    runs, phrases = fits.runs, trigrams.Phrases.of(fits.distinct).take(fits.index)
    contexts = fits.batch.trigram_contexts(fits.positions)[:, runs.numbers]
    left, right = trigrams.associations(phrases, contexts)
    prior, pmi = phrases.prior, left + right

    # The noisy channel's own verdict, log P(word, context) P(token | word), for trees to adjust.
    is_attested = (known["slang.rank"] >= 0) | (known["remembered.count"] >= 0)
    edits = np.where(known["respelled.edits"] >= 0, known["respelled.edits"], OTHER_COST)
    edits = np.where(is_attested, np.minimum(edits, ATTESTED_COST), edits)
    edits[runs.starts] = 0
    frequency = (np.maximum(known["form.zipf"], 0.5) - 9) * np.log(10)
    score = np.where(known["form.words"] > 1, prior, frequency) - edits + CONTEXT_WEIGHT * pmi

    best = runs.best_edit(score, _NEVER)
    odds = np.exp(np.minimum(score - best, 0))
    odds[runs.starts] = 0
    classes = zip(_CLASSES, trigrams.word_classes(contexts[2]), strict=True)
    columns = {
        "prior": prior,
        "token_prior": prior[runs.own],
        "left": left,
        "right": right,
        "pmi": pmi,
        "token_pmi": pmi[runs.own],
        "pmi_gain": runs.gain(pmi),
        "gain": runs.gain(score),
        "best_gain": best - score[runs.own],
        "best_pmi": runs.best_edit(np.where(score == best, pmi, _NEVER), _NEVER),
        "lead": score - best,
        "share": odds / np.maximum(runs.total(odds), 1),
        "unknown_left": contexts[1] == trigrams.UNKNOWN,
        "unknown_right": contexts[2] == trigrams.UNKNOWN,
        **{f"next_after_{name}": each for name, each in classes},
        "log_odds": _log_odds(runs.gain(score), prior[runs.own], known, runs),
    }
    return Features.of("trigram", columns)


def _log_odds(gain: Array, token_prior: Array, known: Features, runs: Runs) -> Array:
    """Each candidate's `gain`, bounded, and centred so that the likeliest of its run has 4.

    The gain takes a token's frequency to be that of a word in its own right. That of listed slang
    is mostly the slang's, and a word that a curated list has is less likely to be a typo.
    """
    is_slang = (known["slang.exact"] > 0) & (known["token.length"] > 2)
    lists = (token_prior > trigrams.UNKNOWN_PRIOR).astype(int) + (known["token.standard"] > 0)
    gain = gain + ATTESTED_COST * np.where(known["token.is_slang"], is_slang, -lists)
    gain[runs.starts] = 0
    return runs.lead(gain.clip(-8, 8)) + 4
