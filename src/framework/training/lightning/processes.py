"""This process's place among those that train together."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from framework.training.lightning.hardware import Hardware


@dataclass(frozen=True)
class Processes:
    """Process number `rank` of `world_size`. By default it is alone."""

    rank: int = 0
    world_size: int = 1
    joined: bool = False

    @classmethod
    def join(cls, hardware: Hardware) -> "Processes":
        """Meet the others, whom the launcher's variables name. Lightning then finds the group."""
        from torch import distributed

        node = int(os.environ.get("NODE_RANK", os.environ.get("GROUP_RANK", 0)))
        rank = node * hardware.processes + int(os.environ["LOCAL_RANK"])
        size = hardware.nodes * hardware.processes
        if not distributed.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if hardware.accelerator == "cuda" else "gloo"
            distributed.init_process_group(backend, rank=rank, world_size=size)
            atexit.register(_leave)
        return cls(rank, size, joined=True)

    def gather(self, value: Any) -> list[Any]:
        """Every process's `value`, in order of rank."""
        values = [value] * self.world_size
        if self.world_size > 1:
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


def _leave() -> None:
    from torch import distributed

    if distributed.is_initialized():
        distributed.destroy_process_group()
