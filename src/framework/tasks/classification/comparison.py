"""Two classifiers on the same documents."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from framework.core.results import Table
from framework.tasks.base import Fold
from framework.tasks.classification import evaluation, metrics
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document
from framework.tasks.comparison import Comparison, Flip, change_of, paired_differences

Side = Fold[Document, Classifier]


def compare(old: Side, new: Side) -> Comparison:
    """The paired scores of `old` and `new`, each class's change, and the flipped documents."""
    gold = [document.label for document in new.examples]
    support = Counter(label for document in new.examples for label in document.labels)
    labels = list(dict.fromkeys([*old.model.labels, *new.model.labels, *support]))
    before, after = _predicted(old), _predicted(new)

    sides = [metrics.counts(predicted, gold, labels) for predicted in (before, after)]
    multilabel = new.examples[0].multilabel or new.model.thresholds is not None
    scores = partial(metrics.scores, multilabel=multilabel)
    outcomes = scipy.sparse.hstack(sides, format="csr")
    flips = []
    for row, answers in enumerate(zip(before, after, gold, strict=True)):
        was, now, right = map(metrics.label_set, answers)
        if was != now:
            change = change_of(_errors(was, right, multilabel), _errors(now, right, multilabel))
            flips.append(Flip(row, change, *(_written(answer, multilabel) for answer in answers)))
    return Comparison(
        scores=paired_differences(outcomes, np.ones(len(gold), np.int64), scores),
        flips=flips,
        breakdown=_per_class(labels, *(side.sum(axis=0) for side in sides)),
        notes=[
            f"The {name} model doesn't know {evaluation.listing(unknown)}: a recall of 0 for each."
            for name, side in (("old", old), ("new", new))
            if (unknown := sorted(support.keys() - set(side.model.labels)))
        ],
    )


def _predicted(side: Side) -> list[Any]:
    model, documents = side
    answers = model.answers(model.assess([document.text for document in documents]))
    return evaluation.as_scored(model, documents, answers)


def _errors(said: frozenset[str], right: frozenset[str], multilabel: bool) -> int:
    return len(said ^ right) if multilabel else int(said != right)


def _written(answer: metrics.Labels, multilabel: bool) -> str | list[str]:
    if isinstance(answer, str):
        return answer
    return list(answer) if multilabel or answer else ""


def _per_class(labels: list[str], old_totals: NDArray[Any], new_totals: NDArray[Any]) -> Table:
    old, new = metrics.per_label(old_totals), metrics.per_label(new_totals)
    change = new["f1"] - old["f1"]
    cells = [column.tolist() for column in (new["gold"], old["f1"], new["f1"], change)]
    occurs = new["gold"] + old["predicted"] + new["predicted"] > 0
    order = [i for i in np.argsort(change, kind="stable").tolist() if occurs[i]]
    rows = [[labels[i], *(column[i] for column in cells)] for i in order]
    rates = ["old F1", "new F1", "difference"]
    note = "Largest loss first."
    return Table("Changes per class", ["class", "documents", *rates], rows, note, rates)
