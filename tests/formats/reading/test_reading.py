import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework import Document, Limits, Sentence, UserError, read_examples
from framework.formats.reading.source import BLOCK_BYTES, read_text
from framework.tasks.normalization.reading_dictionary import read_dictionary
from support import write_csv

SAMPLES = Path(__file__).parents[1] / "samples"
ROWS = [
    ("my card is gone, help", "card lost"),
    ('he said "shaken"\nnot stirred', "007"),
    ("NA", "null"),
    ("score 3:1 | __label__win; ${oc.env:HOME}", "1.50"),
    ("un café très fort", "card lost"),
]
EXPECTED = [Document(*row) for row in ROWS]


def read(path, **options):
    return read_examples(path, "classification", **options)


def table(header=("text", "label"), rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def zipped(files):
    with zipfile.ZipFile(stored := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stored.getvalue()


def in_arrow(writer):
    records, stored = pyarrow.Table.from_pylist(RECORDS), io.BytesIO()
    with writer(stored, records.schema) as file:
        file.write_table(records)
    return stored.getvalue()


RECORDS = [{"text": text, "label": label} for text, label in ROWS]
AS_SAVED = {
    "clean.csv": table().encode(),
    "mark.csv": table().encode("utf-8-sig"),
    "windows.csv": table(lineterminator="\r\n").encode("cp1252"),
    "unended.csv": table().rstrip().encode(),
    "blanks.csv": ("\n" + table(rows=[*ROWS[:2], ("", ""), (), *ROWS[2:]]) + "\n\n").encode(),
    "semicolons.csv": table(delimiter=";").encode(),
    "declared.csv": ("sep=;\n" + table(delimiter=";")).encode(),
    "from_a_chat.csv": f"```csv\n{table()}```\n".encode(),
    "tabs.csv": table(delimiter="\t").encode("utf-16"),
    "unmarked.tsv": table(delimiter="\t").encode("utf-16-le"),
    "titled.csv": ("Export of tickets\nMade on,Monday\n\n" + table()).encode(),
    "headers.csv": table(("Text", " Label ")).encode(),
    "synonyms.csv": table(
        ("id", "Category", "Message"), [(i, y, x) for i, (x, y) in enumerate(ROWS)]
    ).encode(),
    "headless.csv": table().partition("\n")[2].encode(),
    "joined.csv": (table(rows=ROWS[:2]) + table(rows=ROWS[2:])).encode(),
    "PACKED.CSV.GZ": gzip.compress(table().encode()),
    "packed.csv.bz2": bz2.compress(table().encode()),
    "packed.csv.xz": lzma.compress(table().encode()),
    "packed.csv.zst": pyarrow.compress(table().encode(), "zstd", asbytes=True),
    "export.zip": zipped({"data/all.json": json.dumps(RECORDS), "__MACOSX/._all.json": ""}),
    "rows.parquet": in_arrow(pyarrow.parquet.ParquetWriter),
    "rows.parquet.gz": gzip.compress(in_arrow(pyarrow.parquet.ParquetWriter)),
    "rows.feather": in_arrow(pyarrow.ipc.new_file),
    "stream.arrow": in_arrow(pyarrow.ipc.new_stream),
    "stream.arrow.zst": pyarrow.compress(in_arrow(pyarrow.ipc.new_stream), "zstd", asbytes=True),
    "commas.txt": table().encode(),
    "list.json": json.dumps(RECORDS).encode(),
    "list.jsonl": json.dumps(RECORDS, indent=1).encode(),
    "wide.csv": table().encode("utf-32"),
    "indexed.csv": table(("", "text", "label"), [(i, *r) for i, r in enumerate(ROWS)]).encode(),
    "wrapped.json": json.dumps({"version": 1, "rows": RECORDS}).encode(),
    "frame.json": json.dumps(
        {key: dict(enumerate(r[key] for r in RECORDS)) for key in RECORDS[0]}
    ).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "a=b [1], ü & ${c}'.csv": table().encode(),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    (tmp_path / name).write_bytes(AS_SAVED[name])
    assert read(name) == EXPECTED


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/a"])
@pytest.mark.parametrize("folder", ["lake", "lake/day=1"])
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, log, folder):
    for name in (log, "day=1/part-0.parquet"):
        (tmp_path / "lake" / name).parent.mkdir(parents=True)
        (tmp_path / "lake" / name).write_bytes(AS_SAVED["rows.parquet"])
    with pytest.raises(UserError, match=r"may hold deleted rows.*write its current rows"):
        read(folder)


def test_fasttext_lines(tmp_path):
    (tmp_path / "a.txt").write_text("__label__x one two\n__label__x __label__y three\n")
    assert read("a.txt") == [Document("one two", ("x",)), Document("three", ("x", "y"))]


def test_fasttext_labels_may_come_last(tmp_path):
    (tmp_path / "a.txt").write_text("one two __label__x\nthree __label__y\n")
    assert read("a.txt") == [("one two", "x"), ("three", "y")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_after_megabytes(tmp_path, encoding):
    text = "plain words\n" * 200_000 + "un café très fort\n"
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text("a.txt") == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("utf-8", text) for text in ("\x01\x02!!!@@@ ¿¿¡¡ \x1b[31m ÃÂ", "€", "🩷", "GIF89a ü")),
        ("utf-8", '<meta charset="windows-1252"> café'),
        ("utf-8", "好" * 400_000),
        ("utf-8", "a" * (BLOCK_BYTES - 1) + "é"),
        *(("cp1252", text) for text in ("café", "hyvää päivää")),
        ("utf-16-le", "“hi”, she said"),
        ("utf-16-be", "plain words"),
        ("utf-16", "😀" * 300_000),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_short_or_disorderly_text_keeps_its_encoding(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(f"{text}\n".encode(encoding))
    assert read_text("a.txt") == f"{text}\n"


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("big5", ["我的包裹還沒到", "請退款給我"]),
        ("cp1250", ["Přišla mi špatná částka", "Zásilka ještě nedorazila"]),
        ("cp1251", ["да ok", "Посылка не пришла"]),
        ("cp1254", ["Kargom hâlâ gelmedi, çok kızgınım", "Şifremi değiştiremiyorum"]),
        ("cp1257", ["Siunta dar neatėjo", "Prašau grąžinti pinigus"]),
        ("cp850", ["Größe falsch geliefert", "Rückerstattung fehlt"]),
        ("cp874", ["พัสดุยังไม่มาถึง", "ขอคืนเงิน"]),
        ("iso8859_2", ["Paczka nie doszła", "Proszę o zwrot pieniędzy"]),
        ("koi8_r", ["Посылка не пришла", "Верните деньги"]),
        ("mac_roman", ["Mon colis n'est pas arrivé", "J'ai été débité deux fois"]),
    ],
)
def test_a_legacy_encoding_is_read_and_named_once(tmp_path, capsys, encoding, texts):
    rows = list(zip(texts, "ab", strict=True))
    assert read(write_csv(tmp_path / "a.csv", rows, encoding=encoding, delimiter=";")) == rows
    assert capsys.readouterr().err.count("data.encoding=") == 1


@pytest.mark.parametrize("encoding", ["cp1251", "koi8_r"])
def test_a_legacy_encoding_shows_in_few_rows_below_many_in_english(tmp_path, encoding):
    rows = [("where is my parcel", "a")] * 2_000 + [("Посылка не пришла, верните деньги", "b")] * 3
    assert read(write_csv(tmp_path / "a.csv", rows, encoding=encoding)) == rows


def test_a_nul_is_text():
    assert read(SAMPLES / "nul.csv")[1] == ('log says "a\0b"', "bug")


def test_text_that_its_encoding_cannot_decode_is_refused_with_its_line(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"text,label\nok,a\ncaf\xe9,b\n")
    with pytest.raises(UserError, match=r"line 3 isn't utf-8.*data.encoding"):
        read("a.csv", encoding="utf-8")


def test_a_dictionary_may_hold_other_delimiters():
    assert read_dictionary(SAMPLES / "dict.csv") == {"flt": "flight", "&amp;": "&"}


@pytest.mark.parametrize(
    "content",
    [
        'word,replacement\nu,you\nidk,"well, who knows"\n',
        "u\tyou\t\r\n\r\nidk\twell, who knows\r\n",
        '"u"\t"you"\n"idk"\t"well, who knows"\n',
        "Replacement;Word\nyou;u\nwell, who knows;idk\n",
        'Our slang\n\nnote,word,replacement\nsure,u,you\n,idk,"well, who knows"\n',
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_dictionary_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode("utf-16"))
    assert read_dictionary(tmp_path / name) == {"u": "you", "idk": "well, who knows"}


def test_a_folder_for_each_class(tmp_path):
    for name in ("good/1.txt", "good/.DS_Store", "bad/deep/2.txt"):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(name)
    assert read("data") == [Document("bad/deep/2.txt", "bad"), Document("good/1.txt", "good")]


def test_tab_separated_text_may_start_with_a_quotation_mark(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\n"oh no\tx\n"so" what\ty\n')
    assert read("a.tsv") == [Document('"oh no', "x"), Document('"so" what', "y")]


@pytest.mark.parametrize("both", ["a|b", "a; b", "['a', 'b']"])
def test_several_labels_in_a_cell(tmp_path, both):
    path = write_csv(tmp_path / "a.csv", [("x", "a"), ("y", "b"), ("z", both)])
    assert [document.label for document in read(path)] == [("a",), ("b",), ("a", "b")]


def test_a_comma_in_a_label_is_no_separator(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("x", "food, drink"), ("y", "travel")])
    assert read(path)[0].label == "food, drink"


def test_a_row_without_a_label_is_an_error_or_is_counted(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [("two\nlines", "a"), ("orphan", " "), ("z", "b")])
    with pytest.raises(UserError, match=r"line 4 has no label.*skip_unlabelled"):
        read(path)
    assert len(read(path, skip_unlabelled=True)) == 2
    assert "skipping 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"text,label\n", "is empty"),
        ("a.csv", b"text,label\n,a\n,b\n", "empty in every row"),
        ("a.csv", b"text,label\nok,a\none, two,b\n", "line 3 has 3 cells"),
        ("a.csv", b'text,label\n"never closed,a\nok,b\n', "line 2: a quotation mark"),
        ("a.sqlite", b"SQLite format 3\0", "SQLite files aren't read. Export"),
        ("a.csv", (SAMPLES / "hidden.xlsx").read_bytes(), "isn't text, and looks like.*sheet"),
        ("a.txt", AS_SAVED["rows.parquet"], "isn't text, and looks like.*parquet"),
        ("a.tar.gz", b"", ".tar files aren't read. Unpack"),
        ("a.zip", zipped({"a.csv": "", "b.csv": ""}), "holds 2 files"),
        ("a.csv.xz", lzma.compress(table().encode())[:-12], "Can't read"),
        ("a.arrow", b"not a table", "isn't a readable Arrow"),
        ("a.csv", b"p,q,r\n1,2,3\n4,5,6\n", "columns are 'p', 'q', 'r'.*text_column"),
        ("a.csv.gz", gzip.compress(table().encode())[:-12], "Can't read"),
        ("a.jsonl", b'{"text": "a", "label": "b"}\n{"text"\n', "line 2 isn't JSON"),
        ("a.xlsx", b"not a workbook", "isn't a readable"),
        ("a.parquet", b"not a table", "isn't a readable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_be_a_guess_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(name)


def test_settings_decide_what_the_file_cannot(tmp_path):
    (tmp_path / "a.dat").write_bytes("p#2024#r\nпривет мир#x#1\n".encode("cp1251"))
    options = {"format": "csv", "encoding": "cp1251", "delimiter": "#"}
    assert read("a.dat", text_column="P", label_column=2024, **options) == [
        Document("привет мир", "x")
    ]


def test_limits_are_named_and_adjustable(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("x" * 2_000_000, "a")])
    with pytest.raises(UserError, match=r"line 2 has a token.*limits.token_characters"):
        read(path)
    assert len(read(path, limits=Limits(token_characters=2_000_000))) == 1
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(UserError, match="unpacked_bytes"):
        read("a.csv.gz", limits=Limits(unpacked_bytes=1000))


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)


@given(
    st.lists(st.tuples(CELLS, st.sampled_from(["a", "007", "x y"])), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter, encoding):
    path, rows = tmp_path_factory.mktemp("round") / "a.csv", [*rows, ("last", "a")]
    write_csv(path, rows, encoding=encoding, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    assert read(path) == rows


def test_norm_with_a_split_and_a_merge_whose_tab_was_stripped(tmp_path):
    (tmp_path / "a.norm").write_bytes(b"idk\ti don't know\r\n\r\n\r\nnote\tnotebook\r\nbook")
    assert read_examples("a.norm", "normalization") == [
        Sentence(["idk"], ["i don't know"]),
        Sentence(["note", "book"], ["notebook", ""]),
    ]


def test_norm_without_answers_is_no_training_data(tmp_path):
    (tmp_path / "a.norm").write_text("u\tyou\nr\n")
    with pytest.raises(UserError, match="line 2: expected a token, a tab"):
        read_examples("a.norm", "normalization")


def test_wnut_lower_casing_is_no_change(tmp_path):
    tweet = {"input": ["RT", "Ppl", "win"], "output": ["rt", "people", "win"]}
    (tmp_path / "a.json").write_text(json.dumps([tweet]))
    assert read_examples("a.json", "normalization")[0].gold == ["RT", "People", "win"]


def test_sentence_pairs_are_aligned_and_rewordings_shown(tmp_path, capsys):
    pairs = [
        ("u r gr8!", "you are great!"),
        ("im gonna go", "i'm going to go"),
        ("my note book is l8", "my notebook is late"),
        ("hello", "the weather, it seems, is fine"),
        ("u r so nice " * 100, "you are so nice " * 100),
    ]
    sentences = read_examples(
        write_csv(tmp_path / "a.csv", pairs, ("Noisy", "Clean")), "normalization"
    )
    assert [sentence.gold for sentence in sentences] == [
        ["you", "are", "great", "!"],
        ["i'm", "going to", "go"],
        ["my", "notebook", "", "is", "late"],
        ["you", "are", "so", "nice"] * 100,
    ]
    assert "line 5: 'hello'" in capsys.readouterr().err
