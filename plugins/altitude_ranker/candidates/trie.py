"""The known words that a token is a few likely edits from. Costs are in nats; words are framed."""

from typing import Any

import numpy as np
from numba import njit

from altitude_ranker.candidates.edits import WIDEST, edits_at, room_for_edits
from altitude_ranker.language.spelling import LONGEST, Array
from framework import compiled

LONG_TOKEN = 7  # symbols with its frame, beyond which two edits are tried
NEIGHBOUR_MARGIN = 4.0
PLAIN_SWAP = 6.5  # of two letters
# A search waits mostly for memory, so a node tells enough to reject it without reading further.
NODE = np.dtype(
    [
        ("children", np.int32),  # where they start; the next node's is where they end
        ("cheapest", np.float32),  # the cost of the likeliest word below
        ("follows", np.uint32),  # the `_bit` of each child's symbol
        ("symbol", np.uint8),
        ("shortest", np.uint8),  # the fewest symbols from here to the end of a word
        ("longest", np.uint8),
    ],
    align=True,
)


@compiled
def build_trie(symbols: Array, offsets: Array, costs: Array) -> tuple[Array, Array]:
    """The `NODE`s of sorted words, breadth first, and the first word below each."""
    nodes = np.zeros(len(symbols) + 2, NODE)
    first, last, depth = np.zeros((3, len(nodes)), np.int32)
    last[0], count, node = len(costs), 1, 0
    while node < count:
        nodes[node].children = count
        for word in range(first[node], last[node] if nodes[node].symbol != 2 else 0):
            symbol = symbols[offsets[word] + depth[node]]
            if word == first[node] or symbol != nodes[count - 1].symbol:
                nodes[count].symbol, first[count], depth[count] = symbol, word, depth[node] + 1
                count += 1
            last[count - 1] = word + 1
        node += 1
    nodes[count].children = count
    for node in range(count - 1, -1, -1):
        own = nodes[node]
        own.cheapest, own.shortest = (costs[first[node]], 0) if own.symbol == 2 else (99.0, 255)
        for child in range(own.children, nodes[node + 1].children):
            own.cheapest = min(own.cheapest, nodes[child].cheapest)
            own.shortest = min(own.shortest, nodes[child].shortest + 1)
            own.longest = min(max(own.longest, nodes[child].longest + 1), 255)
            own.follows |= _bit(nodes[child].symbol)
    return nodes[: count + 1], first[:count]


@compiled
def respell(
    symbols: Array, offsets: Array, bounds: Array, beam: int, margin: float, trie: Any, channel: Any
) -> Array:
    """For each token, its cheapest words under its bound: (tokens, beam, [word, total, edits]).

    A beam search along the token. A state is a node, ranked by its edits plus its cheapest word.
    """
    (nodes, first), single = trie, channel[0]
    results = np.full((len(bounds), beam, 3), np.inf)
    lengths, written, prices = room_for_edits(channel)
    moves = np.empty((2 * len(single) + len(prices), 3), np.int64)  # position, node, rule
    costs = np.empty(len(moves))
    by_symbol = np.zeros(256, np.int64)  # a node's children; stale entries lie outside its range
    for number in range(len(bounds)):
        token = symbols[offsets[number] : offsets[number + 1]]
        size, budget = len(token), min(7.0 + 1.2 * len(token), 18.0)
        states, done = np.full((size + 1, beam), -1), np.zeros((size + 1, beam), np.bool_)
        totals, spent = np.full(states.shape, np.inf), np.zeros(states.shape)
        limits = np.full(size + 1, bounds[number])
        states[0, 0], totals[0, 0] = 0, nodes[0].cheapest

        for here in range(size):
            typed = token[here]
            edits = edits_at(token, here, channel, False, lengths, written, prices)
            for _ in range(beam + beam // 2):
                slot, least = -1, limits[here]
                for i in range(beam):
                    if not done[here, i] and totals[here, i] <= least:
                        slot, least = i, totals[here, i]
                if slot < 0 or states[here, slot] < 0:
                    break
                done[here, slot], node, cost = True, states[here, slot], spent[here, slot]
                start, end, count = nodes[node].children, nodes[node + 1].children, 0

                # Each move is written down, and counted if it may pay. Branches would be slower.
                for child in range(start, end):
                    symbol, cheapest = nodes[child].symbol, nodes[child].cheapest
                    by_symbol[symbol] = child
                    replacing = 0.0 if symbol == typed else single[typed, symbol]
                    for goal, price in ((here + 1, replacing), (here, 0.0 + single[0, symbol])):
                        moves[count, 0], moves[count, 1], moves[count, 2] = goal, child, -1
                        costs[count] = cost + price
                        count += cost + cheapest + price < limits[goal]
                for edit in range(edits):
                    goal, symbol = here + lengths[edit], written[edit, 0]
                    target = by_symbol[symbol] if symbol else node
                    moves[count, 0], moves[count, 1], moves[count, 2] = goal, target, edit
                    costs[count] = cost + prices[edit]
                    is_there = (start <= target) & (target < end) | (symbol == 0)
                    count += is_there & (costs[count] + nodes[node].cheapest < limits[goal])

                for move in range(count):
                    goal, reached, rule = moves[move, 0], moves[move, 1], moves[move, 2]
                    step, total = 1, costs[move] + nodes[reached].cheapest
                    while rule >= 0 and total < limits[goal] and step < WIDEST:
                        if not written[rule, step]:
                            break
                        reached, step = _child(nodes, reached, written[rule, step]), step + 1
                        total = costs[move] + nodes[reached].cheapest if reached else np.inf
                    if costs[move] > budget or total >= limits[goal]:
                        continue
                    slot, worst = 0, 0.0
                    for i in range(beam):  # the node's own slot, or else the worst
                        if states[goal, i] == reached:
                            slot = i
                            break
                        slot = i if totals[goal, i] > totals[goal, slot] else slot
                    if total < totals[goal, slot]:
                        states[goal, slot], done[goal, slot] = reached, False
                        totals[goal, slot], spent[goal, slot] = total, costs[move]
                        for i in range(beam):
                            worst = max(worst, totals[goal, i])
                        limits[goal] = min(limits[goal], worst, total + margin)

        for i in range(beam):
            if states[size, i] >= 0:
                _insert(results[number], first[states[size, i]], totals[size, i], spent[size, i])
    return results


@compiled
def add_neighbours(
    symbols: Array,
    offsets: Array,
    bounds: Array,
    found: Array,
    settled: float,
    trie: Any,
    single: Array,
) -> None:
    """Put each token's cheap words at one plain edit into `found`, and for a long one those at two.

    `found` is what `respell` gave, and stays sorted. Its beam fills up with likely edits that lead
    nowhere, and so loses a word whose one edit is unlikely and early, as in `evironment`. Two edits
    take far longer, and aren't tried once a word costs less than `settled`.
    """
    nodes, first = trie
    states = np.empty(((3 * len(single) + 1) * 2 * (LONGEST + 4), 3), np.int64)
    costs = np.empty(len(states))
    for number in range(len(bounds)):
        token, best = symbols[offsets[number] : offsets[number + 1]], found[number]
        limit, count, size = min(bounds[number], _limit(best)), 0, len(token)

        def push(node: int, position: int, left: int, cost: float) -> None:
            nonlocal count
            states[count, 0], states[count, 1], states[count, 2] = node, position, left
            costs[count] = cost
            own, rest = nodes[node], size - position  # noqa: B023
            fits = (own.shortest - left <= rest) & (rest <= own.longest + left)
            may_go_on = (left > 0) | (own.follows & _bit(token[position]) > 0)  # noqa: B023
            count += fits & may_go_on & (cost + own.cheapest < limit)  # noqa: B023

        if size > LONG_TOKEN:
            push(0, 0, 2, 0.0)
        push(0, 0, 1, 0.0)  # goes first, and lowers the limit for the wider search
        while count:
            count -= 1
            node, position, left = states[count, 0], states[count, 1], states[count, 2]
            cost = costs[count]
            if left == 2 and _best_edit(best) < settled:
                break
            while position < size:  # copy the rest, branching at each letter
                typed = token[position]
                if left and typed > 2:
                    push(node, position + 1, left - 1, cost + single[typed, 0])
                for child in range(nodes[node].children, nodes[node + 1].children if left else 0):
                    symbol = nodes[child].symbol
                    if symbol > 2:
                        push(child, position, left - 1, cost + single[0, symbol])
                    if symbol > 2 and typed != 2 and symbol != typed:
                        push(child, position + 1, left - 1, cost + single[typed, symbol])
                        if symbol == token[position + 1]:
                            swapped = _child(nodes, child, typed)
                            if swapped:
                                push(swapped, position + 2, left - 1, cost + PLAIN_SWAP)
                node = _child(nodes, node, typed)
                if not node or cost + nodes[node].cheapest >= limit:
                    break
                position += 1
            if position == size:
                _insert(best, first[node], cost + nodes[node].cheapest, cost)
                limit = min(limit, _limit(best))


@compiled
def _bit(symbol: int) -> int:
    """Symbols are numbered by frequency, so only rare ones share a bit."""
    return 1 << min(symbol, 31)


@njit(inline="always")
def _child(nodes: Array, node: int, symbol: int) -> int:
    """The child of `node` that has `symbol`, or else 0."""
    if nodes[node].follows & _bit(symbol):
        for child in range(nodes[node].children, nodes[node + 1].children):
            if nodes[child].symbol == symbol:
                return child
    return 0


@compiled
def _best_edit(best: Array) -> float:
    """The least cost in `best`, but for that of the token itself."""
    return float(best[int(best[0, 2] < 0.05), 1])


@compiled
def _limit(best: Array) -> float:
    """What a word may cost to join `best`."""
    return float(min(_best_edit(best) + NEIGHBOUR_MARGIN, best[-1, 1]))


@compiled
def _insert(best: Array, word: int, total: float, edits: float) -> None:
    """Sort a `word` into the rows of `best`, in place of its own dearer row or of the last."""
    slot = len(best) - 1
    for i in range(len(best)):
        if best[i, 0] == word:
            slot = i
    if total < best[slot, 1]:
        while slot and best[slot - 1, 1] > total:
            for column in range(3):
                best[slot, column] = best[slot - 1, column]
            slot -= 1
        best[slot, 0], best[slot, 1], best[slot, 2] = word, total, edits
