"""The paper's Tables 3 to 5, for any data."""

from collections import Counter

from altitude_normalizer.examples import Pairs
from framework import Table

ROWS_SHOWN = 15


def flagger_scores(pairs: Pairs, flagged: set[str]) -> Table:
    outcomes: Counter[tuple[bool, bool]] = Counter()
    for (token, gold), count in pairs.items():
        outcomes[token in flagged, token != gold] += count
    accuracy = (outcomes[True, True] + outcomes[False, False]) / max(pairs.total(), 1)
    rows = []
    for name, positive in (("keep", False), ("normalize", True)):
        correct = outcomes[positive, positive]
        said, true = (
            correct + outcomes[positive, not positive],
            correct + outcomes[not positive, positive],
        )
        scores = [correct / max(said, 1), correct / max(true, 1), 2 * correct / max(said + true, 1)]
        rows.append([name, *scores, accuracy])
    rates = ["precision", "recall", "F1", "accuracy"]
    return Table("The flagger", ["positive class", *rates], rows, percent=rates)


def errors_by_stage(pairs: Pairs, flagged: set[str], written: dict[str, str]) -> Table:
    kinds = dict.fromkeys(("flagged but misnormalized", "wrongly kept", "wrongly flagged"), 0)
    for (token, gold), count in pairs.items():
        if written[token] != gold:
            kind = "wrongly flagged" if token == gold else "flagged but misnormalized"
            kinds[kind if token in flagged else "wrongly kept"] += count
    rows = [[kind, count, count / max(sum(kinds.values()), 1)] for kind, count in kinds.items()]
    return Table(
        "Errors by stage", ["kind", "tokens", "share"], rows, percent=["share"], kind="bars"
    )


def wrongly_kept(pairs: Pairs, outputs: dict[str, str]) -> Table:
    """The commonest tokens that the flagger missed. `outputs` are the normalizer's for those."""
    rows = [
        [token, gold, outputs[token], count]
        for (token, gold), count in pairs.most_common()
        if token != gold and token in outputs
    ]
    columns = ["token", "gold", "the normalizer's output", "times"]
    return Table("Wrongly kept by the flagger", columns, rows[:ROWS_SHOWN])
