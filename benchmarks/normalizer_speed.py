"""Saved normalizers beside symspellpy, on raw text: W-NUT 2015's test tweets, or learners' essays.

Each system reads every text once, in a new process, after warming up on one other sentence.

Usage: normalizer_speed.py MODEL [MODEL ...] [--corpus bea60k_sample] [--rounds N]
"""

import argparse
import gc
import json
import re
import sys
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

from common import Stopwatch, corpus, markdown, run

Edits = list[list[tuple[int, int, str]]]
Editor = Callable[[list[str]], Edits]
PEER = "symspellpy"


def spelling_corpus(name: str) -> list[Any]:
    """The sentences of a file of noisy and clean texts, where both have equally many tokens."""
    from altitude_corpora.downloads import data_folder
    from framework import Sentence

    lines = (data_folder() / "spelling" / f"{name}.jsonl").read_text("utf-8").splitlines()
    sides = ((row["noisy"].split(), row["clean"].split()) for row in map(json.loads, lines))
    return [Sentence(noisy, clean) for noisy, clean in sides if len(noisy) == len(clean)]


def symspell() -> Editor:
    """Word by word, with its English dictionary. Only plain words that it lacks change."""
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell(max_dictionary_edit_distance=2)
    speller.load_dictionary(str(resources.files(PEER) / "frequency_dictionary_en_82_765.txt"), 0, 1)
    word = re.compile(r"(?<!\S)[A-Za-z]+(?=[.,!?]*(?:\s|$))")

    def correct(text: str) -> list[tuple[int, int, str]]:
        found = ((m, speller.lookup(m[0].lower(), Verbosity.TOP)) for m in word.finditer(text))
        return [(*match.span(), best[0].term) for match, best in found if best and best[0].distance]

    return lambda texts: list(map(correct, texts))


def altitude(folder: str) -> Editor:
    import framework

    model = framework.load(folder)
    return lambda texts: [
        [(e.start, e.end, e.replacement) for e in each] for each in model.edits(texts)
    ]


def measure(system: str, file: str) -> None:
    sentences = json.loads(Path(file).read_text())
    edit = symspell() if system == PEER else altitude(system)
    edit(["jst warmingg up zorblat"])
    gc.collect()  # or loading's garbage would be collected in one system's time, by chance
    with Stopwatch() as watch:
        edits = edit(sentences)
    print(json.dumps([watch.seconds, edits]))


def outputs(tokens: list[str], edits: list[tuple[int, int, str]]) -> list[str]:
    """Edits of the tokens joined by spaces, given back to the tokens in which they start."""
    written, start = [], 0
    for token in tokens:
        spelling = "" if any(a < start < b for a, b, _ in edits) else token
        for a, b, replacement in reversed([e for e in edits if start <= e[0] < start + len(token)]):
            spelling = spelling[: a - start] + replacement + spelling[b - start :]
        written.append(spelling)
        start += len(token) + 1
    return written


def compare(models: list[str], name: str, turns: int) -> None:
    """The systems take `turns`, so that a slow minute falls on all alike."""
    import numpy as np

    from framework.tasks.normalization import metrics

    sentences = corpus(name).test if name == "wnut2015" else spelling_corpus(name)
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    systems = (PEER, *models)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "texts.json")
        file.write_text(json.dumps([sentence.text for sentence in sentences]))
        command = [sys.executable, __file__, "--measure"]
        rounds = [[run([*command, s, file]) for s in systems] for _ in range(turns)]
    rows = []
    for system, processes in zip(systems, zip(*rounds, strict=True), strict=True):
        results = sorted(json.loads(process.output) for process in processes)
        seconds, edits = results[turns // 2]
        counts = [
            metrics.count(sentence.tokens, outputs(sentence.tokens, each), sentence.gold)
            for sentence, each in zip(sentences, edits, strict=True)
        ]
        rows.append([
            system,
            f"{tokens / seconds:,.0f}",
            f"{metrics.scores(np.sum(counts, axis=0))['f1']:.2%}",
            f"{processes[0].megabytes:,.0f}",
        ])  # fmt: skip
    markdown(["", "tokens/s", "F1", "peak MB"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("models", nargs="+")
        parser.add_argument("--corpus", choices=["wnut2015", "bea60k_sample"], default="wnut2015")
        parser.add_argument("--rounds", type=int, default=3)
        arguments = parser.parse_args()
        compare(arguments.models, arguments.corpus, arguments.rounds)
