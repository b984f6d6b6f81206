"""Small facts about strings that the generators and the features share."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework import compiled

Array = NDArray[Any]
START, END = "\x02", "\x03"  # the symbols 1 and 2; 0 is any character outside the alphabet
LONGEST = 40  # a longer token is no word, and is left alone
_SURPLUS = {1: re.compile(r"(.)(?=\1)"), 2: re.compile(r"(.)(?=\1\1)")}


def fold(token: str) -> str:
    """Lower case, of the same length: Python would make two characters of a dotted capital I."""
    return token.replace("İ", "i").lower()


@functools.lru_cache(1 << 16)
def squeezed(word: str, keep: int = 1) -> str:
    """With each run of a letter cut to `keep`, which is 1 or 2."""
    return _SURPLUS[keep].sub("", word)


def framed(strings: Sequence[str]) -> tuple[Array, Array]:
    """The code points of `strings` end to end, each between START and END, and their offsets."""
    text = START + (END + START).join(strings) + END if strings else ""
    sizes = np.fromiter(map(len, strings), np.int64, len(strings)) + 2
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").copy()
    return codes, np.concatenate([[0], sizes.cumsum()])


@compiled
def hashed(codes: Array, starts: Array, ends: Array) -> Array:
    """A 64-bit hash of each stretch of `codes`, by which strings are compared without Python."""
    keys = np.zeros(len(starts), np.int64)
    for i in range(len(keys)):
        for position in range(starts[i], ends[i]):
            key = (keys[i] + codes[position]) * 0x2545F4914F6CDD1D
            keys[i] = key ^ key >> 29
    return keys


def unaccented(word: str) -> str:
    """`word` without its combining accents, and with a dot on every i."""
    if word.isascii():
        return word
    parts = unicodedata.normalize("NFD", word.replace("ı", "i"))
    return "".join(part for part in parts if not unicodedata.combining(part))


def is_letters(word: str) -> bool:
    """Like `str.isalpha`, but `word` may also have marks, such as Indic vowel signs."""
    if word.isascii():
        return word.isalpha()
    return word[0].isalpha() and all(unicodedata.category(c)[0] in "LM" for c in word)


class Shape(IntEnum):
    """What a token looks like. Saved models depend on the values."""

    EDGE = -1  # no token: the end of a sentence
    LOWER = 0
    TITLE = 1
    CAPITAL = 2  # a lone one
    UPPER = 3
    MIXED = 4
    NUMBER = 5  # or a word of a script without case
    TAG = 6
    STOP = 7
    OTHER = 8


def shape(token: str) -> Shape:
    """What `token` looks like."""
    if token[:1] in "@#":
        return Shape.TAG
    if token.islower():
        return Shape.LOWER
    if token.isupper():
        return Shape.UPPER if len(token) > 1 else Shape.CAPITAL
    if token != token.lower():
        return Shape.TITLE if token[1:].islower() else Shape.MIXED
    if token[0].isalnum():
        return Shape.NUMBER
    return Shape.STOP if token[-1] in ".!?…" else Shape.OTHER


@dataclass(frozen=True)
class Alphabet:
    """Characters as bytes, for the compiled searches."""

    letters: str  # at most 253, so that a symbol is a byte

    @cached_property
    def symbols(self) -> str:
        """The character that each byte stands for."""
        return f"\0{START}{END}{self.letters}"

    @cached_property
    def _table(self) -> Array:
        table = np.zeros(max(map(ord, self.symbols)) + 2, np.uint8)
        table[list(map(ord, self.symbols))] = np.arange(len(self.symbols))
        return table

    def encode(self, strings: Sequence[str]) -> tuple[Array, Array]:
        """The strings' symbols end to end, each between START and END, and offsets."""
        codes, offsets = framed(strings)
        return self._table.take(codes, mode="clip"), offsets

    def decode(self, symbols: Array) -> str:
        """A framed word, up to its END."""
        return symbols.tobytes()[1:].partition(b"\x02")[0].decode("latin-1").translate(self.symbols)
