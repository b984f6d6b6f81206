"""The words and pairs of words that set a group of texts apart, and a name made of them."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import scipy.sparse
from sklearn.preprocessing import MultiLabelBinarizer

from framework import text_words

Term = tuple[str, ...]

STOP_WORDS = 100  # the most frequent in English
LEAST_TEXTS = 3  # with a word, for it to count in clustering
KEYWORDS, NAME_WORDS = 8, 3
PAIR_BONUS = 1.5  # so that `exchange rate` goes before `rate`, where that is its usual use
NAME_SHARE = 0.3  # of the first keyword's score, which a further one needs to join the name
_ENDING = re.compile(r"(?<=\w{2})(?:ies|y|e?s|ed|ing|e)$")  # a name has one of order, ordered


def words_of(text: str) -> list[str]:
    """The words of `text`, with "" in place of each that can't be a keyword."""
    return [word if _is_content(word) else "" for word in text_words(text)]


def word_matrix(word_lists: Sequence[list[str]]) -> scipy.sparse.csr_array:
    """Whether each of `word_lists` has each word that is in several, shape (texts, words)."""
    sets = [set(filter(None, words)) for words in word_lists]
    matrix = scipy.sparse.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(sets))
    return matrix[:, matrix.sum(axis=0) >= LEAST_TEXTS].astype(np.float32)


def keywords(groups: Sequence[Sequence[list[str]]]) -> list[dict[Term, float]]:
    """For each of `groups` of texts' words, its keywords with their scores, best first.

    A term that the share p of the group's texts has, and q of all texts, scores p·log(p / q).
    """
    counts = [Counter(term for words in group for term in _terms(words)) for group in groups]
    overall = Counter(itertools.chain.from_iterable(each.elements() for each in counts))
    texts = sum(map(len, groups))
    found = []
    for group, own in zip(groups, counts, strict=True):
        scores = {}
        for term, count in own.items():
            lift = (count / len(group)) / (overall[term] / texts)
            if count > 1 and lift > 1:  # one text's word may be someone's name
                scores[term] = count * math.log(lift) * (PAIR_BONUS if len(term) > 1 else 1)
        found.append(_without_repeats(scores))
    return found


def name(scores: dict[Term, float], taken: Collection[str]) -> str:
    """A few words of the keywords with these `scores`, and more if that name is `taken`."""
    words: list[str] = []
    for term, score in scores.items():
        fits = len(words) + len(term) <= NAME_WORDS and score >= NAME_SHARE * max(scores.values())
        if not fits and "_".join(words) not in taken:
            break
        words += spelled(term).split()
    stem = "_".join(words) or "group"
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([stem], numbered) if each not in taken)


def spelled(term: Term) -> str:
    """`term` as it is written. Single characters are from a script without spaces."""
    return ("" if all(len(word) == 1 for word in term) else " ").join(term)


def _terms(words: list[str]) -> set[Term]:
    return {(word,) for word in words if word} | set(filter(all, itertools.pairwise(words)))


def _without_repeats(scores: dict[Term, float]) -> dict[Term, float]:
    kept: dict[Term, float] = {}
    stems: set[str] = set()
    for term in sorted(scores, key=lambda term: (-scores[term], term)):
        own = {_ENDING.sub("", word) for word in term}
        if len(kept) < KEYWORDS and stems.isdisjoint(own):
            kept[term] = scores[term]
            stems |= own
    return kept


def _is_content(word: str) -> bool:
    is_letter = len(word) == 1 and word.isascii()
    return word[0].isalpha() and not is_letter and word not in _stop_words()


@cache
def _stop_words() -> set[str]:
    from wordfreq import top_n_list

    common = top_n_list("en", STOP_WORDS, wordlist="small")
    contracted = {"don", "didn", "doesn", "isn", "hasn", "haven", "wasn", "ve", "ll", "re"}
    return {*common, *contracted, "why", "where", "does", "did", "am", "please"}
