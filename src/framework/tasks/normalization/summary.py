"""What a normalizer did to a file, as a table that a user can correct and use as a dictionary."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from framework.tasks.normalization.normalizer import Normalizer
from framework.tasks.normalization.tokens import canonical, is_word, tokenize

COLUMNS = ["original", "replacement", "count", "unchanged", "suggested", "example"]
UNKNOWN_WORDS = 200
EXAMPLE_CHARACTERS = 40  # on either side of the word
TRACKED_WORDS = 200_000  # beyond this the rarest are forgotten, so that memory stays flat


class EditSummary:
    """Counts the edits of `model`, and the words that it left alone, whatever their case."""

    def __init__(self, model: Normalizer) -> None:
        self.model = model
        self._edits: Counter[tuple[str, str]] = Counter()
        self._unchanged: Counter[str] = Counter()
        self._examples: dict[str | tuple[str, str], str] = {}
        self._cased: dict[tuple[str, str], str] = {}

    def add(self, inputs: Sequence[str | list[str]], answers: Sequence[dict[str, Any]]) -> None:
        """Count a batch of texts or token lists, with their detailed `answers`."""
        for given, answer in zip(inputs, answers, strict=True):
            text = given if isinstance(given, str) else " ".join(given)
            for edit in answer["edits"]:
                self._add_edit(text, edit)
            edited = {i for edit in answer["edits"] for i in range(edit["start"], edit["end"])}
            for token, start, end in tokenize(text):
                if start not in edited and is_word(token):
                    self._unchanged[word := canonical(token).lower()] += 1
                    if word not in self._examples:
                        self._examples[word] = _example(text, start, end)
        if len(self._unchanged) > TRACKED_WORDS:
            for word, _ in self._unchanged.most_common()[TRACKED_WORDS // 2 :]:
                del self._unchanged[word], self._examples[word]

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """`COLUMNS` and rows: the edits by frequency, then the most frequent unknown words."""
        rows = []
        for key, count in self._edits.most_common():
            original, written = key[0], self._cased[key]
            unchanged = self._unchanged[original]
            rows.append([original, written, count, unchanged, written, self._examples[key]])
        edited = {original for original, _ in self._edits}
        others = [word for word, _ in self._unchanged.most_common() if word not in edited]
        for word in self.model.unknown_words(others)[:UNKNOWN_WORDS]:
            count = self._unchanged[word]
            rows.append([word, "", count, count, "", self._examples[word]])
        return COLUMNS, rows

    def _add_edit(self, text: str, edit: dict[str, Any]) -> None:
        original, replacement = " ".join(canonical(edit["original"]).split()), edit["replacement"]
        if not replacement:  # the tail of a merge, in a list of tokens
            return
        key = original.lower(), replacement.lower()
        self._edits[key] += 1
        self._examples.setdefault(key, _example(text, edit["start"], edit["end"]))
        # A dictionary carries the writer's capitals over, so only the model's own are listed.
        if original.islower() or key[0] == key[1]:
            self._cased[key] = replacement
        self._cased.setdefault(key, key[1])


def _example(text: str, start: int, end: int) -> str:
    first, last = max(start - EXAMPLE_CHARACTERS, 0), end + EXAMPLE_CHARACTERS
    return "…" * (first > 0) + " ".join(text[first:last].split()) + "…" * (last < len(text))
