"""Does normalizing help a classifier? With and without a normalizer, with and without dropout.

Noise is added to the test texts alone, by rules that owe nothing to any normalizer's training.

Usage: downstream.py NORMALIZER_MODEL [--seeds N]
"""

import argparse
import itertools
import random
import re
import statistics
from collections import defaultdict

from common import corpus, markdown, mcnemar

import framework

NOISE = (0, 0.1, 0.25, 0.5)
SOUNDS = [
    ("you", "u"),
    ("ing$", "in"),
    ("^th", "d"),
    ("ph", "f"),
    ("ck", "k"),
    ("s$", "z"),
    ("ate", "8"),
]


def corrupt(word: str, rng: random.Random) -> str:
    """Spell by sound, drop vowels, stretch a letter, skip one, or swap two."""
    i = rng.randrange(1, len(word))
    options = [re.sub(pattern, sound, word) for pattern, sound in SOUNDS]
    options += [
        word[0] + re.sub("[aeiou]", "", word[1:]),
        word[:i] + word[i] * 3 + word[i + 1 :],
        word[:i] + word[i + 1 :],
        word[: i - 1] + word[i] + word[i - 1] + word[i + 1 :],
    ]
    return rng.choice([option for option in options if option != word])


def noisy(text: str, share: float, rng: random.Random) -> str:
    return re.sub(
        r"(?<![@#\w'])[A-Za-z]{3,}\b",
        lambda m: corrupt(m[0], rng) if rng.random() < share else m[0],
        text,
    )


def study(name: str, normalizer: str, seeds: int) -> None:
    splits = corpus(name)
    right: dict[tuple[float, bool, bool], list[list[bool]]] = defaultdict(list)
    for seed, dropout, normalized in itertools.product(range(seeds), (False, True), (False, True)):
        words = [
            f"seed={seed}",
            *["model.dropout_rate=0"] * (not dropout),
            *[f"preprocess={normalizer}"] * normalized,
        ]
        model = framework.fit(words, splits.train + (splits.val or []))
        for share in NOISE:
            rng = random.Random(seed)
            predictions = model.predict(
                [noisy(document.text, share, rng) for document in splits.test]
            )
            right[share, dropout, normalized].append(
                [p == d.label for p, d in zip(predictions, splits.test, strict=True)]
            )

    def worst_p(first: list[list[bool]], second: list[list[bool]]) -> str:
        return f"{max(map(mcnemar, first, second)):.2g}"

    rows = []
    for share in NOISE:
        runs = [
            right[share, dropout, normalized]
            for dropout in (False, True)
            for normalized in (False, True)
        ]
        accuracies = [[100 * statistics.fmean(each) for each in run] for run in runs]
        cells = [f"{statistics.fmean(a):.1f} ± {statistics.pstdev(a):.1f}" for a in accuracies]
        rows.append([f"{share:.0%}", *cells, worst_p(runs[2], runs[3]), worst_p(runs[0], runs[2])])
    markdown(
        [
            f"{name}: words corrupted",
            "neither",
            "normalizer",
            "dropout",
            "both",
            "p, normalizer",
            "p, dropout",
        ],
        rows,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("normalizer")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for corpus_name in ("tweet_emotion", "banking77"):
        study(corpus_name, arguments.normalizer, arguments.seeds)
