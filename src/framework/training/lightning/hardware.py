"""The `trainer` settings, checked against this machine and the model."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.strategies import DDPStrategy, ParallelStrategy, StrategyRegistry

from framework.core.console import say
from framework.core.errors import UserError, suggest
from framework.core.learner import Learner
from framework.training.config.building import build_nested, locate, refuse_unknown

_ACCELERATORS = ("auto", "cpu", "gpu", "cuda", "mps")
_PRECISIONS = ("32-true", "64-true", "bf16-mixed", "16-mixed", "bf16-true", "16-true")
_SHORT_PRECISIONS = {"32": "32-true", "64": "64-true", "16": "16-mixed", "bf16": "bf16-mixed"}
_OF_AUTOMATIC_OPTIMIZATION = {"gradient_clip_val", "accumulate_grad_batches"}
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
        config: The settings under `trainer`, with the accelerator and precision spelled out.
        distributed: Whether several processes train together.
    """

    config: dict[str, Any]
    distributed: bool

    @classmethod
    def checked(cls, config: dict[str, Any], learner: Learner[Any], model: str) -> "Hardware":
        """Refuse a `config` that can't work here, or with `learner`, whose option is `model`."""
        for name in config.keys() & _SET_ELSEWHERE.keys():
            raise UserError(f"trainer.{name} can't be set. {_SET_ELSEWHERE[name]}")
        config = {name: value for name, value in config.items() if not name.startswith("_")}
        refuse_unknown("trainer", config, list(inspect.signature(Trainer).parameters))
        cap, devices = config.setdefault("max_epochs", None), config.setdefault("devices", 1)
        if cap is not None and (type(cap) is not int or cap < 1):
            raise UserError(f"trainer.max_epochs={cap} should be a positive integer.")
        accelerator = _accelerator(config.get("accelerator", "auto"), devices)
        precision = _precision(config.get("precision") or "32-true", accelerator, learner, model)
        strategy, distributed = _strategy(config.get("strategy", "auto"), learner, model)
        if devices in ("auto", -1):
            devices = config["devices"] = torch.cuda.device_count() if accelerator == "cuda" else 1
        several = len(devices) > 1 if isinstance(devices, list) else devices != 1
        if several and not distributed:
            raise UserError(f"trainer.devices={devices} needs trainer=ddp.")
        if config.get("num_nodes", 1) != 1 and not distributed:
            raise UserError(f"trainer.num_nodes={config['num_nodes']} needs trainer=ddp.")
        if (
            distributed
            and not isinstance(devices, list)
            and (type(devices) is not int or devices < 1)
        ):
            raise UserError(
                f"trainer.devices={devices} should be the number of processes on each node."
            )
        spelled = {"accelerator": accelerator, "precision": precision, "strategy": strategy}
        return cls(config | spelled, distributed)

    @property
    def processes(self) -> int:
        """On each node."""
        devices = self.config["devices"]
        return len(devices) if isinstance(devices, list) else int(devices)

    @property
    def nodes(self) -> int:
        return int(self.config.get("num_nodes", 1))

    def suited_to(self, module: LightningModule, stage: str) -> "Hardware":
        """Less what Lightning refuses if `module` optimizes by hand: all stages share a config."""
        if module.automatic_optimization:
            return self
        for name in sorted(self.config.keys() & _OF_AUTOMATIC_OPTIMIZATION):
            say(f"{stage}: trainer.{name} has no effect, since the model takes its own steps.")
        kept = {k: v for k, v in self.config.items() if k not in _OF_AUTOMATIC_OPTIMIZATION}
        return replace(self, config=kept)

    def trainer_arguments(self) -> dict[str, Any]:
        """Built anew for each stage, since a strategy or a profiler serves one Trainer."""
        arguments: dict[str, Any] = build_nested("trainer", self.config)
        return arguments


def _accelerator(name: str, devices: Any) -> str:
    if name not in _ACCELERATORS:
        raise UserError(f"No trainer.accelerator={name}. {suggest(str(name), _ACCELERATORS)}")
    gpus = torch.cuda.device_count()
    if name == "mps" and not torch.backends.mps.is_available():
        raise UserError("trainer=mps needs an Apple GPU, and PyTorch finds none. Use trainer=cpu.")
    if name in ("cpu", "mps") or (name == "auto" and not gpus):
        return "cpu" if name == "auto" else name
    if not gpus:
        raise UserError("trainer=gpu needs a CUDA GPU, and PyTorch finds none. Use trainer=cpu.")
    if isinstance(devices, int) and devices > gpus:
        raise UserError(f"trainer.devices={devices}, but PyTorch finds {gpus} GPUs.")
    return "cuda"


def _precision(given: Any, accelerator: str, learner: Learner[Any], model: str) -> str:
    precision = _SHORT_PRECISIONS.get(str(given), str(given))
    if precision not in _PRECISIONS:
        raise UserError(f"No trainer.precision={given}. {suggest(precision, _PRECISIONS)}")
    if (precision, accelerator) == ("16-mixed", "cpu"):
        say("A CPU has no trainer.precision=16-mixed, so bf16-mixed is used.")
        precision = "bf16-mixed"
    if (precision, accelerator) == ("64-true", "mps"):
        raise UserError("An Apple GPU has no trainer.precision=64-true. Use 32-true.")
    if learner.capabilities.precisions and precision not in learner.capabilities.precisions:
        raise UserError(
            f"model={model} can't train with trainer.precision={given}. "
            f"Choose from: {', '.join(learner.capabilities.precisions)}."
        )
    return precision


def _strategy(given: Any, learner: Learner[Any], model: str) -> tuple[Any, bool]:
    """The strategy, by name or as a config with a `_target_`, and whether it is distributed."""
    if given == "auto":
        return given, False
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
    if is_ddp and not learner.capabilities.distributable:
        raise UserError(f"model={model} can't be distributed. Use trainer=cpu or trainer=gpu.")
    if not is_ddp and family not in learner.capabilities.strategies:
        instead = (
            "trainer=ddp" if learner.capabilities.distributable else "trainer=cpu or trainer=gpu"
        )
        raise UserError(
            f"model={model} doesn't list {family} among its `strategies`. Use {instead}."
        )
    return given, True
