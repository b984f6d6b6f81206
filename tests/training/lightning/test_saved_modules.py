"""A predictor's torch modules are saved without pickle, and what can't be saved is named."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import framework
from framework import UserError
from framework.core import state
from framework.training.lightning.learners import check_saveable


def reloaded(value, owner="own_plugin"):
    state.write(Path(), {"net": value}, owner)
    return state.read(Path(), owner)["net"]


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Sequential(nn.Conv1d(5, 5, 3, padding="same"), nn.BatchNorm1d(5), nn.Dropout()),
        lambda: nn.LSTM(8, 4, 2, bidirectional=True),
        lambda: nn.TransformerEncoderLayer(8, 2, 16, activation="gelu"),
        lambda: nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 2, bias=False)).to(torch.bfloat16),
    ],
)
def test_a_network_gives_the_same_outputs_when_it_is_read_again(build):
    network = build()
    inputs = torch.randn(3, 5, 8).to(next(network.parameters()).dtype)
    network(inputs)  # which moves the statistics of a batch norm
    torch.testing.assert_close(reloaded(network)(inputs), network.eval()(inputs), rtol=0, atol=0)


def test_tied_and_frozen_weights_stay_so():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    second.weight = first.weight
    second.bias.requires_grad_(False)
    first, second = reloaded([first, second])
    assert first.weight is second.weight
    assert [first.bias.requires_grad, second.bias.requires_grad] == [True, False]


def test_a_trained_lightning_module_is_saved_with_its_metrics(own_plugin):
    from torchmetrics.classification import MulticlassF1Score

    module = own_plugin.TemplateModule(nn.Linear(2, 3), optimizer="adam")
    module.f1 = MulticlassF1Score(3)
    copy = reloaded(module)
    assert copy.hparams.optimizer == "adam"
    assert copy.net.weight.equal(module.net.weight)


@pytest.mark.parametrize(
    "node",
    [
        {"function": "os:system"},
        {"function": "torch:load"},
        {"function": "torch.nn.modules.module:warnings"},
        {"module": "net", "class": "subprocess:Popen", "state": {}},
        {"module": "net", "class": "torch.nn.parameter:Parameter", "state": {}},
    ],
)
def test_a_file_can_name_nothing_but_modules_and_their_functions(node):
    reloaded(nn.Identity())
    Path(state.MODULES).write_text(json.dumps({"net": node}))
    with pytest.raises(UserError, match="The saved model names"):
        state.read(Path(), "own_plugin")


def test_what_cannot_be_saved_is_named():
    network = nn.Sequential(nn.Identity())
    network[0].pattern = re.compile("a")
    for value, message in [
        (network, r"net\.0\.pattern .* a Pattern"),
        ({"a": {1}}, "net can't be saved: it holds a set"),
        (np.array(["a"]), "net can't be saved: its array doesn't hold numbers"),
    ]:
        with pytest.raises(UserError, match=message):
            reloaded(value)


@pytest.mark.parametrize(
    ("declared", "refused"),
    [
        (set[str], "set"),
        (dict[str, re.Pattern] | None, "Pattern"),
        (list[np.ndarray], "ndarray"),
        (dict[str, np.ndarray] | list[framework.Classifier] | nn.Linear | tuple[int, ...], None),
    ],
)
def test_a_declared_type_that_cannot_be_saved_is_refused_before_training(
    declared, refused, own_plugin, monkeypatch
):
    @dataclass
    class Holder(own_plugin.Linear):
        extra: declared

    monkeypatch.setitem(own_plugin.LinearLearner.fit.__annotations__, "return", Holder)
    config = {"_target_": "own_plugin.learners.LinearLearner"}
    if refused:
        with pytest.raises(UserError, match=f"field extra .* holds a {refused}"):
            check_saveable(config)
    else:
        check_saveable(config)
