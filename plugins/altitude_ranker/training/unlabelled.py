"""What text without labels teaches: the writers' own vocabulary, and which words go together."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from altitude_ranker.language.counts import bigrams_of
from altitude_ranker.language.privacy import LEAST_TEXTS, placeholder
from altitude_ranker.language.spelling import LONGEST, is_letters
from altitude_ranker.language.wordlists import Listed, WordList, fingerprints, merged_fingerprints
from altitude_ranker.training import typos
from framework import Sentence, is_sensitive, tokenize

MOST_TOKENS = 500_000  # more would mostly slow each fold down
TYPO_RATIO = 8  # a word this much rarer than one that is an edit away is its misspelling
HIGHEST_ZIPF = 4.5


def tokenized(texts: Sequence[str], word_list: WordList) -> list[list[str]]:
    """The lower-case tokens of distinct `texts`: of all, or of an even sample if they are many."""
    distinct = list(dict.fromkeys(texts))
    step = 1 + sum(text.count(" ") + 1 for text in distinct) // MOST_TOKENS
    sentences = (Sentence([t.text for t in tokenize(text)], []) for text in distinct[::step])
    return [list(map(word_list.fold, s.folded(cased=True).tokens)) for s in sentences]


def jargon(
    sentences: Sequence[list[str]], word_list: WordList, usual: Mapping[str, str]
) -> dict[str, float]:
    """The words of `sentences` that `word_list` doubts, but that recur and are no misspellings.

    Each comes with its Zipf frequency there. Slang, and tokens that have a `usual` spelling in the
    labelled data, are none.
    """
    texts = Counter(word for tokens in sentences for word in set(tokens))
    ranked = sorted(
        (word for word in texts if texts[word] >= LEAST_TEXTS), key=lambda w: (-texts[w], w)
    )
    size, ascending = sum(map(len, sentences)), [-texts[word] for word in ranked]
    found = {}
    for word, standard in zip(ranked, word_list.standard(ranked), strict=True):
        zipf = 9 + math.log10(texts[word] / size)
        if (
            standard
            or is_sensitive(word)
            or word in usual
            or word in word_list.slang
            or not _is_new(word, zipf, word_list)
        ):
            continue
        commoner = ranked[: np.searchsorted(ascending, -TYPO_RATIO * texts[word], side="right")]
        if len(word) < 5 or not process.extractOne(
            word, commoner, scorer=OSA.distance, score_cutoff=1
        ):
            found[word] = min(zipf, HIGHEST_ZIPF)
    return found


def with_jargon(word_list: WordList, zipfs: Mapping[str, float]) -> WordList:
    """`word_list` with the words of `zipfs` as standard ones, at least that common."""
    entries = word_list.entries | {
        word: max(word_list.entry(word), (zipf, word_list.entry(word)[1]))
        for word, zipf in zipfs.items()
    }
    words, keys = sorted(entries), fingerprints(zipfs) | np.uint32(Listed.LOWER)
    return dataclasses.replace(
        word_list,
        words=words,
        zipfs=np.array([round(100 * entries[word][0]) for word in words], np.int16),
        listed=np.array([entries[word][1] for word in words], np.int8),
        dictionary=merged_fingerprints(np.concatenate([word_list.dictionary, keys])),
    )


def bigrams(
    sentences: Sequence[list[str]], word_list: WordList, usual: Mapping[str, str]
) -> Counter[str]:
    """The word pairs of `sentences`, with noisy tokens in their `usual` spellings.

    Words that `word_list` doubts are masked, since they may be misspelled or private.
    """
    words = list({word for tokens in sentences for word in tokens})
    trusted = {
        word
        for word, standard in zip(words, word_list.standard(words), strict=True)
        if (standard and word in word_list.entries)
        or word_list.entry(word)[0] >= HIGHEST_ZIPF
        or not any(map(str.isalnum, word))
    }

    def meant(tokens: Iterable[str]) -> list[str]:
        words = (usual.get(t) or (t if t in trusted else placeholder(t)) for t in tokens)
        return " ".join(words).split()

    return bigrams_of(map(meant, sentences))


def _is_new(word: str, zipf: float, word_list: WordList) -> bool:
    """Whether `word` is far commoner here, at `zipf`, than anywhere else, and no typical typo."""
    is_word = len(word) <= LONGEST and (is_letters(word) or (word.isalnum() and word[0].isalpha()))
    stands_out = zipf > word_list.entry(word)[0] + 1
    return is_word and stands_out and not typos.looks_misspelled(word, word_list)
