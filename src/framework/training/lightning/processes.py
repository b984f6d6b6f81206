"""The processes that train together."""

import atexit
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from framework.training.lightning.hardware import Hardware


def join(hardware: Hardware) -> None:
    """Meet the others, whom the launcher's variables name. Lightning then finds the group."""
    from torch import distributed

    if not distributed.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if hardware.accelerator == "cuda" else "gloo"
        distributed.init_process_group(backend, rank=hardware.rank, world_size=hardware.world_size)
        atexit.register(
            lambda: distributed.is_initialized() and distributed.destroy_process_group()
        )


def gather(value: Any, world_size: int) -> list[Any]:
    """Every process's `value`, in order of rank."""
    values = [value] * world_size
    if world_size > 1:
        from torch import distributed

        distributed.all_gather_object(values, value)
    return values


@contextmanager
def lightning_rank(rank: int) -> Iterator[None]:
    """Meanwhile Lightning, if imported, has `rank`, and not that of a stray variable RANK."""
    module = sys.modules.get("lightning_fabric.utilities.rank_zero")
    if module is None:
        yield
        return
    earlier, module.rank_zero_only.rank = module.rank_zero_only.rank, rank
    try:
        yield
    finally:
        module.rank_zero_only.rank = earlier
