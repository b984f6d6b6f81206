"""An English trigram language model: the one that the package pocketsphinx installs.

It has 72,000 lower-case words and no punctuation. All scores are natural logarithms. The package
scores one trigram for each call, which is too slow, so its file is read here.
"""

import functools
import itertools
import math
import zlib
from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker.language.spelling import Array
from framework import UserError, compiled

SENTENCE_START, SENTENCE_END = "<s>", "</s>"
UNKNOWN = -1  # the id of a word that the model lacks
NO_WORD = -2
UNKNOWN_PRIOR = -20.0
CUES = ("the", "a", "was", "i'm", "will", "we")  # a noun, a predicate or a verb tends to follow
_FILE, _CHECKSUM = "pocketsphinx/model/en-us/en-us.lm.bin", 0xA7FB728
_UNIT = math.log(1.0001)  # of the file's scores
# The file is a trie from each word back through those before it. A packed entry has a word's id,
# then a bigram's backoff, then a probability, and last where a bigram's trigrams start.
_ID_BITS, _CODE_BITS, _START_BITS = 17, 16, 21
_TRIGRAM_BITS = _ID_BITS + _CODE_BITS
_BIGRAM_BITS = _TRIGRAM_BITS + _CODE_BITS + _START_BITS
_UNIGRAM = np.dtype([("probability", "<f4"), ("backoff", "<f4"), ("bigrams", "<i4")])


class Phrases(NamedTuple):
    """Each one's log P, and the ids of its outer words. An unknown one is one unknown word."""

    prior: Array
    first: Array
    second: Array
    before_last: Array
    last: Array

    @classmethod
    def of(cls, phrases: Sequence[str]) -> "Phrases":
        """From `phrases` of words with spaces between them."""
        parts = [phrase.split() or [""] if " " in phrase else (phrase,) for phrase in phrases]
        sizes = np.fromiter(map(len, parts), np.int64, len(parts))
        words, ends = ids(itertools.chain.from_iterable(parts)), sizes.cumsum()
        starts = ends - sizes
        index = np.arange(len(words)) - starts.repeat(sizes)
        history = (np.where(index >= back, np.roll(words, back), NO_WORD) for back in (1, 2))
        prior = np.maximum(np.add.reduceat(scores(words, *history), starts), UNKNOWN_PRIOR + 1)
        is_known = np.minimum.reduceat(words, starts) != UNKNOWN
        inner = words.take([starts + 1, ends - 2], mode="clip")
        second, before_last = np.where(is_known & (sizes > 1), inner, NO_WORD)
        first, last = np.where(is_known, words[[starts, ends - 1]], UNKNOWN)
        return cls(np.where(is_known, prior, UNKNOWN_PRIOR), first, second, before_last, last)

    def take(self, index: Array) -> "Phrases":
        """Those at `index`."""
        return Phrases(*(field[index] for field in self))


def ids(words: Iterable[str]) -> Array:
    """The id of each of `words`, or `UNKNOWN`."""
    return np.fromiter(map(_model()[0].get, words, itertools.repeat(UNKNOWN)), np.int64)


def is_known(phrase: str) -> bool:
    """Whether the model has all the words of `phrase`."""
    return all(map(_model()[0].__contains__, phrase.split() or [""]))


def scores(words: Array, previous: Any = NO_WORD, before_previous: Any = NO_WORD) -> Array:
    """log P(word | the two before it), from ids. It is 0 for an unknown word."""
    trigrams = np.empty((3, len(words)), np.int64)
    trigrams[0], trigrams[1], trigrams[2] = words, previous, before_previous
    return _UNIT * _scores(trigrams, *_model()[1:])


def associations(phrases: Phrases, contexts: Array) -> tuple[Array, Array]:
    """Each of `phrases`' PMI with the words before it, and with those after it. 0 if it is unknown.

    A column of `contexts` has the ids of the two words before a phrase, and of the two after it.
    """
    far_left, left, right, far_right = contexts
    right = np.where(phrases.first == UNKNOWN, UNKNOWN, right)
    far_right = np.where(right == UNKNOWN, UNKNOWN, far_right)
    before_last = np.where(phrases.before_last == NO_WORD, left, phrases.before_last)
    before = scores(phrases.first, left, far_left) - scores(phrases.first)
    after = scores(right, phrases.last, before_last) - scores(right)
    return before, after + scores(far_right, right, phrases.last) - scores(far_right, right)


def word_classes(words: Array) -> Array:
    """A row for each of `CUES`: the PMI of each of `words`, which are ids, after it."""
    distinct, index = np.unique(words, return_inverse=True)
    pairs = distinct.repeat(len(CUES)), np.tile(ids(CUES), len(distinct))
    classes: Array = scores(*pairs).reshape(-1, len(CUES)).T - scores(distinct)
    return classes[:, index]


@functools.lru_cache(1 << 16)
def is_noun(word: str) -> bool:
    """Whether `word` mostly follows an article, and seldom a subject or its verb."""
    after_the, _, after_was, *_, after_we = word_classes(ids([word]))[:, 0].tolist()
    return bool(after_the > 0.7 and max(after_was, after_we) < 0)


@functools.cache
def _model() -> tuple[dict[str, int], Array, Array, Array, Array]:
    """The words' ids, what each code stands for, and the unigrams, bigrams and trigrams."""
    file = metadata.distribution("pocketsphinx").locate_file(_FILE)
    with open(str(file), "rb") as stream:
        data = stream.read()
    if zlib.crc32(data) != _CHECKSUM:  # saved rankers must keep their answers
        raise UserError(f"{file} isn't the model that rankers use. Install pocketsphinx==5.1.1.")
    counts = np.frombuffer(data, "<u4", 3, offset=20).tolist()
    codes = np.frombuffer(data, "<f4", 3 << _CODE_BITS, offset=36).reshape(3, -1)
    unigrams = np.frombuffer(data, _UNIGRAM, counts[0] + 1, offset=36 + codes.nbytes)
    start, packed = 36 + codes.nbytes + unigrams.nbytes, []
    for count, bits in zip(counts[1:], (_BIGRAM_BITS, _TRIGRAM_BITS), strict=True):
        size = ((count + 1) * bits + 7) // 8 + 8
        packed.append(np.frombuffer(data, "<u4", size // 4, start).copy())
        start += size
    words = data[start + 4 : -1].decode().split("\0")
    numbers = {word: i for i, word in enumerate(words)}
    return numbers, codes.copy(), unigrams.copy(), packed[0], packed[1]


@compiled
def _scores(rows: Array, codes: Array, unigrams: Array, bigrams: Array, trigrams: Array) -> Array:
    """The longest known n-gram's probability, with the backoff of each longer history."""

    def read(packed: Array, bit: int, width: int) -> Any:
        both = np.int64(packed[bit >> 5]) | np.int64(packed[(bit >> 5) + 1]) << 32
        return both >> (bit & 31) & (1 << width) - 1

    def find(packed: Array, bits: int, start: int, end: int, word: int) -> int:
        """Interpolation search. Returns where the fields after `word` start, or 0."""
        least, most, found = 0, len(unigrams), 0
        while start < end and not found:
            middle = start + int((end - start) * ((word - least) / (most - least)))
            other = read(packed, middle * bits, _ID_BITS)
            if other < word:
                start, least = middle + 1, other + 1
            elif other > word:
                end, most = middle, other
            else:
                found = middle * bits + _ID_BITS
        return found

    def bigram(word: int, previous: int) -> int:
        start, end = unigrams[word].bigrams, unigrams[word + 1].bigrams
        return find(bigrams, _BIGRAM_BITS, start, end, previous)

    results = np.zeros(rows.shape[1], np.int64)
    for i in range(len(results)):
        word, previous, before = rows[0, i], rows[1, i], rows[2, i]
        if word < 0:
            continue
        score, pair, triple = unigrams[word].probability, 0, 0
        if previous >= 0:
            pair = bigram(word, previous)
            if pair:
                score = codes[0, read(bigrams, pair + _CODE_BITS, _CODE_BITS)]
            else:
                score += unigrams[previous].backoff
        if pair and before >= 0:
            first = read(bigrams, pair + 2 * _CODE_BITS, _START_BITS)
            last = read(bigrams, pair + 2 * _CODE_BITS + _BIGRAM_BITS, _START_BITS)
            triple = find(trigrams, _TRIGRAM_BITS, first, last, before)
        if triple:
            score = codes[2, read(trigrams, triple, _CODE_BITS)]
        elif previous >= 0 and before >= 0:
            history = bigram(previous, before)
            if history:
                score += codes[1, read(bigrams, history, _CODE_BITS)]
        results[i] = int(score)
    return results
