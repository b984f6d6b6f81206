"""How often an edit was the right one, among the training words that it could have applied to.

The channel asks how a word gets mistyped. This asks the reverse, what a typed ending or cluster
tends to stand for, and so also learns which edits are common but seldom wanted.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from altitude_ranker.features.columns import ABSENT, Features
from altitude_ranker.language.spelling import END, START, Array, framed, hashed

Edit = tuple[str, str]  # typed and meant, in which START and END mark a word's edges
CONTEXTS = {"right": (0, 1), "left": (1, 0), "both": (1, 1), "wide": (2, 1)}  # letters on each side
COLUMNS = tuple(f"edit.{name}_{figure}" for name in CONTEXTS for figure in ("count", "rate"))
LONGEST = 4  # of what an edit takes or writes
WIDEST = LONGEST + 3  # with its context
LEAST_RATE = 0.15  # of an edit that is tried on new words


class Analogies:
    """Counts over the distinct tokens of training.

    Args:
        spellings: Each token's gold spellings.
        words: The known words. Where an edit would give no word, it had no chance.
    """

    def __init__(self, spellings: Mapping[str, Mapping[str, int]], words: Container[str]) -> None:
        pairs = ((token, spelling) for token, gold in spellings.items() for spelling in gold)
        made = Counter(edit for pair in pairs for edit in _edits(*pair))
        options = defaultdict(list)
        for typed, meant in made:
            options[typed].append(meant)
        chances: Counter[Edit] = Counter()
        for token, gold in spellings.items():
            word = f"{START}{token}{END}"
            for start in range(len(word)):
                for end in range(start + 1, min(start + WIDEST, len(word)) + 1):
                    for meant in options.get(word[start:end], ()):
                        spelling = f"{word[:start]}{meant}{word[end:]}"[1:-1]
                        if spelling in gold or spelling in words:
                            chances[word[start:end], meant] += 1
        rates = {edit: (n, n / (chances[edit] + 1)) for edit, n in sorted(made.items())}
        codes, offsets = framed([side for edit in rates for side in edit])
        sides = hashed(codes, offsets[:-1] + 1, offsets[1:] - 1)
        self._keys, order = np.unique(3 * sides[::2] + sides[1::2], return_index=True)
        self._figures = np.reshape(list(rates.values()), (-1, 2))[order]
        self._affixes = defaultdict(list)
        for (typed, meant), (count, rate) in rates.items():
            if count > 1 and rate > LEAST_RATE and len(typed) > 2:
                self._affixes[typed].append((meant, rate))

    def features(self, spellings: list[str], own: Array, prefix: Array, suffix: Array) -> Features:
        """How often the edit that gives each of `spellings` was made, and how often it was right.

        Its token is the spelling at `own`, with which it shares a `prefix` and a `suffix` so long.
        """
        codes, offsets = framed(spellings)
        starts, ends = offsets[:-1], offsets[1:]
        lengths = ends - starts - 2
        suffix = np.minimum(suffix, np.minimum(lengths, lengths[own]) - prefix)
        span = np.maximum(lengths, lengths[own]) - prefix - suffix
        figures = np.full((len(spellings), len(CONTEXTS), 2), ABSENT)
        is_short = (span > 0) & (span <= LONGEST)
        figures[is_short, :, 0] = 0
        for column, (left, right) in enumerate(CONTEXTS.values()) if len(self._keys) else ():
            head, tail = np.maximum(prefix + 1 - left, 0), suffix + 1 - right
            keys = 3 * hashed(codes, starts[own] + head, ends[own] - tail)
            keys += hashed(codes, starts + head, ends - tail)
            at = self._keys.searchsorted(keys) % len(self._keys)
            is_seen = is_short & (self._keys[at] == keys)
            figures[is_seen, column] = self._figures[at[is_seen]]
        return Features(COLUMNS, figures.reshape(-1, len(COLUMNS)))

    def spellings(self, token: str) -> Iterator[tuple[float, str]]:
        """What `token` becomes if its start or end changes as others' did, with the edit's rate."""
        word = f"{START}{token}{END}"
        for size in range(3, min(WIDEST, len(token) - 1) + 1):
            for meant, rate in self._affixes.get(word[:size], ()):
                yield rate, f"{meant}{word[size:]}"[1:-1]
            for meant, rate in self._affixes.get(word[-size:], ()):
                yield rate, f"{word[:-size]}{meant}"[1:-1]


def _edits(token: str, spelling: str) -> set[Edit]:
    """Where `token` and `spelling` differ, in each of `CONTEXTS`, unless that span is long."""
    prefix = Prefix.similarity(token, spelling)
    suffix = Postfix.similarity(token[prefix:], spelling[prefix:])
    if not 0 < max(len(token), len(spelling)) - prefix - suffix <= LONGEST:
        return set()
    typed, meant = f"{START}{token}{END}", f"{START}{spelling}{END}"
    parts = (slice(max(prefix + 1 - a, 0), b - suffix - 1 or None) for a, b in CONTEXTS.values())
    return {(typed[part], meant[part]) for part in parts}
