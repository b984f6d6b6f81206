"""altitude discover."""

import csv
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import framework
from altitude_labelling.discover import clustering, groups, keywords
from support import TOPICS, documents, write_csv


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def discover(cli, pool, *words):
    cli("discover", pool, "--output", "classes.csv", "--encoder", "none", *words)
    return read("classes.csv")


def test_it_finds_the_topics_and_writes_a_file_of_classes(cli, tmp_path):
    examples = documents(150)
    rows = [*examples, examples[0], ("", "007")]
    classes = discover(cli, write_csv(tmp_path / "pool.csv", rows), "--assignments", "rows.csv")
    assert [row["size"] for row in classes] == ["51", "50", "50"]
    assigned = read("rows.csv")
    assert assigned.pop() == {"text": "", "label": "007", "group": ""}
    topic_of = {row["group"]: row["label"] for row in assigned}
    assert all(topic_of[row["group"]] == row["label"] for row in assigned)
    for row in classes:
        topic = topic_of[row["label"]]
        assert set(row["label"].split("_")) <= set(TOPICS[topic])
        assert (row["example_3"], topic) in examples
    assert framework.read_classes("classes.csv") == {c["label"]: c["description"] for c in classes}
    assert (tmp_path / "classes.html").read_text("utf-8").count("<circle") == 150


@pytest.mark.slow
def test_it_reads_with_an_encoder(cli, tickets, tiny_encoder):
    classes = discover(cli, tickets, "-k", "4", "--encoder", tiny_encoder)
    assert len({row["label"] for row in classes}) == 4
    assert sum(int(row["size"]) for row in classes) == 90


def test_quoted_texts_are_masked_and_stay_text(cli, tmp_path):
    private = "<script>x</script> bob.kowalski@example.org 4111 1111 1111 1111"
    pool = write_csv(tmp_path / "pool.csv", [(f"{d.text} {private}", "") for d in documents(30)])
    discover(cli, pool, "-k", "3")
    written = [(tmp_path / name).read_text("utf-8") for name in ("classes.csv", "classes.html")]
    assert not any("kowalski" in each or "4111 1" in each for each in written)
    assert "<script" not in written[1]
    assert "kowalski" in discover(cli, pool, "-k", "3", "--full-text")[0]["example_1"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-k", "1"], "from 2 to 45"),
        (["-k", "46"], "from 2 to 45"),
        (["--output", "tickets.csv"], "would overwrite"),
        (["--assignments", "classes.csv"], "would overwrite"),
        (["--output", "classes.txt"], "must end in"),
        (["--output", "mine.csv"], "would replace mine.html"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(cli, tickets, tmp_path, words, message):
    (tmp_path / "mine.html").write_text("<html>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=message):
        discover(cli, tickets, *words)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["a", "b", "A ", ""] * 9, "has 2 "), ([f"{10**7 + i}" for i in range(30)], "has 1 ")],
)
def test_a_pool_without_groups_is_refused(texts, message):
    with pytest.raises(framework.UserError, match=message):
        groups.discover(texts, None, "none")


def test_a_large_pool_is_sampled(monkeypatch):
    monkeypatch.setattr(groups, "MOST_TEXTS", 60)
    found = groups.discover([document.text for document in documents(90)], 3, "none")
    assert Counter(found.labels) == {"": 30} | {group.label: group.size for group in found.groups}


def test_clusters_of_unequal_sizes_are_counted_and_found():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(7), [160, 120, 100, 80, 60, 40, 40]))
    vectors = (rng.normal(size=(7, 48))[truth] + rng.normal(size=(600, 48))).astype(np.float32)
    views = clustering.Views.of(vectors, vectors, keywords.word_matrix([[]] * 600))
    assert clustering.propose_count(views) == 7
    assert adjusted_rand_score(truth, clustering.cluster(views, 7)) > 0.97


def test_names_are_distinct_phrases_in_any_script():
    rng = random.Random(0)
    kinds = ("what is the exchange rate {}", "退款 {}", "退款 {}", "{} 12")
    texts = [[kind.format(rng.choice(["a", "the"])) for _ in range(5)] for kind in kinds]
    names = []
    for scores in keywords.keywords([list(map(keywords.words_of, each)) for each in texts]):
        names.append(keywords.name(scores, names))
    assert names == ["exchange_rate", "退款", "退款_2", "group"]
