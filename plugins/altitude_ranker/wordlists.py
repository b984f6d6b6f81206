"""Outside knowledge of which words exist and how common they are. A model keeps its own copy."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from altitude_ranker.spelling import LONGEST, Array, fold
from framework import UserError

SECOND_LANGUAGE_SHARE = 0.04
_WITHOUT_SPACES = {"zh", "ja"}


@dataclass
class WordList:
    words: list[str]  # in lower case, sorted
    zipfs: Array  # log10 of occurrences in a billion words, in hundredths; 0 if unknown
    listed: Array  # in the user's list of standard words: 1 in lower case, 2 capitalized, 3 both

    @cached_property
    def entries(self) -> dict[str, tuple[float, int]]:
        """Words share their few distinct tuples, which spares memory and the garbage collector."""
        facts = [(zipf / 100, listed) for zipf in range(901) for listed in range(4)]
        codes = (4 * self.zipfs + self.listed).tolist()
        return dict(zip(self.words, map(facts.__getitem__, codes), strict=True))

    @cached_property
    def costs(self) -> dict[str, float]:
        """−log P(word). A listed word without a frequency counts as very rare."""
        costs = (9 - np.maximum(self.zipfs / 100, 1)) * np.log(10)
        return dict(zip(self.words, costs.tolist(), strict=True))

    def entry(self, word: str) -> tuple[float, int]:
        """A word's Zipf frequency, and how it is listed. wordfreq spells ß as ss."""
        return self.entries.get(word) or self.entries.get(word.casefold(), (0.0, 0))


def assemble(languages: Sequence[str], size: int, standard: Path | None) -> WordList:
    """The first language's `size` commonest words, fewer of others', and all of `standard`."""
    zipfs: dict[str, int] = {}
    for position, language in enumerate(languages):
        for word, zipf in itertools.islice(_by_frequency(language), size // (1 + 2 * position)):
            if word[0].isalpha() and len(word) <= LONGEST and "0" not in word:
                zipfs[word] = max(zipf, zipfs.get(word, 0))
    listed: dict[str, int] = {}
    for word in _standard_words(standard) if standard else ():
        listed[fold(word)] = listed.get(fold(word), 0) | (1 if word.islower() else 2)
    words = sorted(zipfs.keys() | listed.keys())
    return WordList(
        words,
        np.array([zipfs.get(word, 0) for word in words], np.int16),
        np.array([listed.get(word, 0) for word in words], np.int8),
    )


def detect_languages(gold_words: Counter[str]) -> list[str]:
    """The language that makes the words likeliest, and a second if it explains many of the rest."""
    import wordfreq

    words = dict(Counter({w: n for w, n in gold_words.items() if w.isalpha()}).most_common(3000))
    zipfs = {}
    for language, path in sorted(wordfreq.available_languages("small").items()):
        if language not in _WITHOUT_SPACES:
            bands = enumerate(wordfreq.read_cBpack(path))
            known = {
                word: 9 - band / 100 for band, members in bands for word in members if word in words
            }
            zipfs[language] = np.array([known.get(word, 2) - 2 for word in words])
    weights = np.array(list(words.values())) / max(sum(words.values()), 1)
    first = max(zipfs, key=lambda language: zipfs[language] @ weights)
    if (zipfs[first] > 0) @ weights < 0.4:
        return []
    gains = {
        language: ((zipfs[language] > 1) & (zipfs[first] == 0)) @ weights for language in zipfs
    }
    second = max(gains, key=gains.__getitem__)
    return [first, second] if gains[second] > SECOND_LANGUAGE_SHARE else [first]


def _by_frequency(language: str) -> Iterator[tuple[str, int]]:
    import wordfreq

    language = {"hr": "sh", "sr": "sh", "bs": "sh", "no": "nb"}.get(language, language)
    available = wordfreq.available_languages("best")
    if language not in available:
        choices = ", ".join(sorted(available))
        raise UserError(
            f"No word list for model.language={language}. Use auto, none or: {choices}."
        )
    bands = enumerate(wordfreq.read_cBpack(available[language]))
    return ((word, 900 - band) for band, members in bands for word in members)


def _standard_words(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Can't read model.word_list={path}: {error.strerror}.") from error
    try:
        words = content.decode("utf-8-sig").split()
    except UnicodeError:
        words = content.decode("latin-1").split()  # as older spelling dictionaries are
    if not words or b"\0" in content:
        raise UserError(f"model.word_list={path} should be UTF-8 text with one word on each line.")
    return [word for word in words if len(word) <= LONGEST]
