"""The featurizer's inner loops, written once in the Python that Numba compiles.

Importing Numba and loading its cache takes longer than interpreting a few lines of text, so the
same functions serve both ways. Their results are part of the saved-model format.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.characters import APOSTROPHE, INVISIBLE, KIND_BITS, LETTER, SINGLE, SPACE

Ints = NDArray[Any]
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

BLANK = 32
_MULTIPLIER = 0x2545F4914F6CDD1D
_WORD_SEED = 0x1B873593CC9E2D51
_CHARACTER_SEED = 0x27D4EB2F165667C5
_PAIR_SEED = 0x165667B19E3779F9


@functools.cache
def _compile(kernel: Callable[..., Any]) -> Callable[..., Any]:
    import numba

    return cast("Callable[..., Any]", numba.njit(kernel, nogil=True, cache=True))


def runnable(kernel: Kernel, compiled: bool) -> Kernel:
    """The kernel, compiled or interpreted. Hashing overflows by design."""
    return cast("Kernel", _compile(kernel) if compiled else np.errstate(over="ignore")(kernel))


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
        in_word = False
        for i in range(start, end):
            entry = table[codes[i]] if codes[i] < len(table) else SINGLE
            kind = entry & (1 << KIND_BITS) - 1
            if kind == APOSTROPHE:
                inside = in_word and i + 1 < end and codes[i + 1] < len(table)
                inside = inside and table[codes[i + 1]] & (1 << KIND_BITS) - 1 == LETTER
                kind = LETTER if inside else SINGLE
            if kind == INVISIBLE:
                continue
            if in_word and kind != LETTER:
                stream[size] = BLANK
                size += 1
            in_word = kind == LETTER
            if kind != SPACE:
                stream[size] = codes[i] + (entry >> KIND_BITS)
                size += 1
            if kind == SINGLE:
                stream[size] = BLANK
                size += 1
        if in_word:
            stream[size] = BLANK
            size += 1
        offsets[document + 1] = size
        start = end
    return stream[:size], offsets


def hash_ngrams(
    stream: Ints, offsets: Ints, words: int, characters: int, window: int, locate: bool
) -> tuple[Ints, Ints, Ints]:
    """64-bit keys of each document's features, with its offsets into them.

    The features are the 1- to `words`-grams of words; the 2- to `characters`-grams of each word
    between its blanks; and, in either order, each pair of words at most `window` apart. If asked to
    `locate` them, also returns where in `stream` each key's two parts start and end, shape
    (keys, 4). Only a pair has a second part.
    """
    most = (stream == BLANK).sum() * (words + window) + len(stream) * max(characters - 1, 0)
    keys = np.empty(most, np.int64)
    spans = np.zeros((most if locate else 0, 4), np.int64)
    key_offsets = np.zeros(len(offsets), np.int64)
    grams = np.zeros(words + 1, np.int64)  # grams[n]: the n-gram that ends at the latest word
    recent = np.zeros((max(words, window + 1), 3), np.int64)  # a ring of words: key, start, end
    size = 0
    for document in range(len(offsets) - 1):
        tokens, start, token = 0, offsets[document] + 1, np.int64(_WORD_SEED)
        for end in range(offsets[document] + 1, offsets[document + 1]):
            if stream[end] != BLANK:
                token = (token ^ np.int64(stream[end])) * _MULTIPLIER
                token ^= token >> 29 & 0x7FFFFFFFF
                continue
            if window or locate:
                slot = tokens % len(recent)
                recent[slot, 0], recent[slot, 1], recent[slot, 2] = token, start, end
            tokens += 1
            for n in range(min(tokens, words), 0, -1):
                grams[n] = (grams[n - 1] * _MULTIPLIER ^ token) * _MULTIPLIER
                keys[size] = grams[n]
                if locate:
                    spans[size, 0], spans[size, 1] = recent[(tokens - n) % len(recent), 1], end
                size += 1
            for back in range(1, min(tokens, window + 1)):
                slot = (tokens - 1 - back) % len(recent)
                low, high = min(recent[slot, 0], token), max(recent[slot, 0], token)
                keys[size] = ((low ^ _PAIR_SEED) * _MULTIPLIER ^ high) * _MULTIPLIER
                if locate:
                    spans[size, 0], spans[size, 1] = recent[slot, 1], recent[slot, 2]
                    spans[size, 2], spans[size, 3] = start, end
                size += 1
            for i in range(start - 1, end if characters else start - 1):
                gram = (_CHARACTER_SEED ^ np.int64(stream[i])) * _MULTIPLIER
                for j in range(i + 1, min(i + characters, end + 1)):
                    gram = (gram ^ (gram >> 29 & 0x7FFFFFFFF) ^ np.int64(stream[j])) * _MULTIPLIER
                    keys[size] = gram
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


def count(ids: Ints, offsets: Ints) -> tuple[NDArray[np.float32], Ints, Ints]:
    """Collapse each document's ids, less the negative ones, into a CSR row of counts."""
    counts = np.empty(len(ids), np.float32)
    columns = np.empty(len(ids), np.int32)
    rows = np.zeros(len(offsets), np.int64)
    size = 0
    for document in range(len(offsets) - 1):
        # A table for this document alone stays in the cache, where one by id wouldn't.
        mask = (4 << int(np.log2(offsets[document + 1] - offsets[document] + 1))) - 1
        seen = np.full(mask + 1, -1, np.int32)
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
    return counts[:size].copy(), columns[:size].copy(), rows
