"""How often saved normalizers edit text that needs no editing.

News is Reuters-21578, a story at a time. Markdown is the READMEs of the installed packages, both a
file and a line at a time: a line can't show that it is inside a code block. Every edit counts as
harm, also the few that fix a true typo. Settings are chosen on `--part dev`: Reuters' training
stories and the packages whose names have an even checksum. The rest is for scoring.

Usage: normalizer_harm.py MODEL [MODEL ...] [--part dev] [--show N]
"""

import argparse
import zlib
from collections import Counter
from importlib import metadata
from typing import Any

from common import markdown

import framework
from altitude_corpora.downloads import data_folder

STORIES = 1_500


def clean_texts(part: str) -> dict[str, list[str]]:
    """Each kind of edited text, for the `part` "dev" or "test"."""
    file = data_folder() / "reuters90" / f"{'train' if part == 'dev' else 'test'}.csv.gz"
    readmes = {
        name: package.metadata.json.get("description", "")
        for package in metadata.distributions()
        if "markdown" in package.metadata.get("Description-Content-Type", "")
        and (name := package.metadata["Name"].lower()) != "altitude-text"
        and zlib.crc32(name.encode()) % 2 == (part != "dev")
    }
    files = [str(readmes[name]) for name in sorted(readmes)]
    return {
        "news": framework.read_texts(file, text_column="text")[:STORIES],
        "Markdown files": files,
        "Markdown lines": [line for text in files for line in text.splitlines() if line.strip()],
    }


def words(texts: list[str]) -> int:
    """How many stretches between white space have a letter."""
    return sum(any(map(str.isalpha, chunk)) for text in texts for chunk in text.split())


def edits(model: Any, texts: list[str]) -> Counter[str]:
    """What `model` does to `texts`, and how often."""
    return Counter(f"{e.original}→{e.replacement}" for each in model.edits(texts) for e in each)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--show", type=int, default=0, help="print the N commonest edits")
    arguments = parser.parse_args()
    kinds, rows = clean_texts(arguments.part), []
    for folder in arguments.models:
        model, rates = framework.load(folder), []
        for kind, texts in kinds.items():
            made = edits(model, texts)
            rates.append(f"{1000 * made.total() / words(texts):.2f}")
            if arguments.show:
                print(folder, kind, made.most_common(arguments.show))
        rows.append([folder, *rates])
    headers = [f"{kind}, {words(texts):,} words" for kind, texts in kinds.items()]
    markdown(["Edits in 1,000 words", *headers], rows)
