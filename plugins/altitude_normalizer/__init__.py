"""Leeman-Munk, Lester and Cox (2015): a flagger, a normalizer and a conformer, a token at a time."""

from altitude_normalizer.pipeline import Pipeline

__all__ = ["Pipeline"]
