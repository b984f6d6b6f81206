"""Where tensors go, as far as the CPU and torch's `meta` device can show."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import framework
from framework import UserError
from framework.core.learner import Capabilities
from framework.training.lightning.hardware import Hardware
from framework.training.lightning.stages import Stages
from support import documents

ITEMS = ["model=linear", "model.data=items", "split.cross_validate=false"]

pytestmark = pytest.mark.usefixtures("own_plugin")


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "16")


def hardware(**settings):
    return Hardware.checked(settings, Capabilities(distributable=True), "any")


@pytest.fixture
def neural():
    return framework.fit(["model=neural", "split.cross_validate=false"], documents())


@pytest.mark.usefixtures("two_gpus")
def test_the_index_of_the_gpu_is_obeyed(monkeypatch):
    assert hardware().device == "cuda"
    assert hardware(devices=[1]).device == "cuda:1"
    assert hardware(accelerator="cpu").device == "cpu"
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert hardware(strategy="ddp", devices=2).device == "cuda:1"
    assert hardware(strategy="ddp", devices=[1, 0]).device == "cuda:0"
    with pytest.raises(UserError, match="has 2 GPUs"):
        hardware(devices=[2])


@pytest.mark.usefixtures("two_gpus")
def test_a_stage_for_the_cpu_leaves_the_gpu_and_says_so_once(capsys):
    run = Stages(0, hardware(devices=[1], precision="16-mixed"))
    on_cpu = [run.scope(name).on_cpu("The solver") for name in "ab"][-1]
    assert capsys.readouterr().err == "The solver can't use a GPU, so the CPU is used.\n"
    assert (on_cpu.device, on_cpu.precision, on_cpu.hardware.workers) == ("cpu", "32-true", 0)
    assert (run.device, run.precision) == ("cuda:1", "16-mixed")


def test_only_a_fold_that_no_setting_would_change_can_do_without_a_trainer():
    run = Stages(0, hardware(accelerator="cpu", max_epochs=None, enable_progress_bar=True))
    assert run.needs_trainer
    assert not run.unrecorded("fold").scope("inner").on_cpu("It").needs_trainer
    assert replace(run, callbacks={"mine": {}}).unrecorded("fold").needs_trainer
    for given in ({"max_epochs": 2}, {"max_time": "00:00:01:00"}, {"strategy": "ddp"}):
        assert Stages(0, hardware(**given)).unrecorded("fold").needs_trainer


def test_workers_give_the_model_that_the_main_process_does():
    alone, helped = (
        framework.fit([*ITEMS, "model.dropout=0.2", f"trainer.num_workers={count}"], documents())
        for count in (0, 1)
    )
    np.testing.assert_array_equal(alone.weights, helped.weights)


def test_more_steps_read_no_more_values_from_the_device():
    class Reads(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            self.count += function is torch.ops.aten._local_scalar_dense.default
            return function(*args, **kwargs or {})

    counts = []
    for steps in (2, 5):
        words = [
            "model.optimizer._target_=torch.optim.SGD",
            f"+trainer.limit_train_batches={steps}",
        ]
        with Reads() as reads:
            framework.fit([*ITEMS, *words], documents())
        counts.append(reads.count)
    assert counts[0] == counts[1] > 0


def test_the_device_option_moves_a_copy_of_the_module_with_its_inputs(neural):
    from own_plugin import Average

    bayes = framework.fit(["model=naive_bayes", "split.cross_validate=false"], documents())
    model = Average({"neural": neural, "bayes": bayes}, labels=neural.labels)
    placed = model.with_options(device="meta").members
    assert placed["bayes"] is bayes
    assert placed["neural"].net.weight.is_meta
    assert neural.net.weight.is_cpu
    assert placed["neural"].net(torch.zeros(2, 256, device="meta")).is_meta
    with pytest.raises(NotImplementedError, match="copy out of meta"):  # on the way back
        placed["neural"].predict(["latte"])

    texts = [document.text for document in documents(9)]
    moved = neural.with_options(device="cpu:0")
    framework.save(moved, "model")
    for copy in (moved, framework.load("model"), pickle.loads(pickle.dumps(moved))):
        np.testing.assert_array_equal(copy.probabilities(texts), neural.probabilities(texts))


def test_scoring_happens_on_the_runs_device(neural, monkeypatch):
    run = Stages(0, hardware(accelerator="cpu"))
    assert run.placed(neural) is neural
    elsewhere = replace(run.hardware, config=run.hardware.config | {"accelerator": "meta"})
    assert replace(run, hardware=elsewhere).placed(neural).net.weight.is_meta


def test_a_missing_device_is_refused_and_a_model_for_the_cpu_says_so(neural, lookup, cli, capfd):
    framework.save(neural, "model")
    with open("texts.txt", "w") as file:
        file.write("u r gr8\n")
    for device, message in (("cuda:99", "PyTorch finds"), ("gpu", "Use cpu, cuda")):
        with pytest.raises(SystemExit, match=message):
            cli("predict", "model", "texts.txt", "--device", device)
    assert framework.load(lookup, device="cuda").predict(["u r gr8"]) == ["you are great"]
    assert "predicts on the CPU" in capfd.readouterr().err
