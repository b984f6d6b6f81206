"""From a noisy sentence and its clean version to a right spelling for each token."""

import math

from rapidfuzz.distance import Indel, LCSseq

from framework.tasks.normalization.sentences import Sentence
from framework.tasks.normalization.tokens import tokenize

# How many tokens and words a step may take: a respelling or split, a merge, a dropped mark.
_STEPS = [(1, words) for words in range(1, 7)] + [(tokens, 1) for tokens in range(2, 5)] + [(1, 0)]
_BEAM = 6  # alignments that are followed on from each token, which keeps long texts linear
_UNEVEN_COST = 0.1
_MARK_COST = 0.55  # two of them cost more than writing one mark for another


def align(noisy: str, clean: str) -> Sentence | None:
    """The tokens of `noisy` with their spellings in `clean`.

    None if words were added, dropped or reworded, rather than respelled, split or merged.
    Punctuation that only one side has is no obstacle, and no change to learn.
    """
    tokens, words = ([token.text for token in tokenize(text)] for text in (noisy, clean))
    folded = [token.lower() for token in tokens]
    steps = _cheapest_steps(folded, [word.lower() for word in words])
    if not steps:
        return None
    gold: list[str] = []
    start = 0
    for taken, given in steps:
        if not given:
            gold.append(tokens[len(gold)])
        elif taken:
            gold += [" ".join(words[start : start + given])] + [""] * (taken - 1)
        start += given
    respelled = [(t, g.lower()) for t, g in zip(folded, gold, strict=True) if g and t != g.lower()]
    unrelated = sum(
        _shared(token, spelling) < 0.5 for token, spelling in respelled if len(token) > 1
    )
    return Sentence(tokens, gold) if unrelated <= max(1, len(tokens) / 3) else None


def _cheapest_steps(tokens: list[str], words: list[str]) -> list[tuple[int, int]]:
    """The steps of the path with the least respelling, or none if there is no path."""
    if tokens == words:
        return [(1, 1)] * len(tokens)
    # After so many tokens: the words used → the cost, and the last step.
    reached: list[dict[int, tuple[float, tuple[int, int]]]] = [{} for _ in range(len(tokens) + 1)]
    reached[0][0] = (0.0, (0, 0))
    for i, states in enumerate(reached):
        for j in sorted(states, key=states.__getitem__)[:_BEAM]:
            for end in range(j + 1, min(j + _BEAM, len(words)) + 1):  # added marks
                cost = states[end - 1][0] + _cost([], words[end - 1 : end])
                if cost >= states.get(end, (math.inf,))[0]:
                    break
                states[end] = (cost, (0, 1))
        for j in sorted(states, key=states.__getitem__)[:_BEAM]:
            for taken, given in _STEPS:
                if i + taken <= len(tokens) and j + given <= len(words):
                    cost = states[j][0] + _cost(tokens[i : i + taken], words[j : j + given])
                    if cost < reached[i + taken].get(j + given, (math.inf,))[0]:
                        reached[i + taken][j + given] = (cost, (taken, given))
    steps, i, j = [], len(tokens), len(words)
    while (i or j) and j in reached[i]:
        steps.append(reached[i][j][1])
        i, j = i - steps[-1][0], j - steps[-1][1]
    return steps[::-1]


def _cost(tokens: list[str], words: list[str]) -> float:
    noisy, clean = "".join(tokens), "".join(words)
    if not (tokens and words):
        return math.inf if any(map(str.isalnum, noisy + clean)) or noisy == "&" else _MARK_COST
    if len(tokens) == len(words):
        same_kind = noisy[0].isalnum() == clean[0].isalnum() or noisy == "&"
        return Indel.normalized_distance(noisy[:100], clean[:100]) if same_kind else math.inf
    # A token that stands unchanged on the other side is no split or merge: its neighbour was
    # added or dropped. Punctuation takes no part in either.
    parts, whole = (words, noisy) if len(words) > 1 else (tokens, clean)
    if whole in parts or not all(part[0].isalnum() for part in parts):
        return math.inf
    if len(words) > len(noisy):  # each word needs a letter to stand for it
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
