"""The user's own replacements and protected words."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from framework.core.errors import UserError, excerpt
from framework.formats.reading import delimited, layout
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source, read_text
from framework.tasks.normalization.tokens import TOKENIZER_VERSION, canonical, tokenize

File = str | os.PathLike[str]
_FORM = "a word, a tab or comma, and its replacement"


class Phrases:
    """Finds given words and phrases among tokens, whatever their case. Protection comes first."""

    def __init__(
        self,
        dictionary: File | Mapping[str, str] | None,
        protect: File | Iterable[str] | None,
        tokenizer: int = TOKENIZER_VERSION,
    ) -> None:
        if isinstance(dictionary, str | os.PathLike):
            dictionary = read_dictionary(Path(dictionary))
        if isinstance(protect, str | os.PathLike):
            protect = _words(Path(protect))
        self.replacements: dict[tuple[str, ...], str | None] = {
            _key(phrase, tokenizer): None if replacement == phrase else replacement
            for phrase, replacement in (dictionary or {}).items()
        }
        self.replacements |= {_key(phrase, tokenizer): None for phrase in protect or ()}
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
    """The replacements in a JSON object, or in a table of two columns."""
    source = Source(path, ReadOptions(format="tsv", header=False, origin=None))
    if not source.first_line():
        raise UserError(f"{path} is empty. Expected on each line {_FORM}.")
    if path.suffix.lower() == ".json":
        return _from_json(path)
    delimiter = delimited.find_delimiter(source)
    quoted = delimiter != "\t" or '"\t"' in source.first_line()
    source.options = replace(source.options, quoted=quoted)
    entries = []
    for line, row in delimited.rows(source, delimiter):
        cells = list(filter(None, map(str.strip, row)))
        if len(cells) == 2:
            entries.append(cells)
        elif cells:
            found = excerpt(delimiter.join(row))
            raise UserError(f"{path}, line {line}: expected {_FORM}, not {found}.")
    first = [layout.plain(cell) for cells in entries[:1] for cell in cells]
    if not ("replacement" in first or layout.familiar(first, source.options) == 2):
        return dict(entries)
    backwards = first[0] in {"replacement"}.union(*layout.CLEAN)
    return dict(cells[::-1] if backwards else cells for cells in entries[1:])


def _from_json(path: Path) -> dict[str, str]:
    try:
        found = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path} isn't JSON: {error}.") from error
    if found and isinstance(found, dict) and all(type(v) is str and v for v in found.values()):
        return found
    raise UserError(f'{path}, line 1: expected an object like {{"u": "you"}}.')


def _words(path: Path) -> list[str]:
    if words := list(filter(None, map(str.strip, read_text(path).splitlines()))):
        return words
    raise UserError(f"{path} is empty. Expected on each line a word.")


def _key(phrase: str, tokenizer: int) -> tuple[str, ...]:
    return tuple(canonical(token.text).lower() for token in tokenize(phrase, tokenizer))
