"""What only a CUDA GPU can show. `make test-gpu` runs these, and elsewhere they are skipped."""

import numpy as np
import pytest
import torch

import framework
from support import QUIET, TINY_NORMALIZER, documents

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]

ONE_FIT = ["split.cross_validate=false", "trainer=gpu"]
NORMALIZER = ["model=normalizer", "data=chat_sample"]
NOISY = ["u r gr8", "c u l8r 2nite", "thx 4 the pics"]


@pytest.mark.parametrize("words", [[], ["model.method=sampled"], NORMALIZER])
def test_a_gpu_does_as_well_as_the_cpu(words):
    cpu, gpu = (framework.train([*QUIET, *words, f"trainer={device}"]) for device in ("cpu", "gpu"))
    assert gpu.metrics["val/accuracy"] == pytest.approx(cpu.metrics["val/accuracy"], abs=0.03)


def test_the_normalizer_predicts_on_the_gpu_what_it_does_on_the_cpu():
    run = framework.train([*QUIET, *NORMALIZER, "trainer=gpu"])
    on_gpu = framework.load(run.model, device="cuda")
    assert on_gpu.predict(NOISY) == framework.load(run.model).predict(NOISY)
    assert on_gpu._networks["flagger"]["output.weight"].is_cuda


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("32-true", torch.float32), ("bf16-mixed", torch.bfloat16), ("16-mixed", torch.float16)],
)
def test_the_precision_and_the_index_are_obeyed(precision, dtype):
    index, seen = torch.cuda.device_count() - 1, set()

    def watch(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            seen.add((output.dtype, output.device))

    words = [f"trainer.precision={precision}", f"trainer.devices=[{index}]", "trainer=gpu"]
    with torch.nn.modules.module.register_module_forward_hook(watch):
        framework.train(
            [*QUIET, *TINY_NORMALIZER, "data=chat_sample", *words, "+trainer.gradient_clip_val=1"]
        )
    assert seen == {(dtype, torch.device("cuda", index))}


def test_a_plugins_module_is_validated_on_the_gpu_and_predicts_there(own_plugin, monkeypatch):
    devices, classify = [], own_plugin.Neural.classify

    def watched(self, texts):
        devices.append(self.net.weight.device.type)
        return classify(self, texts)

    monkeypatch.setattr(own_plugin.Neural, "classify", watched)
    model = framework.fit(["model=neural", *ONE_FIT], documents())
    assert "cuda" in devices
    assert model.net.weight.is_cpu
    texts = [document.text for document in documents(9)]
    on_gpu = model.with_options(device="cuda").probabilities(texts)
    np.testing.assert_allclose(on_gpu, model.probabilities(texts), atol=1e-4)


def test_batches_are_pinned_and_no_step_waits_for_the_gpu(own_plugin, monkeypatch):
    pinned = []

    class Watched(own_plugin.Module):
        def on_before_batch_transfer(self, batch, dataloader_idx):
            if self.training:
                pinned.append(batch[0].is_pinned())
            return batch

        def training_step(self, batch):  # without self.log, which copies a number to the GPU
            return torch.nn.functional.cross_entropy(batch[0] @ self.weights, batch[1])

        def on_train_batch_start(self, batch, batch_idx):
            torch.cuda.set_sync_debug_mode("error" if 0 < batch_idx < 3 else "default")

    monkeypatch.setattr(own_plugin, "Module", Watched)
    try:
        framework.fit(["model=linear", "model.data=items", *ONE_FIT], documents())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert set(pinned) == {True}


def test_the_dual_solver_stays_on_the_cpu_and_says_so_once(capsys):
    framework.train([*QUIET, "model=dropout", "trainer=gpu"])
    assert capsys.readouterr().err.count("can't use a GPU") == 1
