"""Limits fire while a file is read, and admit real ones."""

import gzip
import tracemalloc
import zipfile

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
