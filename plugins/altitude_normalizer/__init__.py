"""Leeman-Munk, Lester and Cox (2015): flagger, normalizer and conformer, a token at a time."""

from altitude_normalizer.pipeline import Pipeline

__all__ = ["Pipeline"]
