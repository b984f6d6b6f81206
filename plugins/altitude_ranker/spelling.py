"""Small facts about strings that the generators and the features share."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    parts = unicodedata.normalize("NFD", word.replace("ı", "i"))
    return "".join(part for part in parts if not unicodedata.combining(part))


@functools.lru_cache(1 << 16)
def shape(token: str) -> int:
    """0 lower, 1 Title, 2 lone capital, 3 UPPER, 4 miXed, 5 number, 6 tag, 7 stop, 8 other."""
    if token[:1] in "@#":
        return 6
    if token.islower():
        return 0
    if token.isupper():
        return 3 if len(token) > 1 else 2
    if token != token.lower():
        return 1 if token[1:].islower() else 4
    return 5 if token[0].isalnum() else 7 if token[-1] in ".!?…" else 8


@dataclass(frozen=True)
class Alphabet:
    letters: str  # at most 253, so that a symbol is a byte

    @cached_property
    def symbols(self) -> str:
        return f"\0{START}{END}{self.letters}"

    @cached_property
    def _table(self) -> Array:
        table = np.zeros(max(map(ord, self.symbols)) + 2, np.uint8)
        table[list(map(ord, self.symbols))] = np.arange(len(self.symbols))
        return table

    def encode(self, strings: Sequence[str]) -> tuple[Array, Array]:
        """The strings' symbols end to end, each between START and END, and offsets."""
        text = START + (END + START).join(strings) + END if strings else ""
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        sizes = np.fromiter(map(len, strings), np.int64, len(strings)) + 2
        return self._table[np.minimum(codes, len(self._table) - 1)], np.concatenate(
            [[0], sizes.cumsum()]
        )

    def decode(self, symbols: Array) -> str:
        """A framed word, up to its END."""
        return symbols.tobytes()[1:].partition(b"\x02")[0].decode("latin-1").translate(self.symbols)
