"""English typos that give another word, such as `form` for `from`, found by the trigram model."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import Runs
from altitude_ranker.features.context import Batch, Probabilities, Spelling
from altitude_ranker.language import trigrams
from altitude_ranker.language.spelling import Array
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.raw_text import NEGLIGIBLE

CONFUSION_COST = 5.5  # −log P(a word is typed as one that it is often confused with)
REAL_WORD_COST = 3.0  # beside the channel's cost, for a typo that gives any other word
LEAST_COST = 6.5  # of such a typo
MOST_ODDS = 0.25  # of a typo before its context is read: most uses of any word are meant
NEIGHBOUR_MARGIN = 8.0  # by which a word and its typo together may cost more than the token
FITTING_PMI = 1.0  # a word that fits its place this well gets no search
COMMONEST_ZIPF = 6.4  # a commoner word has too many neighbours that fit as well
OBSCURE_ZIPF = 2.6  # a commoner one that the trigram model lacks is British, or an abbreviation
RAREST = -16.0  # log P of a word that it lacks
TRIGRAM_WEIGHT = 0.8
_VARIABLE = re.compile(r"(?:e?s|e?d|ing|e|'s|s')$|(?<=o)u(?=r)|(?<=e)l(?=l)")


def add_candidates(
    batch: Batch, likely: Probabilities, confusions: Mapping[str, list[str]], search: bool
) -> None:
    """Weigh correct words that fit their place badly against others, by trigrams.

    Args:
        batch: The sentences.
        likely: Their probabilities so far.
        confusions: A word → those that it is often typed for.
        search: Whether to try every word against its neighbours in the word list too.
    """
    searchable = _searchable(batch.words, batch.resources.word_list) if search else set()
    suspects = [
        p
        for p in batch.positions(searchable.union(confusions))
        if _stays(likely.get(p), batch.folded[p]) and batch.is_plain(p)
    ]
    words = [batch.folded[p] for p in suspects]
    contexts = batch.trigram_contexts(suspects)
    prior, pmi = _fit(words, contexts)
    doubted = [
        i for i, fit in enumerate(pmi.tolist()) if words[i] in confusions or fit < FITTING_PMI
    ]
    costs = {word: {word: 0.0} for word in sorted({words[i] for i in doubted})}
    searched = [word for word in costs if word in searchable]
    for word, neighbours in zip(searched, _neighbours(searched, batch.resources), strict=True):
        costs[word] |= neighbours
    for word, rivals in costs.items():
        rivals |= dict.fromkeys(confusions.get(word, ()), CONFUSION_COST)

    options = [costs[words[i]] for i in doubted]
    runs = Runs.of(options)
    rows = runs.spread(np.array(doubted, np.int64))
    rival_prior, rival_pmi = _fit([word for each in options for word in each], contexts[:, rows])
    lead = TRIGRAM_WEIGHT * (rival_prior - np.maximum(prior, RAREST)[rows])
    odds = np.exp(lead - [cost for each in options for cost in each.values()])
    odds = np.minimum(odds, MOST_ODDS) * np.exp(TRIGRAM_WEIGHT * (rival_pmi - pmi[rows]))
    odds[runs.starts] = 1
    totals = runs.total(odds)
    for row in np.flatnonzero((totals > 1 + NEGLIGIBLE)[runs.starts]).tolist():
        start = runs.starts[row]
        chances = (odds[start : start + runs.sizes[row]] / totals[start]).tolist()
        spellings = [(word, 1) for word in options[row]]
        likely[suspects[doubted[row]]] = dict(zip(spellings, chances, strict=True))


def _fit(words: list[str], contexts: Array) -> tuple[Array, Array]:
    """The log P of each of `words`, and its PMI with its column of `contexts`."""
    phrases = trigrams.Phrases.of(words)
    left, right = trigrams.associations(phrases, contexts)
    return phrases.prior, left + right


def _stays(chances: dict[Spelling, float] | None, word: str) -> bool:
    return not chances or chances.keys() == {(word, 1)}


def _searchable(words: list[str], word_list: WordList) -> set[str]:
    """Those of `words` that are correct, and yet worth a search."""
    return {
        word
        for word, standard in zip(words, word_list.standard(words), strict=True)
        if word.isalpha() and len(word) > 2 and word_list.entry(word)[0] < COMMONEST_ZIPF
        if trigrams.is_known(word) or (standard and word_list.entry(word)[0] < OBSCURE_ZIPF)
    }


def _neighbours(words: list[str], resources: Resources) -> Iterator[dict[str, float]]:
    """For each of `words`, the others that may have been meant, with the cost of the typo."""
    bounds = [resources.cost(word) + NEIGHBOUR_MARGIN for word in words]
    for word, found in zip(words, resources.respellings(words, bounds, most=6), strict=True):
        yield {
            other: max(edits + REAL_WORD_COST, LEAST_COST)
            for other, _, edits in found
            if trigrams.is_known(other) and _stem(other) != _stem(word)
        }


def _stem(word: str) -> str:
    """`word` without what grammar, or British or American usage, decides."""
    return _VARIABLE.sub("", word.replace("z", "s"))
