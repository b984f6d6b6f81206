"""The known words that a token is a few likely edits from. Costs are in nats; words are framed."""

from typing import Any

import numpy as np
from numba import njit

from altitude_ranker.candidates.edits import edits_at
from altitude_ranker.language.spelling import LONGEST, Array
from framework import compiled

LONG_TOKEN = 7  # symbols with its frame, beyond which two edits are tried
NEIGHBOUR_MARGIN = 4.0
PLAIN_SWAP = 6.5  # of two letters


@compiled
def build_trie(symbols: Array, offsets: Array, costs: Array) -> tuple[Array, Array, Array, Array]:
    """A trie of sorted words, breadth first, so that a node's children lie side by side.

    For each node: where its children start, its symbol, its first word, its cheapest word's cost.
    """
    size = len(symbols) + 2
    children, labels = np.zeros(size, np.int32), np.zeros(size, np.uint8)
    first, last, depth = (
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
    )
    last[0], count, node = len(costs), 1, 0
    while node < count:
        children[node] = count
        for word in range(first[node], last[node] if labels[node] != 2 else 0):
            symbol = symbols[offsets[word] + depth[node]]
            if word == first[node] or symbol != labels[count - 1]:
                labels[count], first[count], depth[count] = symbol, word, depth[node] + 1
                count += 1
            last[count - 1] = word + 1
        node += 1
    children[count] = count
    cheapest = np.full(count, 99.0, np.float32)
    for node in range(count - 1, -1, -1):
        if labels[node] == 2:
            cheapest[node] = costs[first[node]]
        for child in range(children[node], children[node + 1]):
            cheapest[node] = min(cheapest[node], cheapest[child])
    return children[: count + 1].copy(), labels[:count].copy(), first[:count].copy(), cheapest


@compiled
def respell(
    symbols: Array, offsets: Array, bounds: Array, beam: int, margin: float, trie: Any, channel: Any
) -> Array:
    """For each token, its cheapest words under its bound: (tokens, beam, [word, total, edits]).

    A beam search along the token. A state is a node, ranked by its edits plus its cheapest word.
    """
    children, labels, first, cheapest = trie
    single = channel[0]
    results = np.full((len(bounds), beam, 3), np.inf)
    room = 2 * len(single) + len(channel[-1]) + 4  # for the moves from one state
    goals, targets, costs = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    by_label = np.zeros(256, np.int64)  # a node's children; stale entries lie outside its range
    for number in range(len(bounds)):
        token = symbols[offsets[number] : offsets[number + 1]]
        budget = min(7.0 + 1.2 * len(token), 18.0)
        nodes = np.full((len(token) + 1, beam), -1)
        totals, limits = np.full(nodes.shape, np.inf), np.full(len(nodes), bounds[number])
        done = np.zeros(nodes.shape, np.bool_)
        nodes[0, 0], totals[0, 0] = 0, cheapest[0]

        for position in range(len(token)):
            lengths, written, prices = edits_at(token, position, channel, False)
            typed = token[position]
            for _ in range(beam + beam // 2):
                slot, least = -1, limits[position]
                for i in range(beam):
                    if not done[position, i] and totals[position, i] <= least:
                        slot, least = i, totals[position, i]
                if slot < 0 or nodes[position, slot] < 0:
                    break
                done[position, slot], node, count = True, nodes[position, slot], 0
                cost = least - cheapest[node]

                for child in range(children[node], children[node + 1]):
                    label, floor = labels[child], cost + cheapest[child]
                    by_label[label] = child
                    replacing = 0.0 if label == typed else single[typed, label]
                    if floor + replacing < limits[position + 1]:
                        goals[count], targets[count], costs[count] = (
                            position + 1,
                            child,
                            cost + replacing,
                        )
                        count += 1
                    if floor + single[0, label] < limits[position]:
                        goals[count], targets[count], costs[count] = (
                            position,
                            child,
                            cost + single[0, label],
                        )
                        count += 1
                for edit in range(len(prices)):
                    reached = by_label[written[edit, 0]]
                    if written[edit, 0] == 0:
                        reached = node
                    elif not children[node] <= reached < children[node + 1]:
                        continue
                    if least + prices[edit] >= limits[position + lengths[edit]]:
                        continue
                    for i in range(1, written.shape[1]):
                        if reached < 0 or written[edit, i] == 0:
                            break
                        parent, reached = reached, -1
                        for child in range(children[parent], children[parent + 1]):
                            if labels[child] == written[edit, i]:
                                reached = child
                                break
                    if reached >= 0:
                        goals[count], targets[count], costs[count] = (
                            position + lengths[edit],
                            reached,
                            cost + prices[edit],
                        )
                        count += 1

                for move in range(count):
                    goal, node, cost = goals[move], targets[move], costs[move]
                    total, slot, worst = cost + cheapest[node], 0, 0.0
                    if cost > budget or total >= limits[goal]:
                        continue
                    for i in range(beam):  # the node's own slot, or else the worst
                        if nodes[goal, i] == node:
                            slot = i
                            break
                        slot = i if totals[goal, i] > totals[goal, slot] else slot
                    if total < totals[goal, slot]:
                        nodes[goal, slot], totals[goal, slot], done[goal, slot] = node, total, False
                        for i in range(beam):
                            worst = max(worst, totals[goal, i])
                        limits[goal] = min(limits[goal], worst, total + margin)

        order = np.argsort(totals[-1], kind="mergesort")
        for rank in range(beam):
            node, total = nodes[-1, order[rank]], totals[-1, order[rank]]
            if node >= 0:
                results[number, rank] = float(first[node]), total, total - cheapest[node]
    return results


@compiled
def add_neighbours(
    symbols: Array, offsets: Array, bounds: Array, found: Array, trie: Any, single: Array
) -> None:
    """Put each token's cheap words at one plain edit, or two if it is long, into `found`.

    `found` is what `respell` gave, and stays sorted. Its beam fills up with likely edits that lead
    nowhere, and so loses a word whose one edit is unlikely and early, as in `evironment`.
    """
    children, labels, first, cheapest = trie
    states = np.empty(((3 * len(single) + 1) * 2 * (LONGEST + 4), 3), np.int64)
    costs = np.empty(len(states))
    for number in range(len(bounds)):
        token, best = symbols[offsets[number] : offsets[number + 1]], found[number]
        limit, count = min(bounds[number], _limit(best)), 0

        def push(node: int, position: int, left: int, cost: float) -> None:
            nonlocal count
            if cost + cheapest[node] < limit:  # noqa: B023
                states[count, 0], states[count, 1], states[count, 2] = node, position, left
                costs[count] = cost
                count += 1

        if len(token) > LONG_TOKEN:
            push(0, 0, 2, 0.0)
        push(0, 0, 1, 0.0)  # goes first, and lowers the limit for the wider search
        while count:
            count -= 1
            node, start, left = states[count, 0], states[count, 1], states[count, 2]
            cost = costs[count]
            for position in range(start, len(token)):  # copy the rest, branching at each letter
                typed, parent, node = token[position], node, -1
                if left and typed > 2:
                    push(parent, position + 1, left - 1, cost + single[typed, 0])
                for child in range(children[parent], children[parent + 1]):
                    label = labels[child]
                    if left and label > 2:
                        push(child, position, left - 1, cost + single[0, label])
                    if label == typed:
                        node = child
                    elif left and label > 2:
                        push(child, position + 1, left - 1, cost + single[typed, label])
                        if typed > 2 and label == token[position + 1]:
                            for below in range(children[child], children[child + 1]):
                                if labels[below] == typed:
                                    push(below, position + 2, left - 1, cost + PLAIN_SWAP)
                if node < 0 or cost + cheapest[node] >= limit:
                    break
            else:
                _insert(best, first[node], cost + cheapest[node], cost)
                limit = min(limit, _limit(best))


@njit(inline="always")
def _limit(best: Array) -> float:
    """What a word may cost to join `best`, in which one row may be the token itself."""
    return float(min(best[int(best[0, 2] < 0.05), 1] + NEIGHBOUR_MARGIN, best[-1, 1]))


@njit(inline="always")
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
