"""A classifier's answers as the records that `altitude predict` writes and the server returns."""

from typing import Any

from framework.tasks.classification.classifier import Classifier

Record = dict[str, Any]


def records(model: Classifier, texts: list[str], detailed: bool, explain: bool) -> list[Record]:
    """A record for each of `texts`. Only `detailed` ones may differ in their keys."""
    assessment = model.assess(texts)
    probabilities, answers = assessment.probabilities, model.answers(assessment)
    found: list[Record] = [{"prediction": each} for each in model.predictions(answers)]
    if top := model.decision_rule.top:
        for record, pairs in zip(found, model.likeliest(probabilities, top), strict=True):
            for rank, (label, confidence) in enumerate(pairs, 1):
                record |= {f"label_{rank}": label, f"confidence_{rank}": confidence}
    if detailed:
        rows = zip(found, probabilities.tolist(), assessment.unfamiliar.tolist(), strict=True)
        for row, (record, values, unfamiliar) in enumerate(rows):
            if answers[row] is None:
                record |= {"abstained": True, "reason": assessment.reason(row)}
            if unfamiliar:
                record["unfamiliar"] = True
            record["probabilities"] = dict(zip(model.labels, values, strict=True))
    if explain:
        for row, (record, text) in enumerate(zip(found, texts, strict=True)):
            likeliest = model.labels[probabilities[row].argmax()]
            several = detailed and model.thresholds is not None
            given = (answers[row] or []) if several else []
            evidence = {label: _evidence(model, text, label) for label in {likeliest, *given}}
            record["explanation"] = evidence[likeliest]
            if several:
                record["explanations"] = {label: evidence[label] for label in given}
    return found


def as_cells(record: Record) -> Record:
    """The evidence in `record` reads `lost (1.25); card (0.8)`, and not as JSON."""
    if "explanation" not in record:
        return record
    evidence = (f"{words} ({weight:.3g})" for words, weight in record["explanation"].items())
    return record | {"explanation": "; ".join(evidence)}


def _evidence(model: Classifier, text: str, label: str) -> dict[str, float]:
    return {feature: round(weight, 4) for feature, weight in model.explain(text, label)}
