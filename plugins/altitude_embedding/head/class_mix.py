"""What a pool's first logits tell of the classes: which are common, and which only seem so.

A class may get many texts because it is common, or because its name lies near all texts. The texts
of the other classes tell the two apart. Nothing here assumes that the classes are equally common,
unless the pool itself looks so.
"""

import numpy as np
from scipy.special import expit, softmax

from altitude_embedding.head.kernel import TINY, Floats

SHARPNESS = 3.0  # the standard deviation of logits where they label the pool
HALVING_TEXTS, HALVING_TEXTS_A_CLASS = 40, 3  # a pool of their sum is half trusted
HALVING_WITNESSES = 8  # and so is a name's bias, if so many other classes show it
BIAS_STEPS = 3
# The variance of the classes' sizes over their mean. Names alone cause about the first.
EVEN, SKEWED = 0.3, 0.675
FEW_CLASSES = 5  # so few are never evened out: they are often tones, of which one is usual
EVENING = 8.0  # the power of a class's excess by which its odds are divided, at most
EVENING_STEPS = 5
COMMON_POWER, RARE_POWER = 0.65, 0.25  # of a class's size in its odds, where the mix is skewed


class Exclusive:
    """Classes of which each text has one.

    Args:
        logits: The pool's, by the labels and names alone, shape (texts, labels).
        counts: How many labelled texts each class has.

    Attributes:
        scale: Of the logits.
        bias: The scores' mean, and what each class has beyond it on the texts of the others.
        first: The logits over `scale`, less `bias`.
        trust: In a pool of this size, from 0 to 1.
        evenness: 1 if the classes may be equally common, and 0 if they clearly aren't.
        weights: Of the texts, such that each class in the pool weighs about the same.
    """

    def __init__(self, logits: Floats, counts: Floats) -> None:
        classes = logits.shape[1]
        by_name = 1 / (1 + counts**2)  # a few labels correct a name
        self.scale = self.spread(logits)
        self.bias = logits.mean() / self.scale + by_name * _bias(logits / self.scale)
        self.first = logits / self.scale - self.bias
        self.weights = _votes(self.first).sum(axis=1)
        self.trust = _trust(*logits.shape)

        sizes = softmax(2 * SHARPNESS * self.first, axis=1).sum(axis=0)  # nearly a count
        self.evenness = float(np.interp(np.var(sizes / sizes.mean()), (EVEN, SKEWED), (1, 0)))
        even = self.evenness * max(1 - (FEW_CLASSES / classes) ** 2, 0)
        self._evening = EVENING * self.trust * even * by_name
        excess = np.log((sizes + 1) / (sizes.mean() + 1))
        powers = np.where(excess > 0, COMMON_POWER, RARE_POWER).astype(np.float32)
        self._prior = (1 - even) * powers * excess

    def spread(self, scores: Floats) -> Floats:
        """The standard deviation of `scores` between a text's labels."""
        return np.asarray(np.sqrt(scores.var(axis=1).mean()) + TINY)

    def offsets(self, scores: Floats) -> Floats:
        """What the classes' sizes add to standardized `scores`. Sinkhorn steps even them out."""
        odds, factors = softmax(SHARPNESS * scores, axis=1), np.ones_like(self._prior)
        for _ in range(EVENING_STEPS):
            shares = (1 / (odds @ factors)) @ odds / len(odds)  # each over its class's factor
            factors = (len(factors) * shares + TINY) ** (-self._evening / (1 + self._evening))
        return np.asarray((np.log(factors) + self._prior) / SHARPNESS)

    def targets(self, scores: Floats) -> Floats:
        """The soft labels for standardized `scores`."""
        return np.asarray(softmax(SHARPNESS * (scores + self.offsets(scores)), axis=1))

    def contrasts(self, targets: Floats) -> Floats:
        """`targets` as neighbours pass them on. Centring would hold a common class's against it."""
        return targets


class Independent:
    """Like `Exclusive`, for labels that have a sigmoid each. They keep their mean logits."""

    def __init__(self, logits: Floats) -> None:
        self.scale = self.spread(logits)
        self.bias = logits.mean(axis=0) / self.scale
        self.first = logits / self.scale - self.bias
        self.weights = np.ones(len(logits), np.float32)
        self.trust = _trust(*logits.shape)
        self.evenness = 0.0

    def spread(self, scores: Floats) -> Floats:
        """The standard deviation of each label's `scores`."""
        return np.asarray(scores.std(axis=0) + TINY)

    def offsets(self, scores: Floats) -> Floats:
        """What gives standardized `scores` the first logits' means."""
        return np.asarray(self.bias - scores.mean(axis=0))

    def targets(self, scores: Floats) -> Floats:
        """The soft labels for standardized `scores`."""
        return np.asarray(expit(self.scale * (scores + self.offsets(scores))))

    def contrasts(self, targets: Floats) -> Floats:
        """`targets` as neighbours pass them on."""
        return np.asarray(targets - targets.mean(axis=0))


def _trust(texts: int, classes: int) -> float:
    return texts / (texts + HALVING_TEXTS + HALVING_TEXTS_A_CLASS * classes)


def _votes(scores: Floats) -> Floats:
    """Soft labels, divided so that each class that has some texts sums to nearly 1."""
    soft = softmax(SHARPNESS * scores, axis=1)
    return np.asarray(soft / (soft.sum(axis=0) + 1))


def _bias(scores: Floats) -> Floats:
    """Each class's mean score on the other classes, which count alike however common they are."""
    bias = np.zeros(scores.shape[1], np.float32)
    for _ in range(BIAS_STEPS):
        votes = _votes(scores - bias)
        others = votes.sum(axis=1, keepdims=True) - votes
        witnesses = others.sum(axis=0)
        means = (others * scores).sum(axis=0) / (witnesses + TINY)
        bias = (means - means.mean()) * witnesses / (witnesses + HALVING_WITNESSES)
    return bias
