"""How unsure a normalizer is of a text, for `altitude suggest`."""

import numpy as np
from numpy.typing import NDArray

from framework.tasks.normalization.normalizer import Normalizer


def uncertainty(model: Normalizer, texts: list[str]) -> NDArray[np.float64]:
    """For each of `texts`, the chance that `model` decides at least one proposed edit wrongly.

    An edit of confidence c is decided wrongly with the chance min(c, 1 − c).
    """
    proposed = model.with_options(threshold=0).edits(texts)
    sure = [[max(edit.confidence, 1 - edit.confidence) for edit in edits] for edits in proposed]
    return 1 - np.array([np.prod(chances) for chances in sure], np.float64)
