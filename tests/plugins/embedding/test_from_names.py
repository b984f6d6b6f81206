"""`classes=`. The tiny encoder knows no meanings, so a description lists its class's words."""

import pytest

import framework
from framework import UserError
from support import QUIET, TOPICS, documents, write_csv

WELL_ABOVE_CHANCE = 0.65
UNSEEN = documents(90, seed=5)
POOL = [document.text for document in documents(200, seed=1)]


@pytest.fixture
def classes(tmp_path):
    rows = [(label, " ".join(words)) for label, words in TOPICS.items()]
    return f"classes={write_csv(tmp_path / 'classes.csv', rows, ('label', 'description'))}"


@pytest.fixture
def zero_shot(tiny_encoder, classes):
    return ["experiment=zero_shot", f"model.encoder={tiny_encoder}", classes, "trainer=cpu"]


def accuracy(model, examples=UNSEEN):
    answers = model.predict([document.text for document in examples])
    return sum(map(str.__eq__, answers, (document.label for document in examples))) / len(examples)


def test_names_make_a_model_with_a_pool_or_without(zero_shot):
    alone, with_pool = framework.fit(zero_shot), framework.fit(zero_shot, unlabelled=POOL)
    assert min(accuracy(with_pool), accuracy(alone)) > WELL_ABOVE_CHANCE


def test_the_command_saves_a_model_that_has_no_score(zero_shot, cli, tmp_path):
    (tmp_path / "pool.txt").write_text("\n".join(POOL), "utf-8")
    cli("train", *zero_shot, *QUIET, "unlabelled=pool.txt", "output_dir=run")
    model = framework.load("run")
    assert accuracy(model) > WELL_ABOVE_CHANCE
    assert model.saved_metadata["validation_scores"] == {}
    assert model.explain("latte espresso beans milk", "café")
    with pytest.raises(UserError, match="label"):
        framework.load("run", min_precision=0.9)


def test_a_student_needs_no_labelled_file(tiny_encoder, classes, cli, tmp_path):
    (tmp_path / "pool.txt").write_text("\n".join(POOL), "utf-8")
    words = ["experiment=distilled", f"teacher.encoder={tiny_encoder}", classes, *QUIET]
    cli("train", *words, "unlabelled=pool.txt", "output_dir=run")
    student = framework.load("run")
    assert type(student).__name__ == "LinearClassifier"
    assert accuracy(student) > WELL_ABOVE_CHANCE


@pytest.mark.parametrize("count", [1, 2, 24])
def test_a_class_may_have_no_example_beside_labelled_ones(zero_shot, count):
    labelled = [document for document in documents() if document.label != "café"][:count]
    model = framework.fit([*zero_shot, "model.epochs=3", "split.folds=2"], labelled)
    assert model.labels == sorted(TOPICS)
    assert accuracy(model) > WELL_ABOVE_CHANCE
    assert accuracy(model, [document for document in UNSEEN if document.label == "café"]) > 0.5


def test_two_encoders_may_stand_side_by_side(tiny_encoder, classes):
    both = f"model.encoder=[{tiny_encoder},{tiny_encoder}]"
    framework.save(framework.fit(["experiment=zero_shot", both, classes], unlabelled=POOL), "model")
    assert accuracy(framework.load("model")) > WELL_ABOVE_CHANCE


def test_a_class_that_nothing_describes_is_refused(zero_shot, tmp_path):
    (tmp_path / "classes.csv").write_text("label\nbilling\n7\n")
    with pytest.raises(UserError, match="'7' has no word in its name, no description"):
        framework.fit(zero_shot)
