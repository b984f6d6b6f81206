"""What an epoch of each network consists of.

The literal recipe shows every token in every epoch. Nine tenths of that is repetition or words that
stay as they are, so the fast one shows each distinct pair with a weight, and the few tokens that
ever change several times.
"""

from collections import Counter
from typing import NamedTuple

from framework import is_protected

Pairs = Counter[tuple[str, str]]


class Example(NamedTuple):
    """A token, its gold spelling, and its weight in the loss."""

    token: str
    gold: str
    weight: float


def counted(pairs: Pairs) -> list[Example]:
    """Each distinct pair once, weighted by its count."""
    return [Example(token, gold, count) for (token, gold), count in pairs.items()]


def literal(pairs: Pairs) -> list[Example]:
    """Each pair as often as it occurs."""
    return [Example(token, gold, 1.0) for token, gold in pairs.elements()]


def unprotected(pairs: Pairs) -> Pairs:
    """The normalizer only makes gibberish of hashtags, mentions and URLs, so it isn't shown any."""
    return Counter({pair: count for pair, count in pairs.items() if not is_protected(pair[0])})


def distinct(pairs: Pairs, repeats: int, only_when_flagged: bool = False) -> list[Example]:
    """A token seen n times weighs √n, shared among its spellings as they were seen.

    Rare tokens gain weight, and each token's commonest spelling stays the likeliest. A normalizer
    that runs `only_when_flagged` needn't learn that a token which sometimes changes may also stay.
    """
    changing = {token for token, gold in pairs if token != gold}
    if only_when_flagged:
        pairs = Counter({(t, g): n for (t, g), n in pairs.items() if t != g or t not in changing})
    totals: Counter[str] = Counter()
    for (token, _), count in pairs.items():
        totals[token] += count
    return [
        Example(token, gold, count / totals[token] ** 0.5)
        for (token, gold), count in pairs.items()
        for _ in range(repeats if token in changing else 1)
    ]
