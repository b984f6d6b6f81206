"""What only pretrained encoders can show. These tests download them, and skip without a network."""

import random
from pathlib import Path

import pytest

import framework
from altitude_embedding import encoders_for
from framework import Document, UserError
from support import ROOT, write_csv

pytestmark = pytest.mark.slow

TICKETS, TEST = (
    framework.read_examples(ROOT / "examples" / name, "classification")
    for name in ("tickets.csv", "tickets_test.csv")
)
EMBEDDING = ["model=embedding", "trainer=cpu"]
SMALL_TALK = [
    "We cooked a large dinner and watched an old film afterwards.",
    "Next month we plan to repaint the kitchen a pale green.",
    "My sister visited last weekend and we walked along the river.",
    "The neighbours have a new puppy that barks at the birds.",
    "Our town held its spring fair, which was busy as ever.",
]


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    try:
        encoders_for([ticket.text for ticket in TICKETS])
    except UserError as error:
        if "couldn't be downloaded" not in str(error):
            raise
        pytest.skip("the Hugging Face Hub can't be reached")


def right(model, examples=TEST):
    answers = model.predict([document.text for document in examples])
    return sum(answer == label for answer, (_, label) in zip(answers, examples, strict=True))


def first(count, label, examples=TICKETS):
    return [document for document in examples if document.label == label][:count]


def test_names_alone_classify_tickets(tmp_path):
    classes = write_csv(tmp_path / "c.csv", [["billing"], ["delivery"], ["account"]], ["label"])
    assert right(framework.fit(["experiment=zero_shot", f"classes={classes}"])) >= 48


def test_more_labels_of_other_classes_dont_hide_a_rare_one():
    skewed = first(3, "billing") + first(20, "delivery") + first(20, "account")
    assert right(framework.fit(EMBEDDING, skewed), first(20, "billing", TEST)) >= 17


def test_off_topic_texts_are_withheld_and_others_answered():
    model = framework.fit(EMBEDDING, TICKETS)
    junk = Path(__file__).with_name("out_of_scope.txt").read_text("utf-8").splitlines()
    assert sum(map(bool, model.predict(junk, min_precision=0.9))) <= len(junk) / 10
    assert model.probabilities(["👍"]).max() < 0.6
    assert right(model.with_options(min_precision=0.9)) >= 50


def test_a_long_preamble_doesnt_make_it_worse_than_its_ngrams():
    rng = random.Random(0)
    train, test = (
        [Document(" ".join([*rng.choices(SMALL_TALK, k=24), text]), label) for text, label in each]
        for each in (TICKETS[:30], TEST[:30])
    )
    model = framework.fit(EMBEDDING, train)
    assert right(model, test) >= right(model.ngrams, test) - 1
