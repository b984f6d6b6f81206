"""The plugins that earlier releases wrote still work, and the runs that they left go on."""

import json
import runpy
import shutil
import sys
import tomllib

import numpy as np
import pytest
import torch

import framework
from stored.answers import found_and_expected
from support import QUIET, SAVED, wandb_runs, weights

CLEAR_TEXTS = {
    "the invoice is overdue , please refund": "billing",
    "we charged VAT twice": "billing",
    "my latte , crème brûlée": "café",
    "naïve señor ☕": "café",
    "где посылка ? курьер": "доставка",
    "заказ 📦 адрес": "доставка",
}


@pytest.fixture(params=["format-1", "format-2", "format-3"])
def stored(request):
    return SAVED.parent / request.param


@pytest.fixture
def plugin(stored, tmp_path, monkeypatch):
    """The folder that `altitude new-plugin bow` wrote, installed as far as discovery can tell."""
    folder = shutil.copytree(stored / "plugin" / "bow", tmp_path / "bow")
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    metadata = folder / "altitude_plugin_bow-0.1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\nbow = {points['bow']}\n")
    monkeypatch.syspath_prepend(folder)
    yield folder
    for module in ("altitude_plugin_bow", "altitude_plugin_bow.learner"):
        sys.modules.pop(module, None)


@pytest.fixture
def interrupted(stored, tmp_path):
    """Puts the interrupted runs, and the data that they name, in the working folder."""
    shutil.copytree(stored / "interrupted", tmp_path / "stopped")
    for data in ("topics.jsonl", "slang.norm"):
        (tmp_path / "stopped" / data).rename(tmp_path / data)
    return tmp_path / "stopped"


def assert_knows_the_topics(run):
    assert framework.load(run.model).predict(list(CLEAR_TEXTS)) == list(CLEAR_TEXTS.values())


def losses(folder):
    """Each stage's (epoch, training loss), in the order in which they were recorded."""
    stages = {}
    for point in map(json.loads, (folder / "curves.jsonl").read_text().splitlines()):
        stages.setdefault(point["stage"], []).append((point["epoch"], point["train/loss"]))
    return stages


def assert_went_on(before, after):
    """No epoch was repeated or left out, and the loss fell from where it was."""
    assert after[: len(before)] == before
    assert len(after) > len(before)
    assert [epoch for epoch, _ in after] == list(range(1, len(after) + 1))
    assert after[len(before)][1] < before[-1][1]


def test_the_plugins_model_still_gives_its_answers(stored, plugin):
    found, expected = found_and_expected(stored / "plugin" / "saved")
    assert found == expected


def test_the_plugin_still_trains(plugin, cli):
    assert "bow 0.1.0 (altitude-plugin-bow): ok" in cli("plugins")
    data = SAVED / "interrupted" / "topics.jsonl"
    run = framework.train([*QUIET, "model=bow", "data=file", f"data.train={data}"])
    assert_knows_the_topics(run)


def test_the_plugin_still_passes_its_own_test(plugin):
    runpy.run_path(str(plugin / "tests" / "test_conformance.py"))["test_conforms"]()


def test_the_plugins_run_goes_on_from_its_epoch(plugin, interrupted):
    before = losses(interrupted / "bow")
    run = framework.train([f"resume={interrupted / 'bow'}"])
    assert_went_on(before["fit"], losses(run.path)["fit"])
    assert_knows_the_topics(run)


def test_a_normalizers_run_skips_its_finished_stages_and_goes_on_from_its_epoch(interrupted):
    folder = interrupted / "normalizer"
    before = losses(folder)
    finished = torch.load(folder / "checkpoints" / "normalizer.ckpt", weights_only=True)
    run = framework.train([f"resume={folder}"])

    after = losses(run.path)
    assert_went_on(before.pop("flagger"), after["flagger"])
    assert {stage: after[stage] for stage in before} == before
    saved = weights(run.model).values()
    for name, tensor in finished["state_dict"].items():
        assert any(np.array_equal(tensor.numpy(), array) for array in saved), name
    assert framework.load(run.model).predict(["u r late"]) == ["you are late"]


def test_a_classifiers_run_ends_in_a_good_model(interrupted):
    assert_knows_the_topics(framework.train([f"resume={interrupted / 'dropout'}"]))


@pytest.mark.parametrize("version", ["format-2", "format-3"])
def test_a_sweep_is_reported_and_one_of_its_runs_repeated_and_replaced(version, cli, tmp_path):
    sweep = shutil.copytree(SAVED.parent / version / "sweep", tmp_path / "sweep")
    shutil.copy(SAVED / "interrupted" / "topics.jsonl", tmp_path)
    scores = [json.loads((sweep / job / "metrics.json").read_bytes())["val/f1"] for job in "01"]
    assert f"{100 * np.mean(scores):.2f}" in cli("report", sweep, "--format", "markdown")

    assert_knows_the_topics(framework.train([f"rerun={sweep / '0'}", "output_dir=again"]))

    (notes := sweep / "1" / "model" / "notes.md").write_text("mine")
    again = ["model=naive_bayes", "data=file", "data.train=topics.jsonl", "overwrite=true"]
    assert_knows_the_topics(framework.train([*QUIET, *again, f"output_dir={sweep / '1'}"]))
    assert notes.read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("stored", [SAVED], ids=["format-1"])
def test_a_run_that_kept_its_wandb_id_in_a_logs_name_goes_on_under_it(interrupted):
    folder = interrupted / "dropout"
    (earlier := folder / "wandb" / "offline-run-20260101_000000-abcd1234").mkdir(parents=True)
    (earlier / "run-abcd1234.wandb").touch()
    framework.train([f"resume={folder}", "logger=wandb"])
    assert [logged.name[-8:] for logged in wandb_runs(folder)] == ["abcd1234"] * 2
