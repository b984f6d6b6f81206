"""What a run records, and repeating it from that."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml

import framework
from framework import UserError
from support import QUIET, SAVED, documents, run, write_csv

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")

TICKETS = ["data=file", "data.train=tickets.csv", "split.cross_validate=false"]
LINEAR = [*QUIET, "model=linear", *TICKETS]


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    def move():
        (tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir(tmp_path / "elsewhere")

    monkeypatch.setattr("sys.path", sys.path.copy())
    return move


def model_id(folder):
    return framework.load(folder.model).saved_metadata["id"]


def config(folder):
    return yaml.safe_load((folder.path / "config.yaml").read_text())


def test_the_folder_and_the_manifest_say_what_the_run_was_made_from():
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init"], ["add", "tickets.csv"], ["commit", "-m", "data"]):
        run([*git, *words])
    commit = run(["git", "rev-parse", "HEAD"]).stdout.strip()
    first = framework.train([*QUIET, *TICKETS, "output_dir=run"])
    manifest = json.loads((first.model / "manifest.json").read_text())
    for record in (first.record(), manifest["training"]):
        assert record["commit"] == commit
        assert record["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
        assert (record["choices"]["model"], record["choices"]["data"]) == ("dropout", "file")
        assert record["data_digests"].keys() == {"train"}
    assert str(Path.cwd()) not in json.dumps(manifest)

    again = framework.train(["rerun=run"])
    assert again.config()["model"]["dropout_rate"] is None  # chosen anew, should the data differ
    assert model_id(again) == model_id(first)


def test_a_run_repeats_from_any_folder_after_its_configs_have_changed_or_gone(elsewhere, capsys):
    experiment = Path("conf/experiment/mine.yaml").absolute()
    experiment.parent.mkdir(parents=True)
    experiment.write_text(
        "# @package _global_\n"
        "defaults: [override /model: linear, override /data: file]\n"
        "data: {train: tickets.csv, test: tickets.csv}\n"
        "model: {optimizer: {lr: 0.25}, anything: {_target_: my_values.seven}}\n"
    )
    Path("my_values.py").write_text("def seven(): return 7\n")
    first = framework.train(["-cd", "conf", "experiment=mine", *QUIET, "seed=3", "output_dir=run"])
    metrics, identity = first.metrics, framework.load("run").saved_metadata["id"]
    elsewhere()
    sys.path.remove(str(experiment.parents[2]))
    del sys.modules["my_values"]

    experiment.write_text(experiment.read_text().replace("lr: 0.25", "lr: 9, weight_decay: 9"))
    edited = framework.train(["rerun=../run", "output_dir=edited"])
    shutil.rmtree(experiment.parents[1])
    gone = framework.train(["rerun=edited"])
    for again in (edited, gone):
        assert (again.metrics, model_id(again)) == (metrics, identity)
        assert again.record()["choices"]["experiment"] == "mine"
    assert capsys.readouterr().err.count("with the same data and versions") == 2


def test_further_overrides_work_as_they_did_the_first_time():
    words = ["+rate=0.3", "model.optimizer.lr=${rate}", "data.test=tickets.csv", "test=false"]
    framework.train([*LINEAR, *words, "model.column=a ${b}", "output_dir=run"])
    again = framework.train(["rerun=run", "rate=0.2", "test=true"])
    assert config(again)["model"]["optimizer"]["lr"] == 0.2
    assert config(again)["model"]["column"] == "a ${b}"
    assert "test/f1" in again.metrics
    other = framework.train(["rerun=run", "model=naive_bayes"])
    assert other.record()["choices"]["model"] == "naive_bayes"
    framework.train(["-m", "rerun=run", "seed=1,2", "output_dir=seeds"])
    assert yaml.safe_load(Path("seeds/1/config.yaml").read_text())["rate"] == 0.3


def test_a_run_without_a_group_repeats_and_resumes_only_in_its_own_folder():
    framework.train(["model=lookup", "data=chat_sample", "~logger", "~callbacks", "output_dir=run"])
    assert not framework.train(["rerun=run"]).has("wandb")
    with pytest.raises(UserError, match="no other output_dir"):
        framework.train(["resume=run", "output_dir=other"])
    framework.train(["resume=run", "output_dir=./run"])


def test_a_rerun_says_what_has_changed(tmp_path, capsys):
    first = framework.train([*LINEAR, "model=neural", "output_dir=run"])
    record = first.record()
    record["versions"]["numpy"] = "1.0"
    Path("run/run.json").write_text(json.dumps(record))
    write_csv(tmp_path / "tickets.csv", documents(60, seed=1))
    framework.train(["rerun=run"])
    said = capsys.readouterr().err
    assert "the training data has changed" in said
    assert f"data.train has changed: {tmp_path / 'tickets.csv'}" in said
    assert "numpy was 1.0, and is 2." in said
    assert "documents was chosen as 90 in run, and now 60" in said


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_an_earlier_releases_run_repeats(release):
    stored = SAVED.parent / release / "lookup"
    scores = json.loads((stored / "metrics.json").read_text())
    assert framework.train([f"rerun={stored}"]).metrics.items() >= scores.items()


def test_hydras_flags_take_a_runs_folder_or_a_copy_of_its_config():
    first = framework.train([*LINEAR, "report=true", "output_dir=run"])
    Path("copy").mkdir()
    shutil.copy("run/config.yaml", "copy/mine.yaml")
    before = set(Path().iterdir())
    for folder, name in (("run", "config"), ("copy", "mine")):
        flags = ["--config-path", folder, "--config-name", name]
        again = framework.train([*flags, f"output_dir=again/{name}"])
        assert again.metrics == first.metrics
        assert again.has("report.html")
    assert set(Path().iterdir()) - before == {Path("again")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+ckpt_path=a.ckpt", "init_from"),
        ("rerun=.", "no run.json"),
        ("rerun=a resume=a", "one of"),
    ],
)
def test_a_wrong_way_to_go_on_is_pointed_to_the_right_one(words, message):
    with pytest.raises(UserError, match=message):
        framework.train(words)
