from datetime import date, datetime

import pytest

from framework import UserError
from framework.tasks.files import read_splits, splits_of_rows
from support import write_csv

MARCH = [datetime(2024, 3, 2), datetime(2024, 3, 25), None]


def read(folder, columns, **options):
    rows = zip("xyz", "aba", *columns.values(), strict=True)
    path = write_csv(folder / "a.csv", rows, ("text", "label", *columns))
    return read_splits(path, None, None, False, "classification", {}, **options)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-02", "2024-03-25T02:00:00+02:00"],
        ["2024/03/02", "2024-03-25 00:00:00 UTC"],
        ["02/03/2024", "25/03/2024 00:00"],
        ["3/2/24", "3/25/24 12:00 AM"],
        ["02.03.2024", "25.03.2024"],
        ["02/Mar/24 12:00 AM", "March 25, 2024"],
        ["Sat Mar 02 00:00:00 +0000 2024", "Mon, 25 Mar 2024 01:00:00 +0100"],
        ["1709337600", "1711324800000"],
        ["45353", "45376.0"],
    ],
)
def test_a_column_of_dates_is_found(tmp_path, cells):
    data = read(tmp_path, {"id": [1, 2, 3], "Created At": [*cells, ""]})
    assert (data.times, data.metadata["time_column"]) == (MARCH, "Created At")


def test_typed_dates():
    rows = [("x", "a", date(2024, 3, 2)), ("y", "b", MARCH[1]), ("z", "a", None)]
    assert splits_of_rows("it", ["text", "label", "day"], rows, "classification").times == MARCH


def test_of_several_columns_only_one_that_is_named_or_says_created_is_used(tmp_path, capsys):
    columns = {"due": ["2025-01-01"] * 3, "seen": ["2024-03-02", "2024-03-25", ""]}
    assert read(tmp_path, columns).times is None
    assert "data.time_column" in capsys.readouterr().err
    assert read(tmp_path, columns, time_column="seen").times == MARCH
    columns["created"] = columns.pop("seen")
    assert read(tmp_path, columns).times == MARCH
    assert read(tmp_path, columns, time_column="none").times is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024", ""], "day or the month comes first in 01/02/2024"),
        (["2024-01-02", "soon", ""], "'soon' is no date"),
    ],
)
def test_unclear_dates_are_unused_or_if_named_an_error(tmp_path, cells, message):
    assert read(tmp_path, {"date": cells}).times is None
    with pytest.raises(UserError, match=message):
        read(tmp_path, {"date": cells}, time_column="date")


def test_numbers_and_versions_are_no_dates(tmp_path):
    columns = {"order": [1709337600] * 3, "version": ["1.2.10", "1.3.11", "2.1.12"]}
    assert read(tmp_path, columns).times is None
