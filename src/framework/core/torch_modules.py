"""Torch modules on disk without pickle: their tensors as safetensors, their structure as JSON.

A module is its class's name and its attributes, as it is for pickle. But reading never calls what
a file names: it only makes modules and containers, of classes from torch or the model's own plugin.
"""

import importlib
import json
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from framework.core.devices import ForwardOn
from framework.core.errors import UserError

# Beside the plugin's own package, where a module's classes and functions may come from.
_TRUSTED = (
    "torch.nn",
    "torch._C._nn",
    "torchmetrics",
    "lightning_fabric.utilities.data",
    "framework.tasks",
)
_COLLECTIONS: dict[str, Callable[..., Any]] = {"list": list, "tuple": tuple, "set": set}


def write(path: Path, fields: dict[str, Any], owner: str) -> None:
    """Write `fields` to `path`, and their tensors beside it. `owner` names the plugin's code."""
    encoder = _Encoder(owner)
    structure = {name: encoder.encode(value, name) for name, value in fields.items()}
    path.write_text(json.dumps(structure, separators=(",", ":")), encoding="ascii")
    path.with_suffix(".safetensors").write_bytes(safetensors.torch.save(encoder.tensors))


def read(path: Path, owner: str) -> dict[str, Any]:
    """The fields that `write` saved, on the CPU and in evaluation mode."""
    tensors = safetensors.torch.load(path.with_suffix(".safetensors").read_bytes())
    decoder = _Decoder(owner, tensors)
    return {name: decoder.decode(node) for name, node in json.loads(path.read_bytes()).items()}


class _Encoder:
    """Turns values into JSON. A tensor or module is named by where it is first met."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.tensors: dict[str, Tensor] = {}
        self.seen: dict[int, tuple[str, Any]] = {}  # with the value, so that its id stays its own

    def encode(self, value: Any, place: str) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) in self.seen:  # as with tied weights
            return {"same": self.seen[id(value)][0]}
        if isinstance(value, Tensor | nn.Module):
            self.seen[id(value)] = place, value
        if isinstance(value, Tensor) and value.layout == torch.strided:
            self.tensors[place] = value.detach().cpu().contiguous().clone()
            learns = value.requires_grad if isinstance(value, nn.Parameter) else None
            return {"tensor": place, "learns": learns}
        if isinstance(value, nn.Module):
            return self._module(value, place)
        if isinstance(value, dict):
            items = [
                [self.encode(k, place), self.encode(v, f"{place}.{k}")] for k, v in value.items()
            ]
            is_plain = type(value) in (dict, OrderedDict)
            return {"dict": items, "class": None if is_plain else self._name(type(value), place)}
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):  # type: ignore[arg-type]
                return {name: [self.encode(v, f"{place}.{i}") for i, v in enumerate(value)]}
        if isinstance(value, torch.device):
            return {"device": "cpu"}
        if isinstance(value, torch.dtype):
            return {"dtype": str(value).removeprefix("torch.")}
        if isinstance(value, FunctionType | BuiltinFunctionType):
            return {"function": self._name(value, place)}
        raise _unsaveable(place, f"a {type(value).__name__}")

    def _module(self, module: nn.Module, place: str) -> dict[str, Any]:
        # What every new module has is left out, so another version of torch can supply its own.
        usual, state = vars(nn.Module()), {}
        for name, value in module.__getstate__().items():
            is_unused = name in usual and not value
            if not (is_unused or name == "training" or isinstance(value, ForwardOn)):
                is_listing = name in ("_modules", "_parameters", "_buffers")
                state[name] = self.encode(value, place if is_listing else f"{place}.{name}")
        return {"module": place, "class": self._name(type(module), place), "state": state}

    def _name(self, named: Any, place: str) -> str:
        name = f"{named.__module__}:{named.__name__}"
        try:
            if _found(name, self.owner) is named:
                return name
        except UserError:
            pass
        raise _unsaveable(place, f"{name}, which isn't at the top of torch.nn or of the plugin")


class _Decoder:
    def __init__(self, owner: str, tensors: dict[str, Tensor]) -> None:
        self.owner, self.tensors = owner, tensors
        self.seen: dict[str, Any] = {}

    def decode(self, node: Any) -> Any:
        match node:
            case {"same": place}:
                return self.seen[place]
            case {"tensor": place, "learns": learns}:
                tensor = self.tensors[place]
                self.seen[place] = tensor if learns is None else nn.Parameter(tensor, learns)
                return self.seen[place]
            case {"module": place, "class": name, "state": state}:
                module = self.seen[place] = object.__new__(self._class(name, nn.Module))
                own = {key: self.decode(value) for key, value in state.items()}
                module.__setstate__(vars(nn.Module()) | own | {"training": False})
                return module
            case {"dict": items, "class": name}:
                mapping = dict.__new__(self._class(name, dict)) if name else OrderedDict()
                mapping.update((self.decode(key), self.decode(value)) for key, value in items)
                return mapping
            case {"device": _}:
                return torch.device("cpu")
            case {"dtype": name} if isinstance(getattr(torch, name), torch.dtype):
                return getattr(torch, name)
            case {"function": name}:
                return _found(name, self.owner)
            case dict():
                ((name, members),) = node.items()
                return _COLLECTIONS[name](map(self.decode, members))
        return node

    def _class(self, name: str, base: type) -> Any:
        kind = _found(name, self.owner)
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise UserError(f"The saved model names {name}, which is no {base.__name__}.")
        return kind


def _found(name: str, owner: str) -> Any:
    """The class or function called MODULE:NAME, if a trusted package defines it there."""
    module, _, attribute = name.partition(":")
    packages = (*_TRUSTED, owner.partition(".")[0])
    if module == "torch" or any(f"{module}.".startswith(f"{each}.") for each in packages):
        try:
            found = getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError) as error:
            raise UserError(f"The saved model needs {name}, which is missing: {error}") from error
        is_operation = isinstance(found, BuiltinFunctionType)  # such as torch.tanh
        if getattr(found, "__module__", None) == module and (module != "torch" or is_operation):
            return found
    raise UserError(f"The saved model names {name}, which is neither torch.nn's nor its plugin's.")


def _unsaveable(place: str, content: str) -> UserError:
    return UserError(
        f"The field {place} can't be saved without pickle: it is {content}. "
        "Keep it out of the module, or override the predictor's `save` and `load`."
    )
