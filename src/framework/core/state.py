"""A predictor's fields on disk: arrays as safetensors and the rest as JSON, so nothing executes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

ARRAYS = "arrays.safetensors"
VALUES = "values.json"


def write(folder: Path, state: dict[str, Any]) -> None:
    """An array may be a field, or a value of a field that is a dict: it is then named FIELD/KEY."""
    arrays, values = {}, {}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[name] = value
        elif isinstance(value, dict):
            inner = {key: item for key, item in value.items() if isinstance(item, np.ndarray)}
            arrays |= {f"{name}/{key}": item for key, item in inner.items()}
            values[name] = {key: item for key, item in value.items() if key not in inner}
        else:
            values[name] = value
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(contiguous))
    (folder / VALUES).write_text(json.dumps(values, separators=(",", ":")), encoding="ascii")


def read(folder: Path) -> dict[str, Any]:
    """The fields that `write` put into `folder`, by name."""
    state: dict[str, Any] = json.loads((folder / VALUES).read_bytes())
    for name, array in safetensors.numpy.load((folder / ARRAYS).read_bytes()).items():
        field, nested, key = name.partition("/")
        if nested:
            state[field][key] = array
        else:
            state[field] = array
    return state
