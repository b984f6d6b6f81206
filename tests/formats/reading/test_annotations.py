"""The exports of annotation tools are read as each tool means them."""

import json
from pathlib import Path

import pytest

from framework import UserError, read_examples, read_texts
from framework.tasks.files import read_splits
from support import write_csv

SAMPLES = Path(__file__).parents[1] / "samples"


def read(path, **options):
    return read_examples(path, "classification", **options)


def read_records(*records, **options):
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    return read("a.jsonl", **options)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("prodigy_binary.jsonl", ["BILLING", "DELIVERY"]),
        ("labelstudio.json", list("ABABAB")),
        ("spacy_cats.jsonl", list("BABABA")),
        ("doccano.jsonl", list("ABABAB")),
    ],
)
def test_one_label_for_each_text(name, labels):
    assert [document.label for document in read(SAMPLES / name)] == labels


def test_prodigy_choices_count_only_if_accepted(capsys):
    found = read(SAMPLES / "prodigy_choice.jsonl")
    assert [(text[-1], label) for text, label in found[:3]] == [("0", "A"), ("1", "B"), ("3", "B")]
    assert "rejected, ignored" in capsys.readouterr().err


def asked(text, label, answer):
    return {"text": text, "label": label, "answer": answer}


def test_prodigy_questions_about_one_text_are_merged():
    records = asked("x", "A", "accept"), asked("y", "A", "accept"), asked("x", "B", "accept")
    assert read_records(*records, asked("y", "B", "reject")) == [("x", ("A", "B")), ("y", ("A",))]


def test_one_label_that_applies_or_not_makes_two_classes():
    expected = [("x", "SPAM"), ("y", "not SPAM")]
    assert read_records(asked("x", "SPAM", "accept"), asked("y", "SPAM", "reject")) == expected
    cats = ({"text": text, "cats": {"SPAM": text == "x"}} for text in "xy")
    assert read_records(*cats) == expected


@pytest.mark.parametrize(
    ("style", "expected"), [("single", [("x", "A")]), ("multiple", [("x", ("A",)), ("y", ())])]
)
def test_prodigy_with_nothing_chosen(style, expected):
    shared = {"answer": "accept", "config": {"choice_style": style}}
    records = shared | {"text": "x", "accept": ["A"]}, shared | {"text": "y", "accept": []}
    assert read_records(*records) == expected


def annotation(*labels, control="topic", **fields):
    return {"result": [{"from_name": control, "value": {"choices": labels}}], **fields}


def test_label_studio_gives_the_annotations_that_count():
    tasks = {
        "skipped": [annotation("A", was_cancelled=True)],
        "open": [],
        "reviewed": [annotation("A"), annotation("B", ground_truth=True)],
        "disputed": [annotation("A"), annotation("B")],
        "deep": [{"result": [{"from_name": "topic", "value": {"taxonomy": [["A", "a"]]}}]}],
    }
    imported = {"label": "stale"}
    records = (
        {"data": {"text": text} | imported, "annotations": each, "predictions": [annotation("C")]}
        for text, each in tasks.items()
    )
    expected = [("reviewed", "B"), ("disputed", "A"), ("disputed", "B"), ("deep", "A/a")]
    assert read_records(*records) == expected
    assert read_texts("a.jsonl") == list(tasks)


def test_label_studio_with_two_controls_needs_one_named():
    results = annotation("A")["result"] + annotation("calm", control="tone")["result"]
    task = {"data": {"text": "x"}, "annotations": [{"result": results}]}
    with pytest.raises(UserError, match="label_column"):
        read_records(task)
    assert read_records(task, label_column="tone") == [("x", "calm")]


def test_doccano_joins_labels_and_exports_unannotated_texts():
    found = read(SAMPLES / "doccano_hash.csv")
    assert [document.label for document in found[2:4]] == [("price",), ("food", "staff")]
    records = ({"id": 1, "text": "x", "label": each, "Comments": []} for each in (["A"], []))
    assert read_records(*records) == [("x", "A")]


def test_cats_may_hold_several_labels_but_no_scores():
    assert read_records({"text": "x", "cats": {"A": 1.0, "B": 1.0, "C": 0.0}})[0].label == (
        "A",
        "B",
    )
    with pytest.raises(UserError, match="line 1: cats are 0 or 1"):
        read_records({"text": "x", "cats": {"A": 0.7, "B": 0.3}})


def test_spacys_pairs_of_text_and_cats():
    pairs = [["x", {"cats": {"A": 1, "B": 0}}], ["y", {"cats": {"A": 0, "B": 1}}]]
    assert read_records(*pairs) == [("x", "A"), ("y", "B")]


def test_label_studios_csv_has_skipped_tasks_and_times_that_are_not_the_texts():
    header = ("annotation_id", "annotator", "choice", "created_at", "id", "lead_time", "text")
    cells = ["A", "", '{"choices": ["A", "B"]}', "B"]
    rows = [(i, i % 2, c, f"2024-01-0{i + 1}T10:00Z", i, 1.5, f"t{i}") for i, c in enumerate(cells)]
    data = read_splits(
        write_csv(Path("a.csv"), rows, header), None, None, False, "classification", {}
    )
    assert data.train == [("t0", ("A",)), ("t2", ("A", "B")), ("t3", ("B",))]
    assert data.times is None


def test_an_older_doccano_calls_the_text_data():
    records = ({"id": 1, "data": "where is it now", "label": each} for each in (["A"], []))
    assert read_records(*records) == [("where is it now", "A")]
