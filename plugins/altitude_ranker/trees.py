"""Boosted trees: grown by LightGBM, and kept as plain arrays, which predict without it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from altitude_ranker.compiling import compiled
from altitude_ranker.spelling import Array
from framework import available_cores, thread_map

BLOCK_ROWS = 64  # whose features fit in the nearest cache


@dataclass
class Forest:
    """A node sends a row to `children` if its feature is at most `values`, and else to the next.

    A leaf has the feature -1, and its share of the log odds in `values`.
    """

    roots: Array
    features: Array
    values: Array
    children: Array

    def probabilities(self, rows: Array, sizes: Array | None = None) -> Array:
        """For rivals that lie in runs of `sizes` rows, or else for each row on its own."""
        arrays = (self.roots, self.features, self.values, self.children)
        parts = np.array_split(np.asarray(rows, np.float32), 1 + len(rows) // 1000)
        spread: Any = thread_map if len(parts) > 1 else map
        odds = np.concatenate(list(spread(lambda part: _log_odds(part, *arrays), parts)))
        return softmax(odds, np.ones(len(rows), np.int64) if sizes is None else sizes)


def softmax(log_odds: Array, sizes: Array) -> Array:
    """pᵢ = exp(zᵢ) / (1 + Σⱼ exp(zⱼ)), within each run of rivals.

    The 1 stands for none of them being right, and makes this the sigmoid for a run of one.
    """
    odds = np.exp(np.clip(log_odds, -30, 30))
    totals = 1 + np.add.reduceat(odds, sizes.cumsum() - sizes)
    probabilities: Array = odds / totals.repeat(sizes)
    return probabilities


def grow(
    rows: Array,
    targets: Array,
    weights: Array,
    sizes: Array,
    rounds: int,
    leaves: int,
    learning_rate: float,
    seed: int,
    report: Callable[[int, float], None],
) -> Forest:
    """Minimize the cross-entropy of `softmax`, now and then reporting the round and the loss."""
    import lightgbm

    counter = itertools.count()

    def derivatives(log_odds: Array, _: Any) -> tuple[Array, Array]:
        p = softmax(log_odds, sizes)
        if (done := next(counter)) % 20 == 0:
            starts = sizes.cumsum() - sizes
            right, total, found = (np.add.reduceat(x, starts) for x in (p * targets, p, targets))
            report(done, float(-np.log(np.where(found, right, 1 - total) + 1e-12).mean()))
        return weights * (p - targets), weights * np.maximum(p * (1 - p), 1e-6)

    if len(set(targets.tolist())) < 2 or (rows == rows[0]).all():  # nothing to tell apart
        return _flattened([{"leaf_value": 10.0 if targets.any() else -10.0}])
    parameters = {
        "objective": derivatives,
        "num_leaves": leaves,
        "learning_rate": learning_rate,
        "min_data_in_leaf": int(np.clip(len(rows) // 100, 1, 20)),
        "min_data_in_bin": 1,
        "lambda_l2": 3.0,
        "feature_fraction": 0.3,
        "feature_pre_filter": False,
        "max_bin": 63,
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": available_cores(),
        "verbosity": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(rows, targets), rounds)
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


@compiled
def _log_odds(rows: Array, roots: Array, features: Array, values: Array, children: Array) -> Array:
    """Rows go down a tree in step and without branches, so the processor overlaps their walks."""
    odds = np.zeros(len(rows))
    nodes, walking = np.empty(BLOCK_ROWS, np.uint32), np.empty(BLOCK_ROWS, np.uint32)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        for root in roots:
            for i in range(len(block)):
                nodes[i] = root
                walking[i] = i
            left = np.uint64(len(block) if features[root] >= 0 else 0)
            while left:
                count, left = left, np.uint64(0)
                for j in range(count):
                    row = walking[j]
                    node = nodes[row]
                    right = block[row, np.uint32(features[node])] > values[node]
                    nodes[row] = node = np.uint32(children[node] + right)
                    walking[left] = row
                    left += np.uint64(features[node] >= 0)
            for i in range(len(block)):
                odds[start + i] += values[nodes[i]]
    return odds
