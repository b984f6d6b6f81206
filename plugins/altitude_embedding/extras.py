"""The optional packages. The plugin imports without them, and asks for them when it is used."""

from importlib.util import find_spec

from framework import missing_extra

FOR_PREDICTING = ("onnxruntime", "tokenizers")
FOR_TRAINING = (*FOR_PREDICTING, "huggingface_hub", "onnx", "transformers")


def require(packages: tuple[str, ...], extra: str) -> None:
    """Refuse to go on without `packages`, which Altitude's `extra` installs."""
    if not all(map(find_spec, packages)):
        raise missing_extra(extra, "A pretrained encoder")
