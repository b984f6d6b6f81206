"""The noisy channel: what each edit costs, −log P(as typed | as meant), learned from the pairs.

Besides edits of one letter it has rules for several, with a letter of context on either side, as in
Brill and Moore (2000). An edit that training never showed keeps a fallback cost.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from altitude_ranker.candidates.edits import WIDEST
from altitude_ranker.language.counts import Counts
from altitude_ranker.language.spelling import END, START, Alphabet, Array, squeezed, unaccented

ANY_EDIT = 9.0
ACCENT = 5.0
VOWEL = 6.5
NEVER = 99.0
_LONGEST_RULE = WIDEST - 2
_DISCOUNT = 0.6  # a rule seen once is mostly chance


@dataclass
class Channel:
    """The cost of each edit in nats."""

    rules: dict[str, float]  # "typed<tab>meant", in which START and END mark a word's edges

    @classmethod
    def learn(cls, counts: Counts) -> "Channel":
        """From `counts`. Each distinct pair counts once, since the channel is for new words."""
        seen: Counter[tuple[str, str]] = Counter()
        chances: Counter[str] = Counter()
        pairs = [(token, spelling) for token, gold in counts.forms.items() for spelling in gold]
        for token, spelling in pairs:
            related = Levenshtein.distance(squeezed(token), spelling) <= 0.7 * len(spelling)
            if token != spelling and related:
                typed = f"{START}{squeezed(token, 2)}{END}"
                seen.update(set(_edits(typed, f"{START}{spelling}{END}")))
        wanted = {meant for _, meant in seen}
        for _, spelling in pairs:
            word = f"{START}{spelling}{END}"
            parts = (
                word[i : i + n] for n in range(_LONGEST_RULE + 3) for i in range(len(word) - n + 1)
            )
            chances.update(filter(wanted.__contains__, parts))
        costs = {
            f"{typed}\t{meant}": -math.log((count - _DISCOUNT) / (chances[meant] + 10))
            for (typed, meant), count in sorted(seen.items())
        }
        return cls({rule: round(cost, 2) for rule, cost in costs.items() if cost < ANY_EDIT})

    def tables(self, alphabet: Alphabet) -> tuple[Array, ...]:
        """For the searches: the costs of single edits [typed, meant], with 0 for nothing; then the
        longer rules, sorted: where those of each first two symbols start, both sides, and costs.
        """
        index = {symbol: i for i, symbol in enumerate(alphabet.symbols)} | {"": 0}
        bases = np.array([unaccented(symbol) for symbol in alphabet.symbols])
        single = np.where(bases[:, None] == bases, ACCENT, ANY_EDIT).astype(np.float32)
        single[0, np.isin(bases, list("aeiou'"))] = VOWEL
        single[1:3], single[:, 1:3] = NEVER, NEVER
        longer = []
        for rule, cost in self.rules.items():
            typed, meant = rule.split("\t")
            if typed in index and meant in index:
                single[index[typed], index[meant]] = min(cost, single[index[typed], index[meant]])
            elif typed and all(symbol in index for symbol in typed + meant):
                sides = ([index[c] for c in side.ljust(WIDEST, "\0")] for side in (typed, meant))
                longer.append((*sides, cost))
        longer.sort()
        typed_sides, meant_sides = (
            np.array([rule[side] for rule in longer], np.uint8).reshape(-1, WIDEST)
            for side in (0, 1)
        )
        pairs = typed_sides[:, :2] @ np.array([len(single), 1])
        starts = np.searchsorted(pairs, np.arange(single.size + 1))
        costs = np.array([rule[2] for rule in longer], np.float32)
        return single, starts, typed_sides, meant_sides, costs


def _edits(typed: str, meant: str) -> Iterator[tuple[str, str]]:
    """Each stretch in which the two differ: bare, and with the letter before, after, or both."""
    matches = [b for b in Levenshtein.opcodes(typed, meant) if b.tag == "equal"]
    for before, after in itertools.pairwise(matches):
        i, j, k, m = before.src_end, after.src_start, before.dest_end, after.dest_start
        if max(j - i, m - k) <= _LONGEST_RULE:
            for left, right in ((0, 0), (1, 0), (0, 1), (1, 1)):
                yield typed[i - left : j + right], meant[k - left : m + right]
        if j - i == m - k > 1:  # letters side by side may have been mistyped one by one
            yield from ((a, b) for a, b in zip(typed[i:j], meant[k:m], strict=True) if a != b)
