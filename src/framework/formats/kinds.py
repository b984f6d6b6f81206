"""The formats, and which one a file or folder is in."""

import re
from pathlib import Path

from framework.core.errors import UserError, suggest

BINARY = ("xlsx", "parquet", "arrow")  # "xlsx" stands for every kind of workbook
FORMATS = ("csv", "tsv", "json", "jsonl", "norm", "fasttext", "lines", "folder", *BINARY)
SUFFIXES = {name: name for name in FORMATS} | dict.fromkeys(("xlsm", "xlsb", "xls", "ods"), "xlsx")
SUFFIXES |= {"tab": "tsv", "ndjson": "jsonl", "pq": "parquet", "feather": "arrow", "ipc": "arrow"}
UNREAD = re.compile(
    "(?P<archive>tar|tgz|tbz2?|txz|7z|rar|lz4)"
    "|sqlite3?|db|duckdb|avro|orc|h5|pkl|rds|sav|dta|spacy|numbers|pdf|docx?|odt"
)
# These keep the files of deleted rows, and a log of which files are current.
_LOGS = {"Delta Lake": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}


def suffix(name: str) -> str:
    """The ending of a file's `name`, before that of any compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name.lower())).suffix.lstrip(".")


def of_file(name: str, stated: str | None = None) -> str | None:
    """The format that is `stated`, or else the one that the ending of `name` stands for."""
    if stated and stated not in SUFFIXES:
        raise UserError(f"There is no format {stated}. {suggest(stated, FORMATS)}")
    ending = stated or suffix(name)
    if unread := UNREAD.fullmatch(ending):
        remedy = "Unpack it first" if unread["archive"] else "Export it as .csv or .jsonl"
        kind = "SQLite" if ending.startswith(("sqlite", "db")) else f".{ending}"
        raise UserError(f"{name}: {kind} files aren't read. {remedy}.")
    return SUFFIXES.get(ending)


def of_folder(folder: Path, stated: str | None) -> str:
    """Whether `folder` holds the parts of a Parquet table, or a file for each document."""
    for system, log in _LOGS.items():
        if any(any(place.glob(log)) for place in (folder, *folder.resolve().parents)):
            raise UserError(
                f"{folder} is stored by {system}, whose files may hold deleted rows. Read the "
                f"table with {system}, and write its current rows to one .parquet file."
            )
    has_parts = any(any(folder.glob(f"{place}*.parquet")) for place in ("", "*=*/**/"))
    return "parquet" if (stated or suffix(folder.name)) == "parquet" or has_parts else "folder"


def of_lines(top: list[str]) -> str:
    """The format of a text file with the lines `top`, when its name shows none."""
    labelled = sum(line.rsplit(None, 1)[-1].startswith("__label__") for line in top)
    if labelled > len(top) / 2 or "".join(top[:1]).startswith("__label__"):
        return "fasttext"
    if len(top) > 1 and all("\t" in line for line in top):
        return "tsv"
    for form, delimiters in (("tsv", "\t"), ("csv", "[,;]")):
        names = re.split(delimiters, "".join(top[:1]).lower().replace('"', ""))
        if len(names) > 1 and {"text", "label"}.intersection(names):
            return form
    return "lines"


def is_data(name: str) -> bool:
    """Whether a file or folder of this `name` is the user's, and not the operating system's."""
    return bool(name) and not name.startswith((".", "__MACOSX", "Thumbs.db", "desktop.ini"))
