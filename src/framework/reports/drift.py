"""How texts have drifted, as tables, a verdict and JSON."""

from collections import Counter
from typing import Any

from framework.core.results import Table
from framework.tasks.classification.drift import Drift

ROWS_SHOWN = 10
# A word in fewer of the texts is likely chance, or someone's name.
LEAST_WORD_SHARE, LEAST_WORD_TEXTS = 0.005, 3
_NAMES = {
    "unfamiliar": "share of unfamiliar texts",
    "confidence": "mean confidence",
    "new_words": "share of new words",
    "class_mix": "change in the mix of classes",
    "rising_word": "share of texts with the word that rose most",
}


def tables(drift: Drift, new_words: Counter[str]) -> list[Table]:
    """The classes that changed most, the `new_words` in most texts, and last the signals."""
    rates = ["expected", "observed"]
    ranked = sorted(drift.classes.items(), key=lambda item: -abs(item[1][1] - item[1][0]))
    classes: list[list[Any]] = [[label, *shares] for label, shares in ranked[:ROWS_SHOWN]]
    words: list[list[Any]] = list(map(list, _frequent(new_words, drift.texts).items()))
    signals = [
        [_NAMES[name], expected, observed, "drifted" if drifted else ""]
        for name, (expected, observed, drifted) in drift.signals.items()
    ]
    found = [
        Table("Predicted classes", ["class", *rates], classes, "Largest change first.", rates),
        Table("New words", ["word", "texts"], words, "Rare in training, or rising.", ["texts"]),
        Table("Signals", ["", *rates, ""], signals, percent=rates),
    ]
    return [table for table in found if table.rows]


def verdict(drift: Drift) -> str:
    """Whether the texts have drifted, and what to do."""
    if not drift.drifted:
        return f"No drift: these {drift.texts:,} texts are like the training data."
    signals = ", ".join(_NAMES[name] for name, signal in drift.signals.items() if signal.drifted)
    return (
        f"These {drift.texts:,} texts have drifted: {signals}. The model's scores may not hold for "
        "them. Label some (`altitude suggest` picks them), and train again."
    )


def as_json(drift: Drift, new_words: Counter[str]) -> dict[str, Any]:
    """All of `drift`, and the share of its texts that has each of the frequent `new_words`."""
    return {
        "drifted": drift.drifted,
        "texts": drift.texts,
        "signals": {name: signal._asdict() for name, signal in drift.signals.items()},
        "classes": {
            label: {"expected": expected, "observed": observed}
            for label, (expected, observed) in drift.classes.items()
        },
        "new_words": _frequent(new_words, drift.texts),
    }


def _frequent(words: Counter[str], texts: int) -> dict[str, float]:
    least = max(LEAST_WORD_TEXTS, LEAST_WORD_SHARE * texts)
    return {word: count / texts for word, count in words.most_common(ROWS_SHOWN) if count >= least}
