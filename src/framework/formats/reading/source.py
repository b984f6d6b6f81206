"""A user's file as text: found, unpacked and decoded, within the limits."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError
from framework.core.extras import missing_extra
from framework.formats import kinds
from framework.formats.reading.options import ReadOptions

BLOCK_BYTES = 1 << 20
# A zip file raises RuntimeError if it has a password or an unknown compression.
_UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Source:
    """A file or folder to read.

    Args:
        path: Where it is; None for standard input.
        options: What the user says about it.
        name: What messages call it, if not its path.
    """

    def __init__(self, path: Path | None, options: ReadOptions, name: str | None = None) -> None:
        self.path, self.options, self.encoding = path, options, options.encoding
        self._media_type = "text/plain"
        self.name = self._unpacked_name = name or str(path or "standard input")
        if path and not path.exists():
            raise UserError(f"{self.name} doesn't exist. Check the path.")
        self.is_stream = path is None or not (path.is_file() or path.is_dir())
        if self.is_stream and self.format != "lines":
            self._spool()
        if self.path and self.path.is_file():
            for _ in self._blocks(only_if_packed=True):
                pass  # unpacking is far quicker than parsing, so its limits fire first

    def at(self, line: int) -> str:
        """The place of the row that starts at `line`, for a message."""
        unit = {"json": "record", "folder": "file"} | dict.fromkeys(kinds.BINARY, "row")
        return f"{self.name}, {unit.get(self.format, 'line')} {line}"

    @cached_property
    def format(self) -> str:
        """One of `kinds.FORMATS`: as stated, or as the name's ending or the first lines show."""
        if self.path and self.path.is_dir():
            return kinds.of_folder(self.path, self.options.format)
        if found := kinds.of_file(self._unpacked_name, self.options.format):
            return found
        lines = () if self.is_stream else filter(None, map(str.strip, self.lines()))
        return kinds.of_lines(list(itertools.islice(lines, 10)))

    def first_line(self) -> str:
        """The first line that isn't blank, stripped; empty if there is none."""
        return next(filter(None, map(str.strip, self.lines())), "")

    def lines(self) -> Iterator[str]:
        """The lines, with their ends."""
        return itertools.chain.from_iterable(self.line_blocks())

    def line_blocks(self, bounded: bool = True) -> Iterator[list[str]]:
        """The lines in the blocks in which they arrive; if `bounded`, none above a document."""
        limits, count, pending, size = self.options.limits, 0, [""], 0
        try:
            for text in self._decoded():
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
        except UnicodeError as error:
            if not self._media_type.startswith("text/"):
                problem = f"{self.name} isn't text, and looks like {self._media_type}"
                raise UserError(f"{problem}. Give it the ending of its true format.") from error
            line = count + 1 + getattr(error, "object", b"").count(10, 0, getattr(error, "end", 0))
            raise UserError(
                f"{self.name}, line {line} isn't {self.encoding} text. Save it as UTF-8."
                + self.options.hint("Or name its encoding", "encoding", "NAME")
            ) from error
        if rest := "".join(pending):
            yield re.findall(r"[^\r]*\r|[^\r]+", rest)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The file's bytes, unpacked."""
        try:
            with self._stored() as self._file, self._unpacked(self._file) as file:
                yield file
        except _UNREADABLE as error:
            problem = getattr(error, "strerror", None) or error
            raise UserError(f"Can't read {self.name}: {problem}.") from error

    def _decoded(self) -> Iterator[str]:
        blocks = self._blocks()
        for block in blocks:
            if not self.encoding and block.isascii() and 0 not in block:
                yield block.decode()  # which reads the same in any encoding, and so shows none
                continue
            self.encoding = self.encoding or self._detect(block)
            text = codecs.iterdecode(itertools.chain([block], blocks), self.encoding)
            yield next(text, "").removeprefix("\ufeff")
            yield from text

    def _detect(self, block: bytes) -> str:
        import chardet

        # It weighs only 16 KB, which ASCII lines mustn't fill. With NULs, it may be UTF-16.
        lines = enumerate([block] if 0 in block else block.splitlines(keepends=True))
        sample = b"".join(line for number, line in lines if number < 3 or not line.isascii())
        result = chardet.detect(sample, max_bytes=len(sample), compat_names=False)
        self._media_type, found = result["mime_type"] or "", result["encoding"]
        if found is None or found == "ascii":
            return "utf-8"
        if found not in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
            remedy = self.options.hint("To change that", "encoding", "NAME")
            say(f"{self.name} is read as {found}.{remedy}")
        return found

    def _blocks(self, only_if_packed: bool = False) -> Iterator[bytes]:
        size = cells = 0
        with self.open() as file:
            stored = self._file
            packed, read = file is not stored, file.read1 if self.is_stream else file.read
            while (packed or not only_if_packed) and (block := read(BLOCK_BYTES)):
                if block[-1] > 127:  # don't end inside a character
                    block += file.readline(4)
                if packed and (only_if_packed or self.is_stream):
                    size += len(block)
                    cells += len(block) - len(block.translate(None, b"\r\n,;\t"))
                    taken = stored.tell() if stored.seekable() else size
                    self.options.limits.check_unpacked(self.name, size, taken, cells)
                yield block

    def _unpacked(self, file: io.BufferedReader) -> Any:
        start = file.peek(10)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open(file)
        if re.match(rb"BZh\d(1AY&SY|\x17rE8P)", start):
            return bz2.open(file)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.open(file)
        if start.startswith(b"\x28\xb5\x2f\xfd"):
            return io.BufferedReader(import_pyarrow().input_stream(file, compression="zstd"))
        if not self.name.lower().endswith(".zip"):
            return file
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if all(map(kinds.is_data, name.split("/")))]
        if len(names) != 1:
            raise UserError(f"{self.name} holds {len(names):,} files, not one. Unpack it first.")
        self._unpacked_name = f"{self.name}/{names[0]}"
        return archive.open(names[0])

    def _stored(self) -> io.BufferedReader:
        return open(self.path or sys.stdin.fileno(), "rb", closefd=bool(self.path))

    def _spool(self) -> None:
        """Keep a stream on disk, since a table is read more than once."""
        self._folder = tempfile.TemporaryDirectory()  # which lives as long as self
        with self._stored() as file, Path(self._folder.name, "input").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        self.path, self.is_stream = Path(copy.name), False


class RowsInMemory(Source):
    """A program's table, such as a data frame, to be read by the same rules as a file."""

    def __init__(self, name: str, columns: list[str], rows: Any, options: ReadOptions) -> None:
        self.name, self.columns, self.rows, self.options = name, columns, rows, options
        self.path, self.is_stream, self.encoding, self.format = None, False, None, "memory"

    def at(self, line: int) -> str:
        return f"Row {line} of {self.name}"


def read_text(path: str | os.PathLike[str]) -> str:
    """The whole of a text file, such as a word list, with its line ends as they are.

    Args:
        path: A file in any encoding, which may be compressed.
    """
    options = ReadOptions(format="lines", origin=None)
    return "".join(Source(Path(path).expanduser(), options).lines())


def import_pyarrow() -> Any:
    """PyArrow, which is optional."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("parquet", "A Parquet, Arrow or .zst file") from error
    return pyarrow
