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
def edits_at(
    token: Array, position: int, channel: Any, open_ended: bool
) -> tuple[Array, Array, Array]:
    """How many symbols each edit takes, what it writes (padded with 0), and its cost.

    An `open_ended` search gets the common edits, single letters' among them, after a plain copy.
    """
    single, starts, typed, meant, costs = channel
    symbol = token[position]
    room = starts[symbol + 1] - starts[symbol] + 3 + (len(single) if open_ended else 0)
    lengths, written, prices = (
        np.ones(room, np.int64),
        np.zeros((room, WIDEST), np.uint8),
        np.zeros(room),
    )
    count = 0
    if open_ended:
        written[0, 0], count = symbol, 1
        for other in range(3, len(single)):
            if other != symbol and single[symbol, other] < COMMON:
                written[count, 0], prices[count] = other, single[symbol, other]
                count += 1
    elif 0 < position < len(token) - 2:
        written[0, 0], written[0, 1], lengths[0], prices[0] = token[position + 1], symbol, 2, SWAP
        count = 1
    dropping = single[symbol, 0]
    if position and symbol == token[position - 1]:  # a run is charged once, at its end
        dropping = REPEAT if symbol != token[position + 1] else 0.1
    if dropping < COMMON or not open_ended:
        prices[count] = dropping
        count += 1
    for rule in range(starts[symbol], starts[symbol + 1]):
        length = 1
        while (
            length < min(WIDEST, len(token) - position)
            and typed[rule, length] == token[position + length]
        ):
            length += 1
        if (length == WIDEST or typed[rule, length] == 0) and (
            costs[rule] < COMMON or not open_ended
        ):
            lengths[count], prices[count] = length, costs[rule]
            for i in range(WIDEST):
                written[count, i] = meant[rule, i]
            count += 1
    return lengths[:count], written[:count], prices[:count]
