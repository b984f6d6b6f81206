"""A classifier for few labels: a frozen sentence encoder together with n-grams."""

from altitude_embedding.classifier import EmbeddingClassifier
from altitude_embedding.encoder.model import Encoder
from altitude_embedding.head.classifier import KernelClassifier

__all__ = ["EmbeddingClassifier", "Encoder", "KernelClassifier"]
