"""The starters, which see no labelled data.

english MODEL         On TOEFL-Spell beside symspellpy, on LexNorm 1.2, and on MultiLexNorm's en.
languages [CODE ...]  Trains a starter for each, and gives its lower-cased ERR on MultiLexNorm.
unlabelled MODEL      Trains another English starter with Reuters' stories, and compares the two.
"""

import csv
import random
import re
import statistics
import sys
from collections import Counter
from typing import Any

import normalizer_harm
import numpy as np
from common import markdown
from normalizer_speed import PEER, symspell

import framework
from altitude_corpora.downloads import data_folder
from altitude_corpora.normalization import multilexnorm
from altitude_ranker.starter import starter
from framework.tasks.normalization import metrics

LANGUAGES = ("da", "de", "es", "hr", "nl", "sl", "sr", "tr")


def trained(language: str, **data: Any) -> Any:
    """The starter for `language`."""
    splits, overrides = starter(language), ["experiment=starter", f"model.language={language}"]
    return framework.fit(overrides, splits.train, splits.train[:1], **data)


def lower_cased_scores(model: Any, sentences: list[framework.Sentence]) -> dict[str, float]:
    """Of the token-for-token answers of `model`, with capitals ignored."""
    outputs = model.predict_tokens([sentence.tokens for sentence in sentences])
    counts = [
        metrics.count(*([word.lower() for word in side] for side in (tokens, output, gold)))
        for (tokens, gold), output in zip(sentences, outputs, strict=True)
    ]
    return {name: 100 * value for name, value in metrics.scores(np.sum(counts, axis=0)).items()}


def english(folder: str) -> None:
    model = framework.load(folder)
    with (data_folder() / "toefl_spell.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        pairs = [(row["Misspelling"], row["Correction"]) for row in rows if row["Type"] == "M"]
    typed = [misspelling for misspelling, _ in pairs]
    peer = [edits[0][2] if edits else w for w, edits in zip(typed, symspell()(typed), strict=True)]
    right = [correction.lower() for _, correction in pairs]
    fixed = [
        [name, f"{np.mean(np.char.lower(said) == right):.1%}"]
        for name, said in (("starter", model.predict(typed)), (PEER, peer))
    ]
    markdown(["", f"fixed of {len(pairs):,} misspellings"], fixed)

    corpora = {
        "LexNorm 1.2": framework.read_examples(data_folder() / "lexnorm12.norm", "normalization"),
        "MultiLexNorm en, dev": multilexnorm("en", with_test=False).val,
    }
    names = ["precision", "recall", "f1"]
    scores = {corpus: lower_cased_scores(model, each) for corpus, each in corpora.items()}
    markdown(["", *names], [[c, *(f"{s[name]:.1f}" for name in names)] for c, s in scores.items()])


def languages(*codes: str) -> None:
    errs = {}
    for code in codes or LANGUAGES:
        splits = multilexnorm(code, with_test=False)
        errs[code] = lower_cased_scores(trained(code), splits.val or splits.train)["err"]
        print(code, f"{errs[code]:.1f}", file=sys.stderr)
    errs["mean"] = statistics.fmean(errs.values())
    markdown(list(errs), [[f"{err:.1f}" for err in errs.values()]])


def unlabelled(folder: str) -> None:
    """Jargon is what SCOWL lacks and 5 test stories have. Typos swap or drop letters."""
    pool, stories = (normalizer_harm.clean_texts(part)["news"] for part in ("dev", "test"))
    standard = set(framework.read_text(data_folder() / "scowl.american.70").lower().split())
    counts = Counter(w for text in stories for w in set(re.findall(r"\b[a-z]{5,}\b", text.lower())))
    jargon = sorted(word for word, n in counts.items() if n >= 5 and word not in standard)
    rng, typos = random.Random(0), []
    for word in jargon:
        i = rng.randrange(1, len(word) - 1)
        made = word[:i] + word[i + 1 :], word[:i] + word[i + 1] + word[i] + word[i + 2 :]
        typos += [(typo, word) for typo in made if typo != word and typo not in standard]

    rows = []
    models = {"without": framework.load(folder), "with": trained("en", unlabelled=pool)}
    for name, model in models.items():
        harm = normalizer_harm.edits(model, stories).total() / normalizer_harm.words(stories)
        kept = np.mean(np.array(model.predict(jargon)) == jargon)
        fixed = np.mean(np.array(model.predict([t for t, _ in typos])) == [w for _, w in typos])
        rows.append([name, f"{1000 * harm:.2f}", f"{kept:.1%}", f"{fixed:.1%}"])
    columns = [
        "edits in 1,000 words",
        f"kept of {len(jargon)} words",
        f"fixed of {len(typos)} typos",
    ]
    markdown([f"{len(pool):,} unlabelled stories", *columns], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (english, languages, unlabelled)}
    if sys.argv[1:2] and sys.argv[1] in parts:
        parts[sys.argv[1]](*sys.argv[2:])
    else:
        sys.exit(__doc__)
