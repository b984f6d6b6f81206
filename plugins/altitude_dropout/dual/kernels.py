"""The inner loops of `problem.py`, which has the mathematics. They serve one block of scores.

Here a feature's two rows of the `table` hold its weights, and the inverses of their penalties.
`rows` are numbers among all documents, of which every `stride`-th is in the matrix X. An entry of
the variances V is `spreads`[its count]. Arrays of documents have shape (documents, lanes).
"""

import numpy as np

from altitude_dropout.simd.blocks import Lanes, Matrix
from altitude_dropout.simd.lanes import add_scaled, divide, filled, load, multiply, prefetch, store
from altitude_dropout.text.kernels import Floats, Ints

AHEAD = np.uint64(24)  # by so many entries, the table is read into the cache before it is needed
FULLY_ACTIVE = 255  # an activity, from 0 to 1, is kept in a byte
# A step pushes a score beyond its radius, which widens other documents' radii. Under heavy dropout
# that would run away within an epoch, before the penalties catch up. Optimal radii are smaller.
MAX_RADIUS = np.float32(2.5)


def add_up(
    matrix: Matrix,
    spreads: Floats,
    rows: Ints,
    stride: int,
    firsts: Floats,
    seconds: Floats,
    table: Floats,
    lanes: Lanes,
) -> None:
    """Add Xᵀ·`firsts` to the table's first rows, and Vᵀ·`seconds` to its second.

    A document whose `seconds` are all 0 is skipped.
    """
    counts, columns, offsets, values = matrix
    last = np.uint64(len(columns) - 1)
    for row in rows:
        if not seconds[row].any():
            continue
        first, second, own = load(firsts, row, lanes), load(seconds, row, lanes), row // stride
        # Unsigned indices spare Numba's test for negative ones.
        for entry in range(np.uint64(offsets[own]), np.uint64(offsets[own + 1])):
            ahead = 2 * len(lanes) * columns[min(entry + AHEAD, last)]
            prefetch(table, ahead)
            prefetch(table, ahead + len(lanes))
            at, count = 2 * columns[entry], counts[entry]
            store(table, at, add_scaled(load(table, at, lanes), values[count], first))
            store(table, at + 1, add_scaled(load(table, at + 1, lanes), spreads[count], second))


def solve_weights(table: Floats, penalties: Floats, lanes: Lanes) -> None:
    """Turn each feature's sums (a, c) into w = a / (λ + c) and 1 / (λ + c)."""
    for feature, penalty in enumerate(penalties):
        total = add_scaled(filled(penalty, lanes), 1, load(table, 2 * feature + 1, lanes))
        inverse = divide(filled(1, lanes), total)
        store(table, 2 * feature, multiply(load(table, 2 * feature, lanes), inverse))
        store(table, 2 * feature + 1, inverse)


def product(matrix: Matrix, rows: Ints, stride: int, table: Floats, lanes: Lanes) -> Floats:
    """X[rows]·W, shape (rows, lanes)."""
    counts, columns, offsets, values = matrix
    sums = np.empty((len(rows), len(lanes)), np.float32)
    for i, row in enumerate(rows):
        total, own = filled(0, lanes), row // stride
        for entry in range(np.uint64(offsets[own]), np.uint64(offsets[own + 1])):
            total = add_scaled(total, values[counts[entry]], load(table, 2 * columns[entry], lanes))
        store(sums, i, total)
    return sums


def sweep(
    matrix: Matrix,
    spreads: Floats,
    rows: Ints,
    stride: int,
    factors: Floats,
    costs: Floats,
    margins: Floats,
    duals: Floats,
    activities: Ints,
    table: Floats,
    intercepts: Floats,
    intercept_ease: float,
    negligible: float,
    lanes: Lanes,
) -> tuple[float, float, float]:
    """Give each of `rows` in turn its best dual variables, and move the weights with them.

    `costs` have the signs of the labels. Each of `stride` processes takes its steps as if all the
    others took the same, which makes it safe to add them up (Ma et al., 2015). A document whose
    own shortfalls are all `negligible` counts as beyond the margin, which spares most of its cost.

    Returns:
        The summed loss of the documents as they were met, Σ Δα², and Σ α².
    """
    counts, columns, offsets, values = matrix
    sums, steps = np.empty((3, len(lanes)), np.float32), np.empty((1, len(lanes)), np.float32)
    loss = moved = size = 0.0
    last = np.uint64(len(columns) - 1)
    for turn, row in enumerate(rows):
        following = np.uint64(offsets[rows[min(turn + 1, len(rows) - 1)] // stride])
        prefetch(counts, following)
        for line in range(0, 64, 16):
            prefetch(columns, np.int64(following) + line)
        factor, own = factors[row], row // stride
        end = np.uint64(offsets[own + 1])
        entries = range(np.uint64(offsets[own]), end)
        mean = variance = reach = filled(0, lanes)
        for entry in entries:
            ahead = entry + AHEAD if entry + AHEAD < end else following + entry + AHEAD - end
            at = 2 * len(lanes) * columns[min(ahead, last)]
            prefetch(table, at)
            prefetch(table, at + len(lanes))
            at, count = 2 * columns[entry], counts[entry]
            weights, value = load(table, at, lanes), values[count]
            mean = add_scaled(mean, value, weights)
            variance = add_scaled(variance, spreads[count], multiply(weights, weights))
            reach = add_scaled(reach, value * value, load(table, at + 1, lanes))
        store(sums, 0, mean)
        store(sums, 1, variance)
        store(sums, 2, reach)

        largest = 0.0
        for k in range(len(lanes)):
            sign, cost = np.sign(costs[row, k]), abs(costs[row, k])
            shortfall = margins[row, k] - sign * (factor * sums[0, k] + intercepts[k])
            radius = factor * np.sqrt(np.float32(3) * sums[1, k]) + np.float32(1e-6)
            steps[0, k] = activities[row, k] = 0
            if cost == 0 or (duals[row, k] == 0 and shortfall <= -radius):
                continue
            if shortfall >= radius:
                loss += cost * (shortfall**2 + radius**2 / 3) / 2
            elif shortfall > -radius:
                loss += cost * (shortfall + radius) ** 3 / (12 * radius)

            # Solve α = cost·L′(u), where u = without_own − q·α is the shortfall after the step.
            radius = min(radius, MAX_RADIUS)
            q = stride * (factor * factor * sums[2, k] + intercept_ease)
            without_own = shortfall + q * sign * duals[row, k]
            if without_own >= radius * (1 + cost * q):
                dual, share = cost * without_own / (1 + cost * q), 1.0
            else:
                reached = max(without_own / radius + 1, 0)
                share = reached / (1 + np.sqrt(1 + cost * q * reached))
                dual = cost * radius * share**2
            activities[row, k] = np.ceil(FULLY_ACTIVE * min(share**2 * (3 - 2 * share), 1))
            steps[0, k], largest = sign * dual, max(largest, dual * (1 / cost + q / stride))

        changed = False
        for k in range(len(lanes)):
            if largest < negligible:
                steps[0, k] = activities[row, k] = 0
            step, duals[row, k] = steps[0, k] - duals[row, k], steps[0, k]
            intercepts[k] += stride * intercept_ease * step
            steps[0, k], changed = stride * factor * step, changed or step != 0
            moved, size = moved + step**2, size + duals[row, k] ** 2

        if changed:
            move = load(steps, 0, lanes)
            for entry in entries:
                at, value = 2 * columns[entry], values[counts[entry]]
                eased = multiply(move, load(table, at + 1, lanes))
                store(table, at, add_scaled(load(table, at, lanes), value, eased))
    return loss, moved, size


def copy_weights(table: Floats, factors: Floats, weights: Floats, first: int) -> None:
    """Write the block's weights, times `factors`, into the columns of `weights` from `first` on."""
    for feature in range(len(weights)):
        for k in range(len(factors)):
            weights[feature, np.uint64(first + k)] = table[2 * feature, k] * factors[k]


def strong_weights(
    table: Floats, scores: int, frequencies: Floats, cutoff: float, whole: int
) -> tuple[Floats, Ints, Ints]:
    """The CSR form of the first `scores` lanes' weights whose w²·`frequencies` is over `cutoff`.

    The first `whole` features keep all their weights.
    """
    # What isn't filled of these is never touched, and so takes no memory.
    values = np.empty(len(frequencies) * scores + 1, np.float32)
    columns = np.empty(len(values), np.int32)
    starts, size = np.zeros(len(frequencies) + 1, np.int32), np.uint64(0)
    for feature, frequency in enumerate(frequencies):
        least = cutoff if feature >= whole else -1.0
        for k in range(scores):
            weight = table[2 * feature, k]
            values[size], columns[size] = weight, k
            size += np.uint64(weight * weight * frequency > least)
        starts[feature + 1] = size
    return values[:size].copy(), columns[:size].copy(), starts
