"""Which columns of a table hold its text and its labels.

What the user states wins, and then what the training file showed, and then the usual names. A
column is chosen by its content only if no other fits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import Row, as_text, count_words
from framework.formats.reading.source import Source

# Usual names for each role. A name of an earlier tier wins over one of a later tier.
TEXT = (
    {"text", "noisy"},
    {"sentence", "document", "content", "body", "message", "review", "tweet", "comment", "input"}
    | {"utterance", "query", "question", "description", "raw", "original", "source"},
)
LABEL = (
    {"label", "labels"},
    {"class", "classes", "category", "categories", "intent", "target", "sentiment", "tag", "tags"}
    | {"topic", "topics", "emotion", "cats"},
)
CLEAN = (
    {"clean", "normalized", "normalised", "norm"},
    {"gold", "corrected", "correct", "output", "target", "label", "normalization"},
)


def plain(name: Any) -> str:
    """A column's name without its case, spacing and dashes."""
    return re.sub(r"[\s_-]+", " ", as_text(name)[:200].replace("\ufeff", "")).strip().casefold()


def listing(cells: Sequence[Any]) -> str:
    """`cells`, quoted and cut to fit a message."""
    return ", ".join(excerpt(as_text(cell), 30) for cell in cells[:40] if cell is not None)


@dataclass
class Columns:
    """Finds the columns for each role, as indices, from their `names` and a `sample` of rows."""

    source: Source
    names: list[str]
    sample: list[Row]

    def text(self) -> list[int]:
        """The columns that hold the text."""
        if self.source.format in ("folder", "fasttext", "lines"):
            return [self.names.index("text")]
        if found := self.stated("text"):
            return found
        free = self.free([])
        # A column called "source" or "input" may hold anything, so its content has a say.
        wordy = list(filter(self.is_prose, free))
        prose = [i for i in wordy if len(self.values(i)) > len(self.sample) / 2]
        named = self.usual(TEXT[:1], free) or self.usual(TEXT, prose)
        likely = prose or self.usual(TEXT, free) or (free if len(free) == 1 else wordy)
        found = self._only(named or likely, "text")
        lacks_several = len(self.source.options.remembered.get("text_columns", ())) > 1
        is_guess = lacks_several or (not named and len(free) > 1)
        return self.announced(found, "text") if is_guess else found

    def target(self, text: list[int], tiers: Sequence[set[str]]) -> list[int]:
        """The column of right answers, which is usually named as in `tiers`."""
        others = [i for i in self.free(text) if self.names[i].strip()]
        if named := self.stated("label") or self.usual(tiers, others):
            return self._only(named, "label")
        if len(others) == 1:
            return others
        return self.announced(self._only(self.categorical(others), "label"), "label")

    def named_labels(self) -> list[int]:
        """The label columns that are stated or have a usual name; none in a plain pool."""
        return self.stated("label") or self.usual(LABEL, self.free([]))

    def stated(self, role: str) -> list[int]:
        """The user's columns for "text" or "label", or else the training file's, if any is here."""
        options = self.source.options
        given = options.text_column if role == "text" else options.label_column
        remembered = options.remembered.get(f"{role}_columns", ())
        absent = [name for name in remembered if not self.matching(name)]
        if not given and 0 < len(absent) < len(remembered):
            raise UserError(
                f"{self.source.name} lacks {listing(absent)}, a {role} column in training."
                + options.hint("To use others", f"{role}_column", "NAME")
            )
        return [i for name in given or (() if absent else remembered) for i in self.named(name)]

    def named(self, name: str) -> list[int]:
        """The one column that the user calls `name`, which may be its number from 1."""
        numbered = [int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(self.names) else []
        if len(found := self.matching(name) or numbered) != 1:
            amount = "more than one" if found else "no"
            raise UserError(
                f"{self.source.name} has {amount} column {name!r}. Give its name or number. "
                f"Its columns are {listing(self.names)}."
            )
        return found

    def matching(self, name: str) -> list[int]:
        """The columns called `name`, exactly or else apart from case and spacing."""
        exact = [i for i, column in enumerate(self.names) if column == name]
        return exact or [i for i, column in enumerate(self.names) if plain(column) == plain(name)]

    def free(self, taken: list[int]) -> list[int]:
        """The columns that are neither `taken` nor stated to have another role."""
        options = self.source.options
        others = (options.group_column, options.time_column, options.split_column or "split")
        stated = [*options.label_column, *filter(None, others)]
        taken = taken + [i for name in stated for i in self.matching(name)]
        return [i for i in range(len(self.names)) if i not in taken]

    def usual(self, tiers: Sequence[set[str]], among: list[int]) -> list[int]:
        """The columns whose names are in the first of `tiers` that has any."""
        matches = ([i for i in among if plain(self.names[i]) in tier] for tier in tiers)
        return next(filter(None, matches), [])

    def categorical(self, among: list[int]) -> list[int]:
        """The columns that repeat a few values."""
        return [i for i in among if 1 < len(self.values(i)) <= len(self.sample) / 2]

    def values(self, column: int) -> set[str]:
        """The distinct cells of a column in the sample."""
        return {as_text(row[column]).strip() for row in self.sample}

    def is_prose(self, column: int) -> bool:
        """Whether a column's cells have several words."""
        return sum(count_words(row[column]) for row in self.sample) > 2.5 * len(self.sample)

    def listing(self, columns: list[int]) -> str:
        """The names of `columns`, for a message."""
        return listing([self.names[i] for i in columns])

    def announced(self, found: list[int], role: str) -> list[int]:
        """`found`, after saying that it was chosen by its content."""
        remedy = self.source.options.hint("To change that", f"{role}_column", "NAME")
        say(f"{self.source.name}: the {role} is taken from {self.listing(found)}.{remedy}")
        return found

    def _only(self, found: list[int], role: str) -> list[int]:
        if len(found) != 1:
            hint = self.source.options.hint
            raise UserError(
                f"{self.source.name}: can't tell which column holds the {role}. Its columns are "
                f"{listing(self.names)}."
                + hint("Give its name or number", f"{role}_column", "NAME")
                + hint("Or give several", f"{role}_column", ["A", "B"])
            )
        return found
