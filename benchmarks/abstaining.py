"""Whether a precision that is asked for holds on test data, and out-of-scope queries on CLINC150.

    python benchmarks/abstaining.py precision [CORPUS ...]
    python benchmarks/abstaining.py out-of-scope [MODEL ...]

With --models FOLDER, each model is kept as FOLDER/MODEL/CORPUS, and trained only if it is missing.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from common import corpus, markdown

import framework
from framework import Document, UserError
from framework.tasks.classification.abstaining import HELD_OUT, Answers
from framework.tasks.classification.task import TASK

CORPORA = ("polarity", "reuters90", "tweet_emotion", "afrisenti_hausa", "banking77", "hwu64")
CORPORA += ("trec50", "stackoverflow", "financial_phrasebank", "clinc150_oos")
PRECISIONS = (0.9, 0.95)
OUT_OF_SCOPE = "oos"
CURVE = (0.1, 0.2, 0.3)  # thresholds that show the trade between the two scores


def trained(kind: str, name: str, splits: Any, folder: Path | None) -> Any:
    """The default `model=kind` on the corpus `name`."""
    if folder and (folder / kind / name).exists():
        return framework.load(folder / kind / name)
    model = framework.fit([f"model={kind}"], splits.train, splits.val)
    if folder:
        framework.save(model, folder / kind / name)
    return model


def precision_row(name: str, folder: Path | None) -> list[str]:
    """Precision and coverage on the test set, without abstaining and for each of `PRECISIONS`."""
    splits = corpus(name)
    model = trained("dropout", name, splits, folder)
    row = [name, f"{Answers(**model.saved_metadata[HELD_OUT]).counts[-1]:,}"]
    for options in ({"fallback": ""}, *({"min_precision": asked} for asked in PRECISIONS)):
        try:
            scores = TASK.evaluate(model.with_options(**options), splits.test, False).scores
        except UserError:
            row += ["refused", ""]
        else:
            row += [f"{100 * scores[s]:.1f}" for s in ("precision_when_answering", "coverage")]
    return row[:3] + row[4:]


def out_of_scope_rows(kind: str, folder: Path | None) -> list[list[str]]:
    """In-scope accuracy and out-of-scope recall, where a text without an answer is out of scope."""
    splits = corpus("clinc150_oos")
    model = trained(kind, "clinc150_oos", splits, folder)

    def scorer(documents: list[Document]) -> Any:
        texts = [document.text for document in documents]
        assessment, gold = model.assess(texts), np.array([d.label for d in documents])

        def right(**options: float) -> np.ndarray:
            abstaining = model.with_options(fallback=OUT_OF_SCOPE, **options)
            return np.array(abstaining.predictions(abstaining.answers(assessment))) == gold

        return right, gold == OUT_OF_SCOPE

    (on_validation, _), (on_test, outside) = scorer(splits.val), scorer(splits.test)
    best = max(np.arange(100) / 100, key=lambda value: on_validation(threshold=value).mean())
    rules = {
        "none": {},
        **{f"`--threshold {value:g}`": {"threshold": value} for value in CURVE},
        f"`--threshold {best:g}`, the most accurate on validation data": {"threshold": best},
        "`--min-precision 0.97`": {"min_precision": 0.97},
    }
    rows = []
    for title, options in rules.items():
        right = on_test(**options)
        shares = (right[~outside].mean(), right[outside].mean())
        rows.append([f"`{kind}`", title, *(f"{100 * share:.1f}" for share in shares)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("precision", "out-of-scope"))
    parser.add_argument("names", nargs="*")
    parser.add_argument("--models", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.part == "precision":
        asked = [title for p in PRECISIONS for title in (f"Asked for {p:.0%}", "Coverage")]
        rows = [precision_row(name, arguments.models) for name in arguments.names or CORPORA]
        markdown(["Corpus", "Held-out answers", "Without abstaining", *asked], rows)
    else:
        kinds = arguments.names or ("dropout", "embedding")
        rows = [row for kind in kinds for row in out_of_scope_rows(kind, arguments.models)]
        markdown(["Model", "Threshold", "In-scope accuracy", "Out-of-scope recall"], rows)


if __name__ == "__main__":
    main()
