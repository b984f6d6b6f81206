"""Limits fire while a file is read, and admit real ones."""

import gzip
import tracemalloc
import zipfile

import pyarrow.parquet
import pytest

from framework import Limits, UserError, read_examples
from framework.tasks.files import read_splits, read_texts
from support import write_csv


@pytest.mark.parametrize(
    ("name", "byte"), [("a.json.gz", b" "), ("a.gz", b"a"), ("a.csv.gz", b"\n")]
)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_in_little_memory(tmp_path, name, byte):
    (tmp_path / name).write_bytes(gzip.compress(byte * 2_000_000) * 1_000)
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=r"limits\.compression_ratio=N"):
            read_examples(name, "classification")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "piece"), [("a.csv.gz", b"\n"), ("a.json.gz", b"{},")])
def test_millions_of_empty_rows_are_refused_before_they_are_parsed(tmp_path, name, piece):
    (tmp_path / name).write_bytes(gzip.compress(piece * 3_000_000))
    with pytest.raises(UserError, match="compression_ratio"):
        read_texts(name)


def test_a_small_file_may_repeat_itself(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"the same again\n" * 50_000))
    assert len(read_texts("a.gz")) == 50_000


def test_parquet_that_stores_a_long_text_once_is_measured_by_its_copies():
    text = pyarrow.DictionaryArray.from_arrays([0] * 5_000, ["word " * 20_000])
    pyarrow.parquet.write_table(pyarrow.table({"text": text}), "a.parquet", store_schema=False)
    with pytest.raises(UserError, match="compression_ratio"):
        read_texts("a.parquet")


def test_a_workbook_is_measured_before_it_is_opened():
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 10_000)
    with pytest.raises(UserError, match="unpacked_bytes"):
        read_texts("a.xlsx", limits=Limits(unpacked_bytes=9_000))


def test_a_long_line_is_refused_before_the_fault_at_its_end(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a " * 2_000_000 + b"\0")
    with pytest.raises(UserError, match=r"line 1 has .*document_characters"):
        read_texts("a.txt", limits=Limits(document_characters=1_000))


def test_two_thousand_classes_are_admitted_and_one_more_stops_the_reading(tmp_path):
    def train(classes, *after):
        path = write_csv(tmp_path / "a.csv", [*(("x", f"c{i}") for i in range(classes)), *after])
        return read_splits(path, None, None, False, "classification", {}).train

    assert len(train(2_000)) == 2_000
    with pytest.raises(UserError, match=r"line 2002: 2,001 classes.*limits.classes"):
        train(2_001, ("too", "many", "cells"))


def test_a_script_without_spaces_makes_no_token():
    limits = Limits(token_characters=100)
    assert limits.checked(["这个产品很好，" * 50, "สวัสดี" * 50, "a" * 100 + " b"])
    with pytest.raises(UserError, match="a token of 101 characters"):
        limits.checked(["好 " + "a" * 101])
