"""Damaged and hostile files give rows or a UserError, within caps on CPU time and memory.

For a longer search, run this file: `python tests/formats/reading/test_fuzzing.py SEED CASES`.
"""

import gzip
import io
import json
import random
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from framework import UserError
from framework.core import console
from framework.tasks.files import read_splits, read_texts

SAMPLES = Path(__file__).parents[1] / "samples"
# A case takes milliseconds, and one that is quadratic in its 200 KB would take minutes.
CPU_SECONDS, MEMORY_BYTES = 10, 2 << 30
PIECES = [
    *b"\0\n\r\t ,;|#\"'[]{}():\\-.019<>/&=aZ\xe9\xff",
    b"null",
    b"__label__",
    b"np.a(",
    b"99999",
]
NUMBERS = [b"0", b"77", b"99999", b"4294967296"]
VALUES = [None, True, 0, -1.5, 10**400, "", "accept", [], {}, [[]], [None], {"a": {}}, [{}], ["a"]]
# Each is repeated, with its number for %d, between a start and an end.
REPEATED = [
    ("a.csv", "text,label\nx,a\ny,b", ",", "\n"),
    ("a.csv", "text,label", ",", "\nx,a\ny,b\n"),
    ("a.csv", "text", ",c%d", "\nx y z\n" * 5_000),
    ("a.csv", "text,label\nx,[", "np.a(", "]\n"),
    ("a.csv", "text,label\nx,[", "'\\", "]\n"),
    ("a.csv", "text,label\nx,array([", "], dtype=", "\n"),
    ("a.csv", "text,label\nx,", "0 ", "a\n"),
    ("a.csv", "a,b\n", "1", "x,c\n"),
    ("a.csv", "text,label,date\n", "x,a,1 May %d\n", ""),
    ("a.tsv", "", '"\t', ""),
    ("a.txt", "__label__a", " ", "b"),
    ("a.jsonl", "", '{"k%d": 1}\n', ""),
    ("a.json", '{"a": {"0": 1}', ', "k%d": {"7": 1}', "}"),
    ("a.json", "", "[", ""),
]


def seeds():
    import pyarrow.parquet

    found = {path.name: path.read_bytes() for path in sorted(SAMPLES.glob("[a-z]*"))}
    table = pyarrow.table(
        {"text": ["a b", "c"], "label": [[1], [2, 3]], "date": ["1 May 2024"] * 2}
    )
    for name, writer in (
        ("a.parquet", pyarrow.parquet.ParquetWriter),
        ("a.arrow", pyarrow.ipc.new_file),
    ):
        with writer(stored := io.BytesIO(), table.schema) as file:
            file.write_table(table)
        found[name] = stored.getvalue()
    found["a.csv.gz"] = gzip.compress(found["half_stars.csv"], mtime=0)
    found["a.json"] = json.dumps({"columns": ["text", "label"], "data": [["a", 1]]}).encode()
    return found


def damaged(data, rng):
    for _ in range(rng.randint(1, 4)):
        start, piece = rng.randrange(len(data) + 1), rng.choice(PIECES)
        piece = bytes([piece]) if isinstance(piece, int) else piece
        count = rng.choice([0, 1, 1, 1, 300])
        data = data[:start] + piece * count + data[start + rng.choice([0, 1, 1, 8]) :]
    return data


def with_other_values(value, rng):
    if rng.random() < 0.04:
        return rng.choice(VALUES)
    if isinstance(value, dict):
        return {key: with_other_values(item, rng) for key, item in value.items()}
    return [with_other_values(item, rng) for item in value] if isinstance(value, list) else value


def mutated(name, data, rng):
    """Random bytes seldom get past a checksum or a parser, so most damage is done inside."""
    if data.startswith(b"PK") and rng.random() < 0.9:
        with (
            zipfile.ZipFile(io.BytesIO(data)) as old,
            zipfile.ZipFile(stored := io.BytesIO(), "w") as new,
        ):
            target = rng.choice(
                [n for n in old.namelist() if re.search("sheet|book|content|Str", n)]
            )
            for member in old.namelist():
                content = old.read(member)
                if member == target and rng.random() < 0.7:
                    content = re.sub(
                        rb'\d+(?=["<:])', lambda n: rng.choice([n[0]] * 30 + NUMBERS), content
                    )
                elif member == target:
                    content = damaged(content, rng)
                new.writestr(member, content)
        return stored.getvalue()
    if ".json" in name and rng.random() < 0.8:
        values = (with_other_values(json.loads(line), rng) for line in data.splitlines())
        return "\n".join(map(json.dumps, values)).encode()
    return damaged(data, rng)


def cases(seed, count):
    for name, start, piece, end in REPEATED:
        middle = "".join(piece.replace("%d", str(i)) for i in range(200_000 // (len(piece) + 1)))
        yield name, (start + middle + end).encode()
    rng, files = random.Random(seed), seeds()
    for name in rng.choices(list(files), k=count):
        yield name, mutated(name, files[name], rng)


def fuzz(seed, count):
    """Read each case, and leave the one that fails in the working folder."""
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    read = 0
    for name, data in cases(seed, count):
        Path(name).write_bytes(data)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # whose signal ends the process
        with console.silence():
            with suppress(UserError):
                read_splits(Path(name), None, None, False, "classification", {})
            with suppress(UserError):
                read += bool(read_texts(name))
        Path(name).unlink()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return read


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory of a process")
def test_no_file_crashes_or_stalls_the_readers(tmp_path):
    done = subprocess.run([sys.executable, __file__, "0", "300"], capture_output=True, text=True)
    assert done.returncode == 0, (list(tmp_path.iterdir()), done.stderr)
    assert 50 < int(done.stdout) < 300  # some damage is harmless, and some is refused


if __name__ == "__main__":
    print(fuzz(*map(int, sys.argv[1:])))
