"""A run's folder: one training at a time, replaced whole or not at all, and its W&B run."""

import json
import os
from pathlib import Path

import pytest

import framework
from framework import UserError
from framework.core import atomic
from framework.core.interruption import Interrupted
from framework.training.running import claiming
from support import QUIET, altitude, documents, wandb_runs, wandb_summary, write_csv

LINEAR = ["model=linear", "data=file", "data.train=tickets.csv", "split.cross_validate=false"]
INTERRUPT = ["+callbacks.a._target_=own_plugin.learners.Signal", "+callbacks.a.names=[SIGINT]"]

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")


def files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in paths if not any(part[0] == "." for part in p.parts)}


def wandb_log(run):
    return b"".join(next(logged.glob("*.wandb")).read_bytes() for logged in wandb_runs(run.path))


def test_a_second_training_into_one_folder_is_refused():
    with claiming.locked(Path("run")), pytest.raises(UserError, match="Another training"):
        framework.train([*QUIET, *LINEAR, "output_dir=run"])
    assert not files("run")


def test_an_interrupted_replacement_leaves_the_old_run_whole_and_can_be_resumed(cli):
    framework.train([*LINEAR, "logger=csv", "output_dir=run"])
    Path("run/notes.txt").write_text("mine")
    before = files("run")
    with pytest.raises(Interrupted):
        framework.train([*QUIET, *LINEAR, *INTERRUPT, "seed=7", "output_dir=run", "overwrite=true"])
    cli("report", "run")
    assert files("run") == before

    run = framework.train(["resume=run"])
    assert "seed: 7" in Path("run/config.yaml").read_text()
    assert files(run.model) != {p: content for p, content in before.items() if "model" in p.parts}
    assert len(Path("run/curves.jsonl").read_text().splitlines()) == 3
    assert Path("run/notes.txt").read_text() == "mine"
    assert not any(map(run.has, ["report.html", "csv", ".unfinished"]))


@pytest.mark.parametrize("moves", [0, 2, 6])
def test_a_replacement_that_is_cut_short_is_refused_until_it_is_finished(moves, cli, monkeypatch):
    framework.train([*QUIET, *LINEAR, "output_dir=run"])
    link, done = atomic.link_or_copy, []

    def failing(source, target):
        if len(done) == moves:
            raise KeyboardInterrupt
        done.append(link(source, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(atomic, "link_or_copy", failing)
        framework.train([*QUIET, *LINEAR, "seed=7", "output_dir=run", "overwrite=true"])
    assert framework.load("run").labels
    with pytest.raises(SystemExit, match="being replaced"):
        cli("report", "run")
    framework.train(["resume=run"])
    cli("report", "run")
    assert "seed: 7" in Path("run/report.html").read_text()


def test_the_report_warns_of_validation_texts_that_were_learned_from():
    run = framework.train([*LINEAR, "logger=none", "data.val=tickets.csv"])
    assert "90 validation texts also occur" in (run.path / "report.html").read_text()


def test_training_says_why_no_test_answer_can_be_right(tmp_path, capsys):
    write_csv(tmp_path / "test.csv", [("my card", "Card Lost"), ("a spy", "7")])
    framework.train([*QUIET, *LINEAR, "data.test=test.csv", "test=true"])
    said = capsys.readouterr().err
    assert "knows none of these labels" in said and "'Card Lost'" in said


def test_runs_that_were_validated_on_different_data_have_no_best(cli, tmp_path):
    write_csv(tmp_path / "other.csv", documents(seed=9))
    words = ["-m", *QUIET, *LINEAR, "model=naive_bayes"]
    framework.train([*words, "data.train=tickets.csv,other.csv", "output_dir=apart"])
    framework.train([*words, "split.train_fraction=0.5,1", "seed=0,1", "output_dir=alike"])
    assert "Best:" in cli("report", "alike")
    assert "Best:" not in cli("report", "apart")
    assert "validated on different data" in cli("report", "apart")


def test_wandb_takes_its_variables_unless_a_setting_is_given(monkeypatch):
    for name in ("PROJECT", "NAME", "RUN_GROUP", "TAGS"):
        monkeypatch.setenv(f"WANDB_{name}", f"from-{name}")
    import wandb

    wandb.teardown()  # it reads the variables once
    log = wandb_log(framework.train([*LINEAR, "logger.name=given-name"]))
    wandb.teardown()
    assert all(f"from-{name}".encode() in log for name in ("PROJECT", "RUN_GROUP", "TAGS"))
    assert b"given-name" in log
    assert b"from-NAME" not in log


def test_a_resumed_run_goes_on_in_its_wandb_run_with_epochs_as_the_axis():
    first = framework.train([*LINEAR, "report=false", "output_dir=run"])
    run = framework.train([f"resume={first.path}", "model.epochs=4"])
    logs = wandb_runs(run.path)
    assert len({next(logged.glob("run-*.wandb")).name for logged in logs}) == 1
    assert wandb_summary(logs[-1])["summary"]["fit/epoch"] == 4
    assert b"fit/*" in wandb_log(run)
    assert b"trainer/global_step" not in wandb_log(run)


def test_wandb_puts_no_link_in_place_of_a_users_file():
    Path("run/wandb").mkdir(parents=True)
    Path("run/wandb/debug.log").write_text("mine")
    assert wandb_runs(framework.train([*LINEAR, "report=false", "output_dir=run"]).path)
    assert Path("run/wandb/debug.log").read_text() == "mine"


def test_texts_and_the_model_go_to_wandb_only_when_asked_for(tmp_path):
    write_csv(tmp_path / "val.csv", [*documents(20, seed=5), ("latte sesquipedalian", "007")])

    def sent(*words):
        run = framework.train([*LINEAR, "data.val=val.csv", *words])
        paths = (path for path in (run.path / "wandb").rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in paths)

    plain, asked = sent(), sent("logger.log_texts=true", "logger.log_model=true")
    assert b"card lost" in plain
    for private in (b"sesquipedalian", b"arrays.safetensors"):
        assert private not in plain
        assert private in asked


def test_the_callers_wandb_run_gets_the_scores_and_stays_open(tmp_path):
    import wandb

    with wandb.init(dir=tmp_path, settings=wandb.Settings(silent=True, console="off")) as mine:
        run = framework.train([*LINEAR, "report=false"])
        assert wandb.run is mine
        mine.log({"afterwards": 1})
    summary = wandb_summary(*wandb_runs(tmp_path))["summary"]
    assert (summary["afterwards"], summary["val/f1"]) == (1, run.metrics["val/f1"])


@pytest.mark.slow
def test_a_preempted_job_is_requeued_and_resumes():
    """Slurm sends SIGTERM and then submitit's signal, and the local executor requeues likewise."""
    preempt = [INTERRUPT[0], "+callbacks.a.names=[SIGTERM,SIGUSR2]"]
    words = ["-m", "hydra/launcher=submitit_local", *QUIET, *LINEAR, *preempt, "output_dir=s"]
    altitude("train", *words, "model.epochs=4", timeout=300)
    assert Path("signalled").exists()
    assert "this job is preempted" in "".join(p.read_text() for p in Path("s").rglob("*log.*"))
    points = map(json.loads, Path("s/0/curves.jsonl").read_text().splitlines())
    assert [point["epoch"] for point in points] == [1, 2, 3, 4]
    assert "fit:  50%" in "".join(p.read_text() for p in Path("s").rglob("*log.err"))


@pytest.mark.slow
def test_training_and_predicting_need_no_home_and_ignore_stray_ranks():
    strays = {"RANK": "3", "LOCAL_RANK": "1", "NODE_RANK": "2", "SLURM_PROCID": "5"}
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    variables |= strays | {"HOME": "/dev/null/home"}
    done = altitude("train", *LINEAR[1:], "logger=[wandb,csv]", "output_dir=run", env=variables)
    assert "Model:" in done.stdout
    assert "logger failed" not in done.stderr
    assert Path("run/checkpoints/fit.ckpt").exists()
    assert "val/f1" in Path("run/csv/metrics.csv").read_text()
    assert altitude("predict", "run", stdin="spy\n", env=variables).stdout == "007\n"
