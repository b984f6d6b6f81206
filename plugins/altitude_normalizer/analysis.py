"""The paper's Tables 3 to 5, for any data."""

from collections import Counter
from typing import TYPE_CHECKING

from framework import Table

if TYPE_CHECKING:
    from altitude_normalizer.pipeline import Pipeline

Pairs = Counter[tuple[str, str]]
ROWS_SHOWN = 15


def tables(pipeline: "Pipeline", pairs: Pairs) -> list[Table]:
    tokens = sorted({token for token, _ in pairs})
    flagged = {token for token, p in pipeline.flags(tokens).items() if p > pipeline.threshold}
    proposals = zip(tokens, pipeline.propose([tokens])[0], strict=True)
    written = {
        token: candidates[0].text if candidates else token for token, candidates in proposals
    }
    return [
        _flagger(pairs, flagged),
        _errors(pairs, flagged, written),
        _kept(pipeline, pairs, flagged),
    ]


def _flagger(pairs: Pairs, flagged: set[str]) -> Table:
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


def _errors(pairs: Pairs, flagged: set[str], written: dict[str, str]) -> Table:
    kinds = dict.fromkeys(("flagged but misnormalized", "wrongly kept", "wrongly flagged"), 0)
    for (token, gold), count in pairs.items():
        if written[token] != gold:
            kind = "wrongly flagged" if token == gold else "flagged but misnormalized"
            kinds[kind if token in flagged else "wrongly kept"] += count
    rows = [[kind, count, count / max(sum(kinds.values()), 1)] for kind, count in kinds.items()]
    return Table(
        "Errors by stage", ["kind", "tokens", "share"], rows, percent=["share"], kind="bars"
    )


def _kept(pipeline: "Pipeline", pairs: Pairs, flagged: set[str]) -> Table:
    kept = [
        (token, gold, count)
        for (token, gold), count in pairs.most_common()
        if token != gold and token not in flagged and pipeline.window.holds(token)
    ][:ROWS_SHOWN]
    outputs = pipeline.reconstruct([token for token, _, _ in kept])
    rows = [[token, gold, outputs[token][0], count] for token, gold, count in kept]
    return Table(
        "Wrongly kept by the flagger", ["token", "gold", "the normalizer's output", "times"], rows
    )
