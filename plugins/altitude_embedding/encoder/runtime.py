"""The one place that imports ONNX Runtime, so that its telemetry is off before it starts."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def session(graph: bytes) -> "InferenceSession":
    """A session for the ONNX model `graph`. It uses one thread, and threads may share it."""
    # The import itself stores a device id and starts the uploader, unless this is set.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has events of its own, which this turns off
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
