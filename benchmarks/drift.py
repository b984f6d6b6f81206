"""How often `altitude drift` raises a false alarm, and how often it finds a new kind of text.

    python benchmarks/drift.py [CORPUS ...] [--model NAME] [--models N]

Each model learns from a random part of a corpus, without a fifth of its classes. The other texts
are sampled 1,000 at a time: as they are, or with 200 replaced by texts of the withheld classes, or
of another corpus. A corpus of fewer than five classes has none withheld.
"""

import argparse
import random
from typing import Any

from common import corpus, markdown

import framework
from framework.tasks.classification.task import TASK

CORPORA = ("banking77", "hwu64", "stackoverflow", "dbpedia", "afrisenti_hausa", "tweet_emotion")
CORPORA += ("financial_phrasebank", "nyt_headlines", "clinc150_oos")
OTHER_CORPUS = "trec50"
MOST_TRAINING_ROWS = 3_000
TEXTS, NEW_TEXTS, SAMPLES = 1_000, 200, 20


def alarms(name: str, kind: str, seed: int) -> dict[str, list[bool]]:
    """Whether each sample of each case has drifted, for one model."""
    rng, splits = random.Random(seed), corpus(name)
    documents = splits.train + (splits.val or []) + splits.test
    rng.shuffle(documents)
    classes = sorted({document.label for document in documents})
    withheld = set(rng.sample(classes, len(classes) // 5))
    known = [document for document in documents if document.label not in withheld]
    size = min(MOST_TRAINING_ROWS, len(known) // 3)
    model = framework.fit([f"model={kind}", f"seed={seed}"], known[:size])

    def answered(pool: list[framework.Document]) -> list[tuple[str, Any]]:
        texts = [document.text for document in pool[:5_000]]
        return list(zip(texts, TASK.answer(model, texts, True, False), strict=True))

    def drifted(sample: list[tuple[str, Any]]) -> bool:
        monitor = TASK.monitor(model)
        monitor.update(*zip(*sample, strict=True))
        return monitor.report().drifted

    usual = answered(known[size:])
    cases = {
        "same": [],
        "classes": answered([document for document in documents if document.label in withheld]),
        "corpus": answered(corpus(OTHER_CORPUS, with_test=False).train),
    }
    found = {}
    for case, pool in cases.items():
        count = NEW_TEXTS if pool else 0
        samples = (
            rng.sample(usual, TEXTS - count) + rng.sample(pool, count) for _ in range(SAMPLES)
        )
        found[case] = list(map(drifted, samples)) if pool or case == "same" else []
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--model", default="dropout")
    parser.add_argument("--models", type=int, default=2, help="for each corpus")
    parser.add_argument("--seed", type=int, default=0, help="of the first")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.models)
    runs = {n: [alarms(n, arguments.model, seed) for seed in seeds] for n in arguments.corpora}
    runs["All"] = [run for each in runs.values() for run in each]
    rows = []
    for name, each in runs.items():
        cases = ([alarm for run in each for alarm in run[case]] for case in each[0])
        rows.append([name, *(f"{100 * sum(c) / len(c):.1f}" if c else "" for c in cases)])
    markdown(["Corpus", "False alarms, %", "New classes found", "Another corpus found"], rows)


if __name__ == "__main__":
    main()
