import csv
import json
import statistics

import pytest

import framework
from altitude_dropout import vocabulary
from support import QUIET, altitude, wandb_runs, wandb_summary

SMALL = ["data.train_size=100", "data.length=60", "test=false"]


def test_each_job_has_its_own_folder_and_wandb_run(tmp_path):
    framework.train(
        [*SMALL, "report=false", "-m", "model.dropout_rate=0,0.9", "hydra.sweep.dir=my sweep"]
    )
    for job, rate in enumerate((0, 0.9)):
        (logged,) = wandb_runs(tmp_path / "my sweep" / str(job))
        assert wandb_summary(logged)["config"]["model"]["dropout_rate"] == rate
        assert b"my sweep" in next(logged.glob("*.wandb")).read_bytes()
    with pytest.raises(framework.UserError, match="already holds models"):
        framework.train(["-m", "seed=1,2", "hydra.sweep.dir=my sweep"])


def test_jobs_featurize_once_and_the_report_pools_folds(cli, tmp_path, monkeypatch):
    calls, learn = [], vocabulary.learn
    monkeypatch.setattr(vocabulary, "learn", lambda *given: calls.append(1) or learn(*given))
    best = framework.train(
        ["-m", *QUIET, *SMALL, "model.l2=0.01,1000", "split.fold=0,1,2", "output_dir=s"]
    )
    assert len(calls) == 1

    assert str(best.model) in cli("report", "s")
    with open("s/report.csv") as file:
        rows = {row["model.l2"]: row for row in csv.DictReader(file)}
    scores = [
        json.loads((tmp_path / f"s/{job}/metrics.json").read_text())["val/f1"] for job in range(3)
    ]
    assert float(rows["0.01"]["val/f1"]) == pytest.approx(statistics.mean(scores))
    assert float(rows["0.01"]["val/f1 sd"]) == pytest.approx(statistics.stdev(scores))
    means = [float(row["val/f1"]) for row in rows.values()]
    assert means == sorted(means, reverse=True)
    assert (tmp_path / "s/report.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_job_is_reported_and_costs_no_other(cli, tmp_path):
    with pytest.raises(SystemExit, match="1 of the sweep's jobs failed"):
        cli("train", *QUIET, *SMALL, "-m", "model.dropout_rate=7,0.5", "hydra.sweep.dir=s")
    assert (tmp_path / "s/1/model").exists()
    assert "Failed: s/0: model.dropout_rate=7" in cli("report", "s")


def test_ddp_inside_a_sweep_is_refused_with_the_alternative():
    with pytest.raises(framework.UserError, match="joblib"):
        framework.train(["-m", "trainer=ddp", "seed=1,2"])


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers(launcher, tmp_path):
    altitude(
        "train", "-m", *SMALL, f"hydra/launcher={launcher}", "model.l2=1,2", "hydra.sweep.dir=s"
    )
    for job in "01":
        assert framework.load(tmp_path / "s" / job).labels == ["0", "1"]
        assert len(wandb_runs(tmp_path / "s" / job)) == 1


@pytest.mark.slow
def test_optuna_maximizes_validation_f1(tmp_path):
    import yaml

    words = ["experiment=dropout_search", "hydra.sweeper.n_trials=4", "hydra.sweep.dir=s"]
    altitude("train", "-m", *QUIET, *SMALL, *words)
    scores = [json.loads(path.read_text())["val/f1"] for path in tmp_path.glob("s/*/metrics.json")]
    assert len(scores) == 4
    assert min(scores) < max(scores)
    assert yaml.safe_load((tmp_path / "s/optimization_results.yaml").read_text())[
        "best_value"
    ] == max(scores)
