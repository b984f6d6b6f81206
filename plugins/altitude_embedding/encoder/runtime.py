"""The one place that imports ONNX Runtime, so that its telemetry is off before it starts."""

import os
from typing import TYPE_CHECKING, Any

from altitude_embedding import extras
from framework import say

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def session(graph: bytes, device: str = "cpu") -> "InferenceSession":
    """A session for the quantized model `graph`. It uses one core, and threads may share it."""
    # The import itself stores a device id and starts the uploader, unless this is set.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has events of its own, which this turns off
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors

    providers: list[Any] = [CPU]
    kind, _, index = device.partition(":")
    if kind == "cuda" and CUDA in onnxruntime.get_available_providers():
        extras.require(("onnx",), "embedding")
        from altitude_embedding.encoder.quantization import dequantized

        graph, providers = dequantized(graph), [(CUDA, {"device_id": int(index or 0)}), CPU]
    elif kind != "cpu":
        say(f"The encoder predicts on the CPU, not on {device}. It needs CUDA and onnxruntime-gpu.")
    return onnxruntime.InferenceSession(graph, options, providers)
