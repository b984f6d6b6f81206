"""Building a config's learner, and building it anew for each fold."""

import copy
from typing import Any

import torch

from framework.core.data import TrainingData
from framework.core.errors import UserError
from framework.core.learner import Learner, WrappingLearner
from framework.core.predictor import Predictor
from framework.core.run import Run
from framework.training.config.building import build
from framework.training.lightning.seeding import reseed, restoring_generators


def build_learner(key: str, config: dict[str, Any], seed: int) -> Learner[Any]:
    """The learner of `config`, which stands at `key`. Any weights in it are drawn under `seed`."""
    with restoring_generators():
        reseed(seed, key)
        learner = build(key, config)
    if not isinstance(learner, Learner):
        raise UserError(f"{key}._target_={config['_target_']} must be a framework.Learner.")
    return learner if learner.capabilities.reusable else Rebuilt(learner, key, config)


class Rebuilt(WrappingLearner[Any]):
    """Gives each `fit` a new learner, starting with `first`.

    A learner may hold what it trains, such as a network that its config built. Shared with the
    folds, that network would have seen their held-out rows, and they would change the final model.
    """

    def __init__(self, first: Learner[Any], key: str, config: dict[str, Any]) -> None:
        super().__init__(first)
        self.key, self.config = key, config
        self.is_used = False

    def fit(self, data: TrainingData[Any], run: Run) -> Predictor:
        if self.is_used:
            self.inner = build(self.key, self.config)
        self.is_used = True
        predictor = self.inner.fit(data, run)
        # An array from `tensor.numpy()` would follow the network through a refit.
        members = getattr(self.inner, "__dict__", {}).values()
        holds_network = any(isinstance(member, torch.nn.Module) for member in members)
        return copy.deepcopy(predictor) if holds_network else predictor
