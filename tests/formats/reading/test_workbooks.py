import zipfile
from pathlib import Path

import openpyxl
import pytest

from framework import UserError, read_examples

SAMPLES = Path(__file__).parents[1] / "samples"


def read(path, **options):
    return read_examples(path, "classification", **options)


def test_several_sheets_with_rows_are_an_error_until_one_is_named():
    path = SAMPLES / "legend_with_usual_names.xlsx"
    with pytest.raises(UserError, match=r"several sheets: Sheet, Codes.*data.sheet="):
        read(path)
    with pytest.raises(UserError, match="Did you mean Sheet"):
        read(path, sheet="Shet")
    found = read(path, sheet="Sheet")
    assert (len(found), found[0]) == (12, ("the printer jams", "office"))


def test_a_title_an_empty_sheet_and_numbers():
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Data")
    for row in [["Tickets"], [], [None, "Text", "Label"], [None, "ok", "a"], [None, 12.0, 7]]:
        sheet.append(row)
    sheet["C5"].number_format = "000"
    workbook.save("book.xlsx")
    assert read("book.xlsx") == read("book.xlsx", text_column=2) == [("ok", "a"), ("12", "007")]


@pytest.mark.parametrize("name", ["emptyfill", "badstyle", "xxid", "strict", "emoji", "hidden"])
def test_workbooks_of_other_programs(capsys, name):
    first = "great 😀 thanks" if name == "emoji" else "great EMO thanks"
    assert read(SAMPLES / f"{name}.xlsx") == [(first, "1"), ("bad one", "2")]
    assert ("1 hidden rows" in capsys.readouterr().err) == (name == "hidden")


def test_a_merged_cell_labels_all_its_rows():
    labels = [label for _, label in read(SAMPLES / "merged_labels.xlsx")]
    assert labels == ["food"] * 4 + ["price"] * 4 + ["staff"] * 4


@pytest.mark.parametrize("name", ["merged.xls", "merged.ods"])
def test_older_and_open_formats(capsys, name):
    food = [("the soup was cold", "food"), ("un café très fort", "food")]
    assert read(SAMPLES / name) == [*food, ("nobody greeted us", "staff")]
    assert ("1 hidden rows" in capsys.readouterr().err) == name.endswith("ods")


def test_formatting_makes_no_columns():
    assert len(read(SAMPLES / "formatted_last_column.xlsx")) == 60


def test_a_small_workbook_that_spans_millions_of_cells_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["CA1000000"] = "text", "stray"
    workbook.save("a.xlsx")
    with zipfile.ZipFile(SAMPLES / "merged.ods") as sample, zipfile.ZipFile("a.ods", "w") as book:
        for name in sample.namelist():
            repeated = b'<table:table-row table:number-rows-repeated="9000000">'
            book.writestr(name, sample.read(name).replace(b"<table:table-row>", repeated, 1))
    for name in ("a.xlsx", "a.ods"):
        with pytest.raises(UserError, match=r"stray value.*compression_ratio"):
            read(name)
