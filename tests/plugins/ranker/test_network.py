"""The network that is averaged with the scorer's trees."""

import numpy as np
import pytest

from altitude_ranker import network
from altitude_ranker.features.columns import Features
from altitude_ranker.trees import Rows, softmax


def contests(count, seed):
    """Runs of three, which the row wins whose two features are closest: no line tells which."""
    values = np.random.default_rng(seed).uniform(0, 5, (3 * count, 2)).astype(np.float32)
    gaps = np.abs(values[:, 0] - values[:, 1]).reshape(count, 3)
    targets = (gaps == gaps.min(axis=1, keepdims=True)).ravel()
    return Rows(Features(("a", "b"), values), targets, np.ones(3 * count), np.full(count, 3))


@pytest.fixture(scope="module")
def trained():
    return network.train(contests(500, seed=0), share=0.5, seed=0)


def test_it_learns_what_undecided_trees_leave_open(trained):
    table, targets, _, sizes = contests(300, seed=1)
    log_odds = trained.blended(np.zeros(len(table)), table, sizes)
    assert targets.reshape(-1, 3)[np.arange(300), log_odds.reshape(-1, 3).argmax(1)].mean() > 0.75


def test_a_run_that_the_trees_are_sure_of_keeps_their_scores(trained):
    table, _, _, sizes = contests(2, seed=1)
    of_trees = np.array([9.0, 0, 0, 1, 0, 0])
    blended = trained.blended(of_trees, table, sizes)
    assert softmax(of_trees, sizes)[0] > network.SURE
    assert (blended == of_trees).tolist() == [True] * 3 + [False] * 3


def test_a_run_scores_alike_alone_and_with_its_columns_in_another_order(trained):
    table, _, _, sizes = contests(50, seed=1)
    first = Features(("b", "a"), table.values[:3, ::-1])
    together = trained.blended(np.zeros(len(table)), table, sizes)
    assert trained.blended(np.zeros(3), first, sizes[:1]).tolist() == together[:3].tolist()
