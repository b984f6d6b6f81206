"""Altitude training for words: clean words, corrupted by the edits that training showed."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from altitude_ranker.knowledge import Knowledge
from altitude_ranker.spelling import END, START
from framework import Sentence

SLIP_SHARE = 0.3  # of corruptions that are slips of the finger, which need no training data
NAME_SHARE = 0.4  # of the words that stay


def generated(
    sentences: Sequence[Sentence], knowledge: Knowledge, count: int, seed: int
) -> Iterator[tuple[Sentence, int]]:
    """Real sentences with one word replaced, and its position. Half of the new words are corrupted.

    The others are rare words and names that must stay, or all that is unfamiliar would look wrong.
    """
    rng, listed = random.Random(seed), knowledge.word_list
    hosts = [
        (s, i)
        for s in sentences
        for i, token in enumerate(s.tokens)
        if token.isalpha() and token == s.gold[i]
    ]
    words, zipfs = listed.words, listed.zipfs / 100
    if not words:
        words = sorted(knowledge.memory.words)
        zipfs = np.full(len(words), 4.0)
    usable = np.array([word.isalpha() and word not in knowledge.memory.usual for word in words])
    if not hosts or not (usable & (zipfs >= 3.5)).any():
        return
    draw = np.random.default_rng(seed).choice
    weights = [usable * (zipfs >= 3.5) * 10 ** (zipfs / 2), usable * 10 ** (zipfs / 1.6)]
    common, anything = (draw(len(words), count // 2, p=w / w.sum()).tolist() for w in weights)
    sides = ((rule.partition("\t"), cost) for rule, cost in knowledge.channel.rules.items())
    rules = [(typed, meant, math.exp(-cost)) for (typed, _, meant), cost in sides]

    for meant, kept in zip(common, anything, strict=True):
        word, other = words[meant], words[kept]
        if (
            rng.random() < NAME_SHARE
        ):  # half of one word and half of another is a name never heard of
            other = (
                other[: rng.randint(3, 6)] + rng.choice(words)[-rng.randint(0, 4) :]
            ).capitalize()
        for token, form in ((corrupt(word, rules, rng), word), (other, other)):
            # A corruption that is itself a common word couldn't be told from that word.
            if token == form or (token and listed.entry(token)[0] < min(zipfs[meant] - 1, 3.3)):
                host, i = rng.choice(hosts)
                yield (
                    Sentence(
                        [*host.tokens[:i], token, *host.tokens[i + 1 :]],
                        [*host.gold[:i], form, *host.gold[i + 1 :]],
                    ),
                    i,
                )


def corrupt(word: str, rules: list[tuple[str, str, float]], rng: random.Random) -> str:
    """Apply one of the (typed, meant, probability) `rules` backwards, or make a slip."""
    framed = f"{START}{word}{END}"
    fitting = [rule for rule in rules if rule[1] and rule[1] in framed]
    if fitting and rng.random() > SLIP_SHARE:
        typed, meant, _ = rng.choices(fitting, [rule[2] for rule in fitting])[0]
        return framed.replace(meant, typed, 1).strip(START + END).replace(" ", "")
    i = rng.randrange(len(word))
    return rng.choice([
        word[:i] + word[i] * rng.randint(2, 5) + word[i + 1 :],
        word + word[-1] * rng.randint(1, 4),
        word[:i] + word[i + 1 :],
        word[:i] + word[i + 1 : i + 2] + word[i] + word[i + 2 :],
        word[:i] + rng.choice(word) + word[i + 1 :],
    ])  # fmt: skip
