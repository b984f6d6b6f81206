"""From keys to counts of the vocabulary's features. As in `kernels`, Numba is optional."""

import numpy as np

from altitude_dropout.text.kernels import ONE, Ints

SENTINELS = (2**63 - 1,) * 2  # greater than any key, so that a search needs no test for the end


def distinct_words(stream: Ints, tokens: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the `tokens` that `hash_ngrams` found in `stream`, so that equal ones share a number.

    Also returns a stream with a document for each number, and its offsets.
    """
    mask = (4 << int(np.log2(len(tokens) + 1))) - 1
    slots, hashes = np.full(mask + 1, -1, np.int32), np.empty(len(tokens), np.int64)
    words, offsets = (
        np.empty(len(stream) + len(tokens), np.int32),
        np.zeros(len(tokens) + 1, np.int64),
    )
    numbers, distinct = np.empty(len(tokens), np.int32), 0
    for i in range(len(tokens)):
        token, slot = tokens[i, 0], tokens[i, 0] >> 32 & mask
        while slots[slot] >= 0 and hashes[slots[slot]] != token:
            slot = slot + 1 & mask
        if slots[slot] < 0:
            slots[slot], hashes[distinct], size = distinct, token, offsets[distinct]
            for position in range(tokens[i, 1] - 1, tokens[i, 2] + 1):
                words[size] = stream[position]
                size += 1
            distinct += 1
            offsets[distinct] = size
        numbers[i] = slots[slot]
    return numbers, words[: offsets[distinct]], offsets[: distinct + 1]


def find(keys: Ints, vocabulary: Ints, buckets: Ints) -> Ints:
    """Each key's position in the sorted `vocabulary`, or -1.

    Keys are uniform, so their leading bits say where to look: `buckets`, of shape (2^k,), holds
    the position at which each value of the leading k bits starts. `vocabulary` ends in `SENTINELS`.
    """
    bits = int(np.log2(len(buckets)))
    ids, positions = np.empty(len(keys), np.int32), np.empty(256, np.uint64)
    for start in range(0, len(keys), len(positions)):
        wanted, found = keys[start : start + len(positions)], ids[start:]
        # Nearly every read misses the cache. In loops without branches, many are under way at once.
        for i, key in enumerate(wanted):
            positions[i] = buckets[np.uint64((key >> 64 - bits) + (1 << bits - 1))]
        for i, key in enumerate(wanted):
            first, second = vocabulary[positions[i]], vocabulary[positions[i] + ONE]
            positions[i] += np.uint64(first < key) + np.uint64(second < key)
        for i, key in enumerate(wanted):
            position = positions[i]
            while vocabulary[position] < key:  # few buckets have more than two keys
                position += ONE
            known = (vocabulary[position] == key) & (key != SENTINELS[0])
            found[i] = np.int64(position) | np.int64(known) - 1
    return ids


def count(
    own: tuple[Ints, Ints],
    words: tuple[Ints, Ints],
    parts: tuple[Ints, Ints],
    summed: Ints,
    times: Ints,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """The documents' counts, columns and offsets in CSR form, lengths, and unknown features.

    Args:
        own: The positions of each document's features, but for the character n-grams, and offsets.
        words: The numbers of each document's words, and offsets.
        parts: The positions of each word's character n-grams, and offsets.
        summed: Whether each document leaves out the character n-grams that it has once, and negates
            the counts of the others.
        times: A zero for each feature, and one before them for the unknown. They are left so.
    """
    (ids, offsets), (numbers, word_offsets), (part_ids, part_offsets) = own, words, parts
    lengths, sizes = np.diff(offsets), np.diff(part_offsets)
    for document in range(len(lengths)):
        for k in range(word_offsets[document], word_offsets[document + 1]):
            lengths[document] += sizes[numbers[k]]
    counts, columns = np.empty((2, lengths.sum() + 1), np.int32)
    rows, unknown = np.zeros(len(offsets), np.int64), np.zeros_like(lengths)
    met, size = np.empty(lengths.max() + 1, np.uint32), np.uint64(0)
    for document in range(len(lengths)):
        # Whether a feature is new can't be predicted. So that is added, not branched on.
        distinct, times[0] = np.uint64(0), 1
        for i in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
            met[distinct] = slot = np.uint32(ids[i] + 1)
            distinct += np.uint64(times[slot] == 0)
            times[slot] += 1
        plain = distinct
        for k in range(word_offsets[document], word_offsets[document + 1]):
            word = numbers[k]
            for i in range(np.uint64(part_offsets[word]), np.uint64(part_offsets[word + 1])):
                met[distinct] = slot = np.uint32(part_ids[i] + 1)
                distinct += np.uint64(times[slot] == 0)
                times[slot] += 1
        plain = plain if summed[document] else distinct
        for i in range(distinct):
            slot = met[i]
            count = times[slot] if i < plain else -times[slot]
            columns[size], counts[size], times[slot] = slot - 1, count, 0
            size += np.uint64(count != -1)
        rows[document + 1], unknown[document], times[0] = size, times[0] - 1, 0
    return counts[:size], columns[:size], rows, lengths, unknown
