"""`init_from`: going on from the weights of a run or a checkpoint."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import framework
from framework import UserError
from support import QUIET, SAVED, TINY_NORMALIZER, documents, weights, write_csv

LINEAR = [*QUIET, "model=linear", "data=file", "data.train=tickets.csv"]
SCORE_ONLY = ["trainer.max_epochs=0"]

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")


@pytest.fixture
def first(own_plugin, tickets):
    words = ["split.cross_validate=false", "callbacks=model_checkpoint", "output_dir=first"]
    return framework.train([*LINEAR, *words, "callbacks.model_checkpoint.save_top_k=-1"])


def losses(run):
    points = map(json.loads, (run.path / "curves.jsonl").read_text().splitlines())
    return [point["train/loss"] for point in points]


def test_training_goes_on_from_the_weights_on_new_data_and_without_folds(first, tickets):
    write_csv(tickets, documents(seed=5))
    further = framework.train([*LINEAR, "init_from=first", "model.epochs=1"])
    assert losses(further)[0] < losses(first)[-1] * 2 < losses(first)[0]
    assert "folds" not in (further.path / "train.log").read_text()


def test_without_epochs_a_checkpoint_becomes_a_scored_model(first):
    (first.checkpoints / "mine.ckpt").write_text("no stage of the run")
    again = framework.train([*LINEAR, *SCORE_ONLY, "init_from=first"])
    assert again.metrics == first.metrics

    (early,) = first.checkpoints.glob("fit/epoch=0-*.ckpt")
    state = torch.load(early, weights_only=True)["state_dict"]
    torch.save(state, "bare.ckpt")
    assert not np.array_equal(state["weights"], weights(first.model)["weights"])
    for file in (early, "bare.ckpt"):
        scored = framework.train([*LINEAR, *SCORE_ONLY, f"init_from={file}"])
        np.testing.assert_array_equal(weights(scored.model)["weights"], state["weights"])


def test_what_cannot_start_from_it_is_refused_with_the_reason(first, tmp_path):
    write_csv(tmp_path / "two.csv", [d for d in documents() if d.label != "007"])
    Path("cut.ckpt").write_bytes((first.checkpoints / "fit.ckpt").read_bytes()[:500])
    for words, message in [
        ("init_from=first data.train=two.csv", r"shape \[256, 3\], and the model's \[256, 2\]"),
        ("init_from=first model=naive_bayes", "nothing to start from"),
        (f"init_from={SAVED / 'lookup'}", "no weights that train by epochs"),
        ("init_from=cut.ckpt", "damaged"),
        ("init_from=absent", "doesn't exist"),
    ]:
        with pytest.raises(UserError, match=message):
            framework.train([*LINEAR, *words.split(), "output_dir=refused"])
    assert not Path("refused/model").exists()


def test_the_normalizer_keeps_its_alphabet_and_dictionary_on_new_data(tmp_path):
    def data(name, pairs):
        write_csv(tmp_path / name, pairs * 5, ("noisy", "clean"))
        return ["data=file", f"data.train={name}", f"data.val={name}"]

    words = [*QUIET, *TINY_NORMALIZER, "trainer.max_epochs=1"]
    old = data("old.csv", [("u r late", "you are late"), ("thx", "thanks")])
    new = data("new.csv", [("sry u", "sorry you"), ("zq", "zq")])
    before = framework.load(framework.train([*words, *old, "output_dir=first"]).model)
    further = framework.train([*words, *new, "init_from=first"])
    after = framework.load(further.model)
    assert after.alphabet == before.alphabet
    assert {"thanks", "sorry"} <= set(after.gold_forms)
    assert "pretrain" not in (further.path / "curves.jsonl").read_text()

    scored = framework.train(["rerun=first", "init_from=first", *SCORE_ONLY])
    assert framework.load(scored.model).saved_metadata["id"] == before.saved_metadata["id"]


def test_an_earlier_releases_run_gives_its_weights():
    shutil.copytree(SAVED / "interrupted", ".", dirs_exist_ok=True)
    scored = framework.train(["rerun=normalizer", "init_from=normalizer", *SCORE_ONLY])
    stored = torch.load("normalizer/checkpoints/normalizer.ckpt", weights_only=True)["state_dict"]
    np.testing.assert_array_equal(
        framework.load(scored.model).normalizer_weights["output.weight"], stored["output.weight"]
    )
