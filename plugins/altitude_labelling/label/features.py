"""Texts as unit vectors: hashed character n-grams, beside an encoder's vectors if there is one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from framework import text_key

if TYPE_CHECKING:
    from altitude_embedding import Encoder

Vectors = NDArray[np.float32]  # (texts, width)
Text = TypeVar("Text")

CHARACTERS_READ = 1_000
NGRAM_SIZES = range(2, 6)
BUCKET_BITS = 20  # for document frequencies
WIDTH = 2_048  # few enough for dense products; a cosine is then off by about 1 / √WIDTH
NGRAM_SHARE = 0.3  # of a cosine, beside an encoder
BLOCK_TEXTS = 500
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Features:
    """Maps texts to vectors whose dot product is their similarity.

    Args:
        sample: Typical texts, which give the n-grams' weights and the centre of the space.
        encoder: It reads each text once.
    """

    def __init__(self, sample: Sequence[str], encoder: "Encoder | None" = None) -> None:
        self._encoder = encoder
        self._embedded: dict[str, NDArray[np.float16]] = {}
        frequencies = np.zeros(1 << BUCKET_BITS, np.float32)
        for block in blocks(sample):
            np.add.at(frequencies, _ngram_counts(block)[1], np.float32(1))
        self._idf = 1 + np.log((1 + len(sample)) / (1 + frequencies))
        # An encoder's vectors lie in a narrow cone, and only seen from its middle do angles differ.
        self._centre = self._encoded(sample).mean(axis=0) if encoder else None

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """The vectors of one or more `texts`."""
        ngrams = np.concatenate([self._hashed(block) for block in blocks(texts)])
        if self._centre is None:
            return ngrams
        meanings = _unit(self._encoded(texts) - self._centre)
        return np.hstack([ngrams * NGRAM_SHARE**0.5, meanings * (1 - NGRAM_SHARE) ** 0.5])

    def _hashed(self, texts: Sequence[str]) -> Vectors:
        """TF-IDF, folded into `WIDTH` columns with random signs, which keeps dot products."""
        rows, buckets, counts = _ngram_counts(texts)
        signs = 1 - 2 * (buckets & 1)
        values = signs * (1 + np.log(counts)) * self._idf[buckets]
        cells = rows * WIDTH + (buckets >> 1) % WIDTH
        folded = np.bincount(cells, values, len(texts) * WIDTH).reshape(len(texts), WIDTH)
        return _unit(folded.astype(np.float32))

    def _encoded(self, texts: Sequence[str]) -> Vectors:
        from altitude_embedding.encoder.model import SENTENCE

        assert self._encoder
        for block in blocks([text for text in texts if text not in self._embedded]):
            vectors = self._encoder.embed(block)[:, SENTENCE].copy()
            self._embedded.update(zip(block, vectors, strict=True))
        return np.array([self._embedded[text] for text in texts], np.float32)


def _ngram_counts(texts: Sequence[str]) -> tuple[NDArray[np.int64], ...]:
    """Each distinct pair of a text's position and an n-gram's bucket, and how often it occurs."""
    padded = [f" {text_key(text[:CHARACTERS_READ])} " for text in texts]
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    rows = np.repeat(np.arange(len(texts)), list(map(len, padded)))
    hashes, pairs = characters * _MIXER, []
    for size in NGRAM_SIZES:
        hashes = (hashes[:-1] + characters[size - 1 :]) * _MIXER
        buckets = (hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.int64)
        within_one_text = rows[: len(hashes)] == rows[size - 1 :]
        pairs.append((rows[size - 1 :] << BUCKET_BITS | buckets)[within_one_text])
    distinct, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return distinct >> BUCKET_BITS, distinct & ((1 << BUCKET_BITS) - 1), counts


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return unit


def blocks(texts: Sequence[Text]) -> list[Sequence[Text]]:
    """`texts` in runs that are short enough to be worked on at once."""
    return [texts[start : start + BLOCK_TEXTS] for start in range(0, len(texts), BLOCK_TEXTS)]
