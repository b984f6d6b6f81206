"""From a noisy sentence and its clean version to a right form for each token."""

import math

from rapidfuzz.distance import Indel, LCSseq

from framework.tasks.normalization.sentences import Sentence
from framework.tasks.normalization.tokens import tokenize

_LONGEST_SPLIT = 6
_LONGEST_MERGE = 4
_LONGEST_STRETCH = 40  # of differing tokens; aligning one takes its length squared
_UNEVEN_COST = 0.1


def align(noisy: str, clean: str) -> Sentence | None:
    """None if words were added, dropped or reworded, rather than respelled, split or merged."""
    tokens, words = ([token.text for token in tokenize(text)] for text in (noisy, clean))
    folded, target = [t.lower() for t in tokens], [w.lower() for w in words]
    if not tokens or not words:
        return None
    gold: list[str] = []
    for first, last, start, end in _stretches(folded, target):
        steps = _cheapest_steps(folded[first:last], target[start:end])
        if steps is None:
            return None
        for taken, given in steps:
            gold += [" ".join(words[start : start + given])] + [""] * (taken - 1)
            start += given
    respelled = [(t, g.lower()) for t, g in zip(folded, gold, strict=True) if g and t != g.lower()]
    unrelated = sum(_shared(token, form) < 0.5 for token, form in respelled if len(token) > 1)
    return Sentence(tokens, gold) if unrelated <= max(1, len(tokens) / 3) else None


def _stretches(tokens: list[str], words: list[str]) -> list[tuple[int, int, int, int]]:
    """Ranges of both sides that go together. Equal tokens far from any difference pair off alone."""
    if max(len(tokens), len(words)) <= _LONGEST_STRETCH:
        return [(0, len(tokens), 0, len(words))]
    stretches, i, j = [], 0, 0
    for window_end in range(len(tokens)):
        # Resynchronize at a pair of equal tokens just ahead, which keeps long texts linear.
        ahead = range(j, min(j + 2 * _LONGEST_STRETCH, len(words) - 1))
        anchor = tokens[window_end : window_end + 2]
        k = next((k for k in ahead if k > j and words[k : k + 2] == anchor), None)
        if k is not None and window_end - i >= 8 and abs((k - j) - (window_end - i)) <= 8:
            stretches.append((i, window_end + 1, j, k + 1))
            i, j = window_end + 1, k + 1
    return [*stretches, (i, len(tokens), j, len(words))]


def _cheapest_steps(tokens: list[str], words: list[str]) -> list[tuple[int, int]] | None:
    """How many tokens and words each step takes, on the path with the least respelling."""
    if min(len(tokens), len(words)) > 2 * _LONGEST_STRETCH:
        return None
    moves = [(1, n) for n in range(1, _LONGEST_SPLIT + 1)]
    moves += [(n, 1) for n in range(2, _LONGEST_MERGE + 1)]
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {(0, 0): (0.0, [])}
    for i in range(len(tokens)):
        for j in range(min(len(words), _LONGEST_SPLIT * i + 1)):
            for taken, given in moves if (i, j) in best else ():
                goal = (i + taken, j + given)
                if goal[0] <= len(tokens) and goal[1] <= len(words):
                    cost = best[i, j][0] + _cost(tokens[i : goal[0]], words[j : goal[1]])
                    if cost < best.get(goal, (math.inf,))[0]:
                        best[goal] = (cost, [*best[i, j][1], (taken, given)])
    return best.get((len(tokens), len(words)), (0, None))[1]


def _cost(tokens: list[str], words: list[str]) -> float:
    noisy, clean = "".join(tokens), "".join(words)
    if len(tokens) == len(words):
        same_kind = noisy[0].isalnum() == clean[0].isalnum() or noisy == "&"
        return Indel.normalized_distance(noisy[:100], clean[:100]) if same_kind else math.inf
    # A token that stands unchanged on the other side is no split or merge: its neighbour was
    # added or dropped. Punctuation takes no part in either.
    parts, whole = (words, noisy) if len(words) > 1 else (tokens, clean)
    if whole in parts or not all(part[0].isalnum() for part in parts):
        return math.inf
    if len(tokens) > 1 and not all(_shared(token, clean) >= 0.5 for token in tokens):
        return math.inf
    initials = "".join(word[0] for word in words)
    unexplained = 1 - _shared(initials, noisy) if len(words) > 1 else 0
    respelling = Indel.normalized_distance(noisy[:100], clean[:100])
    return respelling + unexplained + _UNEVEN_COST * (len(parts) - 1)


def _shared(part: str, whole: str) -> float:
    """The share of `part`'s characters that `whole` has too, in order."""
    return LCSseq.similarity(part[:100], whole[:100]) / len(part[:100])
