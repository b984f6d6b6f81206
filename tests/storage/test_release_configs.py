"""A user's copies of release 0.1.0's configs still work, though they lack every later setting."""

import functools
import inspect
import itertools
import json
import pkgutil
import shutil
from pathlib import Path

import pytest
import yaml

import framework
from support import QUIET, SAVED, documents, wandb_runs

CONFIGS = SAVED / "configs"
OPTIONS = [(path.parent.name, path.stem) for path in sorted(CONFIGS.glob("*/*.yaml"))]
DOWNLOADED = ["banking77", "imdb", "multilexnorm", "polarity", "wnut2015"]
NEEDS_HARDWARE = [("trainer", "ddp"), ("trainer", "gpu"), ("trainer", "mps")]
TICKETS = ["data=file", "data.train=tickets.csv"]


class TrainingBegan(Exception):
    """Carries the learner that was about to train."""


def released(group, option):
    return yaml.safe_load((CONFIGS / group / f"{option}.yaml").read_bytes())


def keys(config, prefix=""):
    for key, value in config.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from keys(value, f"{prefix}{key}.")


@pytest.fixture
def copies(tmp_path, tickets):
    """The flag that adds each released option as `my_OPTION`, and the root config as `mine`."""
    for group, option in OPTIONS:
        copy = tmp_path / "conf" / group / f"my_{option}.yaml"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CONFIGS / group / f"{option}.yaml", copy)
    shutil.copy(CONFIGS / "config.yaml", tmp_path / "conf" / "mine.yaml")
    return ["--config-dir", "conf"]


@pytest.fixture
def composed(capsys):
    def compose(*words):
        with pytest.raises(SystemExit, match=r"^0$"):
            framework.train([*words, "--cfg", "job"])
        return yaml.safe_load(capsys.readouterr().out)

    return compose


@pytest.fixture
def built_learner(monkeypatch):
    """Runs a job until its learner would train, on toy data in place of any download."""

    def stop(learner, *_):
        raise TrainingBegan(learner)

    def toy_corpus(function, task):
        @functools.wraps(function)
        def load(**settings):
            inspect.signature(function).bind(**settings)
            chat = [framework.Sentence(["u", f"w{i}"], ["you", f"w{i}"]) for i in range(20)]
            return framework.Splits(documents() if task == "classification" else chat)

        return load

    def build(*words):
        with pytest.raises(TrainingBegan) as stopped:
            framework.train(words)
        return stopped.value.args[0]

    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: pytest.fail("it tried to download"))
    for option in DOWNLOADED:
        config = released("data", option)
        function = pkgutil.resolve_name(config["_target_"])
        monkeypatch.setattr(config["_target_"], toy_corpus(function, config["task"]))
    for group, option in OPTIONS:
        if group == "model":
            monkeypatch.setattr(released(group, option)["_target_"] + ".fit", stop)
    return build


@pytest.mark.parametrize(
    ("group", "option"),
    [
        pytest.param(group, option, marks=() if group in ("model", "data") else pytest.mark.slow)
        for group, option in OPTIONS
        if (group, option) not in NEEDS_HARDWARE
    ],
)
def test_a_copy_builds_its_job(group, option, copies, built_learner, capsys):
    config = released(group, option)
    choices = {"logger": "none"}
    if config.get("task") == "normalization":
        choices |= {"model": "lookup", "data": "chat_sample"}
    choices |= {group: f"my_{option}"}
    if option == "file":
        choices |= {"data.train": "tickets.csv"}

    words = [f"{key}={value}" for key, value in choices.items()]
    learner = built_learner(*copies, *words, "output_dir=run")
    assert "logger failed" not in capsys.readouterr().err
    assert bool(wandb_runs(Path("run"))) == (option == "wandb")
    if group == "model":
        assert type(learner) is pkgutil.resolve_name(config["_target_"])


@pytest.mark.slow
@pytest.mark.parametrize(("group", "option"), NEEDS_HARDWARE)
def test_a_copy_for_other_hardware_composes(group, option, copies, composed):
    config = released(group, option)
    del config["defaults"]
    assert composed(*copies, f"{group}=my_{option}")[group].items() >= config.items()


def test_copies_train_a_classifier(copies):
    words = ["model=my_dropout", "data=my_file", "trainer=my_auto", "logger=my_csv"]
    run = framework.train([*copies, *words, "data.train=tickets.csv", "report=false"])
    assert framework.load(run.model).predict(["secret agent"]) == ["007"]
    assert "val/f1" in (run.path / "csv" / "metrics.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lookup", "normalizer", "ranker"])
def test_copies_train_a_normalizer(model, copies):
    small_run = json.loads((SAVED / "interrupted" / "normalizer" / "run.json").read_bytes())
    small = {
        "normalizer": [word for word in small_run["overrides"] if word.startswith("model.")],
        "ranker": ["model.language=none", "model.rounds=40", "model.folds=2"],
    }
    data = ["data=my_file", f"data.train={SAVED / 'interrupted' / 'slang.norm'}"]
    run = framework.train([*copies, *QUIET, *data, f"model=my_{model}", *small.get(model, ())])
    assert framework.load(run.model).predict(["u r late"]) == ["you are late"]


@pytest.mark.parametrize(
    "flags",
    [["--config-dir", "conf", "--config-name", "mine"], ["--config-path", str(CONFIGS)]],
    ids=["alone", "with all its groups"],
)
def test_a_copy_of_the_root_config_trains(flags, copies):
    run = framework.train([*flags, *QUIET, *TICKETS, "model=naive_bayes"])
    assert framework.load(run.model).predict(["secret agent"]) == ["007"]


def test_every_root_key_still_exists(composed):
    config = yaml.safe_load((CONFIGS / "config.yaml").read_bytes())
    del config["defaults"], config["hydra"]
    assert set(keys(config)) - set(keys(composed())) == set()


def test_every_option_still_exists(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        framework.train(["--help"])
    lines = (line.partition(": ") for line in capsys.readouterr().out.splitlines())
    listed = {(group, option) for group, _, options in lines for option in options.split(", ")}
    assert set(OPTIONS) - listed == set()


def test_every_options_keys_still_exist(composed):
    groups = [[o for o in OPTIONS if o[0] == g] for g in ("model", "data", "trainer", "logger")]
    for row in itertools.zip_longest(*groups):  # one of each group at a time, to compose less often
        chosen = dict(filter(None, row))
        today = composed(*(f"{group}={option}" for group, option in chosen.items()))
        for group, option in chosen.items():
            lost = set(keys(released(group, option))) - set(keys(today.get(group) or {}))
            assert lost <= {"defaults"}, f"{group}={option}"
