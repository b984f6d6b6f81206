"""A language's words: how common they are, which are standard, and which are slang.

`vocabulary` assembles it for training. A saved model keeps its own copy.
"""

import itertools
import math
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cached_property

import numpy as np

from altitude_ranker.language.spelling import LONGEST, Array, fold, squeezed, unaccented

_UNKNOWN = (0.0, 0)
# For these wordfreq does more than fold case: it transliterates, drops marks or unifies letters.
_REWRITTEN = {"ar", "bn", "fa", "he", "hi", "ja", "ko", "ro", "sr", "ta", "tr", "ur", "zh"}
_ELISION = re.compile(r"(\w{1,2})'([aehiouyàâäèéêëìîïòôöùûüœ].*)")  # where wordfreq cuts a word


class Listed(IntFlag):
    """How a list of standard spellings has a word."""

    LOWER = 1
    CAPITALIZED = 2


_FLAGS = int(Listed.LOWER | Listed.CAPITALIZED)


@dataclass(eq=False)
class WordList:
    """The words that a token may be respelled as, and what is known of them.

    Attributes:
        words: In lower case, sorted.
        zipfs: For each, log10 of its occurrences in a billion words, in hundredths; 0 if unknown.
        listed: For each, how the user's list of standard words has it, as `Listed`.
        languages: wordfreq's codes for them, by which a word that isn't found is read again.
        dictionary: The sorted `fingerprints` of all standard spellings, which may be millions.
        slang: A token → the spellings that it commonly stands for, the likeliest first.
    """

    words: list[str]
    zipfs: Array
    listed: Array
    languages: list[str] = field(default_factory=list)
    dictionary: Array = field(default_factory=lambda: np.zeros(0, np.uint32))
    slang: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def entries(self) -> dict[str, tuple[float, int]]:
        """Each word's `entry`. Words share the few distinct tuples, which spares memory."""
        facts = [(zipf / 100, listed) for zipf in range(901) for listed in range(4)]
        codes = (4 * self.zipfs + self.listed).tolist()
        return dict(zip(self.words, map(facts.__getitem__, codes), strict=True))

    @cached_property
    def costs(self) -> dict[str, float]:
        """−log P(word). A listed word without a frequency counts as very rare."""
        costs = (9 - np.maximum(self.zipfs / 100, 1)) * np.log(10)
        return dict(zip(self.words, costs.tolist(), strict=True))

    @cached_property
    def accented(self) -> dict[str, float]:
        """A word without its accents → the Zipf frequency of its commonest spelling with them."""
        best: dict[str, float] = {}
        for word in self.words:
            if not word.isascii() and (plain := unaccented(word)) != word:
                best[plain] = max(self.entries[word][0], best.get(plain, 0.0))
        return best

    @cached_property
    def slang_by_skeleton(self) -> dict[str, list[str]]:
        """`slang`, by each token with no letter repeated."""
        return {squeezed(token): spellings for token, spellings in self.slang.items()}

    def fold(self, token: str) -> str:
        """`token` in lower case. A Turkish I is dotless, unless the other reading is commoner."""
        if "I" in token and "tr" in self.languages:
            readings = fold(token), fold(token.replace("I", "ı"))
            return max(readings, key=self.entry)
        return token.lower() if token.isascii() else fold(token)

    def entry(self, word: str) -> tuple[float, int]:
        """The Zipf frequency of a lower-case `word`, and how the user's list has it."""
        if found := self.entries.get(word):
            return found
        if word.isascii() and word.islower() and "'" not in word:  # no other reading, as for most
            return _UNKNOWN
        if found := self.entries.get(word.casefold()):
            return found
        if not (self.languages and word[:1].isalpha() and len(word) <= 2 * LONGEST):
            return _UNKNOWN
        if "'" in word and (parts := _ELISION.fullmatch(word)):
            zipfs = [self.entry(part)[0] for part in parts.groups()]
            return (-math.log10(sum(10**-zipf for zipf in zipfs)), 0) if all(zipfs) else _UNKNOWN
        if word.isascii() or _REWRITTEN.isdisjoint(self.languages):
            return _UNKNOWN
        readings = (as_in_wordfreq(word, language) for language in self.languages)
        return max(self.entries.get(reading, _UNKNOWN) for reading in readings)

    def frequencies(self, words: Sequence[str]) -> tuple[Array, Array]:
        """The two parts of the `entry` of each of `words`."""
        get = self.entries.get
        entries = itertools.chain.from_iterable([get(word) or self.entry(word) for word in words])
        zipfs, listed = np.fromiter(entries, float, 2 * len(words)).reshape(-1, 2).T
        return zipfs, listed

    def standard(self, words: Sequence[str]) -> Array:
        """For each of the lower-case `words`, how the dictionary has it, as `Listed`, or 0."""
        if not len(self.dictionary):
            return np.zeros(len(words), np.uint32)
        keys = fingerprints(words)
        nearest = self.dictionary.take(np.searchsorted(self.dictionary, keys), mode="clip")
        return np.where(nearest ^ keys <= _FLAGS, nearest & _FLAGS, 0)


def as_in_wordfreq(word: str, language: str) -> str:
    """`word` as wordfreq's list for `language` would spell it."""
    from wordfreq.preprocess import preprocess_text

    return preprocess_text(word, language)  # type: ignore[arg-type]  # it takes a code too


def fingerprints(words: Iterable[str]) -> Array:
    """A 30-bit hash for each of `words`, followed by two clear bits for its `Listed` flags.

    Against a million standard words, one other string in a thousand passes for one of them.
    """
    hashes = (zlib.crc32(word.encode("utf-8", "surrogatepass")) for word in words)
    keys: Array = np.fromiter(hashes, np.uint32) & ~np.uint32(_FLAGS)
    return keys


def merged_fingerprints(keys: Array) -> Array:
    """`keys` sorted, one for each word, with all the flags that it had."""
    keys = np.sort(keys)
    firsts = np.unique(keys & ~np.uint32(_FLAGS), return_index=True)[1]
    return np.bitwise_or.reduceat(keys, firsts) if len(keys) else keys
