"""The optional packages. The plugin imports without them, and asks for them when it is used."""

from importlib.util import find_spec

from framework import UserError

FOR_PREDICTING = ("onnxruntime", "tokenizers")
FOR_TRAINING = (*FOR_PREDICTING, "huggingface_hub", "onnx", "transformers")


def require(packages: tuple[str, ...], extra: str) -> None:
    """Refuse to go on without `packages`, which Altitude's `extra` installs."""
    if missing := [package for package in packages if not find_spec(package)]:
        raise UserError(
            f"model=embedding needs {', '.join(missing)}. "
            f'Run this in the folder of Altitude: pip install ".[{extra}]"'
        )
