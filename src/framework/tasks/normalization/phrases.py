"""The user's own replacements and protected words."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from framework.core.errors import UserError, excerpt
from framework.formats import columns
from framework.formats.source import ReadOptions, Source
from framework.tasks.normalization.tokens import canonical, tokenize

File = str | os.PathLike[str]
_FORM = "a word, a tab or comma, and its replacement"


class Phrases:
    """Finds given words and phrases among tokens, whatever their case. Protection comes first."""

    def __init__(
        self, dictionary: File | Mapping[str, str] | None, protect: File | Iterable[str] | None
    ) -> None:
        if isinstance(dictionary, str | os.PathLike):
            dictionary = read_dictionary(Path(dictionary))
        if isinstance(protect, str | os.PathLike):
            protect = [line for _, line in _entries(Path(protect), "a word")]
        self.replacements: dict[tuple[str, ...], str | None] = {
            _key(phrase): replacement for phrase, replacement in (dictionary or {}).items()
        }
        self.replacements |= dict.fromkeys(map(_key, protect or ()))
        self.longest = max(map(len, self.replacements), default=0)

    def find(self, tokens: list[str]) -> Iterator[tuple[int, int, str | None]]:
        """Start, end and replacement (None to protect) of each match, longest first."""
        folded = [token.lower() for token in tokens] if self.longest else []
        start = 0
        while start < len(folded):
            ends = range(min(start + self.longest, len(folded)), start, -1)
            end = next((end for end in ends if tuple(folded[start:end]) in self.replacements), None)
            if end:
                yield start, end, self.replacements[tuple(folded[start:end])]
            start = end or start + 1


def read_dictionary(path: Path) -> dict[str, str]:
    entries = _entries(path, _FORM)
    if path.suffix.lower() == ".json":
        try:
            found = json.loads("".join(line for _, line in entries))
        except ValueError as error:
            raise UserError(f"{path} isn't JSON: {error}.") from error
        if not (
            found and isinstance(found, dict) and all(type(v) is str and v for v in found.values())
        ):
            raise UserError(f'{path}, line 1: expected an object like {{"u": "you"}}.')
        return found
    dictionary = {}
    delimiter = next((mark for mark in "\t;" if mark in entries[0][1]), ",")
    for number, line in entries:
        cells = (
            line.split("\t") if delimiter == "\t" else next(csv.reader([line], delimiter=delimiter))
        )
        cells = [cell.strip() for cell in cells]
        if len(cells) != 2 or not all(cells):
            raise UserError(f"{path}, line {number}: expected {_FORM}, not {excerpt(line)}.")
        if number != entries[0][0] or not _is_header(cells):
            dictionary[cells[0]] = cells[1]
    return dictionary


def _is_header(cells: list[str]) -> bool:
    return columns.familiar(cells, ReadOptions()) == 2 or bool(
        re.match("(?i)replacement$", cells[1])
    )


def _entries(path: Path, form: str) -> list[tuple[int, str]]:
    lines = enumerate(Source(path, ReadOptions(format="lines", as_flags=True)).lines(), 1)
    entries = [(number, line.strip()) for number, line in lines if line.strip()]
    if not entries:
        raise UserError(f"{path} is empty. Expected on each line {form}.")
    return entries


def _key(phrase: str) -> tuple[str, ...]:
    return tuple(canonical(token.text).lower() for token in tokenize(phrase))
