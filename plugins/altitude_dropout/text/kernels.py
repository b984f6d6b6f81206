"""The featurizer's inner loops, written once in the Python that Numba compiles.

Importing Numba and loading its cache takes longer than interpreting a few lines of text, so the
same functions serve both ways. Their results are part of the saved-model format.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text.characters import (
    APOSTROPHE,
    DIGIT,
    FLAG_HALF,
    INVISIBLE,
    JOINER,
    KIND_BITS,
    KIND_MASK,
    LETTER,
    SINGLE,
    SPACE,
)
from framework import compiled

Ints = NDArray[Any]
Floats = NDArray[np.float32]
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

BLANK = 32
FAMILY_MASK = 7
EDGE_WORDS = 3  # the longest n-gram that is marked as a text's opening
UNSPACED_LETTERS = 5  # the longest n-gram in an alphabet that is written without spaces
ONE = np.uint64(1)  # unsigned indices spare Numba's test for negative ones
_MULTIPLIER = 0x2545F4914F6CDD1D
_WORD_SEED = 0x1B873593CC9E2D51
_CHARACTER_SEED = 0x27D4EB2F165667C5
_PAIR_SEED = 0x165667B19E3779F9
_OPENING_SEED = 0x3C6EF372FE94F82B
_ENDING_SEED = 0x510E527FADE682D1


class Family(IntEnum):
    """A kind of feature. From the second version on, it is in the lowest bits of a key."""

    WORD = 0
    PHRASE = 1
    PAIR = 2
    CHARACTERS = 3
    EDGE = 4


_WORD, _PHRASE, _PAIR, _CHARACTERS, _EDGE = map(int, Family)


def runnable(kernel: Kernel, compile_it: bool) -> Kernel:
    """The `kernel`, compiled or interpreted. Hashing overflows by design."""
    return compiled(kernel) if compile_it else np.errstate(over="ignore")(kernel)


def tokenize(codes: Ints, ends: Ints, table: Ints) -> tuple[Ints, Ints]:
    """Rewrite each document as its lower-cased tokens with a blank on both sides of every one.

    `codes` holds the documents' code points end to end, and `ends` where each stops. Returns the
    new code points, and offsets of shape (documents + 1,).
    """
    stream = np.empty(2 * len(codes) + len(ends), np.int32)
    offsets = np.zeros(len(ends) + 1, np.int64)
    size = start = 0
    for document in range(len(ends)):
        end = ends[document]
        stream[size] = BLANK
        size += 1
        in_word, previous = False, SPACE
        for i in range(start, end):
            code = codes[np.uint64(i)]
            entry = table[np.uint32(code)] if code < len(table) else SINGLE
            if entry & KIND_MASK == LETTER:  # as below, but sooner
                stream[np.uint64(size)] = code + (entry >> KIND_BITS)
                size, in_word, previous = size + 1, True, LETTER
                continue
            kind = LETTER if entry & KIND_MASK == DIGIT else entry & KIND_MASK
            if kind == APOSTROPHE:
                inside = in_word and i + 1 < end and codes[i + 1] < len(table)
                inside = inside and table[codes[i + 1]] & KIND_MASK in (LETTER, DIGIT)
                kind = LETTER if inside else SINGLE
            if kind == JOINER and previous == SINGLE and i + 1 < end:
                following = codes[i + 1]
                if 0x2190 <= following < 0x2C00 or 0x1F300 <= following < 0x1FB00:  # an emoji
                    stream[size - 1] = code  # in place of the blank
            if kind in (INVISIBLE, JOINER):
                continue
            if kind == FLAG_HALF and previous == FLAG_HALF:
                kind, size = SINGLE, size - 1
            previous = kind
            if in_word and kind != LETTER:
                stream[size] = BLANK
                size += 1
            in_word = kind == LETTER
            if kind != SPACE:
                stream[size] = code + (entry >> KIND_BITS)
                size += 1
            if kind in (SINGLE, FLAG_HALF):
                stream[size] = BLANK
                size += 1
        if in_word:
            stream[size] = BLANK
            size += 1
        offsets[document + 1] = size
        start = end
    return stream[:size], offsets


def hash_ngrams(
    stream: Ints,
    offsets: Ints,
    words: int,
    shortest: int,
    characters: int,
    window: int,
    edges: bool,
    version: int,
    locate: bool,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """64-bit keys of each document's features, with its offsets into them.

    The features are the 1- to `words`-grams of words; the `shortest`- to `characters`-grams of each
    word between its blanks; in either order, each pair of words at most `window` apart; and with
    `edges`, the text's opening n-grams and last word.

    From `version` 2, a character of a script without spaces has no character n-grams or pairs,
    since it isn't a word, and the alphabets among those scripts have longer n-grams instead.

    Returns:
        The keys, and each document's offset into them. If asked to `locate` them, where in `stream`
        each key's two parts start and end, shape (keys, 4); only a pair has a second part. Each
        token's hash, start and end, shape (tokens, 3), and each document's offset into those.
    """
    longest, blanks = max(words, UNSPACED_LETTERS), (stream == BLANK).sum()
    most = blanks * (longest + window + 2) + len(stream) * max(characters - 1, 0)
    keys, key_offsets = np.empty(most, np.int64), np.zeros(len(offsets), np.int64)
    spans = np.zeros((most if locate else 0, 4), np.int64)
    tokens, token_offsets = np.empty((blanks, 3), np.int64), np.zeros(len(offsets), np.int64)
    grams = np.zeros(longest + 1, np.int64)  # grams[n]: the n-gram that ends at the latest word
    tag = FAMILY_MASK if version > 1 else 0
    size, total = np.uint64(0), 0
    for document in range(len(offsets) - 1):
        seen, start, token = 0, offsets[document] + 1, np.int64(_WORD_SEED)
        letters = 0  # how many of the latest tokens are letters of an alphabet without spaces
        for end in range(offsets[document] + 1, offsets[document + 1]):
            if stream[np.uint64(end)] != BLANK:
                token = (token ^ np.int64(stream[np.uint64(end)])) * _MULTIPLIER
                token ^= token >> 29 & 0x7FFFFFFFF
                continue
            tokens[total, 0], tokens[total, 1], tokens[total, 2] = token, start, end
            seen, total = seen + 1, total + 1
            code = stream[start] if version > 1 and end == start + 1 else 0
            letter = 0x0E00 <= code < 0x10A0 or 0x1780 <= code < 0x1800 or 0x3041 <= code < 0x3100
            is_word = not (letter or 0x3400 <= code < 0xA000)
            letters = min(letters + 1, UNSPACED_LETTERS) if letter and words else 0
            for n in range(min(seen, max(words, letters)), 0, -1):
                grams[n] = (grams[n - 1] * _MULTIPLIER ^ token) * _MULTIPLIER
                keys[size] = grams[n] & ~tag | (_PHRASE if n > 1 else _WORD) & tag
                if locate:
                    spans[size, 0], spans[size, 1] = tokens[total - n, 1], end
                size += ONE
            if edges and seen <= min(words, EDGE_WORDS):
                keys[size] = (grams[seen] ^ _OPENING_SEED) * _MULTIPLIER & ~tag | _EDGE & tag
                if locate:
                    spans[size, 0], spans[size, 1] = offsets[document] + 1, end
                size += ONE
            if edges and end + 1 == offsets[document + 1]:
                keys[size] = (token ^ _ENDING_SEED) * _MULTIPLIER & ~tag | _EDGE & tag
                if locate:
                    spans[size, 0], spans[size, 1] = start, end
                size += ONE
            for back in range(1, min(seen, window + 1) if is_word else 0):
                other = np.uint64(total - 1 - back)
                low, high = min(tokens[other, 0], token), max(tokens[other, 0], token)
                pair = ((low ^ _PAIR_SEED) * _MULTIPLIER ^ high) * _MULTIPLIER
                keys[size] = pair & ~tag | _PAIR & tag
                if locate:
                    spans[size, 0], spans[size, 1] = tokens[other, 1], tokens[other, 2]
                    spans[size, 2], spans[size, 3] = start, end
                size += ONE
            for i in range(start - 1, end + 2 - shortest if characters and is_word else start - 1):
                gram = (_CHARACTER_SEED ^ np.int64(stream[i])) * _MULTIPLIER
                for j in range(i + 1, min(i + characters, end + 1)):
                    code = stream[np.uint64(j)]
                    gram = (gram ^ (gram >> 29 & 0x7FFFFFFFF) ^ np.int64(code)) * _MULTIPLIER
                    keys[size] = gram & ~tag | _CHARACTERS & tag
                    if locate:
                        spans[size, 0], spans[size, 1] = start, end
                    size += np.uint64(j + 1 - i >= shortest)
            start, token = end + 1, np.int64(_WORD_SEED)
        key_offsets[document + 1], token_offsets[document + 1] = size, total
    return keys[:size], key_offsets, spans[:size], tokens[:total], token_offsets
