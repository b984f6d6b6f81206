"""This process's place among those that train together."""

import atexit
import os
from dataclasses import dataclass
from typing import Any

import torch.distributed
from lightning_fabric.plugins.environments.lightning import LightningEnvironment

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
        node = int(os.environ.get("NODE_RANK", os.environ.get("GROUP_RANK", 0)))
        rank = node * hardware.processes + int(os.environ["LOCAL_RANK"])
        size = hardware.nodes * hardware.processes
        if not torch.distributed.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if hardware.config["accelerator"] == "cuda" else "gloo"
            torch.distributed.init_process_group(backend, rank=rank, world_size=size)
            atexit.register(_leave)
        return cls(rank, size, joined=True)

    def gather(self, value: Any) -> list[Any]:
        """Every process's `value`, in order of rank."""
        values = [value] * self.world_size
        if self.world_size > 1:
            torch.distributed.all_gather_object(values, value)
        return values

    def environment(self) -> LightningEnvironment:
        """For a Trainer, which would otherwise take a Slurm job's tasks for its own."""
        return LightningEnvironment() if self.joined else _Alone()


class _Alone(LightningEnvironment):
    """Ignores the ranks that an outer launcher has left among the variables."""

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Lightning's would delete the caller's WORLD_SIZE."""


def _leave() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
