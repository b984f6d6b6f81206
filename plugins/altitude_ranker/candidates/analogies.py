"""How often an edit was the right one, among the training words that it could have applied to.

The channel asks how a word gets mistyped. This asks the reverse, what a typed ending or cluster
tends to stand for, and so also learns which edits are common but seldom wanted.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping

from rapidfuzz.distance import Postfix, Prefix

from altitude_ranker.features.columns import ABSENT
from altitude_ranker.language.spelling import END, START

Edit = tuple[str, str]  # typed and meant, in which START and END mark a word's edges
CONTEXTS = ("right", "left", "both", "wide")  # a letter on that side; wide has two on the left
COLUMNS = tuple(f"edit.{name}_{figure}" for name in CONTEXTS for figure in ("count", "rate"))
LONGEST = 4  # of what an edit takes or writes
WIDEST = LONGEST + 3  # with its context
LEAST_RATE = 0.15  # of an edit that is tried on new words
_UNSEEN = [(0, ABSENT)] * len(CONTEXTS)
_UNRELATED = [ABSENT] * len(COLUMNS)


class Analogies:
    """Counts over the distinct tokens of training.

    Args:
        spellings: Each token's gold spellings.
        words: The known words. Where an edit would give no word, it had no chance.
    """

    def __init__(self, spellings: Mapping[str, Mapping[str, int]], words: Container[str]) -> None:
        made = Counter(
            e for t, gold in spellings.items() for spelling in gold for e in set(edits(t, spelling))
        )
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
        self._rates = {edit: (n, n / (chances[edit] + 1)) for edit, n in made.items()}
        self._affixes = defaultdict(list)
        for (typed, meant), (count, rate) in sorted(self._rates.items()):
            if count > 1 and rate > LEAST_RATE and len(typed) > 2:
                self._affixes[typed].append((meant, rate))

    def row(self, token: str, spelling: str) -> list[float]:
        """The values of `COLUMNS` for the edit from `token` to `spelling`."""
        if not (found := edits(token, spelling)):
            return _UNRELATED
        right, left, both, wide = map(self._rates.get, found, _UNSEEN)
        return [*right, *left, *both, *wide]

    def spellings(self, token: str) -> Iterator[tuple[float, str]]:
        """What `token` becomes if its start or end changes as others' did, with the edit's rate."""
        word = f"{START}{token}{END}"
        for size in range(3, min(WIDEST, len(token) - 1) + 1):
            for meant, rate in self._affixes.get(word[:size], ()):
                yield rate, f"{meant}{word[size:]}"[1:-1]
            for meant, rate in self._affixes.get(word[-size:], ()):
                yield rate, f"{word[:-size]}{meant}"[1:-1]


def edits(token: str, spelling: str) -> list[Edit]:
    """Where `token` and `spelling` differ, in each of `CONTEXTS`, unless that span is long."""
    start = Prefix.similarity(token, spelling)
    shared = Postfix.similarity(token[start:], spelling[start:])
    if token == spelling or max(len(token), len(spelling)) - start - shared > LONGEST:
        return []
    typed, meant = f"{START}{token}{END}", f"{START}{spelling}{END}"
    before, after = max(start - 1, 0), -shared or None
    return [
        (typed[start + 1 : after], meant[start + 1 : after]),
        (typed[start : -shared - 1], meant[start : -shared - 1]),
        (typed[start:after], meant[start:after]),
        (typed[before:after], meant[before:after]),
    ]
