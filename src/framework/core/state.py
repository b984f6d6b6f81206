"""A predictor's fields on disk: arrays as safetensors and the rest as JSON, so nothing executes."""

import inspect
import json
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np
import safetensors.numpy

from framework.core import devices
from framework.core.errors import UserError

ARRAYS = "arrays.safetensors"
VALUES = "values.json"
MODULES = "modules.json"
_PLAIN = (NoneType, bool, int, float, str, np.number, np.bool_)
_REMEDY = (
    "A field may hold JSON, an array or a dict of arrays, torch modules, or predictors. "
    "For anything else, override `save` and `load`."
)


def write(folder: Path, state: dict[str, Any], owner: str = "") -> None:
    """Write the fields in `state`. `owner` is the Python module of the class that has them.

    An array may be a field, or a value of a field that is a dict: it is then named FIELD/KEY.
    """
    arrays, values, networks = {}, {}, {}
    for name, value in state.items():
        if isinstance(devices.first_member(value), _torch_types()):
            networks[name] = value
        elif isinstance(value, np.ndarray):
            arrays[name] = value
        elif isinstance(value, dict):
            inner = {key: item for key, item in value.items() if isinstance(item, np.ndarray)}
            arrays |= {f"{name}/{key}": item for key, item in inner.items()}
            values[name] = {key: item for key, item in value.items() if key not in inner}
        else:
            values[name] = value
    for name in (name for name, array in arrays.items() if array.dtype.kind not in "biuf"):
        raise UserError(f"The field {name} can't be saved: its array doesn't hold numbers.")
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(contiguous))
    entries = (f"{json.dumps(name)}:{_json(name, value)}" for name, value in values.items())
    (folder / VALUES).write_text("{" + ",".join(entries) + "}", encoding="ascii")
    if networks:
        from framework.core import torch_modules

        torch_modules.write(folder / MODULES, networks, owner)


def read(folder: Path, owner: str = "") -> dict[str, Any]:
    """The fields that `write` put into `folder` for `owner`, by name."""
    state: dict[str, Any] = json.loads((folder / VALUES).read_bytes())
    for name, array in safetensors.numpy.load((folder / ARRAYS).read_bytes()).items():
        field, nested, key = name.partition("/")
        if nested:
            state[field][key] = array
        else:
            state[field] = array
    if (folder / MODULES).exists():
        from framework.core import torch_modules

        state |= torch_modules.read(folder / MODULES, owner)
    return state


def check_type(field: str, declared: Any, also: type, takes_arrays: bool = True) -> None:
    """Refuse a `field` whose `declared` type shows that neither `write` nor `also` covers it."""
    kind = get_origin(declared) or declared
    if kind in (Union, UnionType, dict, list, tuple):
        takes_arrays &= kind not in (list, tuple)
        for member in get_args(declared):
            check_type(field, member, also, takes_arrays)
    elif isinstance(kind, type) and kind not in (Any, object) and not inspect.isabstract(kind):
        saveable = (*_PLAIN, dict, list, tuple, also, *_torch_types(), *[np.ndarray] * takes_arrays)
        if not (issubclass(kind, saveable) or getattr(kind, "_is_protocol", False)):
            raise UserError(
                f"The predictor's field {field} couldn't be saved, since it holds a "
                f"{kind.__name__}. {_REMEDY}"
            )


def _torch_types() -> tuple[type, ...]:
    torch = sys.modules.get("torch")
    return (torch.nn.Module, torch.Tensor) if torch else ()


def _json(field: str, value: Any) -> str:
    def plain(member: Any) -> Any:
        if isinstance(member, _PLAIN):  # NumPy's numbers
            return member.item()  # type: ignore[union-attr]
        raise TypeError(f"it holds a {type(member).__name__}")

    try:
        return json.dumps(value, separators=(",", ":"), default=plain)
    except TypeError as error:
        raise UserError(f"The field {field} can't be saved: {error}. {_REMEDY}") from error
