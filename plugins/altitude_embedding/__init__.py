"""A classifier for few labels: a frozen sentence encoder together with n-grams."""

from altitude_embedding.classifier import EmbeddingClassifier
from altitude_embedding.encoder import Encoder
from altitude_embedding.head import KernelClassifier

__all__ = ["EmbeddingClassifier", "Encoder", "KernelClassifier"]
