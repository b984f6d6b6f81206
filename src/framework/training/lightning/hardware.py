"""The `trainer` settings, checked against this machine and the model.

The default ones are checked without importing torch or Lightning, which a model may not need.
"""

import inspect
import os
import sys
from dataclasses import dataclass, replace
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, suggest
from framework.core.learner import Capabilities
from framework.core.threads import available_cores
from framework.training.config.building import build_nested, locate, refuse_unknown

MAX_WORKERS = 4
_ACCELERATORS = ("auto", "cpu", "gpu", "cuda", "mps")
_PRECISIONS = ("32-true", "64-true", "bf16-mixed", "16-mixed", "bf16-true", "16-true")
_SHORT_PRECISIONS = {"32": "32-true", "64": "64-true", "16": "16-mixed", "bf16": "bf16-mixed"}
_USUAL = {"accelerator", "devices", "precision", "max_epochs", "enable_progress_bar", "num_workers"}
_SET_ELSEWHERE = {
    "callbacks": "Use the group: callbacks=NAME, or +callbacks.NAME._target_=my.Callback.",
    "logger": "Use the group: logger=NAME, or 'logger=[NAME,NAME]'.",
    "barebones": "It would turn off the curves and checkpoints that a run needs.",
    "enable_checkpointing": "Checkpoints are always saved; callbacks=model_checkpoint saves more.",
}


@dataclass(frozen=True)
class Hardware:
    """Where and how the stages train.

    Attributes:
        config: The settings under `trainer`, with the precision and strategy spelled out.
        distributed: Whether several processes train together.
    """

    config: dict[str, Any]
    distributed: bool

    @classmethod
    def checked(cls, config: dict[str, Any], able: Capabilities, model: str) -> "Hardware":
        """Refuse a `config` that can't work here, or with what `model` is `able` to do."""
        for name in config.keys() & _SET_ELSEWHERE.keys():
            raise UserError(f"trainer.{name} can't be set. {_SET_ELSEWHERE[name]}")
        config = {name: value for name, value in config.items() if not name.startswith("_")}
        if config.keys() - _USUAL:
            from pytorch_lightning import Trainer

            refuse_unknown("trainer", config, [*{*inspect.signature(Trainer).parameters, *_USUAL}])
        for name in ("max_epochs", "num_workers"):
            count = config.setdefault(name, None)
            if count is not None and (type(count) is not int or count < 0):
                raise UserError(f"trainer.{name}={count} should be a whole number, or null.")
        accelerator = _accelerator(config.get("accelerator", "auto"))
        precision = _precision(config.get("precision") or "32-true", accelerator, able, model)
        strategy, distributed = _strategy(config.get("strategy", "auto"), able, model)
        devices = _devices(config.get("devices", 1), accelerator)
        spelled = {"accelerator": accelerator, "precision": precision, "strategy": strategy}
        hardware = cls(config | spelled | {"devices": devices}, distributed)
        if hardware.processes > 1 and not distributed:
            raise UserError(f"trainer.devices={devices} needs trainer=ddp.")
        if hardware.nodes != 1 and not distributed:
            raise UserError(f"trainer.num_nodes={config['num_nodes']} needs trainer=ddp.")
        return hardware

    @property
    def accelerator(self) -> str:
        """One of "cpu", "cuda" and "mps". Under `trainer=auto`, finding out imports torch."""
        return _resolved(self.config["accelerator"])

    @property
    def expects_gpu(self) -> bool:
        """Whether the user chose a GPU, or `trainer=auto` is known to."""
        is_known = self.config["accelerator"] != "auto" or "torch" in sys.modules
        return is_known and self.accelerator != "cpu"

    @property
    def is_custom(self) -> bool:
        """Whether the settings go beyond choosing one device."""
        given = {name for name, value in self.config.items() if value not in (None, "auto")}
        return bool(given - (_USUAL - {"max_epochs"})) or self.config["precision"] != "32-true"

    @property
    def device(self) -> str:
        """This process's, as torch names it."""
        devices = self.config["devices"]
        if self.accelerator != "cuda" or (devices == 1 and not self.distributed):
            return self.accelerator
        rank = self.rank % self.processes
        return f"cuda:{devices[rank] if isinstance(devices, list) else rank}"

    @property
    def processes(self) -> int:
        """On each node."""
        devices = self.config["devices"]
        return len(devices) if isinstance(devices, list) else int(devices)

    @property
    def nodes(self) -> int:
        return int(self.config.get("num_nodes", 1))

    @property
    def world_size(self) -> int:
        return self.nodes * self.processes

    @property
    def rank(self) -> int:
        """This process's number, from its launcher's variables. Alone, it ignores them."""
        if not self.distributed:
            return 0
        node = int(os.environ.get("NODE_RANK", os.environ.get("GROUP_RANK", 0)))
        return node * self.processes + int(os.environ.get("LOCAL_RANK", 0))

    @property
    def workers(self) -> int:
        """How many processes collate batches. By default some beside CUDA, and else none."""
        if self.config["num_workers"] is not None:
            return int(self.config["num_workers"])
        can_fork = sys.platform == "linux"  # elsewhere `collate` would have to be picklable
        wanted = self.accelerator == "cuda" and can_fork
        return min(MAX_WORKERS, available_cores() - 1) if wanted else 0

    def on_cpu(self) -> "Hardware":
        """The same processes without their GPUs, and so without the GPUs' precision."""
        cpu = {"accelerator": "cpu", "devices": self.processes, "precision": "32-true"}
        return replace(self, config=self.config | cpu)

    def trainer_arguments(self) -> dict[str, Any]:
        """Built anew for each stage, since a strategy or a profiler serves one Trainer."""
        config = {name: value for name, value in self.config.items() if name != "num_workers"}
        arguments: dict[str, Any] = build_nested("trainer", config)
        return arguments | {"accelerator": self.accelerator}


def _gpus() -> int:
    import torch

    return torch.cuda.device_count()


def _resolved(accelerator: str) -> str:
    if accelerator == "auto":
        return "cuda" if _gpus() else "cpu"
    return accelerator


def _accelerator(name: str) -> str:
    if name not in _ACCELERATORS:
        raise UserError(f"No trainer.accelerator={name}. {suggest(str(name), _ACCELERATORS)}")
    if name == "mps":
        import torch

        if not torch.backends.mps.is_available():
            raise UserError(
                "trainer=mps needs an Apple GPU, and PyTorch finds none. Use trainer=cpu."
            )
    if name in ("gpu", "cuda") and not _gpus():
        raise UserError("trainer=gpu needs a CUDA GPU, and PyTorch finds none. Use trainer=cpu.")
    return "cuda" if name == "gpu" else name


def _devices(given: Any, accelerator: str) -> int | list[int]:
    """The number of processes on each node, or the indices of their GPUs."""
    if given == 1:
        return 1
    gpus = _gpus() if _resolved(accelerator) == "cuda" else 0
    if given in ("auto", -1):
        return gpus or 1
    if type(given) is int and given > 0 and (given <= gpus or not gpus):
        return given
    if isinstance(given, list) and given and all(index in range(gpus) for index in given):
        return given
    raise UserError(
        f"trainer.devices={given} should be the number of processes on each node, or a list of "
        f"GPUs' indices from 0. The trainer has {gpus} GPUs."
    )


def _precision(given: Any, accelerator: str, able: Capabilities, model: str) -> str:
    precision = _SHORT_PRECISIONS.get(str(given), str(given))
    if precision not in _PRECISIONS:
        raise UserError(f"No trainer.precision={given}. {suggest(precision, _PRECISIONS)}")
    if precision == "16-mixed" and _resolved(accelerator) == "cpu":
        say("A CPU has no trainer.precision=16-mixed, so bf16-mixed is used.")
        precision = "bf16-mixed"
    if (precision, accelerator) == ("64-true", "mps"):
        raise UserError("An Apple GPU has no trainer.precision=64-true. Use 32-true.")
    if able.precisions and precision not in able.precisions:
        raise UserError(
            f"model={model} can't train with trainer.precision={given}. "
            f"Choose from: {', '.join(able.precisions)}."
        )
    return precision


def _strategy(given: Any, able: Capabilities, model: str) -> tuple[Any, bool]:
    """The strategy, by name or as a config with a `_target_`, and whether it is distributed."""
    if given == "auto":
        return given, False
    from pytorch_lightning.strategies import DDPStrategy, ParallelStrategy, StrategyRegistry

    kind: Any
    if isinstance(given, dict) and "_target_" in given:
        kind = locate(given["_target_"])
    else:
        # The processes are started for Lightning, so the ways of starting them come to the same.
        for start in ("_spawn", "_fork", "_notebook"):
            given = str(given).replace(start, "")
        if given not in StrategyRegistry:
            raise UserError(f"No trainer.strategy={given}. {suggest(given, StrategyRegistry)}")
        kind = StrategyRegistry[given]["strategy"]
    if not (isinstance(kind, type) and issubclass(kind, ParallelStrategy)):
        return given, False
    family = getattr(kind, "strategy_name", kind.__name__)
    is_ddp = issubclass(kind, DDPStrategy) and family != "deepspeed"
    if is_ddp and not able.distributable:
        raise UserError(f"model={model} can't be distributed. Use trainer=cpu or trainer=gpu.")
    if not is_ddp and family not in able.strategies:
        instead = "trainer=ddp" if able.distributable else "trainer=cpu or trainer=gpu"
        raise UserError(
            f"model={model} doesn't list {family} among its `strategies`. Use {instead}."
        )
    return given, True
