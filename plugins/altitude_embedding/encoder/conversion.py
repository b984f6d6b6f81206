"""From a pretrained model's files to an `Encoder`: export to ONNX, and quantize to 8 bits."""

import hashlib
import io
import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import onnx
import torch
from huggingface_hub import cached_assets_path
from tokenizers import Tokenizer

from altitude_embedding.encoder.model import Encoder
from altitude_embedding.encoder.pretrained import folder_of
from altitude_embedding.encoder.quantization import quantize
from framework import UserError, say

GRAPH_VERSION = 1  # raise it when the graph changes, so that stored ones aren't used
INNER_DEPTH = 2 / 3


class TokenStates(torch.nn.Module):
    """A transformer's token states before its first layer, at an inner one, and at the last.

    A sentence encoder's last layer is trained to keep a text's topic and to drop its form. An inner
    one still knows a question from a command, and "who" from "when", and the input knows the words.
    """

    def __init__(self, weights: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        with _quiet():
            self.model = AutoModel.from_pretrained(
                folder_of(weights), attn_implementation="eager", dtype=torch.float32
            )
        self.eval()

    def forward(self, input_ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Three tensors of shape (texts, tokens, width), for equally long texts."""
        output = self.model(input_ids=input_ids, output_hidden_states=True)
        inner = round(INNER_DEPTH * (len(output.hidden_states) - 1))
        return output.hidden_states[0], output.hidden_states[inner], output.last_hidden_state


def convert(weights: Path, max_tokens: int) -> Encoder:
    """The encoder of a pretrained model.

    Args:
        weights: The model's weights file, as `pretrained.locate` gives it.
        max_tokens: How many tokens of a text to read, if the model can take as many.
    """
    try:
        encoder = Encoder(_stored_graph(weights), _tokenizer(folder_of(weights), max_tokens))
        encoder.embed(["A text of another length than the one that was traced."])
    except ImportError:
        raise
    except Exception as error:  # each of four libraries has its own ways to reject a model
        raise UserError(
            f"{folder_of(weights)} can't be used as an encoder: {error}\n"
            "Give a text encoder of the Transformers library, such as BERT or one of its kin."
        ) from error
    return encoder


def _tokenizer(folder: Path, max_tokens: int) -> str:
    if (folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    config = json.loads((folder / "config.json").read_bytes())
    positions = config.get("max_position_embeddings", max_tokens + 2) - 2  # RoBERTa reserves two
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(max_tokens, positions))
    return str(tokenizer.to_str())


def _stored_graph(weights: Path) -> bytes:
    """Converting takes longer than training on a few labels, so the Hub's cache keeps the graph."""
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update((folder_of(weights) / "config.json").read_bytes())
    name = f"{digest.hexdigest()[:32]}-{GRAPH_VERSION}.onnx"
    with suppress(OSError):
        return (cached_assets_path("altitude") / name).read_bytes()
    graph = _graph(weights)
    with suppress(OSError):  # a read-only home only costs time
        store = cached_assets_path("altitude")
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            Path(scratch, name).write_bytes(graph)
            Path(scratch, name).replace(store / name)
    return graph


def _graph(weights: Path) -> bytes:
    say("Converting the encoder for ONNX Runtime, which is done once.")
    if weights.suffix == ".onnx":
        model = onnx.load(weights)
        del model.graph.output[1:]  # the first is the last layer's states
    else:
        model = _exported(TokenStates(weights))
    quantize(model)
    return bytes(model.SerializeToString())


def _exported(module: TokenStates) -> onnx.ModelProto:
    """By tracing: torch's newer exporter needs a further package, and is much slower."""
    names = {"input_names": ["input_ids"], "output_names": ["input", "inner", "last"]}
    axes = {name: {0: "texts", 1: "tokens"} for group in names.values() for name in group}
    options: dict[str, Any] = {"dynamo": False, "dynamic_axes": axes, "opset_version": 20, **names}
    file: Any = io.BytesIO()
    with _quiet():
        torch.onnx.export(module, (torch.arange(4, 14).reshape(2, 5),), file, **options)
    return onnx.load_from_string(file.getvalue())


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
