"""A Hydra user's habits, and users' text on the command line."""

import functools
import shutil
import sys
from pathlib import Path

import hydra
import pydantic
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

import framework
from framework import UserError
from framework.training.config import composing, grammar, jobs
from framework.training.config.building import build
from support import QUIET, altitude, documents, write_csv

LINEAR = [*QUIET, "model=linear", "model.epochs=1", "split.cross_validate=false"]
TICKETS = ["data=file", "data.train=tickets.csv"]

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")


def model_settings(*words):
    return jobs.composed(["model=linear", *words]).settings.model


def comparable(value):
    if isinstance(value, functools.partial):
        return "partial", value.func, comparable(list(value.args)), comparable(value.keywords)
    if isinstance(value, dict):
        return {key: comparable(member) for key, member in value.items()}
    return list(map(comparable, value)) if isinstance(value, list) else value


def test_targets_are_built_as_hydra_builds_them():
    third = {"_target_": "fractions.Fraction", "_args_": [1, 3]}
    config = {
        "_target_": "builtins.dict",
        "listed": [third, [{"deep": third}], 2],
        "named": {"a": third},
        "any_keys": {"_target_": "builtins.dict", "task": "multiclass"},
        "later": {"_target_": "torch.optim.SGD", "_partial_": True, "lr": third},
        "raw": {"_target_": "builtins.dict", "_recursive_": False, "inner": third},
    }
    ours = build("model", config)
    assert comparable(ours) == comparable(hydra.utils.instantiate(config, _convert_="all"))
    assert ours["later"].func is torch.optim.SGD


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("rate_path=[0.5,0.2]", [0.5, 0.2]),
        ("notes_file=ü a=b,[c] & ${d}'.txt", "ü a=b,[c] & ${d}'.txt"),
        ("notes_file=~/notes.txt", str(Path.home() / "notes.txt")),
        ("notes_file=null", None),
        ("column=größe, in cm", "größe, in cm"),
        ("column='null'", "null"),
        ("pretrained=größe/a=b", "größe/a=b"),
        ("pretrained=run-${seed}", "run-0"),
        ("anything={größe:2,card lost:0.5}", {"größe": 2, "card lost": 0.5}),
        ("anything={'a,b: ${c}':2,true:1,it's\\:3}", {"a,b: ${c}": 2, "true": 1, "it's\\": 3}),
        ("anything={0:1,1:2}", {0: 1, 1: 2}),
    ],
)
def test_a_value_is_read_by_its_settings_type(word, value):
    assert model_settings(f"model.{word}")[word.partition("=")[0]] == value


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12))
def test_any_text_survives_hydras_grammar(text):
    def read(value):
        return OmegaConf.to_container(
            OmegaConf.create({"key": grammar.parsed(f"key={value}").value()}), resolve=True
        )["key"]

    composing.register_resolvers()
    assert grammar.unquoted(grammar.quoted(text)) == text
    assert read(grammar.literal(text)) == text
    assert read(grammar.mapping({text: 1})) == {text: 1}


def test_a_class_weight_can_name_any_label(tmp_path):
    words = ["model.class_weight={größe:1000}"]
    rows = [("same words", label) for label in ["größe"] * 5 + ["b"] * 25]
    write_csv(tmp_path / "tickets.csv", rows)
    run = framework.train([*QUIET, *TICKETS, *words, "split.cross_validate=false"])
    assert framework.load(run.model).predict(["same words"]) == ["größe"]
    framework.train([f"resume={run.path}"])


def test_a_config_dir_holds_through_resuming_and_messages(tmp_path, monkeypatch, own_plugin):
    (tmp_path / "conf" / "experiment").mkdir(parents=True)
    (tmp_path / "conf" / "experiment" / "mine.yaml").write_text(
        "# @package _global_\n"
        "defaults: [override /model: linear, 'override /logger': [csv, tensorboard]]\n"
        "sizes: {rate: 0.25}\n"
        "model: {optimizer: {lr: '${sizes.rate}'}}\n"
        "logger: {csv: {name: tables}}\n"
    )
    words = ["--config-dir", "conf", *TICKETS, "split.cross_validate=false", "+note=first try"]
    run = framework.train([*words, "experiment=mine", "output_dir=run"])
    assert own_plugin.SEEN["learner"].optimizer.keywords == {"lr": 0.25}
    assert run.has("tables/metrics.csv")
    assert run.has("tensorboard")
    with pytest.raises(UserError, match="Did you mean mine"):
        framework.train([*words, "experiment=mien"])
    with pytest.raises(UserError, match=r"Did you mean sizes\.rate"):
        framework.train([*words, "experiment=mine", "sizes.rat=1"])

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    framework.train(["resume=../run", "model.epochs=4"])
    assert max(own_plugin.SEEN["weights"]) == 3


def test_a_path_may_refer_to_a_helper_key_and_a_group_may_be_null():
    words = ["data=file", "+root=größe", "data.train=${root}/a.csv", "data.val=${other}.csv"]
    settings = jobs.composed([*words, "logger=null", "experiment=null"]).settings
    assert (settings.data["train"], settings.data["val"]) == ("größe/a.csv", "${other}.csv")
    assert not settings.logger


def test_an_edited_option_and_a_changed_variable_count_at_once(tmp_path, install, monkeypatch):
    option = tmp_path / "edited" / "conf" / "model" / "edited.yaml"
    option.parent.mkdir(parents=True)
    install(tmp_path, "edited", "[altitude.plugins]\nedited = edited\n")
    for epochs, column in ((1, "a"), (2, "a"), (2, "b")):
        if column == "a":
            option.write_text(
                f"defaults: [linear, _self_]\nepochs: {epochs}\ncolumn: ${{oc.env:C}}"
            )
        monkeypatch.setenv("C", column)
        model = jobs.composed(["model=edited"]).settings.model
        assert (model["epochs"], model["column"]) == (epochs, column)


def test_a_config_that_asks_for_a_sweep_is_not_run_as_one_job(tmp_path):
    (tmp_path / "conf" / "experiment").mkdir(parents=True)
    (tmp_path / "conf" / "experiment" / "grid.yaml").write_text(
        "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: '1,2'}}}"
    )
    words = ["-cd", "conf", "experiment=grid", *QUIET, "model=lookup", "data=chat_sample"]
    assert "Add -m" in altitude("train", *words, "output_dir=s", check=False).stderr
    framework.train([*words, "output_dir=s", "-m"])
    assert len(list(tmp_path.glob("s/*/model"))) == 2


def test_a_users_option_that_is_hidden_is_named(tmp_path, capsys):
    (tmp_path / "conf" / "model").mkdir(parents=True)
    (tmp_path / "conf" / "model" / "linear.yaml").write_text("epochs: 9\n")
    jobs.composed(["-cd", "conf", "model=linear"])
    assert "hides model/linear.yaml" in capsys.readouterr().err


def test_resuming_compares_whole_values_and_what_files_hold(tmp_path):
    (tmp_path / "notes.txt").write_text("one")
    words = [*LINEAR, *TICKETS, "model.pretrained=orgA/bert", "model.notes_file=notes.txt"]
    framework.train([*words, "output_dir=run"])
    with pytest.raises(UserError, match=r"model\.pretrained changed"):
        framework.train(["resume=run", "model.pretrained=orgB/bert"])
    with pytest.raises(UserError, match=r"seed and model\.anything and the data changed"):
        framework.train(["resume=run", "model.anything={a:1}", "seed=9"])
    shutil.move("notes.txt", "moved.txt")
    framework.train(["resume=run", "model.notes_file=moved.txt"])
    (tmp_path / "moved.txt").write_text("two")
    with pytest.raises(UserError, match=r"model\.notes_file changed"):
        framework.train(["resume=run"])


def test_lists_of_files_and_columns_keep_their_text_through_a_resume(tmp_path, monkeypatch):
    rows = [("no matter", d.text, d.label) for d in documents()]
    for name, part in (("a=1.csv", rows[:40]), ("ü, 2.csv", rows[40:])):
        write_csv(tmp_path / name, part, header=("2024", "größe", "label"))
    files = ["data=file", "data.train=[a=1.csv,'ü, 2.csv']", "data.text_column=[2024,größe]"]
    run = framework.train([*LINEAR, *files, "output_dir=run"])
    assert framework.load(run.model).saved_metadata["text_columns"] == ["2024", "größe"]
    monkeypatch.chdir("run")
    framework.train(["resume=."])


def test_a_targets_own_refusal_keeps_its_words(own_plugin, monkeypatch):
    @pydantic.dataclasses.dataclass
    class Refusing:
        def __post_init__(self):
            raise UserError("Install it: pip install 'a>=5'")

    monkeypatch.setattr(own_plugin, "Refusing", Refusing, raising=False)
    with pytest.raises(UserError, match=r"^Install it: pip install 'a>=5'$"):
        build("model", {"_target_": "own_plugin.learners.Refusing"})


def test_a_target_may_lie_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    (tmp_path / "my_hooks.py").write_text("def seven(): return 7\n")
    config = model_settings("model.anything={_target_:my_hooks.seven}")
    assert build("model", config).anything == 7


@pytest.mark.parametrize("program", ["altitude train", "python train.py", "altitude predict"])
def test_tab_completion_offers_the_options_of_training(program, monkeypatch, capsys):
    monkeypatch.setenv("COMP_LINE", f"{program} model=nai")
    monkeypatch.setattr("sys.argv", [program.removeprefix("python ").split()[0]])
    with pytest.raises(SystemExit):
        framework.train(["-sc", "query=bash"])
    assert capsys.readouterr().out.split() == ["model=naive_bayes"] * ("train" in program)


def test_slurm_is_asked_for_a_gpu_where_the_trainer_needs_one(monkeypatch):
    class Submitted(BaseException):
        pass

    def submit(executor, **parameters):
        raise Submitted(parameters)

    def asked(*words):
        with pytest.raises(Submitted) as submitted:
            framework.train(["-m", "hydra/launcher=submitit_slurm", *words])
        return submitted.value.args[0]["gpus_per_node"]

    monkeypatch.setattr(
        "submitit.SlurmExecutor.affinity", classmethod(lambda _: 2)
    )  # as if Slurm were installed
    monkeypatch.setattr("submitit.AutoExecutor.update_parameters", submit)
    assert asked() is None
    assert asked("trainer=gpu") == 1
    assert asked("trainer=gpu", "hydra.launcher.gres=gpu:a100:1") is None
