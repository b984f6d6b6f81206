"""A classifier whose probabilities are written in its texts, so that a test knows them exactly."""

from dataclasses import dataclass

import numpy as np

from framework import Classifier


@dataclass(eq=False)
class Echo(Classifier):
    """The text "0.2 0.8" has those probabilities, and a blank one is sure of the first label."""

    def classify(self, texts):
        size = len(self.labels)
        return np.array([text.split()[:size] or np.eye(size)[0] for text in texts], float)
