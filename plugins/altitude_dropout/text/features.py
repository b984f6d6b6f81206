"""From texts to a sparse matrix of n-gram counts, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from altitude_dropout.text import characters, kernels, masking
from altitude_dropout.text.kernels import Floats, Ints, runnable
from framework import check_cancelled, thread_map

Result = TypeVar("Result")

VERSION = 3  # of the masking, tokens and hashes. A saved model keeps the one it was trained with
CHUNK_CHARACTERS = 100_000  # a chunk's arrays stay in the cache, and are reused by the allocator
INTERPRETED_CHARACTERS = 4_000  # fewer are done before Numba would have been imported

_characters_seen = 0


class Features(NamedTuple):
    """Which features a text has. conf/model/dropout.yaml says what each setting means.

    The defaults are those of a saved model that lacks the field.
    """

    word_ngrams: int
    char_ngrams: int
    pair_window: int
    counts: bool | Literal["log"]
    edges: bool = False
    min_char_ngrams: int = 2
    version: int = 1

    def capped(self, counts: Ints) -> Ints:
        """`counts` in as few bytes as their values need. Above 255, a logarithm hardly grows."""
        if self.counts is True:
            return counts
        return np.minimum(counts, 255 if self.counts else 1).astype(np.uint8)

    def values(self, counts: Ints) -> Floats:
        """A table of a feature's value by its count, long enough for all of `counts`."""
        if self.counts is True:
            return np.arange(counts.max(initial=0) + 1, dtype=np.float32)
        return _LOGARITHMS


_LOGARITHMS = np.append(0, 1 + np.log(np.arange(1, 256))).astype(np.float32)


class Rows(NamedTuple):
    """A matrix of shape (documents, features) in CSR form, whose entries are `values`[`counts`]."""

    counts: Ints
    columns: Ints
    offsets: Ints
    values: Floats


class Chunk(NamedTuple):
    """Some texts' features.

    Attributes:
        matrix: Those that the vocabulary has.
        lengths: How many features each text has, known or not.
        unknown: How many of those the vocabulary lacks.
    """

    matrix: Rows
    lengths: Ints
    unknown: Ints


@dataclass(frozen=True, eq=False)
class Featurizer:
    """A feature is an n-gram's 64-bit hash: no strings are made, and in practice none collide.

    Attributes:
        table: The kind of each character, as `characters.character_table` gives it.
        features: Which features a text has.
        vocabulary: The known features' keys, sorted. If 32-bit, they are the keys' leading halves.
    """

    table: Ints
    features: Features
    vocabulary: Ints

    def map(
        self, texts: Sequence[str], transform: Callable[[Chunk], Result], compiled: bool = True
    ) -> Iterator[Result]:
        """Featurize `texts` in chunks, and yield `transform(chunk)` for each.

        Unless `compiled`, the kernels are interpreted.
        """

        def transformed(part: Sequence[str]) -> Result:
            keys, offsets = self.keys(part, compiled)
            ids = self._positions(keys, compiled)
            counts, columns, rows, unknown = runnable(kernels.count, compiled)(ids, offsets)
            counts = self.features.capped(counts)
            matrix = Rows(counts, columns, rows, self.features.values(counts))
            return transform(Chunk(matrix, np.diff(offsets), unknown))

        if sum(map(len, texts)) + len(texts) <= CHUNK_CHARACTERS:
            return map(transformed, chunks(texts))
        _ = self._index  # built once, before the threads need it
        return thread_map(transformed, chunks(texts))

    def keys(self, texts: Sequence[str], compiled: bool = True) -> tuple[Ints, Ints]:
        """The keys of the features of `texts`, `compiled` or not, and each text's offset."""
        return self._hashed(*self._tokens(texts, compiled), compiled, locate=False)[:2]

    def located(self, texts: Sequence[str]) -> tuple[str, Ints, Ints]:
        """The tokens of `texts`, their features' positions in the vocabulary, and their spans.

        An unknown feature's position is -1. `phrase` reads a span.
        """
        compiled = worth_compiling(texts)
        stream, offsets = self._tokens(texts, compiled)
        keys, _, spans = self._hashed(stream, offsets, compiled, locate=True)
        tokens = stream.astype("<i4", copy=False).tobytes().decode("utf-32-le")
        return tokens, self._positions(keys, compiled), spans

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """The vocabulary as 64-bit keys, and the buckets that `kernels.find` takes."""
        keys = self.vocabulary
        keys = keys.astype(np.int64) << 32 if keys.itemsize == 4 else keys
        bits = max(len(keys).bit_length(), 2)
        sizes = np.bincount((keys >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        buckets = np.zeros(len(sizes), np.int32)
        np.cumsum(sizes[:-1], out=buckets[1:])
        return np.append(keys, kernels.SENTINELS), buckets

    def _positions(self, keys: Ints, compiled: bool) -> Ints:
        keys = keys >> 32 << 32 if self.vocabulary.itemsize == 4 else keys
        return runnable(kernels.find, compiled)(keys, *self._index)

    def _tokens(self, texts: Sequence[str], compiled: bool) -> tuple[Ints, Ints]:
        texts = [characters.normalized(text, self.features.version) for text in texts]
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
        ends = np.cumsum([len(text) for text in texts])
        if self.features.version >= 3:
            codes = runnable(masking.mask, compiled)(codes, ends, self.table)
        return runnable(kernels.tokenize, compiled)(codes, ends, self.table)

    def _hashed(
        self, stream: Ints, offsets: Ints, compiled: bool, locate: bool
    ) -> tuple[Ints, Ints, Ints]:
        words, letters, window, _, edges, shortest, version = self.features
        hashed, shortest = runnable(kernels.hash_ngrams, compiled), min(shortest, letters)
        return hashed(stream, offsets, words, shortest, letters, window, edges, version, locate)


def phrase(tokens: str, span: Sequence[int]) -> str:
    """A `span` of `tokens`: a character n-gram reads as its word, a pair as `first … second`."""
    start, end, second_start, second_end = span
    if second_start > end + 1:
        return f"{tokens[start:end]} … {tokens[second_start:second_end]}".translate(masking.NAMES)
    return tokens[start : max(end, second_end)].translate(masking.NAMES)


def length_factors(lengths: Ints, typical_length: float, power: float) -> Any:
    """(`lengths` / `typical_length` + 0.1)^(−`power`), by which w·x is multiplied: (texts, 1).

    At a power of ½ this is nearly to scale x to unit length, but leaves whole counts to be thinned,
    and doesn't change when features are pruned.
    """
    return ((lengths / typical_length + 0.1) ** -power).astype(np.float32)[:, None]


def chunks(texts: Sequence[str], characters: int = CHUNK_CHARACTERS) -> Iterator[Sequence[str]]:
    """`texts` in runs of about so many `characters`."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= characters or end == len(texts):
            check_cancelled()
            yield texts[start:end]
            start, size = end, 0


def worth_compiling(texts: Sequence[str], effort: int = 1) -> bool:
    """Whether this process has by now met more text than is quick to interpret.

    Each character of `texts` counts `effort` times.
    """
    global _characters_seen
    if _characters_seen <= INTERPRETED_CHARACTERS:
        _characters_seen += effort * (sum(map(len, texts)) + len(texts))
    return _characters_seen > INTERPRETED_CHARACTERS
