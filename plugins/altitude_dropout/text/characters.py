"""How the tokenizer sees each character.

The table is built from Python's Unicode database when a model is trained and is saved with it, so
that a later Python, with a later Unicode, doesn't change the model's answers.
"""

import functools
import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[Any]

SPACE = 0
LETTER = 1  # runs of these make a word
SINGLE = 2  # a token on its own: punctuation, emoji, and scripts written without spaces
APOSTROPHE = 3  # part of a word between letters, else a token on its own
INVISIBLE = 4  # skipped: soft hyphens, variation selectors, skin tones, optional vowel marks
JOINER = 5  # makes one token of the emoji on its two sides, and is skipped elsewhere
FLAG_HALF = 6  # a regional indicator: two of them make one token
DIGIT = 7  # part of a word, like a letter. Tables from before version 3 have none

KIND_BITS = 3
KIND_MASK = (1 << KIND_BITS) - 1
TABLE_SIZE = 0x20000  # later planes hold only ideographs, tags and private use: all SINGLE

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
)
_OPTIONAL_MARKS = (
    (0x0591, 0x05C7),  # Hebrew points
    (0x0610, 0x061A),  # Arabic vowel and recitation marks
    (0x064B, 0x065F),
    (0x0670, 0x0670),
    (0x06D6, 0x06ED),
)
_TATWEEL = 0x0640  # only stretches an Arabic word
_SKIN_TONES = slice(0x1F3FB, 0x1F400)
_REGIONAL_INDICATORS = slice(0x1F1E6, 0x1F200)
# Greek in capitals has no accents and no final sigma, so small letters lose theirs too.
_FOLDED = dict(zip("’ςάέήίόύώΐΰ", "'σαεηιουωϊϋ", strict=True))
_KIND_OF_CATEGORY = {"L": LETTER, "M": LETTER, "N": LETTER, "Z": SPACE}
# Normalizing is quadratic in a run of combining marks, so a text is cut into pieces. ASCII and Han
# never combine with what precedes them, so a piece ends before one of those if it can.
_PIECE = re.compile(r".{1,500}(?=[\x00-\x7f\u4e00-\u9fff]|\Z)|.{500}", re.DOTALL)


def is_turkic(texts: Sequence[str]) -> bool:
    """Whether `texts` use the dotless ı as a letter of their own, as Turkish and Azeri do.

    Those have more than one ı for every two i; a tenth allows for text that mixes languages.
    """
    sample = "".join(text[:1000] for text in texts[:: max(1, len(texts) // 1000)])
    return sample.count("ı") > sample.count("i") / 10


@functools.cache
def character_table(turkic: bool = False) -> NDArray[np.int32]:
    """For each code point: (the character that it stands for − itself) << KIND_BITS | its kind.

    Args:
        turkic: I is the capital of ı. Otherwise I, İ, ı and i are all one letter.
    """
    characters = list(map(chr, range(TABLE_SIZE)))
    categories = np.array(list(map(unicodedata.category, characters)))
    kinds = np.full(TABLE_SIZE, SINGLE, np.int32)
    major = categories.astype("U1")
    for category, kind in _KIND_OF_CATEGORY.items():
        kinds[major == category] = kind
    for first, last in _UNSPACED_SCRIPTS:
        kinds[first : last + 1] = SINGLE
    kinds[categories == "Nd"] = DIGIT
    kinds[(categories == "Cc") | (categories == "Cs")] = SPACE
    kinds[categories == "Cf"] = INVISIBLE
    kinds[0xFE00:0xFE10] = INVISIBLE
    for first, last in _OPTIONAL_MARKS:
        kinds[first : last + 1][categories[first : last + 1] == "Mn"] = INVISIBLE
    kinds[_TATWEEL] = kinds[_SKIN_TONES] = INVISIBLE
    kinds[_REGIONAL_INDICATORS] = FLAG_HALF
    kinds[0x200B] = SPACE
    kinds[0x200D] = JOINER
    kinds[[ord("'"), 0x2019]] = APOSTROPHE

    capitals = np.flatnonzero((categories == "Lu") | (categories == "Lt")).tolist()
    lower = {characters[code]: characters[code].lower()[0] for code in capitals}
    folded = {capital: _FOLDED.get(small, small) for capital, small in lower.items()} | _FOLDED
    folded |= {"I": "ı"} if turkic else {"ı": "i"}
    shifts = np.zeros(TABLE_SIZE, np.int32)
    for character, replacement in folded.items():
        shifts[ord(character)] = ord(replacement) - ord(character)
    return shifts << KIND_BITS | kinds


def normalized(text: str, version: int) -> str:
    """NFKC and, from the tokenizer's second `version`, the case folding that changes a length."""
    pieces = _PIECE.findall(text) if len(text) > 500 else [text]
    text = "".join([unicodedata.normalize("NFKC", piece) for piece in pieces])
    if version > 1:
        text = text.replace("ß", "ss").replace("ẞ", "ss").replace("i\u0307", "i")
    return text


def packed(table: Ints) -> Ints:
    """`table` as it is saved: its runs' values and lengths, compressed."""
    starts = np.flatnonzero(np.r_[True, table[1:] != table[:-1]])
    runs = np.stack([table[starts], np.diff(starts, append=len(table))]).astype("<i4")
    return np.frombuffer(zlib.compress(runs.tobytes()), np.uint8)


def unpacked(saved: Ints) -> Ints:
    """The table that was `saved`. Models of formats 1 and 2 hold the runs uncompressed."""
    runs = np.frombuffer(zlib.decompress(saved.tobytes()), "<i4") if saved.ndim == 1 else saved
    return np.repeat(*runs.reshape(2, -1))
