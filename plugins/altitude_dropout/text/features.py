"""From texts to a sparse matrix of n-gram counts, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from altitude_dropout.text import characters, counting, kernels, masking
from altitude_dropout.text.kernels import Floats, Ints, runnable
from framework import available_cores, check_cancelled, thread_map

Result = TypeVar("Result")

VERSION = 3  # of the masking, tokens and hashes. A saved model keeps the one it was trained with
CHUNK_CHARACTERS = 100_000  # a chunk's arrays stay in the cache, and are reused by the allocator
THREAD_CHARACTERS = 20_000  # fewer aren't worth a thread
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

    def values(self, most: int) -> Floats:
        """A table of a feature's value by its count, up to the `most`."""
        counts = self.capped(np.arange(most + 1))
        return counts.astype(np.float32) if self.counts is True else _LOGARITHMS[counts]


_LOGARITHMS = np.append(0, 1 + np.log(np.arange(1, 256))).astype(np.float32)


class Rows(NamedTuple):
    """A matrix of shape (documents, features) in CSR form, whose entries are `values`[`counts`]."""

    counts: Ints
    columns: Ints
    offsets: Ints
    values: Floats


class Chunk(NamedTuple):
    """Some texts' features. Their counts are `matrix` + `words`·`parts`.

    Attributes:
        matrix: Those that the vocabulary has.
        lengths: How many features each text has, known or not.
        unknown: How many of those the vocabulary lacks.
        words: Shape (texts, distinct words). It is empty but for texts that are taken word by word.
        parts: Shape (distinct words, features): those texts' words' character n-grams.
    """

    matrix: Rows
    lengths: Ints
    unknown: Ints
    words: Rows
    parts: Rows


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
    _zeros: list[Ints] = field(default_factory=list, init=False)  # for `counting.count`, to reuse

    def map(
        self, texts: Sequence[str], function: Callable[[Sequence[str]], Result]
    ) -> Iterator[Result]:
        """Yield `function(chunk)` for the chunks of `texts`, on all cores."""
        size = sum(map(len, texts)) + len(texts)
        if size < 2 * THREAD_CHARACTERS:
            check_cancelled()
            return map(function, [texts] if texts else [])
        _ = self._index  # built once, before the threads need it
        share = max(size // available_cores() + 1, THREAD_CHARACTERS)
        return thread_map(function, chunks(texts, min(share, CHUNK_CHARACTERS)))

    def counted(self, texts: Sequence[str], compiled: bool = True, by_word: int = 0) -> Chunk:
        """The features of `texts`, by kernels that are `compiled` or interpreted.

        Character n-grams lie within words, so each distinct word's are looked up once. A text of
        up to `by_word` characters leaves them to `Chunk.words`, so that their weights too can be
        added up once. Its row of `Chunk.matrix` makes up for those that it has more than once.
        """
        stream, offsets = self._tokens(texts, compiled)
        whole_words = self.features._replace(char_ngrams=0)
        keys, key_offsets, _, tokens, token_offsets = _hashed(
            stream, offsets, whole_words, compiled
        )
        if not self.features.char_ngrams:
            tokens, token_offsets = tokens[:0], np.zeros_like(token_offsets)
        numbers, words, word_offsets = runnable(counting.distinct_words, compiled)(stream, tokens)
        within_words = self.features._replace(word_ngrams=0, pair_window=0, edges=False)
        part_keys, part_offsets = _hashed(words, word_offsets, within_words, compiled)[:2]
        parts, summed = self._positions(part_keys, compiled), np.diff(offsets) <= by_word
        try:
            zeros = self._zeros.pop()
        except IndexError:
            zeros = np.zeros(len(self.vocabulary) + 1, np.int32)
        counts, columns, rows, lengths, unknown = runnable(counting.count, compiled)(
            (self._positions(keys, compiled), key_offsets),
            (numbers, token_offsets),
            (parts, part_offsets),
            summed,
            zeros,
        )
        self._zeros.append(zeros)
        values = self.features.values(max(counts.max(initial=0), by_word))
        surplus = (values - np.arange(len(values), dtype=np.float32))[:0:-1]  # by negative counts
        given = summed.repeat(np.diff(token_offsets))
        wanted = np.bincount(numbers[given], minlength=len(part_offsets) - 1) > 0
        known = (parts >= 0) & wanted.repeat(np.diff(part_offsets))
        return Chunk(
            Rows(counts, columns, rows, np.append(values, surplus)),
            lengths,
            unknown,
            Rows(given.astype(np.int32), numbers, token_offsets, values),
            Rows(known.astype(np.int32), np.maximum(parts, 0), part_offsets, values),
        )

    def keys(self, texts: Sequence[str], compiled: bool = True) -> Ints:
        """The keys of all features of `texts`, by kernels that are `compiled` or interpreted."""
        return _hashed(*self._tokens(texts, compiled), self.features, compiled)[0]

    def located(self, texts: Sequence[str]) -> tuple[str, Ints, Ints]:
        """The tokens of `texts`, their features' positions in the vocabulary, and their spans.

        An unknown feature's position is -1. `phrase` reads a span.
        """
        compiled = worth_compiling(texts)
        stream, offsets = self._tokens(texts, compiled)
        keys, _, spans, _, _ = _hashed(stream, offsets, self.features, compiled, locate=True)
        tokens = stream.astype("<i4", copy=False).tobytes().decode("utf-32-le")
        return tokens, self._positions(keys, compiled), spans

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """The vocabulary as 64-bit keys, and the buckets that `counting.find` takes."""
        keys = self.vocabulary
        keys = keys.astype(np.int64) << 32 if keys.itemsize == 4 else keys
        bits = max(len(keys).bit_length(), 2)
        sizes = np.bincount((keys >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        buckets = np.zeros(len(sizes), np.int32)
        np.cumsum(sizes[:-1], out=buckets[1:])
        return np.append(keys, counting.SENTINELS), buckets

    def _positions(self, keys: Ints, compiled: bool) -> Ints:
        keys = keys >> 32 << 32 if self.vocabulary.itemsize == 4 else keys
        return runnable(counting.find, compiled)(keys, *self._index)

    def _tokens(self, texts: Sequence[str], compiled: bool) -> tuple[Ints, Ints]:
        version, normalized = self.features.version, characters.normalized
        texts = [text if text.isascii() else normalized(text, version) for text in texts]
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
        ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
        if version >= 3:
            codes = runnable(masking.mask, compiled)(codes, ends, self.table)
        return runnable(kernels.tokenize, compiled)(codes, ends, self.table)


def _hashed(
    stream: Ints, offsets: Ints, features: Features, compiled: bool, locate: bool = False
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    words, letters, window, _, edges, shortest, version = features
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
    """`texts` in about equal runs, of at most about so many `characters`."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    total = int(ends[-1]) if len(texts) else 0
    count = -(-total // characters)
    cuts = ends.searchsorted([total * part // count for part in range(1, count)]).tolist()
    for start, end in pairwise(sorted({0, *cuts, len(texts)})):
        check_cancelled()
        yield texts[start:end]


def worth_compiling(texts: Sequence[str], effort: int = 1) -> bool:
    """Whether this process has by now met more text than is quick to interpret.

    Each character of `texts` counts `effort` times.
    """
    global _characters_seen
    if _characters_seen <= INTERPRETED_CHARACTERS:
        _characters_seen += effort * (sum(map(len, texts)) + len(texts))
    return _characters_seen > INTERPRETED_CHARACTERS
