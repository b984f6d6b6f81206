"""From texts to a sparse matrix of n-gram counts, on all cores."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from altitude_dropout import kernels
from altitude_dropout.kernels import Ints, runnable
from framework import thread_map

CHUNK_CHARACTERS = 150_000  # a chunk's arrays stay in the cache, and are reused by the allocator
INTERPRETED_CHARACTERS = 4_000  # fewer are done before Numba would have been imported
SHARES = 32  # ranges of keys, which are counted apart
SLAB_CHUNKS = 16  # kept in one array: large ones get huge pages, and so far fewer page faults

_SHARE_BOUNDS = [(share - SHARES // 2) * (2**64 // SHARES) for share in range(1, SHARES)]
_characters_seen = 0


class Features(NamedTuple):
    """Which features a text has. conf/model/dropout.yaml says what each field means."""

    word_ngrams: int
    char_ngrams: int
    pair_window: int
    counts: bool


@dataclass(frozen=True, eq=False)
class Featurizer:
    """A feature is an n-gram's 64-bit hash: no strings are made, and in practice none collide."""

    table: Ints  # see `characters`
    features: Features
    vocabulary: Ints  # the features' keys, sorted

    def learn(self, texts: Sequence[str], min_count: int, max_features: int) -> dict[str, Any]:
        """The n-grams that occur `min_count` times, or the most frequent of them, and their matrix.

        Returns the sorted `vocabulary`, the `ranks` that are its keys' columns, the matrix's
        `values`, `columns` and `offsets`, and the texts' `lengths`. Frequent features get
        neighbouring columns, which keeps their weights in the processor's cache and makes products
        several times as fast.
        """
        vocabulary, frequencies = self._frequent(texts, min_count)
        order = np.argsort(-np.minimum(frequencies, 30_000).astype(np.int16), kind="stable")
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        kept = ranks < max_features
        vocabulary, ranks, room = vocabulary[kept], ranks[kept], frequencies[kept].sum()

        def ranked(block: csr_array, lengths: Ints) -> tuple[Any, Ints, Ints, Ints]:
            return block.data, ranks.take(block.indices), np.diff(block.indptr), lengths

        values, columns, end = np.empty(room, np.float32), np.empty(room, np.int32), 0
        sizes, lengths = [np.zeros(1, np.int64)], []
        for block in replace(self, vocabulary=vocabulary).blocks(texts, ranked):
            start, end = end, end + len(block[0])
            values[start:end], columns[start:end] = block[:2]
            sizes.append(block[2])
            lengths.append(block[3])
        for array in (values, columns):  # SciPy would copy a view of a much larger array
            array.resize(end, refcheck=False)
        return {
            "vocabulary": vocabulary,
            "ranks": ranks,
            "values": values,
            "columns": columns,
            "offsets": np.concatenate(sizes).cumsum(),
            "lengths": np.concatenate(lengths),
        }

    def blocks(self, texts: Sequence[str], then: Callable[[csr_array, Ints], Any]) -> Iterator[Any]:
        """`then` of each run of the matrix's rows, and of their texts' lengths.

        A text's length is its number of features, known or not. The matrix is never held whole.
        """
        compiled, buckets = _worth_compiling(texts), self._buckets

        def block(chunk: Sequence[str]) -> Any:
            keys, offsets, _ = self._keys(chunk, compiled)
            ids = runnable(kernels.find, compiled)(keys, self.vocabulary, buckets)
            values, columns, rows = runnable(kernels.count, compiled)(ids, offsets)
            if not self.features.counts:
                values.fill(1)
            return then(sparse_rows(values, columns, rows, len(self.vocabulary)), np.diff(offsets))

        chunks = list(_chunks(texts))
        return thread_map(block, chunks) if len(chunks) > 1 else map(block, chunks)

    def located(self, text: str) -> tuple[Ints, Ints, Ints]:
        """A text's tokens as code points, its features' columns (-1: unknown), and their spans."""
        compiled = _worth_compiling([text])
        stream, offsets = self._tokens([text], compiled)
        hashed = runnable(kernels.hash_ngrams, compiled)
        keys, _, spans = hashed(stream, offsets, *self.features[:3], True)
        ids = runnable(kernels.find, compiled)(keys, self.vocabulary, self._buckets)
        return stream, ids, spans

    @cached_property
    def _buckets(self) -> Ints:
        bits = max(len(self.vocabulary).bit_length(), 2)
        leading = (self.vocabulary >> 64 - bits) + (1 << bits - 1)
        return np.append(0, np.bincount(leading, minlength=1 << bits).cumsum()).astype(np.int32)

    def _frequent(self, texts: Sequence[str], min_count: int) -> tuple[Ints, Ints]:
        """The sorted keys that occur at least `min_count` times, and how often."""
        compiled = _worth_compiling(texts)

        def shares(chunk: Sequence[str]) -> list[Ints]:
            keys = np.sort(self._keys(chunk, compiled)[0])
            return np.split(keys, np.searchsorted(keys, _SHARE_BOUNDS))

        def recurring(parts: Sequence[Ints]) -> tuple[Ints, Ints]:
            keys = np.concatenate(parts)
            keys.sort()
            starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
            frequencies = np.diff(starts, append=len(keys))
            return keys[starts[frequencies >= min_count]], frequencies[frequencies >= min_count]

        slabs, shared_out = [], thread_map(shares, _chunks(texts))
        while chunks := list(itertools.islice(shared_out, SLAB_CHUNKS)):
            by_share = list(zip(*chunks, strict=True))
            slab = np.concatenate([part for parts in by_share for part in parts])
            slabs.append(np.split(slab, np.cumsum([sum(map(len, p)) for p in by_share[:-1]])))
        keys, frequencies = zip(*thread_map(recurring, zip(*slabs, strict=True)), strict=True)
        return np.concatenate(keys), np.concatenate(frequencies)

    def _tokens(self, texts: Sequence[str], compiled: bool) -> tuple[Ints, Ints]:
        texts = [text if text.isascii() else unicodedata.normalize("NFKC", text) for text in texts]
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
        ends = np.cumsum([len(text) for text in texts])
        return runnable(kernels.tokenize, compiled)(codes, ends, self.table)

    def _keys(self, texts: Sequence[str], compiled: bool) -> tuple[Ints, Ints, Ints]:
        hashed = runnable(kernels.hash_ngrams, compiled)
        return hashed(*self._tokens(texts, compiled), *self.features[:3], False)


def length_factors(lengths: Ints, typical_length: float, power: float) -> NDArray[Any]:
    """(length / typical length + 0.1)^(−power), by which w·x is multiplied. Shape (texts, 1).

    At a power of ½ this is nearly to scale x to unit length, but leaves whole counts to be thinned.
    """
    return ((lengths / typical_length + 0.1) ** -power).astype(np.float32)[:, None]


def sparse_rows(values: Any, columns: Ints, offsets: Ints, width: int) -> csr_array:
    # SciPy would widen the columns to the offsets' type, doubling their memory.
    offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64, copy=False)
    return csr_array((values, columns, offsets), shape=(len(offsets) - 1, width))


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= CHUNK_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _worth_compiling(texts: Sequence[str]) -> bool:
    """Whether this process has by now met more text than is quick to interpret."""
    global _characters_seen
    if _characters_seen <= INTERPRETED_CHARACTERS:
        _characters_seen += sum(map(len, texts)) + len(texts)
    return _characters_seen > INTERPRETED_CHARACTERS
