"""Quantized graphs, which the Hub's cache keeps, since converting takes longer than training."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from altitude_embedding.encoder.pretrained import Pretrained
from framework import say

if TYPE_CHECKING:
    from altitude_embedding.encoder.conversion import Trace


def quantized_graph(source: Pretrained, variant: str, trace: Callable[[], "Trace"]) -> bytes:
    """An ONNX model with 8-bit weights. If it was converted before, torch isn't imported.

    Args:
        source: The pretrained model, with torch's weights.
        variant: Names what `trace` computes. Change it when that changes.
        trace: Gives the module to export.
    """
    from huggingface_hub import cached_assets_path

    name = f"{source.digest[:32]}-{variant}.onnx"
    with suppress(OSError):
        return (cached_assets_path("altitude") / name).read_bytes()

    from altitude_embedding.encoder.conversion import exported
    from altitude_embedding.encoder.quantization import quantized

    say(f"Converting {source.name} for ONNX Runtime, which is done once.")
    graph = quantized(exported(trace()))
    with suppress(OSError):  # a read-only home only costs time
        store = cached_assets_path("altitude")
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            Path(scratch, name).write_bytes(graph)
            Path(scratch, name).replace(store / name)
    return graph
