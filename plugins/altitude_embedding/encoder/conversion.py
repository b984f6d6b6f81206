"""From a pretrained model's torch weights to an ONNX graph with 8-bit weights."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import torch

from altitude_embedding.encoder.pretrained import Pretrained
from framework import UserError

INNER_DEPTH = 2 / 3


class Trace(NamedTuple):
    """What to export.

    Attributes:
        module: It takes `inputs` in their order.
        inputs: Examples, by their names in the graph. Each of their axes may vary in size later.
        outputs: The names of what `module` returns.
    """

    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: list[str]


class TokenStates(torch.nn.Module):
    """A transformer's token states before its first layer, at an inner one, and at the last.

    A sentence encoder's last layer is trained to keep a text's topic and to drop its syntax. An
    inner one still knows a question from a command, and the input knows the words.
    """

    def __init__(self, source: Pretrained) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = load_weights(AutoModel, source)
        self.eval()

    def forward(self, input_ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Three tensors of shape (texts, tokens, width), for equally long texts."""
        output = self.model(input_ids=input_ids, output_hidden_states=True)
        inner = round(INNER_DEPTH * (len(output.hidden_states) - 1))
        return output.hidden_states[0], output.hidden_states[inner], output.last_hidden_state

    def trace(self) -> Trace:
        """This module, with an example of its input."""
        ids = torch.arange(4, 14).reshape(2, 5)
        return Trace(self, {"input_ids": ids}, ["input", "inner", "last"])


def load_weights(kind: Any, source: Pretrained) -> torch.nn.Module:
    """The model of `source`, as a `kind` such as `transformers.AutoModel`, in evaluation mode.

    Raises:
        UserError: Some weights are missing. Transformers would draw them at random, and only warn.
    """
    with _quiet():
        model, loading = kind.from_pretrained(
            source.folder,
            attn_implementation="eager",
            dtype=torch.float32,
            local_files_only=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,  # they are refused below, with a plainer message
            output_loading_info=True,
        )
    names = [*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])]
    if lacking := sorted(name for name in names if "pooler." not in name):  # which is never read
        raise UserError(
            f"The weights of {source.name} don't match its config.json: {len(lacking):,} tensors, "
            f"such as {lacking[0]}, are missing or have another shape. Use the files of one model."
        )
    module: torch.nn.Module = model.eval()
    return module


def exported(trace: Trace) -> onnx.ModelProto:
    """By tracing: torch's newer exporter needs a further package, and is much slower."""
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(example.ndim)}
        for name, example in trace.inputs.items()
    }
    names: dict[str, Any] = {"input_names": list(trace.inputs), "output_names": trace.outputs}
    with tempfile.TemporaryDirectory() as scratch, _quiet():
        path = str(Path(scratch, "model.onnx"))  # over 2 GB, the weights go into files beside it
        examples = tuple(trace.inputs.values())
        torch.onnx.export(
            trace.module, examples, path, dynamo=False, dynamic_axes=axes, opset_version=20, **names
        )
        return onnx.load(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the libraries' advice to developers, on which a user can't act."""
    from transformers.utils import logging as transformers_logging

    disabled, bars = logging.root.manager.disable, transformers_logging.is_progress_bar_enabled()
    logging.disable(logging.WARNING)
    transformers_logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        if bars:
            transformers_logging.enable_progress_bar()
