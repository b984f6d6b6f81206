"""The edits that apply at one place in a token, for both compiled searches."""

from typing import Any

import numpy as np

from altitude_ranker.language.spelling import Array
from framework import compiled

REPEAT = 1.0  # the cost of typing a letter more often than it is meant
SWAP = 8.0
COMMON = 6.4  # dearer edits are tried only toward known words
WIDEST = 6  # of what a rule writes


@compiled
def room_for_edits(channel: Any) -> tuple[Array, Array, Array]:
    """The arrays that `edits_at` fills."""
    room = len(channel[0]) + len(channel[-1]) + 3
    return np.empty(room, np.int64), np.empty((room, WIDEST), np.uint8), np.empty(room)


@compiled
def edits_at(
    token: Array,
    position: int,
    channel: Any,
    open_ended: bool,
    lengths: Array,
    written: Array,
    prices: Array,
) -> int:
    """List how many symbols each edit takes, what it writes (padded with 0), and its cost.

    An `open_ended` search gets the common edits, single letters' among them, after a plain copy.
    Returns the number of edits.
    """
    single, starts, typed, meant, costs = channel
    symbol, count = token[position], 0
    following = token[position + 1] if position + 1 < len(token) else 0

    def add(length: int, first: int, second: int, price: float) -> None:
        nonlocal count
        for i in range(WIDEST):
            written[count, i] = 0
        lengths[count], written[count, 0], written[count, 1] = length, first, second
        prices[count] = price
        count += 1

    if open_ended:
        add(1, symbol, 0, 0.0)
        for other in range(3, len(single)):
            if other != symbol and single[symbol, other] < COMMON:
                add(1, other, 0, single[symbol, other])
    elif 0 < position < len(token) - 2:
        add(2, following, symbol, SWAP)
    dropping = single[symbol, 0]
    if position and symbol == token[position - 1]:  # a run is charged once, at its end
        dropping = REPEAT if symbol != following else 0.1
    if dropping < COMMON or not open_ended:
        add(1, 0, 0, dropping)
    for second in range(0, following + 1, max(following, 1)):  # the symbol alone, then the pair
        pair = symbol * len(single) + second
        for rule in range(starts[pair], starts[pair + 1]):
            length, most = 1, min(WIDEST, len(token) - position)
            while length < most and typed[rule, length] == token[position + length]:
                length += 1
            applies = length == WIDEST or typed[rule, length] == 0
            if applies and (costs[rule] < COMMON or not open_ended):
                lengths[count], prices[count] = length, costs[rule]
                for i in range(WIDEST):
                    written[count, i] = meant[rule, i]
                count += 1
    return count
