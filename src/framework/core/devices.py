"""Predicting on a GPU. Until one is asked for, nothing here imports torch."""

import copy
import importlib.util
import re
import sys
from dataclasses import dataclass
from typing import Any

from framework.core.errors import UserError


def is_module(value: Any) -> bool:
    """Whether `value` is a torch module."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def holds_module(value: Any) -> bool:
    """Whether `value` is a torch module, or a list or dict of them."""
    return is_module(first_member(value))


def first_member(value: Any) -> Any:
    """That of a list or dict, which may be too long to search, or else `value` itself."""
    if isinstance(value, dict | list | tuple):
        return next(iter(value.values() if isinstance(value, dict) else value), None)
    return value


def check_name(device: str) -> None:
    """Refuse what names no device."""
    if not re.fullmatch(r"(cpu|cuda|mps|meta)(:\d{1,3})?", device):
        raise UserError(f"There is no device {device!r}. Use cpu, cuda, cuda:INDEX or mps.")


def check_available(device: str) -> None:
    """Refuse a `device` that this machine lacks, as far as torch is there to tell."""
    check_name(device)
    kind, _, index = device.partition(":")
    if kind in ("cuda", "mps") and importlib.util.find_spec("torch"):
        import torch

        count = torch.cuda.device_count() if kind == "cuda" else int(torch.mps.is_available())
        if int(index or 0) >= count:
            found = f"only {count}, numbered from 0" if count else "none"
            raise UserError(f"The device {device} is a GPU, and PyTorch finds {found}. Use cpu.")


def copied(module: Any, device: str) -> Any:
    """A copy of a torch `module` on `device`, which code written for the CPU can still call."""
    module = copy.deepcopy(module).to(device)
    vars(module).pop("forward", None)
    if device != "cpu":
        module.forward = ForwardOn(device, module)
    return module


@dataclass(eq=False)
class ForwardOn:
    """A `module`'s forward pass on `device`. Given the CPU's tensors, it answers with such."""

    device: str
    module: Any

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from torch import Tensor
        from torch.utils._pytree import tree_any_only, tree_map_only

        is_from_cpu = tree_any_only(Tensor, lambda tensor: tensor.is_cpu, (args, kwargs))
        args, kwargs = tree_map_only(Tensor, lambda tensor: tensor.to(self.device), (args, kwargs))
        output = type(self.module).forward(self.module, *args, **kwargs)
        return tree_map_only(Tensor, Tensor.cpu, output) if is_from_cpu else output
