"""What is recorded of a saved model, and later asked of it again. All of it is public behaviour."""

import json

import pytest

import framework


def answers(model, texts):
    """The model's predictions for `texts`, and the numbers behind them, as JSON would hold them."""
    details = _classifier_details if model.task == "classification" else _normalizer_details
    found = {"texts": texts, "predictions": model.predict(texts), **details(model, texts)}
    return json.loads(json.dumps(found), parse_float=lambda digits: round(float(digits), 6))


def found_and_expected(folder):
    """What `folder/model` answers now, and what `folder/expected.json` says that it should."""
    expected = json.loads((folder / "expected.json").read_bytes())
    found = answers(framework.load(folder / "model"), expected["texts"])
    # An explanation leaves out what weighs nothing, and whether a weight is 0 or 1e-6 depends on
    # how the processor rounds.
    explanations = found.get("explanations", []), expected.get("explanations", [])
    for now, then in zip(*explanations, strict=False):
        for term in now.keys() ^ then.keys():
            now.setdefault(term, 0.0)
            then.setdefault(term, 0.0)
    return {kind: found.get(kind) for kind in expected}, _approximately(expected)


def _classifier_details(model, texts):
    probabilities = model.probabilities(texts)
    details = {"numbers": probabilities[:, 0].tolist(), "probabilities": probabilities.tolist()}
    if type(model).evidence is not framework.Classifier.evidence:
        # Whole and as dicts, so that the order of equal weights doesn't matter.
        details["explanations"] = [
            dict(model.explain(text, model.labels[best], count=1000))
            for text, best in zip(texts, probabilities.argmax(axis=1), strict=True)
        ]
    return details


def _normalizer_details(model, texts):
    edits = model.edits(texts)
    proposals = model.propose([text.split() for text in texts])
    return {
        "numbers": [edit.confidence for of_text in edits for edit in of_text],
        "edits": [[[e.start, e.end, e.replacement] for e in of_text] for of_text in edits],
        # These include the candidates that lose, whose scores depend on many more features.
        "proposals": [
            [{each.text: float(each.confidence) for each in of_token} for of_token in of_text]
            for of_text in proposals
        ],
    }


def _approximately(value):
    if isinstance(value, dict):
        return {key: _approximately(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_approximately, value))
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value
