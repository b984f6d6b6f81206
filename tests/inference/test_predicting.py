import csv
import gzip
import io
import json
import operator
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import framework
from framework.core import console
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.inference import workers
from framework.inference.files import Output, predict_file
from support import ALTITUDE, SAVED, altitude, run, write_csv


def test_a_line_for_a_line_from_standard_input(lookup):
    done = altitude("predict", lookup, stdin="u r gr8\n\n  thx\x0cu\u2028u")
    assert done.stdout == "you are great\n\n  thanks\x0cyou\u2028you\n"


def test_a_table_keeps_its_columns_and_delimiter(cli, classifier, tmp_path):
    rows = [("007", "my card\nis lost", "x"), ("2", "", "y"), ("3", "secret agent", "")]
    path = write_csv(tmp_path / "a.csv", rows, ("id", "Text", "prediction"), delimiter=";")
    header, *answers = csv.reader(io.StringIO(cli("predict", classifier, path)), delimiter=";")
    assert header == ["id", "Text", "prediction_1", "prediction"]
    assert [tuple(row[:3]) for row in answers] == rows
    assert (answers[0][3], answers[2][3]) == ("card lost", "007")


def test_a_table_may_have_one_column(cli, lookup, tmp_path):
    (tmp_path / "a.csv").write_text("text\nwait, u\n\nr\n\n")
    assert cli("predict", lookup, "a.csv") == 'text,prediction\n"wait, u","wait, you"\n,\nr,are\n'


def test_jsonl_has_probabilities_edits_and_explanations(cli, classifier, lookup, tmp_path):
    (tmp_path / "a.txt").write_text("😀 u lost the wallet\n")
    record = json.loads(cli("predict", classifier, "a.txt", "--format", "jsonl", "--explain"))
    assert record["prediction"] == max(record["probabilities"], key=record["probabilities"].get)
    assert sum(record["probabilities"].values()) == pytest.approx(1)
    assert set(list(record["explanation"])[:2]) == {"lost", "wallet"}
    (edit,) = json.loads(cli("predict", lookup, "a.txt", "--format", "jsonl"))["edits"]
    assert edit.items() >= {"start": 2, "end": 3, "original": "u", "replacement": "you"}.items()


def test_tokenized_formats_are_answered_token_for_token(cli, lookup, tmp_path):
    (tmp_path / "a.norm").write_text("u\nidk\tstale\n\nok\n")
    assert cli("predict", lookup, "a.norm") == "u\tyou\nidk\ti don't know\n\nok\tok\n\n"
    (tmp_path / "a.json").write_text('[{"tid": "7", "output": [], "input": ["u", "win"]}]')
    expected = [{"tid": "7", "input": ["u", "win"], "output": ["you", "win"]}]
    assert json.loads(cli("predict", lookup, "a.json")) == expected


def test_nothing_written_becomes_a_formula(cli, lookup, tmp_path):
    texts = ["=1+1", "-2+3", "@SUM(A1)", "-1", "@sam hi", "bell\x07"]
    path = write_csv(tmp_path / "a.csv", [[text] for text in texts], ["text"])
    cli("predict", lookup, path, "--output", "b.xlsx")
    cells = [cell for row in openpyxl.load_workbook("b.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [
        json.loads(line)["text"]
        for line in cli(
            "predict", lookup, "b.xlsx", "--text-column", "text", "--format", "jsonl"
        ).splitlines()
    ] == texts
    written = [row[1] for row in csv.reader(io.StringIO(cli("predict", lookup, path)))]
    assert written[1:6] == ["'=1+1", "'-2+3", "'@SUM(A1)", "-1", "@sam hi"]
    assert "\n=1+1,=1+1\n" in cli("predict", lookup, path, "--verbatim")


def test_parquet_keeps_its_types_and_gzip_is_written(cli, lookup):
    pyarrow.parquet.write_table(
        pyarrow.table({"id": pyarrow.array([7], "int8"), "text": ["u"]}), "a.parquet"
    )
    cli("predict", lookup, "a.parquet", "-o", "b.parquet")
    table = pyarrow.parquet.read_table("b.parquet")
    assert (table.to_pylist(), table.schema[0].type) == (
        [{"id": 7, "text": "u", "prediction": "you"}],
        "int8",
    )
    cli("predict", lookup, "a.parquet", "-o", "b.csv.gz")
    with gzip.open("b.csv.gz", "rt") as file:
        assert file.read() == "id,text,prediction\n7,u,you\n"


def test_the_output_may_not_be_the_input(cli, lookup, tmp_path):
    (tmp_path / "a.txt").write_text("u\n")
    os.link("a.txt", "same.txt")
    with pytest.raises(SystemExit, match="would overwrite the input"):
        cli("predict", lookup, "a.txt", "--output", "same.txt")
    assert (tmp_path / "a.txt").read_text() == "u\n"


def test_a_late_error_leaves_the_earlier_output(cli, lookup, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + "1,u\n" * 9000 + "2,too,many\n")
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(SystemExit, match="line 9002"):
        cli("predict", lookup, "a.csv", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert not list(tmp_path.glob(".partial*"))


def test_a_pipe_gets_each_answer_at_once_and_may_close_early(lookup):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ALTITUDE, "predict", lookup], bufsize=0, **pipes) as process:
        process.stdin.write(b"u\n")
        assert process.stdout.readline() == b"you\n"
        process.stdout.close()
        process.stdin.write(b"r\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("closing", "out", "err"),
    [("2>&-", "1,prediction\nu,you\nu,you\n", ""), (">&-", "", "standard output is closed")],
)
def test_a_closed_stream_spoils_nothing(lookup, tmp_path, closing, out, err):
    (tmp_path / "a.csv").write_text("u\nu\n")  # without a header, which earns a notice
    done = run(
        ["sh", "-c", f'"$@" {closing}', "sh", *ALTITUDE, "predict", lookup, "a.csv"], check=False
    )
    assert (done.stdout, bool(done.returncode)) == (out, bool(err))
    assert err in done.stderr and "Traceback" not in done.stderr


def test_a_label_takes_one_line_and_sends_the_terminal_nothing(tmp_path, capfd):
    class Odd(framework.Classifier):
        def classify(self, texts):
            return np.eye(2)[[len(text) % 2 for text in texts]]

    (tmp_path / "a.txt").write_text("aa\na\n")
    model = Odd(labels=["two\nlines", "\x1b[31m\tred\u2028"])
    predict_file(model, Source(tmp_path / "a.txt", ReadOptions()), Output(), jobs=1)
    assert capfd.readouterr().out.splitlines() == [r"two\nlines", r"\x1b[31m\tred\u2028"]


def test_a_worker_that_dies_gives_a_message(monkeypatch):
    class Fatal:
        def __reduce__(self):
            return os._exit, (9,)

    monkeypatch.setattr(workers, "SECONDS_ALONE", -1)
    batches = iter([(None, []), (None, [Fatal()])])
    with pytest.raises(framework.UserError, match="--jobs 1"):
        list(workers.mapped(operator.add, [], batches, jobs=2))


def test_a_stray_rank_silences_nothing_and_threads_keep_their_transcripts(monkeypatch, capsys):
    monkeypatch.setenv("RANK", "1")
    with console.transcript() as said, ThreadPoolExecutor() as pool:
        console.say("mine")
        pool.submit(console.say, "theirs").result()
    assert (said, capsys.readouterr().err) == (["mine"], "mine\ntheirs\n")


def test_worker_processes_keep_the_order(cli, lookup, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_ALONE", 0)
    (tmp_path / "a.txt").write_text("".join(f"u {i}\n" for i in range(30_000)))
    assert cli("predict", lookup, "a.txt", "--jobs", "2").splitlines() == [
        f"you {i}" for i in range(30_000)
    ]


def test_evaluate_says_how_it_counted_an_unknown_class(classifier, tmp_path, capfd):
    from framework.commands import main

    path = write_csv(tmp_path / "a.csv", [("lost card", "card lost"), ("secret spy", "new")])
    main(["evaluate", str(classifier), str(path), "--json"])
    printed = capfd.readouterr()
    assert json.loads(printed.out).items() >= {"accuracy": 0.5, "recall": 1 / 3}.items()
    assert "recall of 0: new" in printed.err


@pytest.mark.parametrize("name", ["dropout", "normalizer", "ranker"])
def test_predicting_imports_no_training_library(name):
    code = (
        "import sys, framework; framework.load(sys.argv[1]).predict(['u r']); print(*sys.modules)"
    )
    loaded = run([sys.executable, "-c", code, SAVED / name / "model"]).stdout.split()
    assert not {"torch", "pytorch_lightning", "hydra", "lightgbm", "wordfreq"} & set(loaded)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dropout", "normalizer", "ranker"])
def test_a_ten_megabyte_line_and_a_huge_token(name):
    model = framework.load(SAVED / name / "model")
    line, token = "please water the plants tomorrow morning. " * 240_000, "a-" * 50_000
    answers = model.predict([line, token])
    assert set(answers) <= set(model.labels) if name == "dropout" else answers[1] == token


def test_a_summary_of_edits_leaves_the_answers_plain_and_is_a_dictionary(cli, lookup, tmp_path):
    (tmp_path / "a.txt").write_text("u r here\nsee u\n")
    assert cli("predict", lookup, "a.txt", "--summary", "edits.csv") == "you are here\nsee you\n"
    edits = (tmp_path / "edits.csv").read_text()
    assert edits.splitlines()[1].startswith("u,you,2,")
    (tmp_path / "edits.csv").write_text(edits.replace("u,you,", "u,thou,"))
    assert cli("predict", lookup, "a.txt", "--dictionary", "edits.csv").endswith("see thou\n")
    with pytest.raises(SystemExit, match="would overwrite the input"):
        cli("predict", lookup, "a.txt", "--summary", "a.txt")
