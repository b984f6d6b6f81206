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
from framework.formats.reading.cells import BITS, Row, as_text, count_words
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
_HEADINGS = {"subject", "title", "headline", "summary"}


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
        options = self.source.options
        if self.source.format in ("folder", "fasttext", "lines"):
            return [self.names.index("text")]
        if found := self._stated(options.text_column, "text"):
            return found
        free = self._free([])
        # A column called "source" or "input" may hold anything, so its content has a say.
        wordy = list(filter(self._is_prose, free))
        prose = [i for i in wordy if not self._repeats(i)]
        named = self._usual(TEXT[:1], free) or self._usual(TEXT, prose)
        likely = prose or self._usual(TEXT, free) or (free if len(free) == 1 else wordy)
        found = self._only(named or likely, "text")
        if (not named and len(free) > 1) or len(options.remembered.get("text_columns", ())) > 1:
            self._announce(found, "text")
        return found

    def target(self, text: list[int], tiers: Sequence[set[str]], several: bool) -> list[int]:
        """The column of right answers, usually named as in `tiers`; or `several` of 0 and 1."""
        stated = self._stated(self.source.options.label_column, "label")
        others = [i for i in self._free(text) if self.names[i].strip()]
        varying = [i for i in others if len(self._values(i)) > 1]
        bits = [i for i in others if {v.casefold() for v in self._values(i)} <= BITS.keys()]
        one_hot = several and len({*bits} & {*varying}) > 1
        if several and stated:
            found = stated
        elif named := stated or self._usual(tiers, others):
            found = self._only(named, "label")
            if one_hot and found[0] in bits:  # which may be one label of several, such as "topic"
                self._announce(found, "label")
        elif len(others) == 1:
            found = others
        else:
            repeating = list(filter(self._repeats, varying))
            found = bits if one_hot and {*repeating} <= {*bits} else self._only(repeating, "label")
            self._announce(found, "label")
        if set(found) & set(text):
            raise UserError(f"{self.source.name}: the text and the label can't be the same column.")
        return found

    def named_labels(self) -> list[int]:
        """The label columns that are stated or have a usual name; none in a plain pool."""
        stated = self._stated(self.source.options.label_column, "label")
        return stated or self._usual(LABEL, self._free([]))

    def mention_other_text(self, text: list[int], target: list[int]) -> None:
        """Say how to use further columns of text, unless the user has chosen."""
        options = self.source.options
        others = [
            i
            for i in self._free(text + target)
            if self._is_prose(i) or plain(self.names[i]) in _HEADINGS
        ]
        if others and not options.text_column and not options.remembered.get("text_columns"):
            both = [self.names[i] for i in sorted(text + others)]
            remedy = options.hint("To use it too", "text_column", both)
            say(f"{self.source.name} has more text in {self.listing(others)}.{remedy}")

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

    def listing(self, columns: list[int]) -> str:
        """The names of `columns`, for a message."""
        return listing([self.names[i] for i in columns])

    def _stated(self, given: Sequence[str], role: str) -> list[int]:
        """The columns `given`, or else the training file's, if this table has any of those."""
        remembered = self.source.options.remembered.get(f"{role}_columns", ())
        absent = [name for name in remembered if not self.matching(name)]
        if not given and 0 < len(absent) < len(remembered):
            raise UserError(
                f"{self.source.name} lacks {listing(absent)}, a {role} column in training."
                + self.source.options.hint("To use others", f"{role}_column", "NAME")
            )
        return [i for name in given or (() if absent else remembered) for i in self.named(name)]

    def matching(self, name: str) -> list[int]:
        """The columns called `name`, exactly or else apart from case and spacing."""
        exact = [i for i, column in enumerate(self.names) if column == name]
        return exact or [i for i, column in enumerate(self.names) if plain(column) == plain(name)]

    def _free(self, taken: list[int]) -> list[int]:
        options = self.source.options
        others = (options.group_column, options.time_column, options.split_column or "split")
        stated = [*options.label_column, *filter(None, others)]
        taken = taken + [i for name in stated for i in self.matching(name)]
        return [i for i in range(len(self.names)) if i not in taken]

    def _usual(self, tiers: Sequence[set[str]], among: list[int]) -> list[int]:
        matches = ([i for i in among if plain(self.names[i]) in tier] for tier in tiers)
        return next(filter(None, matches), [])

    def _values(self, column: int) -> set[str]:
        return {as_text(row[column]).strip() for row in self.sample}

    def _repeats(self, column: int) -> bool:
        return len(self._values(column)) <= len(self.sample) / 2

    def _is_prose(self, column: int) -> bool:
        return sum(count_words(row[column]) for row in self.sample) > 2.5 * len(self.sample)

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

    def _announce(self, found: list[int], role: str) -> None:
        remedy = self.source.options.hint("To change that", f"{role}_column", "NAME")
        say(f"{self.source.name}: the {role} is taken from {self.listing(found)}.{remedy}")
