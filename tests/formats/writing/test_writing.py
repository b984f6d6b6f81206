"""What `predict` writes can be opened by others' readers, and holds the user's cells."""

import bz2
import codecs
import csv
import datetime
import json
import lzma
import re
import sys
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import framework
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.formats.writing.tables import OUTPUT_FORMATS, write_table
from framework.inference.files import Output, predict_file
from framework.tasks.files import read_rows
from support import SAVED, run, write_csv

MODEL = framework.load(SAVED / "lookup" / "model")

PIECES = [
    "a",
    "é",
    "😀",
    " ",
    "\t",
    "\n",
    "\r",
    '"',
    ",",
    ";",
    "|",
    "=",
    "-",
    "\x07",
    "_x000D_",
    "007",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
KINDS = [TEXTS, st.integers(-(2**63) + 1, 2**63 - 1), FLOATS, st.booleans()]
COLUMNS = st.sampled_from([*KINDS, st.one_of(KINDS)]).flatmap(
    lambda kind: st.lists(kind | st.none(), min_size=3, max_size=3)
)


def predict(source, target):
    predict_file(MODEL, Source(source, ReadOptions()), Output(target, verbatim=True), jobs=1)
    return target


def converted(records, form, folder):
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    return predict(folder / "in.jsonl", folder / f"out.{form}")


def opened(path):
    """A file's records, by readers that aren't ours."""
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, map(unescaped, row), strict=True)) for row in rows]
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix in (".csv", ".tsv"):
            return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))
        decoder = json.JSONDecoder(parse_constant=pytest.fail)
        return (
            decoder.decode(file.read()) if path.suffix == ".json" else [*map(decoder.decode, file)]
        )


def unescaped(cell):
    if not isinstance(cell, str):
        return cell
    return re.sub("_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), cell)


def is_kept(cell, found):
    """Whether `found` is the same value, or its exact text where a format has no such type."""
    if cell is None or cell == "":
        return found in (None, "")
    if isinstance(cell, str):
        return found == cell
    value = json.loads(found) if isinstance(found, str) else found
    return value == cell and isinstance(value, bool) == isinstance(cell, bool)


@pytest.mark.parametrize("form", OUTPUT_FORMATS)
@settings(max_examples=30)
@given(st.lists(TEXTS, min_size=3, max_size=3), st.lists(COLUMNS, max_size=3))
def test_any_table_keeps_its_cells(tmp_path_factory, form, texts, others):
    table = {"id": [1, 2, 3], "text": texts} | {f"c{i}": cells for i, cells in enumerate(others)}
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    path = converted(records, form, tmp_path_factory.mktemp("round"))
    ours = read_rows(Source(path, ReadOptions()))
    again = [dict(zip(ours.table.columns, row, strict=True)) for row in ours.rows]
    for found in (opened(path), again):
        for record, kept in zip(records, found, strict=True):
            assert all(is_kept(record[name], kept[name]) for name in record), (record, kept)


def test_a_late_row_widens_a_parquet_column(tmp_path):
    early = {"text": "u", "price": 2, "about": {"a": 1}, "tags": [], "code": 7}
    late = {"text": "u", "price": 2.75, "about": {"b": "x"}, "tags": ["t"], "code": "7b"}
    found = opened(converted([early] * 8_200 + [late], "parquet", tmp_path))
    assert found[0].items() >= (early | {"about": {"a": 1, "b": None}, "code": "7"}).items()
    assert found[-1].items() >= (late | {"about": {"a": None, "b": "x"}}).items()


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("xlsx", "\ufffd \ufffd \0"),
        ("parquet", "\ufffd \uffff \0"),
        ("csv", "\ufffd \uffff \0"),
    ],
)
def test_what_a_format_cannot_store_is_replaced_and_reported(tmp_path, capsys, form, expected):
    (record,) = opened(converted([{"text": "u", "note": "\ud83d \uffff \0"}], form, tmp_path))
    assert record["note"] == expected
    assert "U+FFFD" in capsys.readouterr().err


def test_missing_texts_are_answered_and_counted(tmp_path, capsys):
    records = [{"text": text} for text in ("u", float("nan"), None, "nan")]
    found = opened(converted(records, "jsonl", tmp_path))
    assert [record["prediction"] for record in found] == ["you", "", "", "nan"]
    assert "2 rows have no text" in capsys.readouterr().err


def test_nan_is_null_in_json(tmp_path):
    record = {"text": "u", "score": float("nan"), "all": [1, float("inf")], "half": "\ud83d"}
    (found,) = opened(converted([record], "jsonl", tmp_path))
    assert found == record | {"score": None, "all": [1, None], "prediction": "you"}


def test_parquet_values_that_python_lacks_are_kept(tmp_path):
    kinds = [pyarrow.timestamp("ns"), pyarrow.time64("ns"), pyarrow.date32()]
    columns = {str(kind): pyarrow.array([2_000_000_001, None], kind) for kind in kinds}
    table = pyarrow.table({"text": ["u", "r"], "sum": [Decimal("1.50"), None], **columns})
    pyarrow.parquet.write_table(table, "a.parquet")
    written = pyarrow.parquet.read_table(predict(tmp_path / "a.parquet", tmp_path / "b.parquet"))
    assert written.drop_columns("prediction").equals(table)
    first, _ = opened(predict(tmp_path / "a.parquet", tmp_path / "b.csv"))
    assert (first["sum"], first["time64[ns]"]) == ("1.50", "00:00:02.000000001")


def test_a_workbook_keeps_its_errors_and_dates(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 1, 2, 3, 4)
    for row in (["text", "sum", "day"], ["u", "#DIV/0!", day]):
        book.active.append(row)
    book.save("a.xlsx")
    expected = {"text": "u", "sum": "#DIV/0!", "day": day, "prediction": "you"}
    assert opened(predict(tmp_path / "a.xlsx", tmp_path / "b.xlsx")) == [expected]


def test_a_cell_too_long_for_a_workbook_is_counted_as_excel_does(tmp_path):
    with pytest.raises(framework.UserError, match="too long for a workbook"):
        write_table(["text"], [["😀" * 20_000]], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_labels_that_a_bar_would_blur_are_written_as_json(tmp_path):
    write_table(["tags"], [[["a|b", "c"]]], tmp_path / "a.csv")
    assert opened(tmp_path / "a.csv") == [{"tags": '["a|b", "c"]'}]


def test_in_every_column_only_what_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path, capsys):
    numbers = ["-5", "-1.5e+3", "+3%", "+49 30 123", "+1 (555) 123-4567", "-", "@sam"]
    idle = ["- an item", "-5 kg", "-$5.00", "+1-555-1234", "--", "++", "+ve, great!"]
    working = [
        "=1",
        "-2+3",
        "+SUM(A1)",
        "@SUM(A1)",
        "-cmd|' /C calc'!A0",
        " =A1",
        "+Sheet2!A1",
        "-B2",
    ]
    path = write_csv(tmp_path / "a.csv", [(c, c) for c in numbers + idle + working], ("text", "x"))
    predict_file(MODEL, Source(path, ReadOptions()), Output(tmp_path / "b.csv"), jobs=1)
    found = opened(tmp_path / "b.csv")
    assert [row["x"] for row in found] == numbers + idle + ["'" + cell for cell in working]
    assert [row["text"] for row in found] == [row["x"] for row in found]
    assert re.search(r"\d+ cells .*--verbatim", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("content", "notes"),
    [("text,note\nu, indented\nr,plain\n", " indented"), ('text, note\nu, "a, b"\n', "a, b")],
)
def test_a_space_after_a_comma_is_kept_unless_it_is_layout(tmp_path, content, notes):
    (tmp_path / "a.csv").write_text(content)
    assert opened(predict(tmp_path / "a.csv", tmp_path / "b.csv"))[0]["note"] == notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_what_excel_saved_is_answered_with_a_byte_order_mark(tmp_path, encoding):
    path = write_csv(tmp_path / "a.csv", [("Größe falsch, Paket fehlt", 1)], encoding=encoding)
    written = predict(path, tmp_path / "b.csv").read_bytes()
    assert written.startswith(codecs.BOM_UTF8) == (encoding != "utf-8")
    assert "Größe falsch" in written.decode()


@pytest.mark.parametrize(("name", "library"), [("a.jsonl.bz2", bz2), ("a.jsonl.xz", lzma)])
def test_the_output_is_compressed_as_its_name_says(tmp_path, name, library):
    write_table(["n"], [[1]], tmp_path / name)
    assert json.loads(library.decompress((tmp_path / name).read_bytes())) == {"n": 1}


@pytest.mark.parametrize("name", ["a.xls", "a.ODS", "a.xlsm", "a.zip", "a.csv.zst", "a.sqlite"])
def test_a_format_that_is_not_written_is_refused_by_name(tmp_path, name):
    with pytest.raises(framework.UserError, match=r"files aren't written.*xlsx"):
        write_table(["n"], [[1]], tmp_path / name)


FILLING_THE_DISK = """
import gc, os, pathlib, resource, framework
from framework.formats.writing.tables import write_table

resource.setrlimit(resource.RLIMIT_FSIZE, (3_000, 3_000))
for name, rows in (("a.xlsx", 1), ("a.xlsx", 20), ("a.xlsx", 5_000), ("a.parquet", 5_000)):
    try:
        write_table(["text"], ([os.urandom(50).hex()] for _ in range(rows)), pathlib.Path(name))
    except framework.UserError as error:
        print(error)
    gc.collect()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_gets_a_short_message_that_names_the_right_place(tmp_path):
    done = run([sys.executable, "-B", "-c", FILLING_THE_DISK])
    output, *temporary = done.stdout.splitlines()
    assert "a.xlsx" in output and not done.stderr and not list(tmp_path.iterdir())
    assert ["temporary folder" in message for message in temporary] == [True] * 3
