"""A frozen sentence encoder: finding it, converting it for ONNX Runtime, and running it."""
