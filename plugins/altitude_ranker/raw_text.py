"""What a ranker does for raw text alone, so as to be consistent and to do no harm.

Each step updates the probabilities of a batch in place.
"""

from collections import defaultdict

import numpy as np

from altitude_ranker.features.context import Batch, Probabilities, Spelling
from altitude_ranker.language.foreign import ForeignWords
from altitude_ranker.language.spelling import Shape
from altitude_ranker.language.wordlists import WordList

NEGLIGIBLE = 0.01
SURELY_MEANT = 0.95  # a token this likely to be right stays, whatever its other uses become
DICTIONARY_ODDS = 0.1  # the factor on an edit of a dictionary word that no list or label gives
_SUFFIXES = ("ion", "ive", "or", "ic", "al", "s")

# Evidence for another language is a sum of differences in Zipf frequency.
REACH = 5  # tokens on either side
RARE, COMMON = 3.0, 4.7
NOISE_GAP = 1.5  # between a word and its noisy spelling
MOST_FROM_ONE_WORD = 2.5
FOR_ITS_WORD, FOR_ANY_WORD = 2.1, 4.5  # for a token that is commoner there, and for any other


def spare_correct_words(batch: Batch, likely: Probabilities) -> None:
    """Drop the edits of brands such as `AAdvantage`, and doubt new ones of dictionary words.

    Training has too few rare words that are close to a common one for the trees to be sure of them.
    """
    resources, best = batch.resources, best_spellings(likely)
    for position, spelling in best.items():
        word = batch.folded[position]
        if batch.shapes[position] == Shape.MIXED:
            del likely[position]
        elif spelling != word and _is_in_dictionary(word, spelling, resources.word_list):
            trusted = {word, *resources.attested(word)}
            odds = {
                (each, span): p if each in trusted or span > 1 else p * DICTIONARY_ODDS
                for (each, span), p in likely[position].items()
            }
            likely[position] = rescaled(odds, likely[position])


def _is_in_dictionary(word: str, rival: str, word_list: WordList) -> bool:
    """Whether `word` is in use, and is standard or a standard word with a suffix.

    A stem that its `rival` spelling shares is no evidence.
    """
    stems = [word.removesuffix(suffix) for suffix in _SUFFIXES if word.endswith(suffix)]
    stems = [stem for stem in stems if len(stem) > 4 and not rival.startswith(stem)]
    return word_list.entry(word)[0] > 0 and bool(word_list.standard([word, *stems]).any())


def spare_other_languages(batch: Batch, likely: Probabilities, foreign: ForeignWords) -> None:
    """Drop the edits inside stretches that are much likelier in one of the `foreign` languages."""
    best = best_spellings(likely)
    positions = np.array(
        [p for p in best if likely[p].get((batch.folded[p], 1), 0) < SURELY_MEANT], int
    )
    if not len(positions):
        return
    windows = (positions[:, None] + np.arange(-REACH, REACH + 1)).clip(0, len(batch.folded) - 1)
    places, index = np.unique(windows, return_inverse=True)
    words, entry = [batch.folded[p] for p in places.tolist()], batch.resources.word_list.entry
    typed, centres = np.array([entry(word)[0] for word in words]), places.searchsorted(positions)
    own = typed.copy()
    for i in centres.tolist():  # it may be a noisy word of our own
        own[i] = max(own[i], min(map(entry, best[places[i]].split() or [""]))[0] - NOISE_GAP)

    other, shapes = foreign.frequencies(words), batch.shapes[places]
    evidence = np.maximum(other, RARE) - np.maximum(own, RARE)[:, None]
    is_weak = (own > COMMON) | (shapes != Shape.LOWER)  # a homograph, or perhaps a name
    evidence = np.minimum(evidence, MOST_FROM_ONE_WORD)
    evidence[is_weak] = np.minimum(evidence[is_weak], evidence[is_weak] * 0.6)
    evidence[shapes >= Shape.NUMBER] = 0
    evidence[shapes == Shape.EDGE] = -np.inf

    around = evidence[index.reshape(windows.shape)]
    sides = around[:, REACH - 1 :: -1], around[:, REACH + 1 :]
    support = sum(side.cumsum(axis=1).max(axis=1).clip(min=0) for side in sides)
    needed = np.where(other[centres] > typed[centres, None], FOR_ITS_WORD, FOR_ANY_WORD)
    for position in positions[(support > needed).any(axis=1)].tolist():
        del likely[position]


def harmonize(batch: Batch, likely: Probabilities) -> None:
    """Treat a token alike throughout a text: its doubtful uses get the mean log odds of all."""
    uses = defaultdict(list)
    texts = batch.sentence_at(np.fromiter(likely, np.int64)).tolist()
    for position, text in zip(likely, texts, strict=True):
        uses[text, batch.tokens[position]].append(position)
    for positions in (each for each in uses.values() if len(each) > 1):
        own = batch.folded[positions[0]], 1
        kept = np.clip([likely[p].get(own, 0.0) for p in positions], NEGLIGIBLE, 1 - NEGLIGIBLE)
        pooled = 1 / (1 + float(np.exp(np.log(1 / kept - 1).mean())))
        for position, before in zip(positions, kept.tolist(), strict=True):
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
