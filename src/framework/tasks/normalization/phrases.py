"""The user's own replacements and protected words."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from framework.core.errors import UserError
from framework.formats.reading.source import read_text
from framework.tasks.normalization.reading_dictionary import read_dictionary
from framework.tasks.normalization.tokens import TOKENIZER_VERSION, canonical, tokenize

File = str | os.PathLike[str]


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


def _words(path: Path) -> list[str]:
    if words := list(filter(None, map(str.strip, read_text(path).splitlines()))):
        return words
    raise UserError(f"{path} is empty. Expected on each line a word.")


def _key(phrase: str, tokenizer: int) -> tuple[str, ...]:
    return tuple(canonical(token.text).lower() for token in tokenize(phrase, tokenizer))
