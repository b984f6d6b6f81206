"""A user's file as text: found, unpacked and decoded, with an error wherever that is a guess."""

import codecs
import gzip
import io
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

from framework.core.console import say
from framework.core.errors import UserError, suggest
from framework.core.limits import Limits

BLOCK_BYTES = 1 << 20
FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "norm", "fasttext", "lines", "folder")
_SUFFIXES = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"}
_SUFFIXES |= {name: name for name in FORMATS}
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_LINE_END = re.compile(r"\r\n?|\n")
_UNDECODED = re.compile("[\0\udc80-\udcff]")


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a file. None leaves it to be found out."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header: bool | None = None
    text_column: str | None = None
    label_column: str | None = None
    label_separator: str | None = None
    skip_unlabelled: bool = False
    limits: Limits = field(default_factory=Limits)
    as_flags: bool = False  # whether these came as a command's flags, or as data settings

    def spell(self, name: str, value: str) -> str:
        """How this user would set an option."""
        if self.as_flags:
            name = "input_format" if name == "format" else name
            return f"--{name.replace('_', '-')} {value}".removesuffix(" true")
        return f"data.{name}={'true' if value == 'yes' else value}"


class Source:
    """A file or folder, or standard input if `path` is None."""

    def __init__(self, path: Path | None, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.name = str(path) if path else "standard input"
        if path and not path.exists():
            raise UserError(f"{path} doesn't exist. Check the path.")
        if options.format not in (None, *FORMATS):
            raise UserError(f"No format {options.format}. {suggest(str(options.format), FORMATS)}")
        try:
            "".encode(options.encoding or "utf-8")
        except LookupError:
            raise UserError(f"No encoding {options.encoding}. Try utf-8 or cp1252.") from None
        self.is_stream = path is None or not (path.is_file() or path.is_dir())
        if self.is_stream and self.format != "lines":
            self._spool()

    @property
    def is_live(self) -> bool:
        """Whether more input may be long in coming, as from a keyboard or a pipe."""
        return self.is_stream and not stat.S_ISREG(os.stat(self.path or sys.stdin.fileno()).st_mode)

    def at(self, line: int) -> str:
        unit = {"xlsx": "row", "json": "record", "parquet": "row", "folder": "file"}
        return f"{self.name}, {unit.get(self.format, 'line')} {line}"

    @cached_property
    def format(self) -> str:
        if self.options.format:
            return self.options.format
        if self.path and self.path.is_dir():
            return "folder"
        suffix = _suffix(self.name)
        if suffix in ("xls", "ods", "zip", "tar", "tgz"):
            remedy = "Save it as .xlsx or .csv" if suffix in ("xls", "ods") else "Unpack it first"
            raise UserError(f"{self.name}: .{suffix} files aren't read. {remedy}.")
        if suffix not in _SUFFIXES and not self.is_stream:
            return "fasttext" if re.match(r"\s*__label__\S", self.head()) else "lines"
        return _SUFFIXES.get(suffix, "lines")

    def head(self) -> str:
        """The file's first few thousand characters."""
        return next(self._decoded(self.encoding), "")[:4096]

    def line_blocks(self) -> Iterator[list[str]]:
        """The lines, with their ends, in the blocks in which they arrive."""
        limits, count, pending, size = self.options.limits, 0, [""], 0
        for text in self._decoded(self.options.encoding if self.is_stream else self.encoding):
            if ("\0" in text or not _is_unicode(text)) and (bad := _UNDECODED.search(text)):
                line = count + 1 + len(_LINE_END.findall(text, 0, bad.start()))
                raise self._wrong_encoding(line, bad[0])
            pending.append(text)
            size += len(text)
            if "\n" not in text and "\r" not in text:
                if size > limits.document_characters and self.format != "json":
                    problem = f"{self.at(count + 1)} has {size:,} characters or more"
                    raise limits.exceeded("document_characters", problem)
                continue
            lines = io.StringIO("".join(pending), newline="").readlines()
            # A final "\r" may be the first half of a line end.
            pending = [] if lines[-1].endswith("\n") else [lines.pop()]
            size, count = sum(map(len, pending)), count + len(lines)
            yield lines
        if size:
            yield io.StringIO("".join(pending), newline="").readlines()

    def lines(self) -> Iterator[str]:
        for block in self.line_blocks():
            yield from block

    @cached_property
    def encoding(self) -> str:
        if self.options.encoding:
            return self.options.encoding
        if marked := _marked_encoding(next(self._blocks(), b"")):
            return marked
        undecoded = decoded = in_runs = 0
        for text in self._decoded("utf-8"):
            if not text.isascii():
                beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
                bad = 0 if _is_unicode(text) else len(re.findall("[\udc80-\udcff]", text))
                undecoded, decoded = undecoded + bad, decoded + beyond_ascii - bad
                in_runs += len("".join(re.findall("[\udc80-\udcff]{4,}", text))) if bad else 0
        # Western text has an accent here and there. Runs of such bytes are another script, and
        # a mixture with valid UTF-8 is a damaged file: both fail on reading, with their line.
        if undecoded > 20 * decoded and in_runs < undecoded / 4:
            other = self.options.spell("encoding", "NAME")
            say(f"{self.name} isn't UTF-8, and is read as Windows-1252. To change that: {other}.")
            return "cp1252"
        return "utf-8"

    def _wrong_encoding(self, line: int, character: str) -> UserError:
        if character == "\0":
            return UserError(
                f"{self.name}, line {line} holds a NUL character. Is it a text file? If so, remove "
                f"that, or name the encoding: {self.options.spell('encoding', 'utf-16-le')}."
            )
        encoding = self.options.encoding or ("utf-8" if self.is_stream else self.encoding)
        return UserError(
            f"{self.name}, line {line} isn't {encoding} text. Save the file as UTF-8, or name its "
            f"encoding: {self.options.spell('encoding', 'cp1251')}, for example."
        )

    def _decoded(self, encoding: str | None) -> Iterator[str]:
        decoder = None
        try:
            for block in self._blocks():
                if decoder is None:
                    name = codecs.lookup(encoding or _marked_encoding(block) or "utf-8").name
                    name = "utf-8-sig" if name == "utf-8" else name
                    decoder = codecs.getincrementaldecoder(name)("surrogateescape")
                yield decoder.decode(block)
            yield decoder.decode(b"", final=True) if decoder else ""
        except UnicodeError as error:
            raise UserError(f"{self.name} is cut short or wrongly encoded: {error}.") from error

    def _blocks(self) -> Iterator[bytes]:
        limits, size = self.options.limits, 0
        try:
            with self._opened() as raw:
                packed = raw.peek(2)[:2] == b"\x1f\x8b"
                file = gzip.GzipFile(fileobj=raw) if packed else raw
                while block := file.read1(BLOCK_BYTES):
                    size += len(block)
                    if packed and size > limits.unpacked_bytes:
                        raise limits.exceeded(
                            "unpacked_bytes", f"{self.name} unpacks to more bytes"
                        )
                    yield block
        except (OSError, EOFError, zlib.error) as error:
            problem = getattr(error, "strerror", None) or error
            raise UserError(f"Can't read {self.name}: {problem}.") from error

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader]:
        with open(self.path or sys.stdin.fileno(), "rb", closefd=bool(self.path)) as file:
            yield file

    def _spool(self) -> None:
        """Keep a stream on disk, since a table is read more than once."""
        self._copy: IO[bytes] = tempfile.NamedTemporaryFile()  # noqa: SIM115 - lives as long as self
        with self._opened() as file:
            shutil.copyfileobj(file, self._copy)
        self._copy.flush()
        self.path, self.is_stream = Path(self._copy.name), False


def format_of(name: str) -> str | None:
    """The format that a file's ending names."""
    return _SUFFIXES.get(_suffix(name))


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix.lstrip(".")


def _is_unicode(text: str) -> bool:
    """Whether no byte was left undecoded. Encoding tells many times sooner than a search."""
    try:
        text.encode()
    except UnicodeError:
        return False
    return True


def _marked_encoding(start: bytes) -> str | None:
    """The encoding that a byte-order mark shows, or the zero bytes of UTF-16 without one."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[:400:2], start[1:400:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and others.count(0) < len(others) / 8:
            return encoding
    return None
