"""Finding the n-grams that recur in the training texts, and counting them in each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from altitude_dropout.sharding import Shard
from altitude_dropout.text.features import Featurizer, chunks
from altitude_dropout.text.kernels import Ints
from framework import compiled, thread_map

RANGE_BITS = 7  # keys are counted in ranges, by their leading bits, so that a table fits the cache
RANGES = 2**RANGE_BITS
PART_CHARACTERS = 250_000  # of text, whose keys a thread partitions at once
# Holding every occurrence's key takes more memory than the matrix will. Beyond this many keys the
# texts are hashed several times, and each pass keeps a share of the ranges.
ONE_PASS_KEYS = 35_000_000
SAMPLED_TEXTS = 50
PASSES = 4


def learn(
    blank: Featurizer, texts: Sequence[str], min_count: int, max_features: int, shard: Shard
) -> dict[str, Any]:
    """Choose a vocabulary, and featurize `texts` with it.

    Frequent features get neighbouring columns, which keeps their weights in the processor's cache
    and makes training several times as fast.

    Args:
        blank: A featurizer without a vocabulary.
        texts: This process's share of the texts.
        min_count: How often an n-gram must occur in the texts of all processes.
        max_features: Of more n-grams than this, the most frequent are kept.
        shard: This process's place.

    Returns:
        The sorted `vocabulary`, the `ranks` that are its keys' columns, the matrix's `counts`,
        `columns` and `offsets`, and the texts' `lengths`.
    """
    vocabulary, frequencies, room = _recurring(blank, texts, min_count, max_features, shard)
    ranks = np.empty(len(vocabulary), np.int32)
    ranks[np.argsort(-frequencies, kind="stable")] = np.arange(len(vocabulary), dtype=np.int32)

    featurizer = replace(blank, vocabulary=vocabulary)

    def ranked(part: Sequence[str]) -> tuple[Ints, Ints, Ints, Ints]:
        (counts, columns, offsets, _), lengths, *_ = featurizer.counted(part)
        return blank.features.capped(counts), ranks.take(columns), np.diff(offsets), lengths

    # What isn't filled of these is never touched, and so takes no memory.
    columns = np.empty(room, np.int32)
    counts = np.empty(room, blank.features.capped(columns[:0]).dtype)
    sizes, lengths, end = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)], 0
    for block in featurizer.map(texts, ranked):
        start, end = end, end + len(block[0])
        counts[start:end], columns[start:end] = block[:2]
        sizes.append(block[2])
        lengths.append(block[3])
    for array in (counts, columns):
        array.resize(end, refcheck=False)
    return {
        "vocabulary": vocabulary,
        "ranks": ranks,
        "counts": counts,
        "columns": columns,
        "offsets": np.concatenate(sizes).cumsum(),
        "lengths": np.concatenate(lengths),
    }


def _recurring(
    blank: Featurizer, texts: Sequence[str], min_count: int, most: int, shard: Shard
) -> tuple[Ints, Ints, int]:
    """The sorted keys that occur `min_count` times, how often, and a bound on the matrix's entries.

    Only the `most` frequent are kept. Frequencies stop at what 16 bits hold, which NumPy sorts
    in linear time.
    """
    expected = max(shard.gather(_expected_keys(blank, texts)))
    step = RANGES if expected <= ONE_PASS_KEYS else RANGES // PASSES
    kept, room = [], 0

    def tallied(parts: Sequence[Ints]) -> tuple[Ints, Ints]:
        keys, times = compiled(_tally)(np.concatenate(parts), min_count if shard.size == 1 else 1)
        order = np.argsort(keys, kind="stable")  # quick, since they are nearly in order
        return keys[order], times[order]

    for first in range(0, RANGES, step):
        occurrences = _occurrences(blank, texts, first, first + step, expected * step / RANGES)
        for keys, times in thread_map(tallied, occurrences):
            room += int(times.sum())
            if shard.size > 1:
                keys, times = _merged(shard.gather((keys, times)), min_count)
            times = np.minimum(times, 2**15 - 1).astype(np.int16)
            # Keys are uniform, so a range has about its share of the most frequent.
            kept.append(_most_frequent(keys, times, int(1.2 * most / RANGES) + 100))
        del occurrences  # before the next pass gathers its own
    keys, times = map(np.concatenate, zip(*kept, strict=True))
    return *_most_frequent(keys, times, most), room


def _most_frequent(keys: Ints, frequencies: Ints, most: int) -> tuple[Ints, Ints]:
    if len(keys) <= most:
        return keys, frequencies
    kept = np.sort(np.argsort(-frequencies, kind="stable")[:most])
    return keys[kept], frequencies[kept]


def _expected_keys(blank: Featurizer, texts: Sequence[str]) -> float:
    sample = [text[:1000] for text in texts[:: max(1, len(texts) // SAMPLED_TEXTS)]] or [""]
    return len(blank.keys(sample)) * sum(map(len, texts)) / max(sum(map(len, sample)), 1)


def _occurrences(
    blank: Featurizer, texts: Sequence[str], first: int, last: int, expected: float
) -> Iterator[tuple[Ints, ...]]:
    """For each range from `first` to before `last`, arrays that hold each occurrence's key.

    They are parts of one array, made for the `expected` number. The allocator gives a large array
    back to the system when it is freed, and keeps small ones.
    """

    def by_range(part: Sequence[str]) -> tuple[Ints, Ints]:
        keys = np.concatenate([blank.keys(chunk) for chunk in chunks(part)])
        ends = compiled(_range_sizes)(keys)[first:last].cumsum()
        partitioned = np.empty(ends[-1], np.int64)
        compiled(_partition)(keys, first, ends.copy(), partitioned)
        return partitioned, ends

    free = np.empty(int(1.5 * expected), np.int64)
    parts = [[free[:0]] * (last - first)]
    for partitioned, ends in thread_map(by_range, chunks(texts, PART_CHARACTERS)):
        if len(partitioned) <= len(free):
            free[: len(partitioned)] = partitioned
            partitioned, free = free[: len(partitioned)], free[len(partitioned) :]
        parts.append(np.split(partitioned, ends[:-1]))
    return zip(*parts, strict=True)


def _merged(tallies: list[tuple[Ints, Ints]], min_count: int) -> tuple[Ints, Ints]:
    """Of the processes' `tallies` of keys, the sums that reach `min_count`."""
    keys, times = (np.concatenate(parts) for parts in zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
    sums = np.add.reduceat(times[order], starts)
    return keys[starts[sums >= min_count]], sums[sums >= min_count]


def _range_sizes(keys: Ints) -> Ints:
    sizes = np.zeros(RANGES, np.int64)
    for key in keys:
        sizes[(key >> 64 - RANGE_BITS) + RANGES // 2] += 1
    return sizes


def _partition(keys: Ints, first: int, ends: Ints, partitioned: Ints) -> None:
    """Put the `keys` of each range from `first` on into `partitioned`, before its `ends`."""
    for key in keys:
        number = (key >> 64 - RANGE_BITS) + RANGES // 2 - first
        if 0 <= number < len(ends):
            ends[number] -= 1
            partitioned[ends[number]] = key


def _tally(keys: Ints, min_count: int) -> tuple[Ints, Ints]:
    """Those of one range's `keys` that come `min_count` times, and how often.

    A key's slot in the hash table is its next bits after the range's, so they come nearly sorted.
    """
    bits = int(np.log2(1.5 * len(keys) + 1)) + 1
    mask, shift = (1 << bits) - 1, 64 - RANGE_BITS - bits
    seen, times = np.empty(mask + 1, np.int64), np.zeros(mask + 1, np.int32)
    for key in keys:
        slot = key >> shift & mask
        while times[slot] and seen[slot] != key:
            slot = slot + 1 & mask
        seen[slot] = key
        times[slot] += 1
    kept = np.flatnonzero(times >= min_count)
    return seen[kept], times[kept]
