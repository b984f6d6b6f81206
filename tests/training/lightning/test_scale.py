import json
import os
import socket
import subprocess

import numpy as np
import pytest

import framework
from support import (
    ALTITUDE,
    QUIET,
    TINY_NORMALIZER,
    documents,
    wandb_runs,
    weights,
    write_csv,
)

# 91 training documents and 11 for validation, so that no two shards are equal.
CLASSIFIER = [
    "data.train_size=102",
    "split.val_fraction=0.11",
    "data.length=100",
    "data.test_size=200",
    "split.cross_validate=false",
]
DDP = ["trainer=ddp", "trainer.accelerator=cpu"]
MARGINALIZED = [*CLASSIFIER, "model.method=marginalized"]
NEAR_THE_OPTIMUM = 1e-2  # rounding can turn a line search, which stops short of the optimum
NORMALIZER = [*TINY_NORMALIZER, "data=chat_sample", "trainer.max_epochs=1", "refit=false"]
NORMALIZER += [f"model.{network}.dropout_rate=0" for network in ("normalizer", "flagger")]


def assert_like_one_process(folder, words, tolerance):
    single = framework.train([*QUIET, *words])
    for name, array in weights(single.model).items():
        np.testing.assert_allclose(
            weights(folder / "model")[name], array, atol=tolerance, err_msg=name
        )

    def curve(path):
        points = map(json.loads, (path / "curves.jsonl").read_text().splitlines())
        return [
            value for point in points for name, value in point.items() if name.startswith("val/")
        ]

    assert curve(folder) == pytest.approx(curve(single.path), abs=0.003)


@pytest.mark.slow
def test_two_processes_match_one(tmp_path, cli):
    printed = cli("train", *NORMALIZER, *DDP, "output_dir=run")
    assert printed.count("Model:") == len(wandb_runs(tmp_path / "run")) == 1
    assert_like_one_process(tmp_path / "run", NORMALIZER, 2e-2)


@pytest.mark.slow
def test_two_processes_reach_the_dual_solution_of_one(tmp_path):
    """They take other steps, so only the ends agree. Twenty classes make two blocks."""
    topics = {f"c{i}": [f"w{i}", f"w{i + 1}", f"v{i % 7}"] for i in range(20)}
    path = write_csv(tmp_path / "topics.csv", documents(301, topics=topics))
    words = [*QUIET, "data=file", f"data.train={path}", "split.cross_validate=false"]
    words += ["model.method=dual", "model.tolerance=0.001", "model.min_count=2"]
    single = framework.train(words)
    framework.train([*words, *DDP, "output_dir=run"])
    alone, shared = weights(single.model), weights(tmp_path / "run" / "model")
    np.testing.assert_array_equal(shared["vocabulary"], alone["vocabulary"])
    assert np.linalg.norm(shared["weights"] - alone["weights"]) < 0.01 * np.linalg.norm(
        alone["weights"]
    )
    np.testing.assert_allclose(shared["intercepts"], alone["intercepts"], atol=0.02)


@pytest.mark.slow
def test_two_nodes_on_loopback_match_one_process(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("MASTER_PORT", str(probe.getsockname()[1]))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("NODE_RANK", "0")
    words = [*QUIET, *MARGINALIZED, *DDP, "trainer.devices=1", "trainer.num_nodes=2"]
    command = [*ALTITUDE, "train", *words, "output_dir=node1"]
    second = subprocess.Popen(command, env=os.environ | {"NODE_RANK": "1"})
    try:
        framework.train([*words, "output_dir=node0"])
        assert second.wait(400) == 0
    finally:
        second.terminate()
    assert not (tmp_path / "node1").exists()
    assert_like_one_process(tmp_path / "node0", MARGINALIZED, NEAR_THE_OPTIMUM)
