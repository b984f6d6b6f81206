"""Boosted trees: grown by LightGBM, and kept as plain arrays, which predict without it."""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker.features.columns import Features
from altitude_ranker.language.spelling import Array
from framework import UserError, available_cores, compiled

BLOCK_ROWS = 256  # whose features fit in a near cache


@dataclass
class Forest:
    """Trees as arrays over all their nodes.

    Attributes:
        columns: The names of the features that it was grown on.
        roots: Each tree's first node.
        features: A node's index into `columns`, or -1 for a leaf.
        values: A node's threshold, or a leaf's share of the log odds.
        children: Where a row goes whose feature is at most the threshold. Others go one further.
        linear: Some `columns` with weights. The trees add to their weighted sum.
    """

    columns: list[str]
    roots: Array
    features: Array
    values: Array
    children: Array
    linear: dict[str, float] = dataclasses.field(default_factory=dict)

    def first(self, rounds: int) -> "Forest":
        """This forest as it was after so many `rounds`."""
        return dataclasses.replace(self, roots=self.roots[:rounds])

    def probabilities(self, table: Features, sizes: Array | None = None) -> Array:
        """For the rows of `table`, which compete in runs of `sizes`, or else stand alone."""
        if not len(table):
            return np.zeros(0)
        sizes = np.ones(len(table), np.int64) if sizes is None else sizes
        return softmax(self.log_odds(table), sizes)

    def log_odds(self, table: Features) -> Array:
        """Those of each row of `table`."""
        index = {name: i for i, name in enumerate(table.names)}
        found = np.array([*map(index.__getitem__, self.columns), -1], np.int32)
        nodes = found[self.features], self.values, self.children
        odds = _log_odds(np.ascontiguousarray(table.values.T), self.roots, *nodes)
        odds += _weighted_sum(table, self.linear)
        return odds


class Rows(NamedTuple):
    """What a forest learns from.

    Attributes:
        features: A row for each candidate.
        targets: Whether it is the right one.
        weights: Its weight in the loss.
        sizes: The lengths of the runs of rows that compete.
    """

    features: Features
    targets: Array
    weights: Array
    sizes: Array

    @classmethod
    def alone(cls, features: Features, targets: Any, weights: Any) -> "Rows":
        """Rows that don't compete. `targets` and `weights` may be one value for all."""
        ones = np.ones(len(features), np.int64)
        return cls(features, (ones * targets).astype(bool), ones * np.asarray(weights), ones)

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all `parts`."""
        tables, *rest = zip(*parts, strict=True)
        return cls(Features.stacked(tables), *map(np.concatenate, rest))


class Hyperparameters(NamedTuple):
    """How a forest is grown.

    Attributes:
        rounds: Its number of trees.
        leaves: Those of each tree.
        learning_rate: The step that each tree takes.
        random_splits: Try one random threshold for each feature, which curbs overfitting.
        linear: Features with weights, whose weighted sum the trees start from.
    """

    rounds: int
    leaves: int
    learning_rate: float
    random_splits: bool = False
    linear: Mapping[str, float] = MappingProxyType({})


def softmax(log_odds: Array, sizes: Array) -> Array:
    """pᵢ = exp(zᵢ) / (1 + Σⱼ exp(zⱼ)), within each run of `sizes` competing `log_odds`.

    The 1 stands for none of them being right, and makes this the sigmoid for a run of one.
    """
    odds = np.exp(np.clip(log_odds, -30, 30))
    totals = 1 + np.add.reduceat(odds, sizes.cumsum() - sizes)
    probabilities: Array = odds / totals.repeat(sizes)
    return probabilities


def grow(
    data: Rows, settings: Hyperparameters, seed: int, report: Callable[[int, float], None]
) -> Forest:
    """The forest with these `settings` that minimizes the cross-entropy of `softmax` on `data`.

    Now and then it calls `report` with the round and the loss. `seed` draws each tree's features.
    """
    try:
        import lightgbm
    except OSError as error:
        raise UserError(
            f"LightGBM can't be loaded: {error}\nIt needs OpenMP: `brew install libomp` on macOS, "
            "or the package libgomp1 on Debian."
        ) from error

    table, targets, weights, sizes = data
    rows, columns = table.values, list(table.names)
    linear = {name: weight for name, weight in settings.linear.items() if name in columns}
    counter, start = itertools.count(), _weighted_sum(table, linear)

    def derivatives(log_odds: Array, _: Any) -> tuple[Array, Array]:
        p = softmax(start + log_odds, sizes)
        if (done := next(counter)) % 20 == 0:
            starts = sizes.cumsum() - sizes
            right, total, found = (np.add.reduceat(x, starts) for x in (p * targets, p, targets))
            report(done, float(-np.log(np.where(found, right, 1 - total) + 1e-12).mean()))
        return weights * (p - targets), weights * np.maximum(p * (1 - p), 1e-6)

    if len(set(targets.tolist())) < 2 or (rows == rows[0]).all():  # nothing to tell apart
        return _flattened(columns, [{"leaf_value": 10.0 if targets.any() else -10.0}])
    parameters = {
        "objective": derivatives,
        "num_leaves": settings.leaves,
        "learning_rate": settings.learning_rate,
        "min_data_in_leaf": int(np.clip(len(rows) // 100, 1, 20)),
        "min_data_in_bin": 1,
        "lambda_l2": 8.0,
        "feature_fraction": 0.3,
        "extra_trees": settings.random_splits,
        "feature_pre_filter": False,
        "max_bin": 63,
        "use_missing": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        # On macOS LightGBM's threads crash beside torch's, which come from another OpenMP.
        "num_threads": 1 if sys.platform == "darwin" else available_cores(),
        "verbosity": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(rows, targets), settings.rounds)
    grown = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    return dataclasses.replace(_flattened(columns, grown), linear=linear)


def _weighted_sum(table: Features, weights: dict[str, float]) -> Array | float:
    return sum(weight * table[name] for name, weight in weights.items())


def _flattened(columns: list[str], trees: list[dict[str, Any]]) -> Forest:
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
        columns,
        np.array(roots, np.int32),
        np.array([node.get("split_feature", -1) for node in nodes], np.int32),
        np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float64),
        np.array(children, np.int32),
    )


@compiled
def _log_odds(
    columns: Array, roots: Array, features: Array, values: Array, children: Array
) -> Array:
    """Each split is put to a whole block of rows, which the processor compares many at a time.

    That is quicker than walking each row down, though most rows are at other nodes.
    """
    odds, at = np.zeros(columns.shape[1]), np.empty(BLOCK_ROWS, np.int32)
    for start in range(0, len(odds), BLOCK_ROWS):
        size = min(BLOCK_ROWS, len(odds) - start)
        for root in roots:
            for i in range(size):
                at[i] = root
            node = last = root
            while node <= last:  # a node comes before its children
                if features[node] >= 0:
                    column, left = columns[features[node], start : start + size], children[node]
                    here, right, threshold = np.int32(node), np.int32(left + 1), values[node]
                    for i in range(size):
                        child = right if column[i] > threshold else left
                        at[i] = child if at[i] == here else at[i]
                    last = max(last, right)
                node += 1
            for i in range(size):
                odds[start + i] += values[np.uint32(at[i])]
    return odds
