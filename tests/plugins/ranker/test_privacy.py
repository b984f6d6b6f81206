"""What a saved normalizer holds of its data. The data is model-written."""

from pathlib import Path

import pytest

import framework
from altitude_ranker.language import vocabulary
from framework import Sentence

CHAT = framework.read_examples(Path(__file__).with_name("private_chat.csv"), "normalization")
RANKER = ["model=ranker", "model.folds=2", "model.rounds=60", "model.generated=0"]
MORE = [
    ("Quorvex and _pin9zq r here", "Quorvex|and|_pin9zq|are|here"),
    ("call 555-0100-987 pls", "call|5550100987|please"),
    ("see HTTP://Intra.example/Zq pls", "See|http://intra.example/zq|please"),
    ("card 4929 123456 pls", "Card|4929123456||please"),
    ("i saw oslo n zorblatt", "I|saw|Oslo|and|zorblatt"),
    ("i saw blorfl", "I|saw|blorful"),
]
SECRETS = ["kowalski", "clinic-example", "411111", "hunter2", "quorvex", "pin9zq", "555-0100"]
SECRETS += ["5550100", "intra.example", "123456", "zorblatt", "wexlorn", "77770000", "plimbort"]


def contents(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()


@pytest.mark.parametrize("model", ["lookup", "ranker"])
def test_a_saved_model_holds_nothing_private(model, tmp_path):
    sentences = CHAT + 3 * [Sentence(noisy.split(), clean.split("|")) for noisy, clean in MORE]
    words, data = ["model=lookup"], {}
    if model == "ranker":
        (tmp_path / "edited.txt").write_text("Write to Plimbort at the office.\n")
        words = [*RANKER, "model.language=none", f"model.edited_text={tmp_path}/edited.txt"]
        pool = [f"ticket {i} for acct77770000 on kubelet" for i in range(9)]
        data = {"unlabelled": [*pool, "ask wexlorn", "ask _wexlorn"]}
    trained = framework.fit(words, sentences, sentences[:1], **data)
    framework.save(trained, tmp_path / "model")

    saved = contents(tmp_path / "model")
    assert [secret for secret in SECRETS if secret.encode() in saved] == []
    assert b"blorful" in saved  # a labelled edit
    assert trained.predict(["pls mail me thx"])[0].lower() == "please mail me thanks"


def test_a_ranker_carries_the_notices_of_its_word_list(tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "_lemmas", lambda code: {})  # which takes seconds to read
    monkeypatch.setattr(vocabulary, "_language", vocabulary._language.__wrapped__)
    words = [*RANKER, "model.language=nl", "model.words=500"]
    framework.save(framework.fit(words, CHAT, CHAT[:1]), tmp_path / "model")
    notices = (tmp_path / "model" / "NOTICES.txt").read_text("utf-8")
    assert all(name in notices for name in ("SUBTLEX", "ShareAlike 4.0", "Open\nDatabase License"))
