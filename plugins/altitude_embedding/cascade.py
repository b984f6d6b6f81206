"""A cascade: the n-grams answer where they are sure, and the encoder reads the other texts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.blending import Floats, Line, Truth

MAX_LOSS = 0.003  # the share of right answers that it may be expected to lose
FULL_LOSS_EXAMPLES = 3000  # with fewer it may lose less: the encoder is then chosen for accuracy
MIN_HELD_OUT = 200  # on fewer texts so small a loss can't be estimated
NOVEL_SHARE = 0.1  # the texts least like the training data go to the encoder, to tell junk


class Cascade(NamedTuple):
    """When the n-grams answer alone.

    Attributes:
        slope: With `intercept`, turns their scores into logits.
        intercept: See `slope`.
        min_margin: They are sure of a text whose logits are this far from any other decision.
        max_novelty: And whose novelty is at most this.
        thresholds: Those of a multi-label model, on the scale of these logits' probabilities.
        held_out_share: The share of the held-out texts that they answered.
    """

    slope: float
    intercept: float
    min_margin: float
    max_novelty: float
    thresholds: list[float] | None
    held_out_share: float

    def apply(self, scores: Floats, novelty: Floats) -> tuple[Floats, Truth]:
        """The logits for the n-grams' `scores`, and whether they answer each text."""
        logits = self.slope * scores + self.intercept
        sure = _margins(logits, self.thresholds) >= self.min_margin
        return logits, sure & (novelty <= self.max_novelty)


def fit_cascade(
    scores: Floats,
    novelty: Floats,
    line: Line,
    blended: Floats,
    truth: Truth,
    thresholds: list[float] | None,
    examples: int,
) -> Cascade | None:
    """The cascade that spares the encoder most texts within `MAX_LOSS`, or None if none does.

    The loss is what the blend's own probabilities expect, which is far less noisy than a count of
    the few held-out texts on which the two disagree.

    Args:
        scores: The n-grams' scores of held-out texts, shape (texts, labels).
        novelty: Of each text, to the n-grams.
        line: Their calibration.
        blended: The blend's probabilities, shape (texts, labels).
        truth: Whether each text has each label.
        thresholds: Those of a multi-label model.
        examples: How many labelled texts the model has learned from.
    """
    if len(scores) < MIN_HELD_OUT:
        return None
    logits = line.slope * scores + line.intercept
    if thresholds is None:
        columns = np.arange(scores.shape[1])
        given, own = (each.argmax(axis=1)[:, None] == columns for each in (blended, logits))
        gains = blended
    else:  # toward F1, a label gains as much as its probability exceeds its threshold
        given, own = blended >= thresholds, logits >= _log_odds(thresholds)
        gains = blended - thresholds
    counts = truth.sum(axis=0) + 1
    label_weights = np.maximum(counts.mean() / counts, 1)  # macro F1 mustn't lose either
    losses = np.maximum((gains * (given * 1.0 - own)) @ label_weights, 0)

    max_novelty = float(np.quantile(novelty, 1 - NOVEL_SHARE))
    margins = _margins(logits, thresholds)
    familiar = np.flatnonzero(novelty <= max_novelty)
    surest = familiar[np.argsort(-margins[familiar], kind="stable")]
    allowed = MAX_LOSS * min(examples / FULL_LOSS_EXAMPLES, 1) * truth.sum()
    answered = int((losses[surest].cumsum() <= allowed).sum())
    if not answered:
        return None
    min_margin = float(margins[surest[answered - 1]])
    return Cascade(*line, min_margin, max_novelty, thresholds, answered / len(scores))


def _margins(logits: Floats, thresholds: list[float] | None) -> Floats:
    """How far each text's `logits` are from another decision."""
    if thresholds is not None:
        return np.asarray(np.abs(logits - _log_odds(thresholds)).min(axis=1))
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)


def _log_odds(probabilities: list[float]) -> NDArray[np.float64]:
    return np.log(probabilities) - np.log1p(np.negative(probabilities))
