"""A Lightning user's habits: loaders, monitors, callbacks, loggers, strategies and precisions."""

import csv
import json
import random
import re
import sys
import textwrap
import warnings

import numpy as np
import pytest
import torch
from pytorch_lightning.loggers import CSVLogger, WandbLogger

import framework
import support
from framework import Document, UserError
from support import QUIET, documents, wandb_runs, wandb_summary, weights

ONE_FIT = ["model=linear", "split.cross_validate=false"]
LINEAR = [*ONE_FIT, "data=file", "data.train=tickets.csv"]
TOPIC_TEXTS = {"lost wallet card": "card lost", "secret agent": "007", "latte beans": "café"}

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")


def curves(run):
    return list(map(json.loads, (run.path / "curves.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("kind", ["loaders", "module", "items"])
def test_every_kind_of_data_trains_and_resumes_exactly(kind):
    words = [*QUIET, *LINEAR, f"model.data={kind}", "model.dropout=0.2"]
    whole = framework.train([*words, "model.epochs=4"])
    assert framework.load(whole.model).predict(list(TOPIC_TEXTS)) == list(TOPIC_TEXTS.values())
    half = framework.train([*words, "model.epochs=2"])
    resumed = framework.train([f"resume={half.path}", "model.epochs=4"])
    np.testing.assert_array_equal(
        weights(whole.model)["weights"], weights(resumed.model)["weights"]
    )
    assert [point["epoch"] for point in curves(resumed)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("monitor", "mode", "best"),
    [
        ("val/loss", "null", 1),
        ("val/mean_error", "null", 1),
        ("val/score", "null", 2),
        ("val/loss", "max", 2),
        ("val/perplexity", "min", 1),
    ],
)
def test_the_best_epoch_is_kept(own_plugin, monitor, mode, best):
    words = [f"model.monitor={monitor}", f"model.mode={mode}", "model.scores=[5,1,9,4,6,3,7]"]
    model = framework.fit([*ONE_FIT, *words, "model.epochs=7", "model.patience=2"], documents())
    assert list(own_plugin.SEEN["weights"]) == list(range(best + 3))
    np.testing.assert_array_equal(model.weights, own_plugin.SEEN["weights"][best])


def test_callbacks_run_and_several_loggers_get_everything(own_plugin):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    mine = ["+callbacks.mine._target_=own_plugin.learners.Recorder", "+callbacks.mine.note=größe"]
    loggers = ["logger=[csv,wandb,tensorboard]", "logger.project=flat", "logger.wandb.group=nested"]
    run = framework.train([*LINEAR, "callbacks=[lr_monitor,model_checkpoint]", *mine, *loggers])
    assert own_plugin.SEEN["epochs"] == [("größe", 0), ("größe", 1), ("größe", 2)]
    assert isinstance(own_plugin.SEEN["logger"], CSVLogger)
    assert len(list(run.checkpoints.glob("fit/*.ckpt"))) == 1
    losses = [point["val/loss"] for point in curves(run)]

    with (run.path / "csv" / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(r["fit/val/loss"]) for r in rows if r["fit/val/loss"]] == pytest.approx(losses)
    assert [float(r["fit_steps/lr-Adam"]) for r in rows if r["fit_steps/lr-Adam"]] == [0.1] * 3

    board = EventAccumulator(str(run.path / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("fit/val/loss")] == [1, 2, 3]
    assert [event.value for event in board.Scalars("fit/val/loss")] == pytest.approx(losses)

    (logged,) = wandb_runs(run.path)
    summary = wandb_summary(logged)
    assert summary["summary"]["val/f1"] == pytest.approx(run.metrics["val/f1"])
    assert summary["config"]["logger"]["wandb"]["project"] == "flat"
    assert summary["config"]["logger"]["wandb"]["group"] == "nested"
    assert "logger=[csv,wandb,tensorboard]" in run.record()["overrides"]


def test_an_option_may_list_several_loggers_and_lightnings_wandb_run_ends_with_its_job(tmp_path):
    options = tmp_path / "conf" / "logger"
    options.mkdir(parents=True)
    (options / "plain.yaml").write_text("_target_: pytorch_lightning.loggers.WandbLogger")
    (options / "many.yaml").write_text("defaults: [csv, plain]")
    (options / "merged.yaml").write_text("defaults: [csv, plain]\nname: mine")
    words = ["--config-dir", "conf", *QUIET, *LINEAR, "model=naive_bayes"]
    framework.train([*words, "-m", "logger=many,[plain,csv]", "hydra.sweep.dir=sweep"])
    for job in (tmp_path / "sweep" / "0", tmp_path / "sweep" / "1"):
        assert len(wandb_runs(job)) == 1
        assert "val/f1" in (job / "csv" / "metrics.csv").read_text()
    with pytest.raises(UserError, match="csv@csv, plain@plain"):
        framework.train([*words, "logger=merged"])


def test_a_learning_rate_monitor_needs_no_logger():
    run = framework.train([*QUIET, *LINEAR, "callbacks=lr_monitor"])
    assert [point["lr-Adam"] for point in curves(run)] == pytest.approx([0.1] * 3)


def test_a_users_early_stopping_ends_the_fit_and_spares_the_refit():
    words = ["data=file", "data.train=tickets.csv", "model.method=sampled", "model.epochs=8"]
    stopping = ["callbacks=early_stopping", "callbacks.early_stopping.patience=1"]
    run = framework.train([*QUIET, *words, *stopping, "split.cross_validate=false"])
    stages = [point["stage"] for point in curves(run)]
    assert stages.count("fit") < stages.count("refit") == 8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+callbacks.mine._target_=collections.OrderedDict", "callbacks.mine needs a _target_"),
        ("+callbacks.mine._target_=absent.Callback", "No module named 'absent'"),
        ("callbacks=early_stopping", "metric `val/f1` which is not available"),
        ("trainer.max_epochs=0", "needs init_from"),
        ("trainer.devices=[1]", "The trainer has 0 GPUs"),
        ("+trainer.callbacks=[]", "Use the group: callbacks=NAME"),
        ("+trainer.strategy=fsdp", "doesn't list fsdp.*Use trainer=ddp"),
        ("+trainer.strategy=dpp", "Did you mean ddp"),
        ("trainer.precision=bf16-tru", "Did you mean bf16-true"),
        ("+trainer.check_val_every_n_epoch=0.5", "Lightning refuses.*check_val_every_n_epoch"),
        ("callbacks=early_stopping callbacks.early_stopping.mode=up", "refuses.*got up"),
        ("model.patience=1 model.mode=least", '"min" or "max"'),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(words, message):
    with pytest.raises(UserError, match=message):
        framework.train([*QUIET, *LINEAR, *words.split()])


@pytest.mark.parametrize("precision", ["64-true", "bf16-mixed", "16-mixed", "bf16-true", "16-true"])
@pytest.mark.parametrize("model", ["linear", "dropout"])
def test_a_precision_gives_a_good_model_or_a_refusal(model, precision):
    words = [f"model={model}", f"trainer.precision={precision}", "split.cross_validate=false"]
    try:
        trained = framework.fit(words, documents())
    except (UserError, RuntimeError) as error:  # the model's list of precisions, or torch's dtypes
        assert re.search("32-true|dtype|diverged", str(error))
        assert (model, precision) not in [("linear", "bf16-true"), ("linear", "bf16-mixed")]
    else:
        assert trained.predict(list(TOPIC_TEXTS)) == list(TOPIC_TEXTS.values())


def test_the_folds_share_no_network_with_each_other_or_the_final_model():
    draw = random.Random(0)
    texts = [" ".join(f"w{draw.randrange(10**6)}" for _ in range(12)) for _ in range(45)]
    noise, words = list(map(Document, texts, "abc" * 15)), ["model=template", "model.epochs=8"]
    words.append("split.val_fraction=0.4")
    crossed = framework.fit([*words, "split.cross_validate=true", "split.folds=2"], noise)
    alone = framework.fit([*words, "split.cross_validate=false"], noise)
    np.testing.assert_array_equal(crossed.weights, alone.weights)
    for model in (crossed, alone):
        assert model.saved_metadata["validation_scores"]["accuracy"] < 0.6  # chance is 0.33


def test_saved_hyperparameters_resume_and_a_refit_ignores_any_validation_metric():
    stopping = ["callbacks=early_stopping", "callbacks.early_stopping.monitor=dev_score"]
    half = framework.train([*QUIET, *LINEAR, *stopping, "model=template", "model.epochs=2"])
    first = curves(half)[0]
    resumed = framework.train([f"resume={half.path}", "model.epochs=3"])
    assert [point["epoch"] for point in curves(resumed) if point["stage"] == "fit"] == [1, 2, 3]
    assert curves(resumed)[0] == first
    assert "isn't read" not in (resumed.path / "train.log").read_text()


def test_the_stock_callbacks_minimize_a_loss_and_the_folds_leave_no_checkpoints(tmp_path):
    words = ["callbacks=[early_stopping,model_checkpoint]", "model.scores=[5,1,9,8,7,6,9]"]
    words += [f"callbacks.{c}.monitor=val/loss" for c in ("early_stopping", "model_checkpoint")]
    words += ["model.epochs=7", "split.cross_validate=true", "split.folds=2", "output_dir=run"]
    run = framework.train([*QUIET, *LINEAR, *words])
    assert len(curves(run)) == 5
    (kept,) = tmp_path.glob("**/epoch=*.ckpt")
    assert kept.match("run/checkpoints/fit/epoch=1-*")


def test_a_model_that_takes_its_own_steps_passes_over_gradient_settings(capsys):
    words = ["+trainer.gradient_clip_val=1", "+trainer.accumulate_grad_batches=2"]
    assert framework.train([*QUIET, *LINEAR, "model=dropout", *words]).metrics["val/f1"] == 1
    assert "trainer.gradient_clip_val has no effect" in capsys.readouterr().err


def test_validation_within_an_epoch_gives_points_and_its_best_weights_are_kept(own_plugin):
    class Scripted(own_plugin.Module):
        def validation_step(self, batch):
            seen.append(self.weights.detach().clone())
            self.log("val/loss", [9.0, 8, 7, 1, 6, 5, 4, 3, 2][len(seen) - 1])

    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_plugin, "Module", Scripted)
        words = ["+trainer.limit_train_batches=3", "+trainer.val_check_interval=1", "logger=csv"]
        run = framework.train([*QUIET, *LINEAR, *words, "model.patience=1", "model.epochs=9"])
    points = [(point["epoch"], point["val/loss"]) for point in curves(run)]
    assert points == [
        (pytest.approx(i / 3), s) for i, s in enumerate([9, 8, 7, 1, 6, 5, 4, 3, 2], 1)
    ]
    np.testing.assert_array_equal(weights(run.model)["weights"], seen[3])
    with (run.path / "csv" / "metrics.csv").open() as file:
        assert len([row for row in csv.DictReader(file) if row["fit/val/loss"]]) == 9


def test_an_epoch_without_validation_repeats_no_score():
    run = framework.train([*QUIET, *LINEAR, "+trainer.check_val_every_n_epoch=2", "model.epochs=4"])
    assert ["val/loss" in point for point in curves(run)] == [False, True, False, True]
    assert all("batch_loss" in point for point in curves(run))


def test_the_profile_and_lightnings_warnings_reach_the_user_but_none_of_our_making(own_plugin):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run = framework.train([*QUIET, *LINEAR, "model=template", "+trainer.profiler=simple"])
    assert "training_step" in (run.path / "train.log").read_text()
    assert [str(w.message) for w in caught if "lightning" in w.filename] == []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_plugin.Module, "training_step", lambda *_: None)
        with pytest.warns(UserWarning, match="returned `None`"):
            framework.train([*QUIET, *LINEAR])


def test_an_error_under_mixed_precision_is_the_real_one(own_plugin, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("Tried to allocate 2 GiB")

    monkeypatch.setattr(own_plugin.Module, "training_step", exhaust)
    with pytest.raises(torch.OutOfMemoryError, match="2 GiB"):
        framework.fit([*ONE_FIT, "trainer.precision=bf16-mixed"], documents())


def test_wandb_gets_what_was_chosen_and_a_module_gets_lightnings_wandb_logger(own_plugin):
    run = framework.train([*LINEAR, "model=neural", "report=false"])
    config = wandb_summary(*wandb_runs(run.path))["config"]
    assert config["model"]["width"] == config["chosen"]["width"] == 256
    for name in ("choices", "versions", "data_digests"):
        assert config[name] == run.record()[name]
    assert framework.load(run.model).predict(["latte beans"]) == ["café"]  # its module was saved
    assert "width: 256" in (run.path / "config.yaml").read_text()
    for model in (
        framework.load(run.model),
        framework.fit([*ONE_FIT, "model=neural"], documents()),
    ):
        assert model.saved_metadata["settings"]["width"] == 256
    framework.train([*LINEAR, "report=false", "model.epochs=1"])
    assert isinstance(own_plugin.SEEN["logger"], WandbLogger)


def test_training_an_earlier_stage_further_makes_later_checkpoints_stale_and_deletes_none():
    words = [*QUIET, *LINEAR, "model=template"]
    whole = framework.train([*words, "model.epochs=3"])
    half = framework.train([*words, "model.epochs=2"])
    (half.checkpoints / "mine.ckpt").write_text("mine")
    resumed = framework.train([f"resume={half.path}", "model.epochs=3"])
    np.testing.assert_array_equal(*(weights(run.model)["weights"] for run in (whole, resumed)))
    assert (resumed.checkpoints / "mine.ckpt").read_text() == "mine"


def test_a_model_without_epochs_imports_no_torch_and_a_late_import_is_seeded():
    program = """
        import sys, framework
        from framework.training.lightning.seeding import reseed, restoring_generators

        framework.train(["model=lookup", "data=chat_sample"])
        assert not sys.modules.keys() & {"torch", "pytorch_lightning"}
        with restoring_generators():
            reseed("anywhere")
            import torch
            late = torch.rand(3)
            reseed("anywhere")
            assert late.equal(torch.rand(3))
    """
    support.run([sys.executable, "-c", textwrap.dedent(program)])


def test_a_deterministic_trainer_leaves_torch_as_it_was():
    framework.fit([*ONE_FIT, "+trainer.deterministic=true"], documents())
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_module_that_is_not_pytorch_lightnings_is_refused(own_plugin, monkeypatch):
    monkeypatch.setattr(own_plugin, "Module", lambda *_: torch.nn.Identity())
    with pytest.raises(UserError, match="import pytorch_lightning as L"):
        framework.fit(ONE_FIT, documents())


def test_learners_and_predictors_nest(tmp_path):
    run = framework.train(
        [*QUIET, *LINEAR, "model=average", "model.members.second.optimizer.lr=0.01"]
    )
    assert {point["stage"] for point in curves(run)} == {"first.fit", "second.fit"}
    model = framework.load(run.model.rename("moved"))
    first = framework.load("moved/members.0")  # each part is a model of its own
    assert (first.weights == model.members["first"].weights).all()
    assert abs(first.weights).max() > 3 * abs(model.members["second"].weights).max()
    assert model.predict(list(TOPIC_TEXTS)) == list(TOPIC_TEXTS.values())


@pytest.mark.slow
def test_another_ddp_strategy_shares_out_a_dataloader_and_keeps_the_config_dir(tmp_path):
    (tmp_path / "my conf" / "experiment").mkdir(parents=True)
    (tmp_path / "my conf" / "experiment" / "mine.yaml").write_text(
        "# @package _global_\n"
        "defaults: [override /model: linear, override /trainer: ddp]\n"
        "trainer:\n  accelerator: cpu\n  strategy:\n"
        "    _target_: pytorch_lightning.strategies.DDPStrategy\n"
        "    find_unused_parameters: true\n"
    )
    words = ["data=file", "data.train=tickets.csv", "logger=csv", "split.cross_validate=false"]
    words += ["callbacks=lr_monitor", "output_dir=run", "--config-dir", "my conf"]
    (tmp_path / "framework").mkdir()  # a package of the user's, which mustn't hide ours
    (tmp_path / "framework" / "__init__.py").touch()
    framework.train(["experiment=mine", *words])
    assert framework.load("run").predict(list(TOPIC_TEXTS)) == list(TOPIC_TEXTS.values())
    with open("run/csv/metrics.csv") as file:
        steps = [row["fit_steps/step"] for row in csv.DictReader(file) if row["fit_steps/step"]]
    assert list(map(float, steps)) == [0, 3, 6]  # alone, an epoch has five or six batches
