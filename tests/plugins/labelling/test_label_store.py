"""No label is lost or doubled, whatever the pool holds and whatever happens to the files."""

import csv
import errno
import os
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from altitude_labelling.label.pool import read_pool
from altitude_labelling.label.store import Store
from framework import ReadOptions, Source, UserError
from framework.tasks.files import read_splits

CLASSES = {"a": "", "b, c": "the second", "-x": "", "007": ""}
AWKWARD = [
    "=1+1",
    "'=2+2",
    "two\nlines",
    ' "quoted"; a,b',
    "\u202eשלום 😀",
    "nul\0 \x0b",
    "x" * 30_000,
]


def write(path, *rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return Path(path)


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def opened(pool, output="labels.csv", classes=CLASSES, multilabel=False, with_labels=True):
    texts = read_pool(Source(Path(pool), ReadOptions()), with_labels)
    return Store(texts, Path(output), classes, multilabel)


def given_labels(store):
    return {id_: (item.labels, item.split) for id_, item in store.labelled.items()}


def id_of(store, text):
    return next(item.id for item in store.items.values() if item.text == text)


@pytest.fixture
def pool():
    return write("pool.csv", ("id", "text"), *((n, f"text {n}") for n in range(60)))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
@pytest.mark.parametrize("multilabel", [False, True])
def test_awkward_texts_and_labels_are_found_again(ending, multilabel):
    pool, output = write("pool.csv", ("id", "text"), *enumerate(AWKWARD)), f"labels.{ending}"
    opened(pool, output, multilabel=multilabel)
    store, names = opened(pool, output), list(CLASSES)
    for number, id_ in enumerate(store.items):
        store.label(id_, tuple(names[: number % 4]) if multilabel else (names[number % 4],))
    again = opened(pool, output)
    assert given_labels(again) == given_labels(store)
    assert again.labelled.keys() == again.items.keys()
    assert list(again.notes.classes) == names


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([*CLASSES, None, "restart"]))))
def test_the_file_always_holds_each_texts_latest_label_once(steps):
    with tempfile.TemporaryDirectory() as folder:
        rows = [("one",), ("two",), ("three",), ("four",)]
        pool, output = write(f"{folder}/pool.csv", ("text",), *rows, ("ONE ",)), f"{folder}/out.csv"
        store, expected = opened(pool, output), {}
        for number, label in steps:
            (text,) = rows[number]
            if label == "restart":
                store = opened(pool, output)
            else:
                store.label(id_of(store, text), label and (label,))
                expected[text] = label
            written = sorted((row["text"], row["label"].lstrip("'")) for row in read(output))
            assert written == sorted(pair for pair in expected.items() if pair[1])
        assert len(store.items) == len(rows)


def test_a_full_disk_loses_nothing_and_the_retry_works(pool, monkeypatch):
    store = opened(pool)
    first, second = list(store.items)[:2]
    store.label(first, ("a",))
    before = Path("labels.csv").read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(UserError, match="No space"):
            store.label(second, ("a",))
    assert (Path("labels.csv").read_bytes(), list(store.labelled)) == (before, [first])
    store.label(second, ("a",))
    assert len(read("labels.csv")) == 2


def test_labels_outlast_a_changed_pool_and_edits_in_a_spreadsheet(pool):
    store = opened(pool)
    for text in ("text 1", "text 2"):
        store.label(id_of(store, text), ("a",))
    write(pool, ("id", "text"), (99, "new"), (2, "text 2"))
    store = opened(pool)
    output = Path("labels.csv")
    output.write_text(output.read_text().replace("text 2,a", "text 2,edited"))
    assert store.refresh()
    store.label(id_of(store, "new"), ("edited",))
    found = [(row["id"], row["label"]) for row in read(output)]
    assert found == [("1", "a"), ("2", "edited"), ("99", "edited")]


def test_renaming_holds_after_a_restart_and_merges(pool):
    store = opened(pool, multilabel=True)
    store.label(id_of(store, "text 1"), ("a", "007"))
    store.rename_class("a", "alpha")
    assert list(opened(pool).notes.classes) == ["alpha", "b, c", "-x", "007"]
    store.rename_class("007", " ALPHA")
    assert [row["label"] for row in read("labels.csv")] == ['["alpha"]']
    with pytest.raises(UserError, match="renamed"):
        store.label(id_of(store, "text 2"), ("a",))
    for name in ("", "[a]", "=SUM(A1)", "\0"):
        with pytest.raises(UserError, match="name"):
            store.add_class(name)


def test_a_labelled_file_is_corrected_in_a_copy():
    rows = [("same", "x", "1"), ("same", "y", "2"), ("open", "", "3"), ("", "x", "4")]
    original = write("old.csv", ("text", "label", "n"), *rows)
    before = original.read_bytes()
    store = opened(original, classes={})
    assert list(store.notes.classes) == ["x", "y"]
    store.label(list(store.labelled)[1], ("x",))
    assert given_labels(opened(original)) == given_labels(store)
    found = [(row["n"], row["label"], row["split"]) for row in read("labels.csv")]
    assert found == [(n, "x", "train") for n in "124"]
    assert original.read_bytes() == before


def test_numbered_labels_in_parquet_take_a_new_class():
    table = pd.DataFrame({"n": [1.5, 2], "label": [0, 1], "text": ["one", "two"], "m": [3, 4]})
    table.to_parquet("pool.parquet")
    store = opened("pool.parquet", "labels.parquet")
    store.label(id_of(store, "two"), ("a",))
    expected = table.assign(label=["0", "a"], split="train")
    assert pd.read_parquet("labels.parquet").to_dict() == expected.to_dict()


def test_train_reads_several_labels_or_none(pool):
    store, choices = opened(pool, multilabel=True), [(), ("a",), ("b, c", "007")]
    for number, id_ in enumerate(store.items):
        store.label(id_, choices[number % 3])
    splits = read_splits(Path("labels.csv"), None, None, False, "classification", {})
    found = {document.text: set(document.labels) for document in splits.train + splits.val}
    assert found == {item.text: set(item.labels) for item in store.labelled.values()}


def test_the_pools_own_columns_are_kept():
    pool = write("pool.csv", ("text", "label", "split"), ("one", "old", "50/50"))
    store = opened(pool, with_labels=False)
    store.label(id_of(store, "one"), ("a",))
    (row,) = read("labels.csv")
    assert list(row.items())[:4] == [
        ("text", "one"),
        ("label_1", "old"),
        ("split_1", "50/50"),
        ("label", "a"),
    ]


@pytest.mark.parametrize("name", ["labels.csv", "labels.csv.session"])
def test_someone_elses_file_is_left_alone(pool, name):
    theirs = write(name, ("text", "label"), ("mine", "keep"))
    before = theirs.read_bytes()
    with pytest.raises(UserError, match="another --output"):
        opened(pool)
    assert theirs.read_bytes() == before


@pytest.mark.parametrize("other", ["id", "category"])
def test_train_reads_the_output_with_the_random_rows_for_validation(other):
    pool = write("pool.csv", (other, "text"), *((n % 3, f"text {n}") for n in range(60)))
    store = opened(pool, with_labels=False)
    for number, id_ in enumerate(store.items):
        store.label(id_, (["a", "b, c"][number % 2],))
    drawn = {item.text for item in store.labelled.values() if item.is_held_out}
    assert 3 < len(drawn) < 20
    splits = read_splits(Path("labels.csv"), None, None, False, "classification", {})
    assert {document.text for document in splits.val} == drawn
    assert len(splits.train) == 60 - len(drawn)
    assert {document.label for document in splits.train} == {"a", "b, c"}
