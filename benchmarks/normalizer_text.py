"""Saved English normalizers on running text, given raw.

typos MODEL ...       BEA-60k's sample and Holbrook, beside symspellpy. For scoring only.
slang MODEL ...       How often the commonest slang is fixed in TweetEval's emotion test tweets.
validation MODEL ...  What settings are chosen on: normalizer_validation.txt, which is
                      model-written, and MultiLexNorm's English training tweets.

A misspelled word is fixed if the clean word stands at its place, ignoring case. A correct word is
broken if it no longer does. Rows whose two sides differ in their number of tokens are left out.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from common import markdown
from normalizer_speed import PEER, Editor, altitude, outputs, spelling_corpus, symspell

import framework
from altitude_corpora.downloads import data_folder
from altitude_corpora.normalization import multilexnorm
from framework import Sentence

SLANG = ("u", "thx", "im", "ur", "pls", "w/")
_ITEM = re.compile(r"(\S+?)\{([^}]*)\}(\S*)|(\S+)")  # a token, its spelling, and marks after it


def validation_parts() -> dict[str, list[Sentence]]:
    parts: dict[str, list[Sentence]] = {}
    text = Path(__file__).with_name("normalizer_validation.txt").read_text("utf-8")
    for part in text.split("\n## ")[1:]:
        name, *lines = part.splitlines()
        items = [list(_ITEM.finditer(line)) for line in lines]
        parts[name] = [
            Sentence([m[4] or m[1] + m[3] for m in each], [m[4] or m[2] + m[3] for m in each])
            for each in items
        ]
    return parts | {"MultiLexNorm en, train": multilexnorm("en", with_test=False).train}


def outcomes(edit: Editor, sentences: list[Sentence]) -> Counter[tuple[str, str, str]]:
    """How often each token became each spelling where each was right, all in lower case."""
    edits = edit([sentence.text for sentence in sentences])
    return Counter(
        (token.lower(), said.lower(), gold.lower())
        for sentence, each in zip(sentences, edits, strict=True)
        for (token, gold), said in zip(sentence.pairs, outputs(sentence.tokens, each), strict=True)
    )


def scores(counts: Counter[tuple[str, str, str]]) -> list[str]:
    """The shares of misspelled words fixed, of correct ones broken, and of edits that are right."""
    misspelled = sum(n for (token, _, gold), n in counts.items() if token != gold)
    fixed = sum(n for (token, said, gold), n in counts.items() if token != said == gold)
    broken = sum(n for (token, said, gold), n in counts.items() if said != token == gold)
    edits = sum(n for (token, said, _), n in counts.items() if said != token)
    return [
        f"{100 * fixed / max(misspelled, 1):.1f} of {misspelled:,}",
        f"{100 * broken / (counts.total() - misspelled):.2f}",
        f"{100 * fixed / max(edits, 1):.1f}",
    ]


def compare(systems: dict[str, Editor], corpora: dict[str, list[Sentence]]) -> None:
    rows = [
        [corpus, system, *scores(outcomes(edit, sentences))]
        for corpus, sentences in corpora.items()
        for system, edit in systems.items()
    ]
    markdown(["", "", "fixed, %", "broken, %", "precision, %"], rows)


def typos(*models: str) -> None:
    systems = {PEER: symspell()} | {model: altitude(model) for model in models}
    compare(systems, {name: spelling_corpus(name) for name in ("bea60k_sample", "holbrook")})


def validation(*models: str) -> None:
    compare({model: altitude(model) for model in models}, validation_parts())


def slang(*models: str) -> None:
    """Every lower-case use counts, also the few that are no slang."""
    file = data_folder() / "tweet_emotion" / "test.csv"
    tweets, rows = framework.read_texts(file, text_column="text"), []
    for folder in models:
        model: Any = framework.load(folder)
        uses = Counter(token.text for tweet in tweets for token in framework.tokenize(tweet))
        fixed = Counter(edit.original for each in model.edits(tweets) for edit in each)
        rows.append([folder, *(f"{fixed[token]} of {uses[token]}" for token in SLANG)])
    markdown(["", *SLANG], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (typos, slang, validation)}
    if sys.argv[2:] and sys.argv[1] in parts:
        parts[sys.argv[1]](*sys.argv[2:])
    else:
        sys.exit(__doc__)
