"""The featurizer's inner loops, written once in the Python that Numba compiles.

Importing Numba and loading its cache takes longer than interpreting a few lines of text, so the
same functions serve both ways. Their results are part of the saved-model format.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text.characters import (
    APOSTROPHE,
    FLAG_HALF,
    INVISIBLE,
    JOINER,
    KIND_BITS,
    LETTER,
    SINGLE,
    SPACE,
)

Ints = NDArray[Any]
Floats = NDArray[np.float32]

BLANK = 32
FAMILY_MASK = 7
EDGE_WORDS = 3  # the longest n-gram that is marked as a text's opening
UNSPACED_LETTERS = 5  # the longest n-gram in an alphabet that is written without spaces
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
            entry = table[codes[i]] if codes[i] < len(table) else SINGLE
            kind = entry & (1 << KIND_BITS) - 1
            if kind == APOSTROPHE:
                inside = in_word and i + 1 < end and codes[i + 1] < len(table)
                inside = inside and table[codes[i + 1]] & (1 << KIND_BITS) - 1 == LETTER
                kind = LETTER if inside else SINGLE
            if kind == JOINER and previous == SINGLE and i + 1 < end:
                following = codes[i + 1]
                if 0x2190 <= following < 0x2C00 or 0x1F300 <= following < 0x1FB00:  # an emoji
                    stream[size - 1] = codes[i]  # in place of the blank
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
                stream[size] = codes[i] + (entry >> KIND_BITS)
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
    characters: int,
    window: int,
    edges: bool,
    version: int,
    locate: bool,
) -> tuple[Ints, Ints, Ints]:
    """64-bit keys of each document's features, with its offsets into them.

    The features are the 1- to `words`-grams of words; the 2- to `characters`-grams of each word
    between its blanks; in either order, each pair of words at most `window` apart; and with
    `edges`, the text's opening n-grams and last word. If asked to `locate` them, also returns where
    in `stream` each key's two parts start and end, shape (keys, 4). Only a pair has a second part.

    From `version` 2, a character of a script without spaces has no character n-grams or pairs,
    since it isn't a word, and the alphabets among those scripts have longer n-grams instead.
    """
    longest = max(words, UNSPACED_LETTERS)
    most = (stream == BLANK).sum() * (longest + window + 2) + len(stream) * max(characters - 1, 0)
    keys = np.empty(most, np.int64)
    spans = np.zeros((most if locate else 0, 4), np.int64)
    key_offsets = np.zeros(len(offsets), np.int64)
    grams = np.zeros(longest + 1, np.int64)  # grams[n]: the n-gram that ends at the latest word
    recent = np.zeros((max(longest, window + 1), 3), np.int64)  # a ring of words: key, start, end
    tag = FAMILY_MASK if version > 1 else 0
    size = 0
    for document in range(len(offsets) - 1):
        tokens, start, token = 0, offsets[document] + 1, np.int64(_WORD_SEED)
        letters = 0  # how many of the latest tokens are letters of an alphabet without spaces
        for end in range(offsets[document] + 1, offsets[document + 1]):
            if stream[end] != BLANK:
                token = (token ^ np.int64(stream[end])) * _MULTIPLIER
                token ^= token >> 29 & 0x7FFFFFFFF
                continue
            if window or locate:
                slot = tokens % len(recent)
                recent[slot, 0], recent[slot, 1], recent[slot, 2] = token, start, end
            tokens += 1
            code = stream[start] if version > 1 and end == start + 1 else 0
            letter = 0x0E00 <= code < 0x10A0 or 0x1780 <= code < 0x1800 or 0x3041 <= code < 0x3100
            is_word = not (letter or 0x3400 <= code < 0xA000)
            letters = min(letters + 1, UNSPACED_LETTERS) if letter else 0
            for n in range(min(tokens, max(words, letters)), 0, -1):
                grams[n] = (grams[n - 1] * _MULTIPLIER ^ token) * _MULTIPLIER
                keys[size] = grams[n] & ~tag | (_PHRASE if n > 1 else _WORD) & tag
                if locate:
                    spans[size, 0], spans[size, 1] = recent[(tokens - n) % len(recent), 1], end
                size += 1
            if edges and tokens <= min(words, EDGE_WORDS):
                keys[size] = (grams[tokens] ^ _OPENING_SEED) * _MULTIPLIER & ~tag | _EDGE & tag
                if locate:
                    spans[size, 0], spans[size, 1] = offsets[document] + 1, end
                size += 1
            if edges and end + 1 == offsets[document + 1]:
                keys[size] = (token ^ _ENDING_SEED) * _MULTIPLIER & ~tag | _EDGE & tag
                if locate:
                    spans[size, 0], spans[size, 1] = start, end
                size += 1
            for back in range(1, min(tokens, window + 1) if is_word else 0):
                slot = (tokens - 1 - back) % len(recent)
                low, high = min(recent[slot, 0], token), max(recent[slot, 0], token)
                pair = ((low ^ _PAIR_SEED) * _MULTIPLIER ^ high) * _MULTIPLIER
                keys[size] = pair & ~tag | _PAIR & tag
                if locate:
                    spans[size, 0], spans[size, 1] = recent[slot, 1], recent[slot, 2]
                    spans[size, 2], spans[size, 3] = start, end
                size += 1
            for i in range(start - 1, end if characters and is_word else start - 1):
                gram = (_CHARACTER_SEED ^ np.int64(stream[i])) * _MULTIPLIER
                for j in range(i + 1, min(i + characters, end + 1)):
                    gram = (gram ^ (gram >> 29 & 0x7FFFFFFFF) ^ np.int64(stream[j])) * _MULTIPLIER
                    keys[size] = gram & ~tag | _CHARACTERS & tag
                    if locate:
                        spans[size, 0], spans[size, 1] = start, end
                    size += 1
            start, token = end + 1, np.int64(_WORD_SEED)
        key_offsets[document + 1] = size
    return keys[:size], key_offsets, spans[:size]


def find(keys: Ints, vocabulary: Ints, buckets: Ints) -> Ints:
    """Each key's position in the sorted `vocabulary`, or -1.

    Keys are uniform, so their leading bits say where to look: `buckets`, of shape (2^k + 1,), holds
    the position at which each value of the leading k bits starts.
    """
    bits = int(np.log2(len(buckets)))
    ids = np.full(len(keys), -1, np.int32)
    starts, ends, firsts = np.empty(256, np.int64), np.empty(256, np.int64), np.empty(256, np.int64)
    for block in range(0, len(keys) if len(vocabulary) else 0, 256):
        size = min(256, len(keys) - block)
        # Nearly every read misses the cache. In loops without branches, many are under way at once.
        for i in range(size):
            bucket = (keys[block + i] >> 64 - bits) + (1 << bits - 1)
            starts[i], ends[i] = buckets[bucket], buckets[bucket + 1]
        for i in range(size):
            firsts[i] = vocabulary[min(starts[i], len(vocabulary) - 1)]
        for i in range(size):
            position, found = starts[i], firsts[i]
            while found < keys[block + i] and position + 1 < ends[i]:
                position += 1
                found = vocabulary[position]
            ids[block + i] = position if found == keys[block + i] else -1
    return ids


def count(ids: Ints, offsets: Ints) -> tuple[Ints, Ints, Ints]:
    """Collapse each document's ids, less the negative ones, into a CSR row of counts."""
    counts = np.empty(len(ids), np.int32)
    columns = np.empty(len(ids), np.int32)
    rows = np.zeros(len(offsets), np.int64)
    longest = np.diff(offsets).max()
    seen = np.empty(4 << int(np.log2(longest + 1)), np.int32)
    size = 0
    for document in range(len(offsets) - 1):
        # A table for this document alone stays in the cache, where one by id wouldn't.
        mask = (4 << int(np.log2(offsets[document + 1] - offsets[document] + 1))) - 1
        seen[: mask + 1] = -1
        for i in range(offsets[document], offsets[document + 1]):
            if ids[i] < 0:
                continue
            slot = np.int64(ids[i]) * _MULTIPLIER >> 32 & mask
            while seen[slot] >= 0 and columns[seen[slot]] != ids[i]:
                slot = slot + 1 & mask
            if seen[slot] < 0:
                seen[slot], columns[size], counts[size] = size, ids[i], 0
                size += 1
            counts[seen[slot]] += 1
        rows[document + 1] = size
    return counts[:size], columns[:size], rows


def dense_product(
    counts: Ints, columns: Ints, offsets: Ints, values: Floats, rows: Ints, weights: Floats
) -> Floats:
    """X[rows]·W, where an entry of X is `values`[its count]."""
    product = np.zeros((len(rows), weights.shape[1]), np.float32)
    for i, row in enumerate(rows):
        sums = product[i]
        for entry in range(offsets[row], offsets[row + 1]):
            value, column = values[counts[entry]], columns[entry]
            for score in range(len(sums)):
                sums[score] += value * weights[column, score]
    return product


def sparse_product(
    counts: Ints,
    columns: Ints,
    offsets: Ints,
    values: Floats,
    rows: Ints,
    weights: Floats,
    scores: Ints,
    starts: Ints,
    width: int,
) -> Floats:
    """As `dense_product`, for a W of `width` columns in CSR form: `weights`, `scores`, `starts`."""
    product = np.zeros((len(rows), width), np.float32)
    for i, row in enumerate(rows):
        sums = product[i]
        for entry in range(offsets[row], offsets[row + 1]):
            value, column = values[counts[entry]], columns[entry]
            for k in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                sums[scores[k]] += value * weights[k]
    return product
