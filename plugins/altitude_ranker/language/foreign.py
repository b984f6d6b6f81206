"""The common words of other languages, by which a stretch in one of them is recognized."""

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from altitude_ranker.language import vocabulary
from altitude_ranker.language.spelling import Array
from altitude_ranker.language.wordlists import fingerprints


@dataclass
class ForeignWords:
    """An entry for each word and language that has it, sorted by `keys`.

    Attributes:
        keys: The words' `fingerprints`.
        languages: A number for each language.
        zipfs: The word's Zipf frequency there, in tenths.
    """

    keys: Array
    languages: Array
    zipfs: Array

    def frequencies(self, words: Sequence[str]) -> Array:
        """Shape (`words`, languages): each one's Zipf frequency, or 0."""
        keys = fingerprints(words)
        first, last = (np.searchsorted(self.keys, keys, side) for side in ("left", "right"))
        sizes = last - first
        entries = np.arange(sizes.sum()) + (first - (sizes.cumsum() - sizes)).repeat(sizes)
        table = np.zeros((len(words), self._language_count), np.float32)
        table[np.arange(len(words)).repeat(sizes), self.languages[entries]] = self.zipfs[entries]
        return table / 10

    @functools.cached_property
    def _language_count(self) -> int:
        return int(self.languages.max(initial=0)) + 1


@functools.lru_cache(maxsize=1)
def foreign_words(own: tuple[str, ...], size: int) -> ForeignWords:
    """The `size` commonest words of each language that isn't `own`, but shares a script with it."""
    lists = vocabulary.common_words(size)
    scripts = {code: _script(words) for code, words in lists.items()}
    wanted = {scripts[code] for code in own}
    others = [lists[code] for code in lists if code not in own and scripts[code] in wanted]
    keys = fingerprints(word for words in others for word, _ in words)
    languages = np.arange(len(others), dtype=np.uint8).repeat(list(map(len, others)))
    zipfs = np.array([zipf // 10 for words in others for _, zipf in words], np.uint8)
    order = np.argsort(keys, kind="stable")
    return ForeignWords(keys[order], languages[order], zipfs[order])


def _script(words: list[tuple[str, int]]) -> str:
    return unicodedata.name(words[0][0][0]).split()[0]
