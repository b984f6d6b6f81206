"""How many flipped labels `altitude audit` finds, beside cleanlab over scikit-learn.

    python benchmarks/auditing.py [CORPUS ...]

5% of the training labels are flipped to another class, drawn evenly. Each system gets five folds.
"""

import argparse

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from common import corpus, markdown
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_union

from framework import Document, Splits
from framework.tasks.classification.auditing import audit
from framework.training.pipeline import cross_validate

CORPORA = ("banking77", "hwu64", "trec50", "tweet_emotion", "afrisenti_hausa", "polarity")
CORPORA += ("stackoverflow", "financial_phrasebank")  # nothing was chosen on these
FLIPPED = 0.05
MOST_ROWS = 4_000


def noisy(name: str, seed: int) -> tuple[list[Document], np.ndarray]:
    """A sample of a corpus's training documents, and whether each one's label was flipped."""
    rng, documents = np.random.default_rng(seed), corpus(name, with_test=False).train
    documents = [documents[i] for i in rng.permutation(len(documents))[:MOST_ROWS]]
    labels = sorted({document.label for document in documents})
    flipped = rng.permutation(len(documents)) < FLIPPED * len(documents)
    for i in np.flatnonzero(flipped):
        others = [label for label in labels if label != documents[i].label]
        documents[i] = documents[i]._replace(label=others[rng.integers(len(others))])
    return documents, flipped


def peer_probabilities(documents: list[Document], targets: np.ndarray) -> np.ndarray:
    """Out of fold, from logistic regression on TF-IDF of word and character n-grams."""
    texts = [document.text for document in documents]
    shared = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
    parts = [TfidfVectorizer(ngram_range=(1, 2), **shared)]
    if np.mean(list(map(len, texts))) < 400:
        parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared))
    features = make_union(*parts).fit_transform(texts)
    model, folds = LogisticRegression(C=10, max_iter=300), StratifiedKFold(5)
    return cross_val_predict(model, features, targets, cv=folds, method="predict_proba")


def row(name: str, seed: int) -> list[object]:
    """The flipped labels among each system's first rows."""
    documents, flipped = noisy(name, seed)
    ours = [finding.row for finding in audit(documents, cross_validate([], Splits(documents)))]

    targets = np.unique([document.label for document in documents], return_inverse=True)[1]
    probabilities = peer_probabilities(documents, targets)
    flagged = find_label_issues(targets, probabilities, n_jobs=1)
    ranked = np.argsort(get_label_quality_scores(targets, probabilities), kind="stable")
    planted, issues = flipped.sum(), flagged.sum()
    first = [flipped[order[:planted]].sum() for order in (ours, ranked)]
    as_many = [flipped[ours[:issues]].sum(), flipped[flagged].sum()]
    return [name, f"{len(documents):,}", planted, *first, issues, *as_many]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    columns = ["Corpus", "Rows", "Flipped", "Ours, in that many", "cleanlab"]
    columns += ["cleanlab flags", "Ours, in that many", "cleanlab"]
    markdown(columns, [row(name, arguments.seed) for name in arguments.corpora])


if __name__ == "__main__":
    main()
