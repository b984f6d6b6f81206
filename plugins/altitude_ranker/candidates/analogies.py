"""How often an edit was the right one, among the training words that it could have applied to.

The channel asks how a word gets mistyped. This asks the reverse, what a typed ending or cluster
tends to stand for, and so also learns which edits are common but seldom wanted.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping

import numpy as np
from rapidfuzz.distance import Postfix, Prefix
from rapidfuzz.process import cpdist

from altitude_ranker.features.columns import ABSENT, Features, looked_up, mapped
from altitude_ranker.language.spelling import END, START

CONTEXTS = ("right", "left", "both", "wide")  # a letter on that side; wide has two on the left
COLUMNS = tuple(f"edit.{name}_{figure}" for name in CONTEXTS for figure in ("count", "rate"))
LONGEST = 4  # of what an edit takes or writes
WIDEST = LONGEST + 3  # with its context
LEAST_RATE = 0.15  # of an edit that is tried on new words
_UNRELATED, _UNSEEN = (ABSENT, ABSENT), (0, ABSENT)  # a count and a rate


class Analogies:
    """Counts over the distinct tokens of training.

    Args:
        spellings: Each token's gold spellings.
        words: The known words. Where an edit would give no word, it had no chance.
    """

    def __init__(self, spellings: Mapping[str, Mapping[str, int]], words: Container[str]) -> None:
        pairs = [(token, spelling) for token, gold in spellings.items() for spelling in gold]
        _, found = edits([token for token, _ in pairs], [spelling for _, spelling in pairs])
        made = Counter(_sides(edit) for each in zip(*found, strict=True) for edit in set(each))
        options = defaultdict(list)
        for typed, meant in made:
            options[typed].append(meant)
        chances: Counter[tuple[str, str]] = Counter()
        for token, gold in spellings.items():
            word = f"{START}{token}{END}"
            for start in range(len(word)):
                for end in range(start + 1, min(start + WIDEST, len(word)) + 1):
                    for meant in options.get(word[start:end], ()):
                        spelling = f"{word[:start]}{meant}{word[end:]}"[1:-1]
                        if spelling in gold or spelling in words:
                            chances[word[start:end], meant] += 1
        rates = {edit: (n, n / (chances[edit] + 1)) for edit, n in sorted(made.items())}
        self._numbers = {"\t".join(edit): i for i, edit in enumerate(rates, 2)}
        self._figures = np.array([_UNRELATED, _UNSEEN, *rates.values()], np.float32)
        self._affixes = defaultdict(list)
        for (typed, meant), (count, rate) in rates.items():
            if count > 1 and rate > LEAST_RATE and len(typed) > 2:
                self._affixes[typed].append((meant, rate))

    def features(self, tokens: list[str], spellings: list[str]) -> Features:
        """How often the edit from each of `tokens` to its one of `spellings` was made and right."""
        numbers = np.zeros((len(tokens), len(CONTEXTS)), np.int64)
        rows, found = edits(tokens, spellings)
        for column, each in enumerate(found):
            numbers[rows, column] = looked_up(self._numbers, each, 1, np.int64)
        return Features(COLUMNS, self._figures[numbers].reshape(-1, len(COLUMNS)))

    def spellings(self, token: str) -> Iterator[tuple[float, str]]:
        """What `token` becomes if its start or end changes as others' did, with the edit's rate."""
        word = f"{START}{token}{END}"
        for size in range(3, min(WIDEST, len(token) - 1) + 1):
            for meant, rate in self._affixes.get(word[:size], ()):
                yield rate, f"{meant}{word[size:]}"[1:-1]
            for meant, rate in self._affixes.get(word[-size:], ()):
                yield rate, f"{word[:-size]}{meant}"[1:-1]


def edits(tokens: list[str], spellings: list[str]) -> tuple[list[int], list[list[str]]]:
    """The pairs of `tokens` and `spellings` that differ little, and their edits by `CONTEXTS`.

    An edit is what was typed, a tab, and what was meant. START and END mark a word's edges.
    """
    prefix, suffix = (
        cpdist(tokens, spellings, scorer=scorer, dtype=np.int64)
        for scorer in (Prefix.similarity, Postfix.similarity)
    )
    lengths = np.array([mapped(len, tokens), mapped(len, spellings)])
    suffix = np.minimum(suffix, lengths.min(axis=0) - prefix)
    span = lengths.max(axis=0) - prefix - suffix
    rows = np.flatnonzero((span > 0) & (span <= LONGEST))
    found: list[list[str]] = [[] for _ in CONTEXTS]
    right, left, both, wide = (each.append for each in found)
    for row, start, shared in zip(
        rows.tolist(), prefix[rows].tolist(), suffix[rows].tolist(), strict=True
    ):
        word = f"{START}{tokens[row]}{END}"
        typed, meant = word[start + 1 : -shared - 1], spellings[row][start : -shared or None]
        far, before, after = word[start - 1 : start], word[start], word[-shared - 1]
        right(f"{typed}{after}\t{meant}{after}")
        left(f"{before}{typed}\t{before}{meant}")
        both(f"{before}{typed}{after}\t{before}{meant}{after}")
        wide(f"{far}{before}{typed}{after}\t{far}{before}{meant}{after}")
    return rows.tolist(), found


def _sides(edit: str) -> tuple[str, str]:
    typed, _, meant = edit.partition("\t")
    return typed, meant
