"""What a ranker does for raw text alone, so as to be consistent and to do no harm.

Each step updates the probabilities of a batch in place.
"""

import itertools
import statistics
from collections import defaultdict
from typing import Any

import numpy as np

from altitude_ranker.features.context import Batch, Probabilities, Spelling
from altitude_ranker.language.foreign import ForeignWords
from altitude_ranker.language.spelling import Array, Shape

NEGLIGIBLE = 0.01
SURELY_MEANT = 0.95  # a token this likely to be right stays, whatever its other uses become
DICTIONARY_ODDS = 0.1  # the factor on an edit of a dictionary word that no list or label gives
SLASHED = 0.9  # the probability that `w/` and its like are the slang that they look like
_SUFFIXES = ("ion", "ive", "or", "ic", "al", "s")

# Evidence for another language is a sum of differences in Zipf frequency.
REACH = 5  # tokens on either side
RARE, COMMON = 3.0, 4.7
NOISE_GAP = 1.5  # between a word and its noisy spelling
MOST_FROM_ONE_WORD = 2.5
FOR_ITS_WORD, FOR_ANY_WORD = 2.1, 4.5  # for a token that is commoner there, and for any other


def spell_out_slashed(batch: Batch, likely: Probabilities) -> None:
    """Spell out listed slang such as `w/`, unless training edits tokens with a slash itself.

    Corpora such as W-NUT's label only words and numbers, so their `w/` is no example of staying.
    """
    slang = batch.resources.word_list.slang
    slashed = {word for word in batch.words if "/" in word and word in slang}
    if slashed and not any("/" in token for token in batch.resources.counts.usual):
        for position in batch.positions(slashed):
            if (token := batch.tokens[position]) in slashed:
                likely[position] = {(token, 1): 1 - SLASHED, (slang[token][0], 1): SLASHED}


def spare_correct_words(batch: Batch, likely: Probabilities) -> None:
    """Drop the edits of brands such as `AAdvantage`, and doubt new ones of dictionary words.

    Training has too few rare words that are close to a common one for the trees to be sure of them.
    """
    resources, best = batch.resources, best_spellings(likely)
    positions = np.array(list(best), int)
    for position in positions[batch.shapes[positions] == Shape.MIXED].tolist():
        del likely[position]
    edited = {
        p: _with_stems(batch.folded[p], best[p])
        for p in positions[batch.zipfs[batch.word_at[positions]] > 0].tolist()
        if p in likely and best[p] != batch.folded[p]
    }
    forms = list({form for each in edited.values() for form in each})
    standard = set(itertools.compress(forms, resources.word_list.standard(forms).tolist()))
    for position, (word, *stems) in edited.items():
        if not standard.isdisjoint([word, *stems]):
            trusted = {word, *resources.attested(word)}
            odds = {
                (each, span): p if each in trusted or span > 1 else p * DICTIONARY_ODDS
                for (each, span), p in likely[position].items()
            }
            likely[position] = rescaled(odds, likely[position])


def _with_stems(word: str, rival: str) -> list[str]:
    """`word`, and it without a suffix. A stem that its `rival` spelling shares is no evidence."""
    stems = (word.removesuffix(suffix) for suffix in _SUFFIXES if word.endswith(suffix))
    return [word, *(stem for stem in stems if len(stem) > 4 and not rival.startswith(stem))]


def spare_other_languages(batch: Batch, likely: Probabilities, foreign: ForeignWords) -> None:
    """Drop the edits inside stretches that are much likelier in one of the `foreign` languages."""
    doubtful = {p: s for p, s in likely.items() if s.get((batch.folded[p], 1), 0) < SURELY_MEANT}
    best = best_spellings(doubtful)
    positions = np.array(list(best), int)
    if not len(positions):
        return
    windows = (positions[:, None] + np.arange(-REACH, REACH + 1)).clip(0, len(batch.folded) - 1)
    own, entry = batch.zipfs[batch.word_at], batch.resources.word_list.entry
    typed = own[positions]
    # A word in doubt may be a noisy spelling of one of our own.
    meant = [min(map(entry, best[p].split() or [""]))[0] - NOISE_GAP for p in positions.tolist()]
    own[positions] = np.maximum(typed, meant)
    words, index = np.unique(batch.word_at[windows], return_inverse=True)
    other = foreign.frequencies([batch.words[word] for word in words.tolist()])

    def is_foreign(rows: Any, other: Array) -> Array:
        """For these `rows` of the windows, given each word's frequency in `other` languages."""
        there, here, shapes = other[index[rows]], own[windows[rows]], batch.shapes[windows[rows]]
        evidence = np.maximum(there, RARE) - np.maximum(here, RARE)[..., None]
        evidence = np.minimum(evidence, MOST_FROM_ONE_WORD)
        is_weak = (here > COMMON) | (shapes != Shape.LOWER)  # a homograph, or perhaps a name
        evidence[is_weak] = np.minimum(evidence[is_weak], evidence[is_weak] * 0.6)
        evidence[shapes >= Shape.NUMBER] = 0
        evidence[shapes == Shape.EDGE] = -np.inf
        sides = evidence[:, REACH - 1 :: -1], evidence[:, REACH + 1 :]
        support = sum(side.cumsum(axis=1).max(axis=1).clip(min=0) for side in sides)
        needed = np.where(there[:, REACH] > typed[rows, None], FOR_ITS_WORD, FOR_ANY_WORD)
        return np.asarray((support > needed).any(axis=1))

    # Most stretches wouldn't be foreign even if each word could choose its own language.
    suspects = np.flatnonzero(is_foreign(slice(None), other.max(axis=1, keepdims=True)))
    for position in positions[suspects[is_foreign(suspects, other)]].tolist():
        del likely[position]


def harmonize(batch: Batch, likely: Probabilities) -> None:
    """Treat a token alike throughout a text: its doubtful uses get the mean log odds of all."""
    uses = defaultdict(list)
    texts = batch.sentence_at(np.fromiter(likely, np.int64)).tolist()
    for position, text in zip(likely, texts, strict=True):
        uses[text, batch.tokens[position]].append(position)
    for positions in (each for each in uses.values() if len(each) > 1):
        own = batch.folded[positions[0]], 1
        kept = [min(max(likely[p].get(own, 0.0), NEGLIGIBLE), 1 - NEGLIGIBLE) for p in positions]
        pooled = 1 / (1 + statistics.geometric_mean([1 / each - 1 for each in kept]))
        for position, before in zip(positions, kept, strict=True):
            if before < SURELY_MEANT:
                scale = (1 - pooled) / (1 - before)
                likely[position] = {s: p * scale for s, p in likely[position].items()}
                likely[position][own] = pooled


def rescaled(odds: dict[Spelling, float], before: dict[Spelling, float]) -> dict[Spelling, float]:
    """Probabilities in the proportions of `odds`, with the total that they had `before`."""
    return {s: each * sum(before.values()) / sum(odds.values()) for s, each in odds.items()}


def best_spellings(likely: Probabilities) -> dict[int, str]:
    """The likeliest spelling at each position."""
    return {p: max(each, key=each.__getitem__)[0] for p, each in likely.items() if each}
