"""A character model of the language, and the strings that it favours near a token."""

from typing import Any

import numpy as np
from numba import njit

from altitude_ranker.candidates.edits import WIDEST, edits_at, room_for_edits
from altitude_ranker.language.spelling import LONGEST, Array
from framework import compiled

ORDER = 5
SMOOTHING = 5.0
TABLE_BITS = 21
BEAM = 4
BEAM_MARGIN = 8.0
ROOM = LONGEST + 16


@njit(inline="always")
def _slot(history: int, back: int, symbol: int) -> int:
    """Where the last `back` symbols of `history`, a byte each, and then `symbol` are counted."""
    key = (history & (1 << 8 * back) - 1) << 12 | back << 9 | symbol
    return key * 0x2545F4914F6CDD1D >> 40 & (1 << TABLE_BITS) - 1


@compiled
def count_characters(symbols: Array, offsets: Array) -> Array:
    """Hashed counts of every history of under ORDER symbols, and of each symbol that follows it."""
    counts = np.zeros(1 << TABLE_BITS, np.float32)
    for word in range(len(offsets) - 1):
        history = 1
        for position in range(offsets[word] + 1, offsets[word + 1]):
            for back in range(min(ORDER, position - offsets[word] + 1)):
                counts[_slot(history, back, 256)] += 1
                counts[_slot(history, back, symbols[position])] += 1
            history = (history << 8 | symbols[position]) & 0xFFFFFFFFFF
    return counts


@njit(inline="always")
def _symbol_cost(counts: Array, history: int, length: int, symbol: int) -> float:
    """−log P(symbol | history), each history's estimate smoothed toward the next shorter one's."""
    probability = 0.01
    for back in range(min(ORDER, length + 1)):
        chances = counts[_slot(history, back, 256)]
        seen = min(counts[_slot(history, back, symbol)], chances)
        probability = (seen + SMOOTHING * probability) / (chances + SMOOTHING)
    return float(-np.log(probability))


@compiled
def surprisal(symbols: Array, offsets: Array, counts: Array) -> Array:
    """For each word, the model's cost: in all, and of its least expected symbol."""
    costs = np.zeros((len(offsets) - 1, 2))
    for word in range(len(costs)):
        history = 1
        for position in range(offsets[word] + 1, offsets[word + 1]):
            cost = _symbol_cost(counts, history, position - offsets[word], symbols[position])
            costs[word, 0], costs[word, 1] = costs[word, 0] + cost, max(costs[word, 1], cost)
            history = (history << 8 | symbols[position]) & 0xFFFFFFFFFF
    return costs


@compiled
def rewrite(symbols: Array, offsets: Array, counts: Array, channel: Any) -> tuple[Array, Array]:
    """The likeliest strings that common edits lead to, known words or not, by a beam search.

    Returns their symbols, (tokens, BEAM, ROOM), and (tokens, BEAM, [total cost, cost of edits]).
    """
    strings = np.zeros((len(offsets) - 1, BEAM, ROOM), np.uint8)
    costs = np.zeros((len(strings), BEAM, 2))
    lengths, written, prices = room_for_edits(channel)
    for number in range(len(strings)):
        token = symbols[offsets[number] : offsets[number + 1]]
        outputs = np.zeros((len(token) + 1, BEAM, ROOM), np.uint8)
        sizes, histories = np.zeros((2, len(token) + 1, BEAM), np.int64)
        totals, edits = np.full(sizes.shape, np.inf), np.zeros(sizes.shape)
        totals[0, 0] = 0
        for position in range(len(token)):
            for edit in range(edits_at(token, position, channel, True, lengths, written, prices)):
                goal = position + lengths[edit]
                for beam in range(BEAM):
                    slot, best = 0, np.inf
                    for i in range(BEAM):
                        slot = i if totals[goal, i] > totals[goal, slot] else slot
                        best = min(best, totals[goal, i])
                    limit = min(totals[goal, slot], best + BEAM_MARGIN)
                    total = totals[position, beam] + prices[edit]
                    size, history = sizes[position, beam], histories[position, beam]
                    for i in range(WIDEST):
                        if written[edit, i] == 0 or total >= limit:
                            break
                        if size:
                            total += _symbol_cost(counts, history, size, written[edit, i])
                        size, history = size + 1, (history << 8 | written[edit, i]) & 0xFFFFFFFFFF
                    if total >= limit or size > ROOM:
                        continue
                    # Strings that end alike go on alike, so only the better one stays.
                    for i in range(BEAM):
                        if histories[goal, i] == history and sizes[goal, i] == size:
                            slot = i
                    if total < totals[goal, slot]:
                        start = sizes[position, beam]
                        for i in range(start):
                            outputs[goal, slot, i] = outputs[position, beam, i]
                        for i in range(start, size):
                            outputs[goal, slot, i] = written[edit, i - start]
                        sizes[goal, slot], histories[goal, slot] = size, history
                        totals[goal, slot] = total
                        edits[goal, slot] = edits[position, beam] + prices[edit]
        order = np.argsort(totals[-1], kind="mergesort")
        for rank in range(BEAM):
            strings[number, rank] = outputs[-1, order[rank]]
            costs[number, rank] = totals[-1, order[rank]], edits[-1, order[rank]]
    return strings, costs
