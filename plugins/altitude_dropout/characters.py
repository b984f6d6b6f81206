"""How the tokenizer sees each character.

The table is built from Python's Unicode database when a model is trained and is saved with it, so
that a later Python, with a later Unicode, doesn't change the model's answers.
"""

import functools
import unicodedata

import numpy as np
from numpy.typing import NDArray

SPACE = 0
LETTER = 1  # runs of these make a word
SINGLE = 2  # a token on its own: punctuation, emoji, and scripts written without spaces
APOSTROPHE = 3  # part of a word between letters, else a token on its own
INVISIBLE = 4  # joiners, variation selectors and soft hyphens, which are passed over

KIND_BITS = 3
TABLE_SIZE = 0x20000  # later planes hold only ideographs, tags and private use: all SINGLE

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
)
_KIND_OF_CATEGORY = {"L": LETTER, "M": LETTER, "N": LETTER, "Z": SPACE}


@functools.cache
def character_table() -> NDArray[np.int32]:
    """For each code point: (its lower case - itself) << KIND_BITS | its kind."""
    characters = list(map(chr, range(TABLE_SIZE)))
    categories = np.array(list(map(unicodedata.category, characters)))
    kinds = np.full(TABLE_SIZE, SINGLE, np.int32)
    major = categories.astype("U1")
    for category, kind in _KIND_OF_CATEGORY.items():
        kinds[major == category] = kind
    for first, last in _UNSPACED_SCRIPTS:
        kinds[first : last + 1] = SINGLE
    kinds[(categories == "Cc") | (categories == "Cs")] = SPACE
    kinds[categories == "Cf"] = INVISIBLE
    kinds[0xFE00:0xFE10] = INVISIBLE
    kinds[0x200B] = SPACE
    kinds[[ord("'"), 0x2019]] = APOSTROPHE

    shifts = np.zeros(TABLE_SIZE, np.int32)
    for code in np.flatnonzero((categories == "Lu") | (categories == "Lt")).tolist():
        shifts[code] = ord(characters[code].lower()[0]) - code
    shifts[0x2019] = ord("'") - 0x2019
    shifts[0x3C2] = 1  # a final sigma has no capital of its own
    return shifts << KIND_BITS | kinds


def to_runs(table: NDArray[np.int32]) -> NDArray[np.int32]:
    """Run-length form of a table, shape (2, runs): values, and how often each repeats."""
    starts = np.flatnonzero(np.r_[True, table[1:] != table[:-1]])
    return np.stack([table[starts], np.diff(starts, append=len(table))]).astype(np.int32)


def from_runs(runs: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.repeat(runs[0], runs[1])
