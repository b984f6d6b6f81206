"""The recommended normalizer: generators list candidates, and boosted trees choose in context."""

from altitude_ranker.ranker import Ranker

__all__ = ["Ranker"]
