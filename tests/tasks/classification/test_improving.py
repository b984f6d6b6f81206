"""altitude audit, suggest and compare."""

import csv
import io
import json
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import framework
from echo import Echo
from framework import Document, Sentence
from framework.inference import suggesting
from framework.reports.comparison import verdict
from framework.tasks.base import Fold
from framework.tasks.classification import auditing
from framework.tasks.classification.task import TASK
from framework.tasks.comparison import compare_in_blocks
from support import ROOT, TOPICS, documents, run, write_csv

CASES = Path(__file__).parent  # its files are model-written


def table(printed):
    return list(csv.DictReader(io.StringIO(printed)))


def test_audit_ranks_wrong_labels_first_and_keeps_the_columns(cli, tmp_path):
    rows = [[f"T{i}", *document] for i, document in enumerate(documents(120))]
    for i in (7, 40, 76):
        rows[i][2] = "café"  # from 007
    rows.append(["T120", rows[0][1].upper() + " ", "007"])
    file = write_csv(tmp_path / "labelled.csv", rows, ["id", "text", "label"])
    cli("audit", file, "--output", "suspects.csv", "trainer=cpu")
    found = table((tmp_path / "suspects.csv").read_text("utf-8"))
    assert sorted([row["id"], row["text"], row["label"]] for row in found) == sorted(rows)
    suggestions = {row["id"]: row["suggested_label"] for row in found[:4]}
    assert suggestions == {"T7": "007", "T40": "007", "T76": "007", "T120": "card lost"}
    conflicts = {row["line"]: row["conflicting_lines"] for row in found if row["conflicting_lines"]}
    assert conflicts == {"2": "122", "122": "2"}
    assert sum(bool(row["issue"]) for row in found) == 5
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labelled.csv", "suspects.csv"]


def test_audit_handles_a_misspelled_label_and_several_labels():
    rows = [("0.9 0.1", "a"), ("0.8 0.2", "a"), ("0.3 0.7", "b"), ("0.1 0.9", "b")]
    examples = [Document(*row) for row in [*rows, ("0.05 0.95", "bb")]]
    first, *others = auditing.audit(examples, [(Echo(labels=["a", "b"]), [0, 1, 2, 3])])
    assert (first.row, first.suggested, first.issue) == (4, "b", auditing.UNIQUE)
    assert others[0].row == 2
    assert not any(other.issue for other in others)

    rows = [("0.9 0.8", ("a", "b")), ("0.9 0.95", ("a",)), ("0.1 0.9", ("b",))]
    model = Echo(labels=["a", "b"], thresholds=[0.5, 0.5])
    first = auditing.audit([Document(*row) for row in rows], [(model, [0, 1, 2])])[0]
    assert (first.row, first.suggested, first.issue) == (1, ["a", "b"], auditing.DISAGREES)


def test_audit_undoes_a_models_favour_for_rare_classes():
    true = np.random.default_rng(0).dirichlet([8, 2, 0.3], size=200)
    favoured = true * [1, 3, 20]
    favoured /= favoured.sum(axis=1, keepdims=True)
    assert auditing.with_class_sizes(favoured, true.sum(axis=0)) == pytest.approx(true, abs=1e-4)


def test_audit_does_not_suspect_a_class_for_being_rare(cli):
    found = table(cli("audit", CASES / "audit_rare_class.csv", "-n", 9))
    right = dict(framework.read_examples(ROOT / "examples" / "tickets.csv", "classification"))
    assert "careers" not in {row["label"] for row in found}
    assert sum(right[row["text"]] != row["label"] for row in found) == 3


def test_audit_judges_one_of_several_labels_by_the_others_of_its_class():
    rows = [(f"0.9 {p} {i}", ("a", "b")) for i, p in enumerate((0.02, 0.03, 0.02))]
    rows += [(f"0.9 0.0 {i}", ("a",)) for i in range(20)] + [("0.2 0.0", ("a",))]
    model = Echo(labels=["a", "b"], thresholds=[0.5, 0.01])
    assert auditing.audit([Document(*row) for row in rows], [(model, range(24))])[0].row == 23


def test_suggest_does_not_repeat_a_template(classifier):
    pool = framework.read_texts(CASES / "suggest_templates.csv")
    names, days = ("Ann", "Bob", "Cy", "Di", "Ed", "Flo"), ("Monday", "Friday", "Easter", "May")
    pool += [
        f"Thanks, {n} is out of the office until {d} and can't reply" for n in names for d in days
    ]
    model = framework.load(classifier)
    chosen = [pool[i] for i in suggesting.suggest(model, pool, 100)]
    assert sum(text.startswith("Auto reply") for text in chosen) <= 1
    assert sum("out of the office" in text for text in chosen) <= 1
    assert not {"ok", "n/a", "12345", "👍"} & set(chosen)
    assert len(set(suggesting.suggest(model, pool, 200))) == 200


def test_suggest_takes_one_of_each_kind_of_uncertain_text():
    kinds = ["where is my parcel", "refund the invoice", "reset a password"]
    sure = [f"0.99 0.01 {kind} {i}" for kind in kinds for i in range(100)]
    unsure = [f"0.5{k} 0.4{9 - k} {kind} {i}" for k, kind in enumerate(kinds) for i in range(9)]
    texts = [*sure, *unsure, "", *unsure]
    chosen = [texts[i] for i in suggesting.suggest(Echo(labels=["a", "b"]), texts, 3)]
    assert set(chosen) <= set(unsure)
    assert {text[10:-2] for text in chosen} == set(kinds)


def test_suggest_never_repeats_a_text_also_across_groups(monkeypatch):
    monkeypatch.setattr(suggesting, "GROUP_SIZE", 7)
    texts = [f"0.6 0.4 word {i % 20}" for i in range(50)] + [" ", "0.6  0.4 WORD 3"]
    model = Echo(labels=["a", "b"], thresholds=[0.5, 0.5])
    assert sorted(suggesting.suggest(model, texts, 100)) == list(range(20))
    assert len(set(suggesting.suggest(model, texts, 11))) == 11


def test_the_lazy_choice_of_representatives_is_the_greedy_one():
    rng = np.random.default_rng(0)
    points, weights = rng.random((60, 2)), rng.random(60)
    similarity = np.exp(-5 * np.linalg.norm(points[:, None] - points, axis=2))

    def value(taken):
        return similarity[taken].max(axis=0, initial=0) @ weights

    taken = []
    for _ in range(10):
        taken.append(max(range(60), key=lambda i: weights[i] * (value([*taken, i]) - value(taken))))
    assert suggesting.representatives(similarity, weights, 10) == taken


def test_suggest_writes_the_pools_own_format(cli, classifier, lookup, tmp_path):
    mixed = ["spy with a latte", "stolen martini"]
    texts = [document.text for document in documents(60, seed=3)] + mixed
    records = [{"id": i, "text": text} for i, text in enumerate(texts)]
    (tmp_path / "pool.jsonl").write_text("\n".join(map(json.dumps, records)))
    chosen = list(map(json.loads, cli("suggest", classifier, "pool.jsonl", "-n", 2).splitlines()))
    assert chosen == [records[i] for i in suggesting.suggest(framework.load(classifier), texts, 2)]
    assert chosen[0]["text"] in mixed
    (tmp_path / "pool.txt").write_text("u r late\n\nu r late\nsee you\n")
    assert sorted(cli("suggest", lookup, "pool.txt").splitlines()) == ["see you", "u r late"]


def test_suggest_keeps_a_pool_of_tokens_readable(cli, lookup, tmp_path):
    (tmp_path / "pool.norm").write_text("u\nr\nl8\n\n")
    cli("suggest", lookup, "pool.norm", "--output", "next.norm")
    assert cli("predict", lookup, "next.norm") == cli("predict", lookup, "pool.norm")


def test_audit_suggests_several_labels_as_the_file_writes_them(cli, tmp_path):
    rows = [*documents(), *(Document(f"spy latte {i}", "007;café") for i in range(20))]
    ranked = cli("audit", write_csv(tmp_path / "several.csv", rows), "split.folds=2")
    assert "007;café" in {row["suggested_label"] for row in csv.DictReader(io.StringIO(ranked))}


def test_compare_gives_paired_scores_classes_and_flipped_rows(cli, classifier, tmp_path):
    two_topics = {label: TOPICS[label] for label in ("card lost", "007")}
    framework.save(framework.fit(["model=naive_bayes"], documents(60, 1, two_topics)), "old")
    examples = documents(60, seed=4)
    file = write_csv(tmp_path / "checked.csv", examples)
    found = json.loads(cli("compare", "old", classifier, file, "--json", "-o", "flipped.csv"))

    texts, gold = zip(*examples, strict=True)
    old, new = (framework.load(path).predict(texts) for path in ("old", classifier))
    f1 = found["scores"]["f1"]
    expected = [f1_score(gold, said, average="macro") for said in (old, new)]
    assert [f1["old"], f1["new"]] == pytest.approx(expected)
    assert 0 < f1["interval"][0] < f1["difference"] < f1["interval"][1]
    assert found["changes"][-1] == pytest.approx(
        {"class": "café", "documents": 20, "old_f1": 0, "new_f1": 1, "difference": 1}
    )
    flipped = [text for text, was, now in zip(texts, old, new, strict=True) if was != now]
    assert [flip["text"] for flip in found["flipped"]] == flipped
    written = table((tmp_path / "flipped.csv").read_text("utf-8"))
    assert [(row["text"], row["change"]) for row in written] == [(t, "fixed") for t in flipped]

    assert "20 broken. The new model is worse in F1" in cli("compare", classifier, "old", file)
    assert "same answers on all 60" in cli("compare", classifier, classifier, file)


def two_sides(both_right, fixed, broken, both_wrong):
    right, wrong = "0.9 0.1", "0.1 0.9"
    pairs = [(right, right)] * both_right + [(wrong, right)] * fixed
    pairs += [(right, wrong)] * broken + [(wrong, wrong)] * both_wrong
    random.Random(0).shuffle(pairs)
    texts = zip(*pairs, strict=True)
    return [Fold(Echo(labels=["a", "b"]), [Document(t, "a") for t in side]) for side in texts]


def test_the_paired_interval_matches_the_formula_for_two_proportions():
    sides = two_sides(700, 60, 30, 210)
    margin = 1.96 * np.sqrt((0.09 - 0.03**2) / 1000)
    exact, generic = TASK.compare(*sides), compare_in_blocks(TASK, *sides)
    expected = (0.03 - margin, 0.03 + margin)
    assert exact.scores["accuracy"].interval == pytest.approx(expected, abs=0.002)
    assert generic.scores["accuracy"].interval == pytest.approx(expected, abs=0.007)
    assert Counter(flip.change for flip in exact.flips) == {"fixed": 60, "broken": 30}
    assert [flip.row for flip in generic.flips] == [flip.row for flip in exact.flips]


def test_a_handful_of_flips_gets_no_verdict():
    assert "can't tell" in verdict(TASK.compare(*two_sides(50, 5, 0, 45)), TASK, 100)


def test_compare_takes_normalizers(cli, lookup, classifier, tmp_path):
    slang = [Sentence(["u", "r", "zq"], ["you", "are", "squirrel"])] * 5
    framework.save(framework.fit(["model=lookup"], slang, slang), "new")
    (tmp_path / "gold.norm").write_text("u\tyou\nzq\tsquirrel\n\nok\tok\n\n")
    found = json.loads(cli("compare", lookup, "new", "gold.norm", "--json"))
    assert (found["scores"]["recall"]["old"], found["scores"]["recall"]["new"]) == (0.5, 1)
    assert [(row["token"], row["fixed"]) for row in found["changes"]] == [("zq", 1)]
    assert [(flip["new"], flip["change"]) for flip in found["flipped"]] == [
        ("you squirrel", "fixed")
    ]
    with pytest.raises(SystemExit, match="two models of one task"):
        cli("compare", lookup, classifier, "gold.norm")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit", "{data}", "-o", "{data}"], "overwrite the input"),
        (["audit", "{data}", "data.text_column=body"], "--text-column"),
        (["audit", "{data}", "model=lookup"], "normalization|Sentence"),
        (["suggest", "{model}", "{data}", "-o", "{model}/manifest.json"], "inside the model"),
    ],
)
def test_mistakes_are_refused(cli, classifier, tickets, words, message):
    with pytest.raises(SystemExit, match=message):
        cli(*(word.format(data=tickets, model=classifier) for word in words))


def test_scoring_needs_no_training_package(classifier, lookup, tickets, tmp_path):
    (tmp_path / "gold.norm").write_text("u\tyou\n\n")
    commands = [["suggest", classifier, tickets], ["predict", classifier, tickets, "--top=2"]]
    for model, file in ((classifier, tickets), (lookup, "gold.norm")):
        commands += [["evaluate", model, file], ["compare", model, model, file]]
    program = f"""
import sys
from framework.commands import main
for words in {[list(map(str, words)) for words in commands]}:
    main(words)
print([name for name in ("torch", "hydra", "wandb") if name in sys.modules])
"""
    assert run([sys.executable, "-c", program]).stdout.endswith("\n[]\n")
