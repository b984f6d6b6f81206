"""Boosted trees: grown by LightGBM, and kept as plain arrays, which predict without it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from altitude_ranker.spelling import Array
from framework import available_cores, thread_map


@dataclass
class Forest:
    """A node sends a row to `children` if its feature is at most `values`, and else to the next.

    A leaf has the feature -1, and its share of the log odds in `values`.
    """

    roots: Array
    features: Array
    values: Array
    children: Array

    def probabilities(self, rows: Array) -> Array:
        arrays = (self.roots, self.features, self.values, self.children)
        parts = np.array_split(np.asarray(rows, np.float32), 1 + len(rows) // 2000)
        spread: Any = thread_map if len(parts) > 1 else map
        odds = np.concatenate(list(spread(lambda part: _log_odds(part, *arrays), parts)))
        probabilities: Array = 1 / (1 + np.exp(-odds))
        return probabilities


def grow(
    rows: Array,
    targets: Array,
    weights: Array | None,
    rounds: int,
    leaves: int,
    learning_rate: float,
    seed: int,
    report: Callable[[int, float], None],
) -> Forest:
    """Minimize the log loss, calling `report` with the round and the loss now and then."""
    import lightgbm

    def reporting(progress: Any) -> None:
        if (progress.iteration + 1) % 20 == 0:
            report(progress.iteration + 1, float(progress.model.eval_train()[0][2]))

    if len(set(targets.tolist())) < 2:  # nothing to tell apart
        return _flattened([{"leaf_value": 10.0 if targets.any() else -10.0}])
    parameters = {
        "objective": "binary",
        "num_leaves": leaves,
        "learning_rate": learning_rate,
        "min_data_in_leaf": int(np.clip(len(rows) // 100, 1, 20)),
        "min_data_in_bin": 1,
        "lambda_l2": 5.0,
        "feature_fraction": 0.4,
        "max_bin": 63,
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": available_cores(),
        "verbosity": -1,
    }
    booster = lightgbm.train(
        parameters, lightgbm.Dataset(rows, targets, weight=weights), rounds, callbacks=[reporting]
    )
    return _flattened([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])


def _flattened(trees: list[dict[str, Any]]) -> Forest:
    nodes: list[dict[str, Any]] = []
    roots: list[int] = []
    children: list[int] = []
    for tree in trees:
        roots.append(len(nodes))
        nodes.append(tree)
        while len(children) < len(nodes):
            node = nodes[len(children)]
            children.append(len(nodes))
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    return Forest(
        np.array(roots, np.int32),
        np.array([node.get("split_feature", -1) for node in nodes], np.int32),
        np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float64),
        np.array(children, np.int32),
    )


@njit(cache=True, nogil=True)
def _log_odds(rows: Array, roots: Array, features: Array, values: Array, children: Array) -> Array:
    """All rows go down a tree in step, so that the processor overlaps their walks."""
    odds, nodes = np.zeros(len(rows)), np.empty(64, np.uint32)
    for start in range(0, len(rows), 64):
        block = rows[start : start + 64]
        for root in roots:
            nodes[:] = root
            walking = features[root] >= 0
            while walking:
                walking = False
                for i in range(len(block)):
                    node = nodes[i]
                    if features[node] >= 0:
                        nodes[i] = children[node] + (
                            block[i, np.uint32(features[node])] > values[node]
                        )
                        walking = True
            for i in range(len(block)):
                odds[start + i] += values[nodes[i]]
    return odds
