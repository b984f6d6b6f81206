"""A user's file as text: found, unpacked and decoded, within the limits."""

import codecs
import gzip
import io
import itertools
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, suggest
from framework.formats.reading.options import ReadOptions

BLOCK_BYTES = 1 << 20
FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "norm", "fasttext", "lines", "folder")
_SUFFIXES = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}
_SUFFIXES |= {name: name for name in FORMATS}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Suggested, and never assumed. They need a word to go by, since a lone é or £ passes for any.
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\n]{0,2000}")
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Source:
    """A file or folder to read.

    Args:
        path: Where it is; None for standard input.
        options: What the user says about it.
    """

    _likely_encoding = "cp1250"

    def __init__(self, path: Path | None, options: ReadOptions) -> None:
        self.path, self.options, self.encoding = path, options, options.encoding
        self.name = str(path) if path else "standard input"
        if path and not path.exists():
            raise UserError(f"{path} doesn't exist. Check the path.")
        if options.format not in (None, *FORMATS):
            raise UserError(f"No format {options.format}. {suggest(str(options.format), FORMATS)}")
        self.is_stream = path is None or not (path.is_file() or path.is_dir())
        if self.is_stream and self.format != "lines":
            self._spool()
        if self.path and self.path.is_file():
            for _ in self._blocks(only_if_packed=True):
                pass  # unpacking is far quicker than parsing, so its limits fire first

    @property
    def is_live(self) -> bool:
        """Whether more input may be long in coming, as from a keyboard or a pipe."""
        return self.is_stream and not stat.S_ISREG(os.stat(self.path or sys.stdin.fileno()).st_mode)

    def at(self, line: int) -> str:
        """The place of the row that starts at `line`, for a message."""
        unit = {"xlsx": "row", "json": "record", "parquet": "row", "folder": "file"}
        return f"{self.name}, {unit.get(self.format, 'line')} {line}"

    @cached_property
    def format(self) -> str:
        """One of `FORMATS`: as stated, or as the name's ending or the first lines show."""
        suffix = _suffix(self.name)
        if self.options.format:
            return self.options.format
        if self.path and self.path.is_dir():
            parts = (any(self.path.glob(f"{place}*.parquet")) for place in ("", "*=*/**/"))
            return "parquet" if suffix == "parquet" or any(parts) else "folder"
        if suffix in ("xls", "ods", "zip", "tar", "tgz"):
            remedy = "Save it as .xlsx or .csv" if suffix in ("xls", "ods") else "Unpack it first"
            raise UserError(f"{self.name}: .{suffix} files aren't read. {remedy}.")
        if suffix in _SUFFIXES or self.is_stream:
            return _SUFFIXES.get(suffix, "lines")
        top = list(itertools.islice(filter(str.strip, self.lines()), 10))
        labelled = (
            sum(line.rsplit(None, 1)[-1].startswith("__label__") for line in top) > len(top) / 2
        )
        return "fasttext" if labelled or self.first_line().startswith("__label__") else "lines"

    def first_line(self) -> str:
        """The first line that isn't blank, stripped; empty if there is none."""
        return next(filter(None, map(str.strip, self.lines())), "")

    def lines(self) -> Iterator[str]:
        """The lines, with their ends."""
        for block in self.line_blocks():
            yield from block

    def line_blocks(self, bounded: bool = True) -> Iterator[list[str]]:
        """The lines in the blocks in which they arrive; if `bounded`, none above a document."""
        limits, count, pending, size = self.options.limits, 0, [""], 0
        for text in self._decoded():
            if ("\0" in text or not text.isascii()) and (bad := _UNDECODED.search(text)):
                line = count + len(io.StringIO(text[: bad.end()], newline="").readlines())
                where = f"{self.name}, line {line}"
                if bad[0] == "\0":
                    raise self._undecodable(f"{where} holds a NUL character", "utf-16-le")
                raise self._undecodable(
                    f"{where} isn't {self.encoding} text", self._likely_encoding
                )
            pending.append(text)
            size += len(text)
            if "\n" in text or "\r" in text:
                lines = io.StringIO("".join(pending), newline="").readlines()
                # A final "\r" may be the first half of a line end.
                pending = [] if lines[-1].endswith("\n") else [lines.pop()]
                size, count = sum(map(len, pending)), count + len(lines)
                yield lines
            elif bounded and size > limits.document_characters:
                problem = f"{self.name}, line {count + 1} has {size:,} characters or more"
                raise limits.exceeded("document_characters", problem)
        if rest := "".join(pending):
            yield re.findall(r"[^\r]*\r|[^\r]+", rest)

    def _decoded(self) -> Iterator[str]:
        decoder = None
        try:
            for block in self._blocks():
                if not self.encoding and not (block.isascii() and 0 not in block):
                    self.encoding = self._detect(block)
                if self.encoding and not decoder:
                    name = codecs.lookup(self.encoding).name
                    name = "utf-8-sig" if name == "utf-8" else name
                    decoder = codecs.getincrementaldecoder(name)("surrogateescape")
                yield decoder.decode(block) if decoder else block.decode("ascii")
            yield decoder.decode(b"", final=True) if decoder else ""
        except UnicodeError as error:
            problem = f"{self.name} is cut short or wrongly encoded"
            raise self._undecodable(problem, self._likely_encoding) from error

    def _detect(self, block: bytes) -> str:
        """The encoding of the first line beyond ASCII, to which later lines are held."""
        import chardet

        start, end = line.span() if (line := _BEYOND_ASCII.search(block)) else (0, 2000)
        sample = block[max(start - 200, 0) // 4 * 4 : end // 4 * 4 + 4]  # in whole code units
        among = _ENCODINGS + (_OTHER_SCRIPTS if _FOREIGN_WORD.search(sample) else ())
        found = chardet.detect(sample, include_encodings=among, compat_names=False)["encoding"]
        if found == "cp1252":
            remedy = self.options.hint("To change that", "encoding", "NAME")
            say(f"{self.name} isn't UTF-8, and is read as Windows-1252.{remedy}")
        elif found not in _ENCODINGS:
            self._likely_encoding = found or "cp1252"
        return found if found in _ENCODINGS else "utf-8"  # which names the line that it fails on

    def _undecodable(self, problem: str, example: str) -> UserError:
        remedy = self.options.hint("Or name its encoding, as in", "encoding", example)
        return UserError(f"{problem}. Is it a text file? If so, save it as UTF-8.{remedy}")

    def _blocks(self, only_if_packed: bool = False) -> Iterator[bytes]:
        size = cells = 0
        try:
            with self._open() as raw:
                packed = raw.peek(2)[:2] == b"\x1f\x8b"
                file = gzip.GzipFile(fileobj=raw) if packed else raw
                read = file.read1 if self.is_stream else file.read
                while (packed or not only_if_packed) and (block := read(BLOCK_BYTES)):
                    if block[-1] > 127:  # half a character shows no encoding
                        block += file.readline(4)
                    if packed and (only_if_packed or self.is_stream):
                        size += len(block)
                        cells += len(block) - len(block.translate(None, b"\r\n,;\t"))
                        taken = raw.tell() if raw.seekable() else size
                        self.options.limits.check_unpacked(self.name, size, taken, cells)
                    yield block
        except (OSError, EOFError, zlib.error) as error:
            problem = getattr(error, "strerror", None) or error
            raise UserError(f"Can't read {self.name}: {problem}.") from error

    def _open(self) -> io.BufferedReader:
        return open(self.path or sys.stdin.fileno(), "rb", closefd=bool(self.path))

    def _spool(self) -> None:
        """Keep a stream on disk, since a table is read more than once."""
        self._folder = tempfile.TemporaryDirectory()  # which lives as long as self
        with self._open() as file, Path(self._folder.name, "input").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        self.path, self.is_stream = Path(copy.name), False


class RowsInMemory(Source):
    """A program's table, such as a data frame, to be read by the same rules as a file."""

    def __init__(
        self, name: str, columns: list[str], rows: Iterable[Iterable[Any]], options: ReadOptions
    ) -> None:
        self.name, self.columns, self.rows, self.options = name, columns, rows, options
        self.path, self.is_stream, self.format = None, False, "memory"

    def at(self, line: int) -> str:
        return f"Row {line} of {self.name}"


def read_text(path: str | os.PathLike[str]) -> str:
    """The whole of a text file, such as a word list, with its line ends as they are.

    Args:
        path: A file in UTF-8, UTF-16, UTF-32 or Windows-1252, which may be gzipped.
    """
    options = ReadOptions(format="lines", origin=None)
    return "".join(Source(Path(path).expanduser(), options).lines())


def format_of(name: str) -> str | None:
    """The format that the ending of a file's `name` stands for."""
    return _SUFFIXES.get(_suffix(name))


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix.lstrip(".")
