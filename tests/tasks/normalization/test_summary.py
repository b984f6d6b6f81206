import csv
from dataclasses import dataclass

from altitude_lookup import LookupTable
from framework.tasks.normalization import summary
from framework.tasks.normalization.task import TASK

TEXTS = ["Ppl r here", "u r late, zorblat", "ppl use `r` and zorblat", "U know ppl, quux"]


@dataclass(eq=False)
class WithDictionary(LookupTable):
    def unknown_words(self, words):
        return [word for word in words if word in ("zorblat", "quux", "r")]


MODEL = WithDictionary({"u": ("you", 1.0), "r": ("are", 1.0), "ppl": ("people", 1.0)}, cased=False)


def records(texts):
    counted = summary.EditSummary(MODEL)
    for text in texts:
        counted.add([text], TASK.answer(MODEL, [text], detailed=True, explain=False))
    columns, rows = counted.table()
    return [dict(zip(columns, row, strict=True)) for row in rows]


def written(rows):
    with open("edits.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, summary.COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    return "edits.csv"


def test_edits_come_by_frequency_and_then_unknown_words():
    assert [list(record.values()) for record in records(TEXTS)] == [
        ["ppl", "people", 3, 0, "people", "Ppl r here"],
        ["r", "are", 2, 1, "are", "Ppl r here"],
        ["u", "you", 2, 0, "you", "u r late, zorblat"],
        ["zorblat", "", 2, 2, "", "u r late, zorblat"],
        ["quux", "", 1, 1, "", "U know ppl, quux"],
    ]


def test_an_uncorrected_summary_changes_no_answer_and_forces_no_ambiguous_word():
    model = MODEL.with_options(dictionary=written(records(TEXTS)))
    assert model.predict(TEXTS) == MODEL.predict(TEXTS)
    assert model.with_options(threshold=1).predict(["u r"]) == ["you r"]


def test_corrections_win():
    ppl, r, _, zorblat, _ = rows = records(TEXTS)
    ppl["replacement"], r["replacement"], zorblat["replacement"] = None, "right", "Zorblatt"
    corrected = MODEL.with_options(dictionary=written(rows))
    assert corrected.predict(["Ppl r zorblat, u"]) == ["Ppl right Zorblatt, you"]


def test_the_rarest_words_are_forgotten_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(summary, "TRACKED_WORDS", 4)
    texts = ["zorblat zorblat quux", *(f"{a}x {a}y" for a in "abcdef")]
    assert next(r["count"] for r in records(texts) if r["original"] == "zorblat") == 2
