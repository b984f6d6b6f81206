"""Which rows a training scores on: the newest if there are dates, and none if they are made up."""

import json
import random
from datetime import date, datetime, timedelta

import pytest

import framework
from framework import Document, Sentence, Splits, UserError
from framework.training.config import jobs
from framework.training.pipeline import Pipeline
from framework.training.splitting import by_time
from support import FILLER, QUIET, write_csv

WORDS = ["".join(random.Random(i).choices("abcdefghijklmnopqrstuvwxyz", k=7)) for i in range(400)]


def issues(months, changing):
    """Sixty a month. If `changing`, each month's classes have mostly words of their own."""
    rng, rows = random.Random(str(months)), []
    for month in months:
        for _ in range(60):
            label = rng.randrange(2)
            start = 20 * month * (changing and rng.random() < 0.75) + 10 * label
            words = rng.sample(WORDS[start : start + 10], 3) + rng.sample(FILLER, 4)
            day = date(2023, 1, 1) + timedelta(days=30 * month + rng.randrange(30))
            rows.append((" ".join(words), ("bug", "feature")[label], day.isoformat()))
    rng.shuffle(rows)
    return rows


def trained(tmp_path, changing, *words):
    for name, months in (("past", range(1, 11)), ("future", range(11, 15))):
        write_csv(
            tmp_path / f"{name}.csv", issues(months, changing), ("text", "label", "created_at")
        )
    files = ["data=file", "data.train=past.csv", "data.test=future.csv", "output_dir=run"]
    run = framework.train([*QUIET, "model=naive_bayes", *files, "overwrite=true", *words])
    return run, json.loads((tmp_path / "run" / "analysis.json").read_bytes())["splits"]["val"]


def test_the_reported_score_is_next_months(tmp_path):
    run, val = trained(tmp_path, True)
    assert run.metrics["test/accuracy"] < 0.75
    assert run.metrics["val/accuracy"] == pytest.approx(run.metrics["test/accuracy"], abs=0.1)
    assert val["tables"][0]["title"] == "Scores by period"
    with pytest.raises(UserError, match="No threshold guarantees"):
        framework.load(run.model, min_precision=0.95)

    run, val = trained(tmp_path, True, "data.time_column=none")
    assert run.metrics["val/accuracy"] > 0.95
    assert "newest" not in val["method"]


def test_stable_data_is_scored_on_all_its_rows(tmp_path):
    _, val = trained(tmp_path, False)
    assert "over all 600" in val["method"]
    assert "isn't clearly worse" in val["method"]


def test_the_newest_rows_follow_all_others_and_copy_none():
    examples = [Document(f"{WORDS[i]} {WORDS[i + 200]}", "a") for i in range(200)]
    examples[0] = Document(f"{examples[150].text} #42", "a")
    times = [datetime(2024, 1, 1) - timedelta(days=i // 10) for i in range(199)] + [None]
    assert by_time(examples, times) == (list(range(40, 200)), list(range(1, 40)))
    assert not by_time(examples, times[:1] * 200)[1]
    assert not by_time(examples, [None] * 200)[1]


def test_made_up_examples_are_all_learned_from_and_never_scored():
    pipeline = Pipeline(jobs.composed(["model=lookup"]))
    examples = [Sentence([word], [word.upper()]) for word in WORDS[:30]]
    plan = pipeline.plan(Splits(examples, scored=False))
    assert (plan.data.train, plan.refits, plan.folds) == (examples, False, [])
    with pipeline.run.active():
        _, evaluation = pipeline.train(plan, detailed=True)
    assert not evaluation.scores
    assert "no validation score" in evaluation.method
