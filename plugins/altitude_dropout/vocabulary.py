"""Finding the n-grams that recur in the training texts, and counting them in each."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from altitude_dropout.features import Featurizer, Rows, chunks
from altitude_dropout.kernels import Ints
from altitude_dropout.sharding import Shard
from framework import thread_map

RANGES = 32  # of keys, which are counted apart
BUFFERED_CHUNKS = 16  # kept in one array: large ones get huge pages, and so far fewer page faults
# Holding every occurrence's key takes more memory than the matrix will. Beyond this many keys the
# texts are hashed several times, and each pass keeps a share of the ranges.
ONE_PASS_KEYS = 35_000_000
SAMPLED_TEXTS = 50
PASSES = 4

_BOUNDS = [(number - RANGES // 2) * (2**64 // RANGES) for number in range(1, RANGES)]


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
    vocabulary, frequencies, room = _recurring(blank, texts, min_count, shard)
    ranks = np.empty(len(vocabulary), np.int32)
    ranks[np.argsort(-frequencies, kind="stable")] = np.arange(len(vocabulary), dtype=np.int32)
    if len(ranks) > max_features:
        vocabulary, ranks = vocabulary[ranks < max_features], ranks[ranks < max_features]

    def ranked(block: Rows, lengths: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        return block.counts, ranks.take(block.columns), np.diff(block.offsets), lengths

    # What isn't filled of these is never touched, and so takes no memory.
    columns = np.empty(room, np.int32)
    counts = np.empty(room, blank.features.capped(columns[:0]).dtype)
    sizes, lengths, end = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)], 0
    for block in replace(blank, vocabulary=vocabulary).blocks(texts, ranked):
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
    blank: Featurizer, texts: Sequence[str], min_count: int, shard: Shard
) -> tuple[Ints, Ints, int]:
    """The sorted keys that occur `min_count` times, how often, and a bound on the matrix's entries.

    Frequencies stop at what 16 bits hold, which NumPy sorts in linear time.
    """
    expected = max(shard.gather(_expected_keys(blank, texts)))
    step = RANGES if expected <= ONE_PASS_KEYS else RANGES // PASSES
    vocabulary, frequencies, room = [], [], 0

    def tallied(parts: Sequence[Ints]) -> tuple[Ints, Ints]:
        keys = np.concatenate(parts)
        keys.sort()
        starts = _run_starts(keys)
        times = np.diff(starts, append=len(keys))
        kept = np.flatnonzero(times >= (min_count if shard.size == 1 else 1))
        return keys[starts[kept]], times[kept]

    for first in range(0, RANGES, step):
        for keys, times in thread_map(tallied, _occurrences(blank, texts, first, first + step)):
            room += int(times.sum())
            if shard.size > 1:
                keys, times = _merged(shard.gather((keys, times.astype(np.int32))), min_count)
            vocabulary.append(keys)
            frequencies.append(np.minimum(times, 2**15 - 1).astype(np.int16))
    return np.concatenate(vocabulary), np.concatenate(frequencies), room


def _expected_keys(blank: Featurizer, texts: Sequence[str]) -> float:
    sample = [text[:1000] for text in texts[:: max(1, len(texts) // SAMPLED_TEXTS)]] or [""]
    return len(blank.keys(sample)[0]) * sum(map(len, texts)) / max(sum(map(len, sample)), 1)


def _occurrences(
    blank: Featurizer, texts: Sequence[str], first: int, last: int
) -> Iterator[tuple[Ints, ...]]:
    """For each range from `first` to before `last`, arrays that hold each occurrence's key."""

    def by_range(chunk: Sequence[str]) -> list[Ints]:
        keys = blank.keys(chunk)[0]
        if last - first < RANGES:
            number = (keys >> 64 - (RANGES - 1).bit_length()) + RANGES // 2
            keys = keys.compress((number >= first) & (number < last))
        keys.sort()
        cuts = [0, *np.searchsorted(keys, _BOUNDS).tolist(), len(keys)]
        return [keys[cuts[number] : cuts[number + 1]] for number in range(first, last)]

    buffers = [[np.empty(0, np.int64)] * (last - first)]
    hashed = thread_map(by_range, chunks(texts))
    while buffered := list(itertools.islice(hashed, BUFFERED_CHUNKS)):
        ranges = list(zip(*buffered, strict=True))
        buffer = np.concatenate([part for parts in ranges for part in parts])
        buffers.append(np.split(buffer, np.cumsum([sum(map(len, parts)) for parts in ranges[:-1]])))
    return zip(*buffers, strict=True)


def _merged(tallies: list[tuple[Ints, Ints]], min_count: int) -> tuple[Ints, Ints]:
    """Of the processes' `tallies` of keys, the sums that reach `min_count`."""
    keys, times = (np.concatenate(parts) for parts in zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    keys, starts = keys[order], _run_starts(keys[order])
    sums = np.add.reduceat(times[order], starts, dtype=np.int64)
    return keys[starts[sums >= min_count]], sums[sums >= min_count]


def _run_starts(keys: Ints) -> Ints:
    changes = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    return np.flatnonzero(changes)
