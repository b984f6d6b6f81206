"""How well a normalizer does, and where it goes wrong."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from framework.core.results import Evaluation, Table
from framework.tasks import bootstrap
from framework.tasks.normalization import metrics
from framework.tasks.normalization.normalizer import Normalizer
from framework.tasks.normalization.sentences import Sentence

ROWS_SHOWN = 15
Mistake = tuple[str, str, str]  # token, prediction, gold


def evaluate(model: Normalizer, sentences: Sequence[Sentence], detailed: bool) -> Evaluation:
    """The scores of `model` on `sentences`, and if `detailed` the tables of its mistakes."""
    outputs = model.predict_tokens([sentence.tokens for sentence in sentences])
    tokens = [token for sentence in sentences for token in sentence.tokens]
    gold = [spelling for sentence in sentences for spelling in sentence.gold]
    predicted = [spelling for output in outputs for spelling in output]
    counts = [metrics.count(s.tokens, o, s.gold) for s, o in zip(sentences, outputs, strict=True)]
    totals = np.sum(counts, axis=0)
    outcomes, frequencies = np.unique(counts, axis=0, return_counts=True)
    correct, proposed, needed = totals[:3].tolist()
    triples = zip(tokens, predicted, gold, strict=True)
    if not model.cased:
        triples = zip(*(map(str.lower, part) for part in (tokens, predicted, gold)), strict=True)
    mistakes = Counter((token, said, truth) for token, said, truth in triples if said != truth)
    return Evaluation(
        scores=metrics.scores(totals),
        intervals=bootstrap.intervals(outcomes, frequencies, metrics.scores),
        baseline=metrics.scores(np.array(metrics.count(tokens, tokens, gold))),
        notes=[f"{correct:,} correct of {proposed:,} proposed changes; {needed:,} were needed."],
        tables=[*_mistake_tables(mistakes), _samples(sentences, outputs)] if detailed else [],
    )


def _kind(mistake: Mistake) -> str:
    token, said, truth = mistake
    return (
        "wrongly kept"
        if said == token
        else "wrongly changed"
        if truth == token
        else "misnormalized"
    )


def _mistake_tables(mistakes: Counter[Mistake]) -> list[Table]:
    kinds = dict.fromkeys(("misnormalized", "wrongly kept", "wrongly changed"), 0)
    for mistake, count in mistakes.items():
        kinds[_kind(mistake)] += count
    shares = [[kind, count, count / max(mistakes.total(), 1)] for kind, count in kinds.items()]
    ranked = [[*mistake, count] for mistake, count in mistakes.most_common()]
    missed = [row for row in ranked if row[0] != row[2]][:ROWS_SHOWN]
    false = [[row[0], row[1], row[3]] for row in ranked if row[0] == row[2]][:ROWS_SHOWN]
    meaning = "Misnormalized: it needed a change, and got the wrong one."
    return [
        Table("Kinds of error", ["kind", "tokens", "share"], shares, meaning, ["share"], "bars"),
        Table("Most frequent misses", ["token", "written", "gold", "times"], missed),
        Table("Most frequent false changes", ["token", "written", "times"], false),
    ]


def _samples(sentences: Sequence[Sentence], outputs: list[list[str]]) -> Table:
    rows = [
        [sentence.tokens, output, sentence.gold]
        for sentence, output in zip(sentences, outputs, strict=True)
        if (output != sentence.tokens or sentence.gold != sentence.tokens) and len(output) <= 60
    ]
    columns = ["tokens", "written", "gold"]
    return Table("Sample sentences", columns, rows[:ROWS_SHOWN], kind="sentences")
