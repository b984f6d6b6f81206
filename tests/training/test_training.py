import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import framework
from framework import UserError
from support import (
    ALTITUDE,
    QUIET,
    ROOT,
    TINY_NORMALIZER,
    altitude,
    documents,
    run,
    wandb_runs,
    wandb_summary,
    weights,
    write_csv,
)

SMALL = ["data.train_size=80", "data.test_size=40", "data.length=200"]
SMALL += ["split.cross_validate=false"]


def test_a_run_writes_its_files_and_wandb_gets_its_metrics(tmp_path):
    done = run([sys.executable, ROOT / "train.py", *SMALL, "output_dir=run"])
    folder = tmp_path / "run"
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics.keys() >= {
        f"{s}/{m}" for s in ("val", "test") for m in ("precision", "recall", "f1", "accuracy")
    }
    assert all(
        (folder / name).exists() for name in ("config.yaml", "report.html", "checkpoints/fit.ckpt")
    )
    (logged,) = wandb_runs(folder)
    summary = wandb_summary(logged)
    assert {name: summary["summary"][name] for name in metrics} == pytest.approx(metrics)
    assert "fit/train/loss" in summary["summary"]
    assert "warning" not in done.stderr.lower()
    assert run(
        ["sh", "-c", done.stdout.split("Next:")[1].replace("altitude", shlex.join(ALTITUDE), 1)]
    ).stdout in ("0\n", "1\n")


def test_help_answers_without_torch():
    done = run([sys.executable, "-X", "importtime", ROOT / "train.py", "--help"])
    assert "ranker" in done.stdout
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.dropout_rat=0.5", "Did you mean model.dropout_rate"),
        ("dropout_rate=0.5", "Did you mean model.dropout_rate"),
        ("+model.dropout_rat=0.5", "Did you mean dropout_rate"),
        ("+sed=1", "Did you mean seed"),
        ("+trainer.max_epoch=1", "Did you mean max_epochs"),
        ("model=dropuot", "Did you mean dropout"),
        ("model.dropout_rate=1", "model.dropout_rate=1 should be less than 1"),
        ("model.dropout_rate=-0.1", "greater than or equal to 0"),
        (
            "model=normalizer data=chat_sample model.flagger.dropout_rate=2",
            "model.flagger.dropout_rate=2",
        ),
        ("seed=1,2", "add -m"),
        ("dropout", "KEY=VALUE"),
        ("+model.class_weight.größe=2", "A mapping's keys may be any text"),
        ("model=ranker", "is for normalization, but data=poisson.*chat_sample"),
        ("data=file", "data.train=FILE"),
        ("data=file data.train=absent.csv", "absent.csv doesn't exist"),
        ("preprocess=.", "not a saved model"),
        ("resume=.", "no run.json"),
        ("model=lookup data=chat_sample trainer=ddp", "can't be distributed. Use trainer=cpu"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_no_folder(cli, tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        cli("train", *words.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("device", "present"),
    [("gpu", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)],
)
def test_a_missing_device_is_named(device, present):
    if present():
        pytest.skip("it is there")
    with pytest.raises(UserError, match=f"trainer={device} needs"):
        framework.train([f"trainer={device}"])


@pytest.mark.parametrize(("label", "message"), [(lambda i: "a", "only one class"), (str, "an ID")])
def test_useless_labels_are_refused(tmp_path, label, message):
    path = write_csv(tmp_path / "a.csv", [(f"text {i}", label(i)) for i in range(50)])
    with pytest.raises(UserError, match=message):
        framework.train(["data=file", f"data.train={path}"])


def test_any_path_works_and_a_model_is_replaced_only_on_request(tickets, tmp_path, capsys):
    odd = "ü a=b,[c] & ${d}'"
    shutil.copy(tickets, f"{odd}.csv")
    words = [
        *QUIET,
        "split.cross_validate=false",
        "data=file",
        f"data.train={odd}.csv",
        f"data.test={tickets}",
        f"output_dir={odd}",
    ]
    assert framework.train(words).model.resolve() == tmp_path / odd / "model"
    assert "90 test texts also occur" in capsys.readouterr().err
    with pytest.raises(UserError, match="overwrite=true"):
        framework.train(words)
    framework.train([f"resume={odd}"])
    framework.train([*words, "overwrite=true", "model=naive_bayes"])
    assert framework.load(odd).predict(["secret agent"]) == ["007"]


def test_test_false_leaves_the_test_split_unread(tickets):
    words = [*QUIET, "data=file", f"data.train={tickets}", "data.test=absent.csv", "test=false"]
    words.append("model=naive_bayes")
    assert {name.split("/")[0] for name in framework.train(words).metrics} == {"val"}


def test_a_given_validation_file_is_scored_by_the_saved_model(cli, tickets, tmp_path):
    val = write_csv(tmp_path / "val.csv", [*documents(20, seed=5), ("secret latte", "card lost")])
    result = framework.train(
        ["logger=csv", "data=file", f"data.train={tickets}", f"data.val={val}"]
    )
    scores = json.loads(cli("evaluate", result.model, val, "--json"))
    assert {f"val/{name}": value for name, value in scores.items()} == pytest.approx(result.metrics)
    assert "val/f1" in (result.path / "csv" / "metrics.csv").read_text()


def assert_same_weights(first, second):
    for name, array in weights(first).items():
        np.testing.assert_array_equal(array, weights(second)[name], err_msg=name)


@pytest.mark.parametrize(
    "words",
    [
        [*SMALL, "model.tolerance=0", "model.method=dual"],
        [*SMALL, "model.tolerance=0", "model.method=marginalized"],
        [*SMALL, "model.method=sampled", "model.batch_size=16"],
        [
            *TINY_NORMALIZER,
            "data=chat_sample",
            "model.normalizer.epochs=4",
            "model.flagger.layers=1",
            "model.normalizer.layers=1",
        ],
    ],
    ids=["dual", "marginalized", "sampled", "normalizer"],
)
def test_two_epochs_a_move_and_two_more_equal_four(words, tmp_path):
    whole = framework.train([*QUIET, *words, "trainer.max_epochs=4"])
    half = framework.train([*QUIET, *words, "trainer.max_epochs=2"])
    with pytest.raises(AssertionError):
        assert_same_weights(whole.model, half.model)
    half.path.rename("moved")
    assert_same_weights(
        whole.model, framework.train(["resume=moved", "trainer.max_epochs=4"]).model
    )


@pytest.mark.slow
def test_a_signal_leaves_a_checkpoint_and_the_command_that_resumes(tmp_path, capsys):
    words = [*QUIET, *TINY_NORMALIZER, "data=chat_sample", "model.flagger.pretrain_epochs=[2,20]"]
    command = [*ALTITUDE, "train", *words, "output_dir=my run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
        said = b""
        while b"flagger_pretrain1" not in said:
            said += child.stderr.read1()
            assert child.poll() is None, said
        child.send_signal(signal.SIGTERM)
        said += child.stderr.read()
    assert child.returncode == 128 + signal.SIGTERM
    assert b"Traceback" not in said
    framework.train(shlex.split(said.decode().splitlines()[-1])[2:])
    resumed = capsys.readouterr().err
    assert "normalizer: already finished" in resumed
    assert "flagger_pretrain1: already finished" not in resumed
    assert_same_weights(framework.train(words).model, tmp_path / "my run" / "model")


@pytest.mark.slow
def test_the_same_seed_in_two_processes_gives_the_same_model(tmp_path):
    words = [*QUIET, "model=ranker", "data=chat_sample", "model.words=5000", "model.language=en"]
    framework.train([*words, "output_dir=a"])
    altitude("train", *words, "output_dir=b", env=os.environ | {"PYTHONHASHSEED": "random"})
    assert (tmp_path / "a/model/manifest.json").read_text() == (
        tmp_path / "b/model/manifest.json"
    ).read_text()


def test_a_loss_that_turns_nan_saves_no_model(tmp_path):
    words = [*TINY_NORMALIZER, "data=chat_sample", "model.normalizer.learning_rate=1e30"]
    with pytest.raises(UserError, match="diverged"):
        framework.train([*QUIET, *words, "output_dir=run"])
    assert not (tmp_path / "run" / "model").exists()


def test_early_stopping_ends_a_stage(tmp_path):
    words = [*SMALL, "model.method=sampled", "model.patience=2", "refit=false", "output_dir=run"]
    words += ["model.word_ngrams=1"]  # or a second kind of features is tried
    framework.train([*QUIET, *words])
    scores = [
        json.loads(line)["val/f1"]
        for line in (tmp_path / "run/curves.jsonl").read_text().splitlines()
    ]
    assert len(scores) == np.argmax(scores) + 3


def test_a_failing_logger_does_not_cost_the_model(monkeypatch, capsys):
    def refuse(**_):
        raise ConnectionError("no key")

    monkeypatch.setattr("wandb.init", refuse)
    assert framework.load(framework.train(SMALL).model).labels == ["0", "1"]
    assert "logger failed" in capsys.readouterr().err


def test_a_normalizer_travels_inside_the_classifier(lookup, tmp_path):
    topics = {"praise": ["great"], "gratitude": ["thanks"], "crowd": ["people"]}
    path = write_csv(tmp_path / "a.csv", documents(topics=topics))
    words = ["data=file", f"data.train={path}", "model.char_ngrams=0", f"preprocess={lookup}"]
    moved = framework.train([*QUIET, *words]).model.rename("moved")
    shutil.rmtree(lookup)
    assert framework.load(moved).predict(["gr8", "thx", "ppl"]) == list(topics)


def test_the_report_is_whole_on_its_own_and_escapes_text(cli, tmp_path):
    hostile = "<script>alert(1)</script>"
    rows = [
        *documents(topics={hostile: ["red"], "b": ["blue"]}),
        *[(hostile, y) for y in (hostile, "b")],
    ]
    path = write_csv(tmp_path / "a.csv", rows)
    result = framework.train([*QUIET, "data=file", f"data.train={path}", f"data.val={path}"])
    assert not (result.path / "report.html").exists()
    path.unlink()
    cli("report", result.path)
    page = (result.path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|href=|url\(", page)
    for title in (
        "Training curves",
        "Confusions",
        "Calibration",
        "Top features",
        "confident mistakes",
    ):
        assert title in page
