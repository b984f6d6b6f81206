import csv
import json
import statistics
from pathlib import Path

import pytest

import framework
from altitude_dropout.text import vocabulary
from framework.core.interruption import Interrupted
from framework.storage.sweep_folder import SweepFolder
from framework.training.lightning.wandb import Wandb
from support import QUIET, altitude, documents, wandb_runs, wandb_summary, write_csv

SMALL = ["data.train_size=100", "data.length=60", "test=false", "split.cross_validate=false"]
BAYES = ["-m", *QUIET, *SMALL, "model=naive_bayes", "output_dir=s"]


def test_each_job_has_its_own_folder_and_wandb_run(tmp_path):
    framework.train(
        [*SMALL, "report=false", "-m", "model.dropout_rate=0,0.9", "hydra.sweep.dir=my sweep"]
    )
    for job, rate in enumerate((0, 0.9)):
        (logged,) = wandb_runs(tmp_path / "my sweep" / str(job))
        assert wandb_summary(logged)["config"]["model"]["dropout_rate"] == rate
        assert b"my sweep" in next(logged.glob("*.wandb")).read_bytes()
        assert Wandb(logged.parents[1]).arguments["name"] == f"model.dropout_rate={rate}"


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


def trained(setting):
    """When each job's model was written, by its value of a `setting` of the model."""
    jobs = SweepFolder(Path("s")).jobs()
    times = {
        j.config()["model"][setting]: (j.model / "values.json").stat().st_mtime_ns for j in jobs
    }
    assert len(times) == len(jobs)
    return times


def test_running_a_sweep_again_runs_only_what_is_missing(tmp_path):
    framework.train([*BAYES, "model.smoothing=2,4"])
    before = trained("smoothing")
    framework.train([*BAYES, "model.smoothing=1,2,4"])
    assert trained("smoothing").keys() == {1, 2, 4}
    assert trained("smoothing").items() >= before.items()
    framework.train([*BAYES, "model.smoothing=4,1"])
    assert sorted(path.name for path in tmp_path.glob("s/*/")) == ["0", "1", "2"]
    assert SweepFolder(Path("s")).jobs()[0].record()["varied"] == ["model.smoothing=2"]

    framework.train([*BAYES, "model.smoothing=2,4", "overwrite=true"])
    assert not trained("smoothing").items() & before.items()


def test_an_interrupted_sweep_goes_on_and_a_changed_file_makes_new_jobs(own_plugin, tickets, cli):
    words = ["-m", *QUIET, "model=linear", "data=file", "data.train=tickets.csv", "output_dir=s"]
    words += ["+callbacks.a._target_=own_plugin.learners.Signal", "+callbacks.a.names=[SIGINT]"]
    words += ["model.epochs=3,4", "split.cross_validate=false"]
    with pytest.raises(Interrupted):
        framework.train(words)
    framework.train(words)
    points = map(json.loads, Path("s/0/curves.jsonl").read_text().splitlines())
    assert [point["epoch"] for point in points] == [1, 2, 3]
    assert trained("epochs").keys() == {3, 4}

    write_csv(tickets, documents(seed=1))
    framework.train(words)
    assert len(SweepFolder(Path("s")).jobs()) == 4
    assert cli("report", "s", "--metric", "val/f1").splitlines()[0].count("tickets.csv (") == 2


def test_a_sweep_spares_the_users_files_and_shares_no_folder_with_a_run(cli):
    mine = [Path("s", name) for name in (".cache/a", "0/error.txt", "report.csv", "multirun.yaml")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    with pytest.raises(framework.UserError, match=r"multirun\.yaml wasn't written by Altitude"):
        framework.train([*BAYES, "seed=1,2"])
    mine.pop().unlink()
    framework.train([*BAYES, "seed=1,2"])
    with pytest.raises(SystemExit, match=r"report\.csv wasn't written by Altitude"):
        cli("report", "s")
    assert [path.read_text() for path in mine] == ["mine"] * 3

    with pytest.raises(framework.UserError, match="s holds a sweep"):
        framework.train([*BAYES[1:], "overwrite=true"])
    with pytest.raises(framework.UserError, match="s/1 holds a run"):
        framework.train([*BAYES, "output_dir=s/1"])


def test_a_stored_study_is_resumed_with_new_trials():
    import optuna

    words = [*BAYES, "hydra/sweeper=optuna", "model.smoothing=interval(0.1,9)"]
    for _ in range(2):
        framework.train(
            [*words, "hydra.sweeper.storage=sqlite:///a.db", "hydra.sweeper.n_trials=2"]
        )
    trials = optuna.load_study("s", "sqlite:///a.db").trials
    assert {trial.params["model.smoothing"] for trial in trials} == trained("smoothing").keys()
    assert len(trained("smoothing")) == 4


def test_ddp_inside_a_sweep_is_refused_with_the_alternative():
    with pytest.raises(framework.UserError, match="joblib"):
        framework.train(["-m", "trainer=ddp", "seed=1,2"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("launcher", "jobs"),
    [("joblib", "model=naive_bayes,dropout"), ("submitit_local", "model.smoothing=1,2")],
)
def test_launchers(launcher, jobs, tmp_path):
    """A module trains under submitit in the test of preemption."""
    words = ["model=naive_bayes", jobs, "report=false", "hydra.sweep.dir=s"]
    altitude("train", "-m", *SMALL, f"hydra/launcher={launcher}", *words)
    for job in "01":
        assert framework.load(tmp_path / "s" / job).labels == ["0", "1"]
        assert len(wandb_runs(tmp_path / "s" / job)) == 1


def test_optuna_maximizes_validation_f1(tmp_path):
    import yaml

    words = ["experiment=dropout_search", "hydra.sweeper.n_trials=3", "hydra.sweep.dir=s"]
    words += ["data.train_size=400", "split.val_fraction=0.7", "refit=false"]  # so scores differ
    framework.train(["-m", *QUIET, *SMALL, *words])
    scores = [json.loads(path.read_text())["val/f1"] for path in tmp_path.glob("s/*/metrics.json")]
    assert len(scores) == 3
    assert min(scores) < max(scores)
    assert yaml.safe_load((tmp_path / "s/optimization_results.yaml").read_text())[
        "best_value"
    ] == max(scores)
