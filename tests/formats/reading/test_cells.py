"""Typed cells become the same texts and labels in every format."""

import datetime
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from framework import Limits, UserError, read_examples
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.tasks.classification.reading import lookalike_notices, read_documents
from framework.tasks.files import read_splits, splits_of_rows
from support import write_csv

NAN = float("nan")


def saved(cells, form, folder):
    """A file of the format `form`, whose label column holds `cells`."""
    path, rows = folder / f"a.{form}", [{"text": "some words", "label": cell} for cell in cells]
    if form == "csv":
        write_csv(path, [row.values() for row in rows])
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif form == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        book = openpyxl.Workbook()
        for row in [("text", "label"), *(tuple(row.values()) for row in rows)]:
            book.active.append(row)
        book.save(path)
    return path


def labels(path, **options):
    return [document.label for document in read_examples(path, "classification", **options)]


@pytest.mark.parametrize(
    ("form", "cells", "expected"),
    [
        ("jsonl", [1, 1.0, "1", 2.5, "1.0", True], ["1", "1", "1", "2.5", "1.0", "true"]),
        ("jsonl", ["nan", "NA", "cafe\u0301", "café"], ["nan", "NA", "café", "café"]),
        ("parquet", [Decimal("1.0"), Decimal("2.5")], ["1", "2.5"]),
        ("parquet", ["café".encode()], ["café"]),
        ("parquet", [datetime.date(2024, 1, 2)], ["2024-01-02"]),
        ("xlsx", [datetime.date(2024, 1, 2)], ["2024-01-02"]),
        ("csv", ["[0, 1]", "[1]", "[2]"], [("0", "1"), ("1",), ("2",)]),
        ("csv", ["('a', 'b')", "('a',)", "{'b'}", "set()"], [("a", "b"), ("a",), ("b",), ()]),
        ("csv", ["[a, b c]", "[a]", "[]"], [("a", "b c"), ("a",), ()]),
        ("csv", ["[\"it's\", 'a, b']", "['a' 'b']"], [("it's", "a, b"), ("a", "b")]),
        ("csv", ["[np.str_('a'), np.str_('b')]", '["\\u00e9"]'], [("a", "b"), ("é",)]),
        ("csv", ["array(['a', 'b'], dtype=object)", "['a', nan]"], [("a", "b"), ("a",)]),
        ("csv", ["[a; b]", "[‘a’, ‘b’]", "[a]"], [("a", "b"), ("a", "b"), ("a",)]),
        ("csv", ["0,1,1", "1 0 0"], [("1", "2"), ("0",)]),
        ("csv", ["[spam]", "[ham]"], ["[spam]", "[ham]"]),
        ("csv", ["(none)", "(red, white)", "blue"], ["(none)", "(red, white)", "blue"]),
        ("csv", ["(0, 10]", "(10, 20]"], ["(0, 10]", "(10, 20]"]),
        ("csv", ["[0. 1. 1.]", "[1. 0. 0.]"], [("1", "2"), ("0",)]),
        ("jsonl", [[0, 1, 1], [0, 0, 0], [True, False, False]], [("1", "2"), (), ("0",)]),
        ("parquet", [[0.0, 1.0], [1.0, 1.0]], [("1",), ("0", "1")]),
        ("jsonl", [["a"], ["b"]], ["a", "b"]),
        ("jsonl", [["a"], []], [("a",), ()]),
        ("jsonl", [[0, 1], [1, 0]], ["1", "0"]),
        ("csv", ["['a']", "['b']"], ["a", "b"]),
        ("csv", ["0.0", "1.0", "2"], ["0", "1", "2"]),
        ("csv", ["0,0", "1,0", "2,0"], ["0", "1", "2"]),
        ("csv", ["1.0", "1.1", "007"], ["1.0", "1.1", "007"]),
        ("csv", ["1", "1,5", "5", "2,5", "2"], ["1", "1,5", "5", "2,5", "2"]),
        ("csv", ["1", "2", "3", "1,2,3", "1,2"], [*zip("123"), tuple("123"), tuple("12")]),
        ("csv", ["a", "b", "a#b"], [("a",), ("b",), ("a", "b")]),
        ("csv", ["C", "C#", "F#", "F"], ["C", "C#", "F#", "F"]),
        ("csv", ["a", '{"choices": ["a", "b"]}'], [("a",), ("a", "b")]),
        ("parquet", [[0, 1], [1]], [("0", "1"), ("1",)]),
    ],
)
def test_the_labels_that_cells_stand_for(tmp_path, form, cells, expected):
    assert labels(saved(cells, form, tmp_path)) == expected


@pytest.mark.parametrize(
    ("form", "missing"), [("jsonl", NAN), ("parquet", NAN), ("xlsx", "#N/A"), ("xlsx", "=A1")]
)
def test_a_missing_value_is_an_empty_cell(tmp_path, capsys, form, missing):
    path = saved([1.0, missing, 2.0], form, tmp_path)
    with pytest.raises(UserError, match="has no label"):
        labels(path)
    assert labels(path, skip_unlabelled=True) == ["1", "2"]
    said = capsys.readouterr().err
    assert "skipping 1" in said and ("1 cells hold" in said) == (form == "xlsx")


@pytest.mark.parametrize(
    ("form", "cells", "message"),
    [
        ("jsonl", [["a"], [{"name": "a"}]], "line 2: expected a label"),
        ("jsonl", [[["a"]]], "line 1: expected a label"),
        ("csv", ["[{'name': 'a'}]"], "line 2: expected a label"),
        ("csv", ['{"name": "a"}'], "line 2: expected a label"),
        ("jsonl", [[0, 1, 0], [1, 0]], "line 2 has a vector of 2"),
        ("jsonl", [[0.2, 0.8], [1.0, 0.0]], "look like scores, such as 0.2"),
        ("jsonl", [[1, -1, -1], [-1, 1, 1]], "look like scores"),
        ("csv", ["1", "1,3", "2", "2,3", "3"], "decimal number or two labels.*label_separator"),
        ("parquet", [b"\xff"], "row 1: 'utf-8' codec"),
    ],
)
def test_what_is_no_label_is_refused(tmp_path, form, cells, message):
    with pytest.raises(UserError, match=message):
        labels(saved(cells, form, tmp_path))


def test_a_column_for_each_label(tmp_path):
    rows = [(i, f"this is comment {i}", *bits) for i, bits in enumerate(["011", "100", "000"])]
    header = ("id", "comment_text", "toxic", "rude", "insult")
    path = write_csv(tmp_path / "a.csv", rows, header)
    assert labels(path) == [("rude", "insult"), ("toxic",), ()]
    assert labels(path, label_column=["toxic", "rude"]) == [("rude",), ("toxic",), ()]
    assert labels(path, label_column="toxic") == ["0", "1", "0"]
    write_csv(path, [*rows, (3, "one more", -1, 0, 0)], header)
    with pytest.raises(UserError, match="line 5: expected 0 or 1"):
        labels(path, label_column=["toxic", "rude"])


def test_a_usual_name_among_columns_of_bits_is_announced(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [("x", 0, 1), ("y", 1, 0)], ("text", "topic", "spam"))
    assert labels(path) == ["0", "1"]
    assert "data.label_column" in capsys.readouterr().err


def test_a_mark_that_may_separate_labels_is_mentioned(tmp_path, capsys):
    assert labels(saved(["a|b", "c"], "csv", tmp_path)) == ["a|b", "c"]
    assert "data.label_separator='|'" in capsys.readouterr().err


def test_a_stated_lack_of_separator_wins(tmp_path):
    cells = ["a", "b", "a|b", "[a, b]", "['a']"]
    assert labels(saved(cells, "csv", tmp_path), label_separator="none") == cells


def test_a_model_keeps_its_own_spelling_of_a_label(tmp_path):
    options = ReadOptions(remembered={"labels": ["1.0", "cafe\u0301"]})
    documents = read_documents(Source(saved([1.0, "cafe\u0301", 2.0], "jsonl", tmp_path), options))
    assert [document.label for document in documents] == ["1.0", "cafe\u0301", "2"]


def test_labels_are_matched_to_a_models_by_their_value(tmp_path):
    options = ReadOptions(remembered={"labels": ["1", "2.0", "2.5", "true"]})
    documents = read_documents(Source(saved(["1.0", "2", "2.5", "TRUE"], "csv", tmp_path), options))
    assert [document.label for document in documents] == ["1", "2.0", "2.5", "true"]


def test_a_separator_keeps_lists_of_one_label_multilabel(tmp_path):
    assert labels(saved([["a"], ["b"]], "jsonl", tmp_path), label_separator="|") == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("form", "cells", "label_type"),
    [
        ("jsonl", [1, 2], "int"),
        ("xlsx", [1, 2], "int"),
        ("parquet", [True, False], "bool"),
        ("parquet", [1.0, 2.5], "float"),
        ("jsonl", [[1, 7], [3]], "int"),
        ("jsonl", [[0, 1], [1, 1]], None),
        ("jsonl", [1, "2"], None),
        ("csv", [1, 2], None),
    ],
)
def test_the_type_of_the_labels_is_recorded(tmp_path, form, cells, label_type):
    data = read_splits(saved(cells, form, tmp_path), None, None, False, "classification", {})
    assert data.metadata.get("label_type") == label_type


def test_labels_that_look_alike_are_named():
    alike = ["card lost", "card  lost", "card\xa0lost", "Card lost."]
    (notice,) = lookalike_notices([*alike, "C", "C++"])
    assert all(repr(label) in notice for label in alike) and "C++" not in notice
    assert not lookalike_notices(["C", "C++"])


@pytest.mark.parametrize("folder", ["data.parquet", "data"])
def test_a_folder_of_parquet_parts(folder):
    table = pyarrow.table({"text": ["a", "b", "c"], "label": ["007", "x y", "007"]})
    pyarrow.parquet.write_to_dataset(table, folder, partition_cols=["label"])
    for name in ("_SUCCESS", "README.md"):
        open(f"{folder}/{name}", "w").close()
    expected = [("a", "007"), ("c", "007"), ("b", "x y")]
    assert read_examples(folder, "classification") == expected


def test_cells_of_numpy_in_memory():
    cells = [
        np.int64(1),
        np.float32(1),
        np.float64(NAN),
        np.datetime64("2024-01-02", "ns"),
        "['a']",
    ]
    rows = [(np.str_("x"), cell) for cell in cells]
    options = {"skip_unlabelled": True, "label_separator": "none"}
    data = splits_of_rows("the frame", ["text", "label"], rows, "classification", **options)
    assert [document.label for document in data.train] == ["1", "1", "2024-01-02", "['a']"]
    with pytest.raises(UserError, match="Row 3 of the frame has no label"):
        splits_of_rows("the frame", ["text", "label"], rows, "classification")


def test_a_table_of_one_column_is_its_texts():
    assert Limits().checked(np.array([["a"], ["b"]])) == ["a", "b"]
    for table in (np.array([["a", "b"]]), {"text": ["a"]}):
        with pytest.raises(UserError, match="not a table"):
            Limits().checked(table)
