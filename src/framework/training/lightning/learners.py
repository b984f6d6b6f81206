"""Building and checking a config's learner, and building it anew for each fold."""

import copy
import inspect
from dataclasses import fields
from typing import Any, get_args, get_type_hints

from framework.core import devices, discovery, state
from framework.core.data import TrainingData
from framework.core.errors import UserError
from framework.core.learner import Learner, WrappingLearner
from framework.core.predictor import Predictor
from framework.core.run import Run
from framework.training.config.building import build, locate
from framework.training.lightning.seeding import reseed, restoring_generators


def build_learner(key: str, config: dict[str, Any], seed: int) -> Learner[Any]:
    """The learner of `config`, which stands at `key`. Any weights in it are drawn under `seed`."""
    with restoring_generators():
        if "_target_" in config:  # first, since whatever an import draws is drawn only once
            locate(config["_target_"])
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
        holds_network = any(map(devices.is_module, members))
        return copy.deepcopy(predictor) if holds_network else predictor


def check_saveable(config: dict[str, Any]) -> None:
    """Before training, refuse a predictor that declares a field which couldn't be saved.

    The predictor is the one that the learner is annotated to return, or its plugin's only one.
    """
    learner = locate(config["_target_"])
    method = getattr(learner, "select", None) or getattr(learner, "fit", None)
    returned = _hints(method).get("return")
    plugin = discovery.providing(config["_target_"])
    exported = vars(plugin.load()).values() if plugin else ()
    for candidates in ([returned, *get_args(returned)], exported):
        kinds: list[Any] = [kind for kind in candidates if _is_predictor(kind)]
        if len(kinds) == 1 and kinds[0].save is Predictor.save:
            hints = _hints(kinds[0])
            for field in (each for each in fields(kinds[0]) if each.init):
                state.check_type(field.name, hints.get(field.name, Any), also=Predictor)
        if kinds:
            return


def _is_predictor(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Predictor) and not inspect.isabstract(kind)


def _hints(annotated: Any) -> dict[str, Any]:
    try:
        return get_type_hints(annotated)
    except (NameError, TypeError):  # such as a name that only type checkers import
        return {}
