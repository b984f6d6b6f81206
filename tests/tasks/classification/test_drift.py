"""altitude drift, and the monitor behind it."""

import json
import random

import pytest

import framework
from framework.commands import main
from framework.tasks.classification.task import TASK
from support import SAVED, TOPICS, documents, write_csv

WEATHER = {"weather": ["rain", "snow", "storm", "sunny", "forecast"]}


def texts(count, seed, topics=TOPICS):
    return [document.text for document in documents(count, seed, topics)]


def drift_of(model, sample):
    monitor = TASK.monitor(model)
    monitor.update(sample, TASK.answer(model, sample, True, False))
    return monitor.report()


def test_samples_of_the_same_data_rarely_drift_and_a_new_kind_does(classifier):
    model, pool, rng = framework.load(classifier), texts(3000, 1), random.Random(0)
    assert sum(drift_of(model, rng.sample(pool, 300)).drifted for _ in range(20)) <= 1
    mixed = drift_of(model, pool[:800] + texts(200, 2, WEATHER))
    assert mixed.signals["new_words"].drifted
    assert mixed.signals["new_words"].observed == pytest.approx(0.2 * 3 / 8, abs=0.02)


def test_another_mix_of_classes_is_told_from_new_words(classifier):
    drift = drift_of(framework.load(classifier), texts(300, 1, {"007": TOPICS["007"]}))
    assert [name for name, signal in drift.signals.items() if signal.drifted] == [
        "class_mix",
        "rising_word",
    ]
    assert drift.classes["007"] == pytest.approx((1 / 3, 1), abs=0.02)


def test_a_new_kind_of_text_is_found_also_if_it_has_only_usual_words(tmp_path, capfd):
    rng = random.Random(0)
    words = ["".join(rng.choices("bdfgklmnaeiou", k=6)) for _ in range(100)]

    def rows(count, *added):
        labels = rng.choices(list(TOPICS), k=count)
        return [
            (" ".join([rng.choice(TOPICS[y]), *rng.sample(words, 4), *added]), y) for y in labels
        ]

    framework.save(framework.fit(["model=naive_bayes"], rows(1000)), tmp_path / "model")
    new = write_csv(tmp_path / "new.csv", rows(800) + rows(200, words[0]))
    with pytest.raises(SystemExit):
        main(["drift", str(tmp_path / "model"), str(new), "--json"])
    found = json.loads(capfd.readouterr().out)
    assert [name for name, each in found["signals"].items() if each["drifted"]] == ["rising_word"]
    share = pytest.approx(0.2 + 0.8 * 0.04, abs=0.02)
    assert found["new_words"][words[0]] == share
    assert found["signals"]["rising_word"]["observed"] == share


def test_the_monitor_follows_the_latest_texts(classifier):
    model = framework.load(classifier)
    assert not drift_of(model, []).signals
    assert drift_of(model, ["", "spy"]).texts == 1
    assert not drift_of(model, texts(500, 2, WEATHER) + texts(1000, 1)).drifted


def test_the_command_says_how_and_sets_its_status(cli, classifier, tmp_path, capfd):
    same = write_csv(tmp_path / "same.csv", documents(300, 1))
    assert json.loads(cli("drift", classifier, same, "--json"))["drifted"] is False
    assert "No drift" in cli("drift", classifier, same)
    rows = [*documents(240, 1), *documents(60, 2, WEATHER)]
    rows = [(f"{text} bob@example.org 4111111111111111", label) for text, label in rows]
    with pytest.raises(SystemExit) as stopped:
        main(["drift", str(classifier), str(write_csv(tmp_path / "new.csv", rows)), "--json"])
    printed = capfd.readouterr().out
    assert stopped.value.code == 1
    assert json.loads(printed)["new_words"].keys() == set(WEATHER["weather"])


def test_what_cannot_show_drift_is_refused(cli, classifier, lookup, tickets, tmp_path):
    with pytest.raises(SystemExit, match="older release"):
        cli("drift", SAVED / "dropout" / "model", tickets)
    with pytest.raises(SystemExit, match="needs a classifier"):
        cli("drift", lookup, tickets)
    with pytest.raises(SystemExit, match="has 3 texts"):
        cli("drift", classifier, write_csv(tmp_path / "few.csv", documents(3)))


def test_the_profile_holds_no_word(classifier):
    stored = b"".join(path.read_bytes() for path in (classifier / "metadata").iterdir())
    assert b"common_words" in stored
    assert not any(word.encode() in stored for word in ("martini", "espresso", "wallet"))
