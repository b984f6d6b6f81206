"""Wager, Fithian, Wang and Liang (2014): a linear classifier trained with binomial dropout."""

from altitude_dropout.classifier import LinearClassifier

__all__ = ["LinearClassifier"]
