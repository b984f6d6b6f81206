"""Classifiers for few labels or none: a frozen sentence encoder together with n-grams."""

from altitude_embedding.classifier import EmbeddingClassifier
from altitude_embedding.encoder.loading import encoder_for, encoders_for
from altitude_embedding.encoder.model import Encoder
from altitude_embedding.head.classifier import KernelClassifier
from altitude_embedding.head.names import as_words
from altitude_embedding.masked_words import MaskedWordModel

__all__ = [
    "EmbeddingClassifier",
    "Encoder",
    "KernelClassifier",
    "MaskedWordModel",
    "as_words",
    "encoder_for",
    "encoders_for",
]
