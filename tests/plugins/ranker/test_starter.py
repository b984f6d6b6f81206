"""The starters as users get them. The texts here are model-written."""

import pytest

import framework
from altitude_ranker.starter import starter
from framework import UserError
from support import QUIET

JARGON = [f"the {word} on node {i} is down" for i in range(20) for word in ("kubelet", "grafana")]


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    (folder / "chat.txt").write_text("\n".join(JARGON))
    words = ["experiment=starter", f"unlabelled={folder}/chat.txt", f"output_dir={folder}/run"]
    return framework.load(framework.train([*QUIET, *words, "refit=false"]).model)


@pytest.mark.slow
def test_it_fixes_slang_and_misspellings(english):
    right = {
        "u r gr8": "you are great",
        "PPL R HERE": "PEOPLE ARE HERE",
        "tell Zorvina u won": "tell Zorvina you won",
        "that was amaaazing, we were dancin": "that was amazing, we were dancing",
        "w/o me": "without me",
        "thier": "their",
        "Recieved": "Received",
        "ngl": "not going to lie",
        "The goverment has anounced new rules.": "The government has announced new rules.",
    }
    assert dict(zip(right, english.predict(list(right)), strict=True)) == right
    (edit,) = english.edits(["dancin"])[0]
    assert 1 >= edit.confidence > max((other.confidence for other in edit.alternatives), default=0)


@pytest.mark.slow
def test_it_leaves_correct_text_alone(english):
    texts = [
        "10 u of insulin",
        "the 4k screen",
        "wait 2 hr",
        "the x and y axes",
        "vitamin b and k",
        "a U turn",
        "Press Y or N",
        "The U. S. Navy",
        "The IM client sends a DM to HR.",
        "from DC to BC",
        "has been ill",
        "as is his wont",
        "hep c",
        "favourite colour",
        "The naïve committee postponed its review until Friday, citing Müller's report.",
    ]
    assert english.predict(texts) == texts


@pytest.mark.slow
def test_it_loses_no_word(english):
    only, the, will = english.predict(["not only2 India", "but 2the world", "willb"])
    assert only in ("not only2 India", "not only to India")
    assert the in ("but 2the world", "but to the world")
    assert will in ("willb", "will be")


@pytest.mark.slow
def test_unlabelled_text_teaches_it_the_users_words(english):
    texts = ["the kubelet is down", "the kubelte is down", "open grafanna"]
    assert english.predict(texts) == ["the kubelet is down", "the kubelet is down", "open grafana"]


@pytest.mark.slow
def test_another_language_has_nothing_english_in_it():
    words = ["experiment=starter", "model.language=de", "model.words=30000", "model.folds=3"]
    model = framework.load(framework.train([*QUIET, *words, "refit=false"]).model)
    texts = ["wir sind im Kino", "das ist sooo schöööön", "ich weiß es nich", "idk"]
    right = ["wir sind im Kino", "das ist so schön", "ich weiß es nicht", "idk"]
    assert model.predict(texts) == right


def test_a_starter_needs_its_language_named():
    with pytest.raises(UserError, match=r"model\.language=de"):
        starter("auto")
