"""Saved normalizers beside symspellpy, on the raw text of W-NUT 2015's test tweets.

Each system reads every tweet once, in a new process, after warming up on one other sentence.

Usage: normalizer_speed.py MODEL [MODEL ...]
"""

import json
import re
import sys
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from common import Stopwatch, corpus, markdown, run

Edits = list[list[tuple[int, int, str]]]
Editor = Callable[[list[str]], Edits]
PEER = "symspellpy"
ROUNDS = 5  # the systems take turns, so that a slow minute falls on all alike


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
    tweets = json.loads(Path(file).read_text())
    edit = symspell() if system == PEER else altitude(system)
    edit(["jst warmingg up zorblat"])
    with Stopwatch() as watch:
        edits = edit(tweets)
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


def compare(models: list[str]) -> None:
    import framework

    tweets = corpus("wnut2015").test
    tokens = sum(len(tweet.tokens) for tweet in tweets)
    systems = (PEER, *models)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "tweets.json")
        file.write_text(json.dumps([tweet.text for tweet in tweets]))
        command = [sys.executable, __file__, "--measure"]
        rounds = [[run([*command, s, file]) for s in systems] for _ in range(ROUNDS)]
    rows = []
    for system, processes in zip(systems, zip(*rounds, strict=True), strict=True):
        results = sorted(json.loads(process.output) for process in processes)
        seconds, edits = results[ROUNDS // 2]
        metric = framework.NormalizationScores()
        for tweet, each in zip(tweets, edits, strict=True):
            metric.update(tweet.tokens, outputs(tweet.tokens, each), tweet.gold)
        rows.append([
            system,
            f"{tokens / seconds:,.0f}",
            f"{metric.compute()['f1']:.2%}",
            f"{processes[0].megabytes:,.0f}",
        ])  # fmt: skip
    markdown(["", "tokens/s", "F1", "peak MB"], rows)


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else compare(sys.argv[1:])
