"""A table's layout is found from clear evidence, or else an error names the setting."""

import csv
import io
import json
import pickle
from pathlib import Path
from typing import NamedTuple

import pytest

from framework import UserError, load, read_examples
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.tasks.examples import Fields, Inputs, read_labelled
from framework.tasks.files import read_rows, read_splits, read_texts
from support import documents, write_csv

SAMPLES = Path(__file__).parents[1] / "samples"
ROWS = [tuple(document) for document in documents(12)]
TICKETS = ("id", "customer", "subject", "body", "label")


def read(path, **options):
    return read_examples(path, "classification", **options)


def splits(train, val=None, **options):
    return read_splits(train, val, None, False, "classification", {}, **options)


@pytest.fixture
def mail(tmp_path):
    rows = [(i, f"c{i // 3}", f"Re {y}", x, y) for i, (x, y) in enumerate(ROWS)]
    return write_csv(tmp_path / "mail.csv", rows, TICKETS)


def test_stray_quotation_marks_that_may_enclose_rows_of_a_tsv_are_an_error(tmp_path):
    rows = [('"never again', "no"), ("lovely", "yes"), ('it is 15"', "yes"), ("bad", "no")]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [("text", "label"), *rows])))
    with pytest.raises(
        UserError, match=r"5 rows if .* and 3 .*data.quoted=false.*data.quoted=true"
    ):
        read("a.tsv")
    assert read("a.tsv", quoted=False) == rows
    assert len(read("a.tsv", quoted=True)) == 2


def test_valid_csv_is_read_in_silence(capsys):
    assert [text.count("\n") for text in read_texts(SAMPLES / "multiline.csv")] == [3, 0]
    assert not capsys.readouterr().err


def test_text_without_spaces_is_text_too(tmp_path):
    rows = [(f"A{i}", f"我的包裹到现在还没有送到{i}") for i in range(4)]
    assert read_texts(write_csv(tmp_path / "a.csv", rows, ("编号", "内容"))) == [r[1] for r in rows]


def test_one_line_that_ends_like_a_fasttext_label_makes_no_format(tmp_path):
    (tmp_path / "a.txt").write_text("what is __label__x\n\nplain\nmore\n")
    assert read_texts("a.txt") == ["what is __label__x", "", "plain", "more"]


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    assert len(read_texts(SAMPLES / "no_header_one_column.csv")) == 3
    assert read(SAMPLES / "no_header_two_columns.csv")[0] == ("where is my parcel", "delivery")
    (tmp_path / "a.csv").write_text("101,where is my order\n102,it is very late\n103,I want it\n")
    assert len(read_texts("a.csv")) == 3


@pytest.mark.parametrize(
    "content",
    [
        "hello\nwhere is my order\nit is very late\n",
        "app crashes,bug\nit is very late,post\nI want it now,post\n",
        "where is my parcel,question\nit is very late,post\nI want it now,post\n",
    ],
)
def test_a_first_row_that_may_be_either_is_an_error(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(UserError, match=r"data.header=true.*data.header=false"):
        read_texts("a.csv")
    assert [len(read_texts("a.csv", header=header)) for header in (True, False)] == [2, 3]


@pytest.mark.parametrize("first", ["thanks a lot", "this is about another thing"])
def test_a_first_row_of_a_class_of_its_own_is_not_lost(tmp_path, first):
    with pytest.raises(UserError, match=r"data\.header=false"):
        read(write_csv(tmp_path / "a.csv", ROWS, (first, "praise")))


def test_unusual_names_above_repeating_labels_are_a_header(tmp_path):
    assert read(write_csv(tmp_path / "a.csv", ROWS, ("Nachricht", "Abteilung"))) == ROWS


@pytest.mark.parametrize("name", ["survey_two_headers.csv", "survey_three_headers.csv"])
def test_the_further_headers_of_a_survey_are_no_data(name):
    found = read(SAMPLES / name, label_column=4 if "two" in name else "Q2")
    assert (len(found), found[0]) == (12, ("the soup was cold", "food"))
    assert read(SAMPLES / name) == found


@pytest.mark.parametrize(
    "headers",
    [
        [("ResponseId", "Q1", "Q2"), ("Response ID", "What should we improve?", "Which area?")],
        [("Mood", "Your visit", "Topic"), ("Response", "Open-Ended Response", "Response")],
    ],
)
def test_a_survey_with_fewer_header_rows_or_columns(tmp_path, headers):
    rows = [headers[1], *(("ok", *row) for row in ROWS)]
    assert read(write_csv(tmp_path / "a.csv", rows, headers[0])) == ROWS


@pytest.mark.parametrize("skipped", [[1, 3, 4], "1,3-4", ["1", "3-4"]])
def test_rows_can_be_skipped_by_number(tmp_path, skipped):
    rows = [("text", "label"), ("free text", "one of three"), ("required", "required"), *ROWS]
    assert read(write_csv(tmp_path / "a.csv", rows, ("text", "a")), skip_rows=skipped) == ROWS
    with pytest.raises(UserError, match="numbers or ranges"):
        read("a.csv", skip_rows="top")


def test_tab_separated_text_from_excel_is_a_table():
    expected = [("where is my parcel", "delivery"), ("charged twice", "billing")]
    assert read(SAMPLES / "excel_tab.txt") == expected


@pytest.mark.parametrize("header", [None, True])
def test_a_later_row_of_usual_words_is_no_header(tmp_path, header):
    rows = [*ROWS[:4], ("question", "review"), *ROWS[4:]]
    assert read(write_csv(tmp_path / "a.csv", rows, ("Subject", "Kind")), header=header) == rows
    (tmp_path / "b.csv").write_text("Feedback\ngreat\nquestion\nbad thing\n")
    assert read_texts("b.csv", header=header) == ["great", "question", "bad thing"]


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("Review\nid,Feedback\n1,so slow\n2,love it\n3,fine\n", "skipped 1 title"),
        ("Review\n\ntext\nso slow\nlove it\nfine\n", "skipped 1 title"),
        ("Review\nso slow\nlove it\nfine\n", "data.header=false"),
        ("review,a\nso slow,b\nlove it,c\nfine,d\n", "data.header=false"),
    ],
)
def test_a_lone_usual_name_may_be_a_title_or_a_text(tmp_path, capsys, content, notice):
    (tmp_path / "a.csv").write_text(content)
    column = {"text_column": "Feedback"} if "Feedback" in content else {}
    assert read_texts("a.csv", **column) == ["so slow", "love it", "fine"]
    assert notice in capsys.readouterr().err


def test_commas_below_a_title_separate_cells_unless_they_are_punctuation(tmp_path):
    (tmp_path / "a.csv").write_text("Review\nid,Feedback\n1,it is so slow\n2,I do love it\n")
    assert read_texts("a.csv") == ["it is so slow", "I do love it"]
    (tmp_path / "a.csv").write_text("Review\nfine, but slow\nno, thanks\nwell, well\n")
    assert read_texts("a.csv") == ["fine, but slow", "no, thanks", "well, well"]


def test_a_usual_name_above_no_prose_is_announced(tmp_path, capsys):
    read(write_csv(tmp_path / "a.csv", [("web", "ok", "a")] * 3, ("source", "said", "label")))
    assert "taken from 'source'. To change that: data.text_column" in capsys.readouterr().err


def test_a_stated_header_may_name_few_columns(tmp_path):
    path = write_csv(tmp_path / "a.csv", ROWS, ("Feedback", ""))
    assert read(path, header=True, label_column=2) == ROWS


def test_every_row_is_read_or_counted(tmp_path, capsys):
    rows = [("text", "label"), *ROWS[:3], (), ("", ""), ("text", "label"), *ROWS[3:], ("what", "")]
    assert read(write_csv(tmp_path / "a.csv", rows, ["Export"]), skip_unlabelled=True) == ROWS
    said = capsys.readouterr().err
    for count in ("1 title", "2 empty rows", "1 repeated", "Read 12 rows", "1 without a label"):
        assert count in said


def test_a_second_text_column_is_mentioned_and_may_be_used(mail, capsys):
    assert read(mail) == ROWS
    assert "'data.text_column=[subject,body]'" in capsys.readouterr().err
    both = [(f"Re {label}\n{text}", label) for text, label in ROWS]
    assert read(mail, text_column=["Subject", 4]) == both
    assert read_texts(mail, default_text_columns=["subject", "body"]) == [x for x, _ in both]


def test_several_training_files_with_their_groups(mail, tmp_path):
    rows = [("x", "c0", "one", "Re"), ("y", "", "two", "Re"), ("y", "", "three", "Re")]
    more = write_csv(tmp_path / "more.csv", rows, ("label", "customer", "body", "subject"))
    val = write_csv(tmp_path / "val.csv", [("b", "s", "x")], ("body", "subject", "label"))
    data = splits([mail, more], val, text_column=["subject", "body"], group_column="customer")
    assert (len(data.train), data.train[12], data.val) == (15, ("Re\none", "x"), [("s\nb", "x")])
    assert data.groups[:4] == ["c0", "c0", "c0", "c1"] and data.groups[12] == "c0"
    assert len(set(data.groups)) == 6  # rows without a customer have nothing to do with each other
    assert data.metadata["text_columns"] == ["subject", "body"]


def test_all_files_separate_their_labels_alike(tmp_path):
    sure = write_csv(tmp_path / "sure.csv", [("x", "a"), ("y", "b"), ("z", "a|b")])
    unsure = write_csv(tmp_path / "unsure.csv", [("v", "a|b"), ("w", "c")])
    data = splits([unsure, sure], unsure)
    assert data.train[:2] == data.val == [("v", ("a", "b")), ("w", ("c",))]


def test_the_commands_read_the_columns_of_training(cli, lookup, tmp_path, monkeypatch):
    from framework import Predictor

    monkeypatch.setattr(Predictor, "saved_metadata", {"text_columns": ["subject", "body"]})
    write_csv(tmp_path / "a.csv", [("r", "no", "u")], ("body", "text", "subject"))

    def answer(*flags):
        return list(csv.reader(io.StringIO(cli("predict", lookup, "a.csv", *flags))))[1][-1]

    assert answer() == "you\nare"
    assert answer("--text-column", "text", "--text-column", "body") == "no\nare"
    write_csv(tmp_path / "a.csv", [("r",)], ("body",))
    with pytest.raises(SystemExit, match=r"lacks 'subject'.*--text-column"):
        answer()


def test_a_model_reads_a_data_frame_by_the_columns_of_training(lookup):
    pandas, model = pytest.importorskip("pandas"), load(lookup)
    frame = pandas.DataFrame({"body": ["r", "u"], "text": ["no", "ok"], "subject": ["u", None]})
    assert model.predict(frame) == ["no", "ok"]
    model.saved_metadata["text_columns"] = ["subject", "body"]
    assert model.predict(frame) == model.predict(frame.to_dict("list")) == ["you\nare", "you"]
    with pytest.raises(UserError, match="lacks 'subject'"):
        model.predict(frame[["body"]])


def test_rows_keep_their_lines_and_cells(tmp_path):
    rows = [("1", "two\nlines", "a"), ("2", "none", ""), ("3", "last", "b")]
    path = write_csv(tmp_path / "a.csv", rows, ("id", "text", "label"))
    labelled = read_rows(Source(path, ReadOptions(skip_unlabelled=True)), "classification")
    assert (labelled.lines, labelled.rows) == ([2, 5], [list(rows[0]), list(rows[2])])
    assert read_rows(Source(path, ReadOptions())) == ["two\nlines", "none", "last"]


def test_a_plugins_task_reads_its_own_targets(tmp_path):
    class Rated(NamedTuple):
        text: str
        stars: float

    def rated(*stars):
        path = tmp_path / "a.jsonl"
        path.write_text(json.dumps([{"id": 1, "text": "x", "Stars": each} for each in stars]))
        source = Source(path, ReadOptions())
        return read_labelled(source, lambda text, cell: Rated(text, float(cell)), ["stars"])

    assert rated(4.5, "2") == [("x", 4.5), ("x", 2.0)]
    with pytest.raises(UserError, match=r"a.jsonl, line 2: could not convert.*'many'"):
        rated(1, "many")


def test_a_plugins_task_reads_two_text_columns_apart(tmp_path):
    rows = [("two\nlines", "b", "yes"), ("", "d", "no")]
    path = write_csv(tmp_path / "a.csv", rows, ("premise", "hypothesis", "label"))
    names = ["premise", "hypothesis"]
    pairs = read_labelled(Source(path, ReadOptions()), lambda t, y: (*t.parts, y), apart=names)
    assert pairs == rows
    inputs = Inputs.of_texts(Source(path, ReadOptions(remembered=pairs.facts)))
    texts = pickle.loads(pickle.dumps([text for _, _, text in inputs]))  # as for other processes
    assert [text.parts for text in texts] == [row[:2] for row in rows]
    with pytest.raises(UserError, match="reads 2 text columns"):
        read_labelled(Source(write_csv(path, ROWS), ReadOptions()), Fields, apart=names)


def test_a_split_column_divides_the_rows(tmp_path):
    marks = ["train"] * 6 + ["val", "Dev", "test", "", "train", "validation"]
    rows = [(*row, mark, i // 2) for i, (row, mark) in enumerate(zip(ROWS, marks, strict=True))]
    path = write_csv(tmp_path / "a.csv", rows, ("text", "team", "split", "customer"))
    data = read_splits(path, None, None, True, "classification", {}, group_column="customer")
    assert (data.train, data.test) == (ROWS[:6] + ROWS[9:11], [ROWS[8]])
    assert (data.val, data.groups) == ([*ROWS[6:8], ROWS[11]], list("00112245"))
    assert splits(path, label_column="team", split_column="none").train == ROWS


@pytest.mark.parametrize("marks", [["train"], ["val"], ["train", "50/50"]])
def test_a_split_column_that_divides_nothing_is_ignored(tmp_path, marks):
    rows = [(*row, marks[i % len(marks)]) for i, row in enumerate(ROWS)]
    data = splits(write_csv(tmp_path / "a.csv", rows, ("text", "label", "split")))
    assert (data.train, data.val) == (ROWS, None)


def test_there_may_be_no_training_file(mail):
    data = splits(None, mail)
    assert (data.train, data.val) == ([], ROWS)


@pytest.mark.parametrize("totals", [("Total", "", 12), (78, "Grand total:", "")])
def test_a_last_row_of_totals_is_skipped(tmp_path, capsys, totals):
    rows = [(i, *row) for i, row in enumerate(ROWS)]
    assert read(write_csv(tmp_path / "a.csv", [*rows, totals], ("id", "text", "label"))) == ROWS
    assert "line 14 holds totals" in capsys.readouterr().err


def test_the_text_total_with_a_usual_label_is_data(tmp_path):
    rows = [("sum of it", "1"), ("mean", "2"), ("total", "1")]
    assert read(write_csv(tmp_path / "a.csv", rows)) == rows
