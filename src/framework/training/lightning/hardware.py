"""The `trainer` settings, as arguments for Lightning's Trainer on this machine."""

import inspect
from typing import Any

import torch
from pytorch_lightning import Trainer

from framework.core.errors import UserError, suggest
from framework.training.config.settings import refuse_unknown

_ACCELERATORS = ("auto", "cpu", "gpu", "cuda", "mps")
_OURS = {"callbacks", "logger", "plugins", "enable_checkpointing", "use_distributed_sampler"}


def trainer_options(config: dict[str, Any]) -> dict[str, Any]:
    refuse_unknown("trainer", config, list(inspect.signature(Trainer).parameters.keys() - _OURS))
    options = dict(config)
    accelerator, devices, cap = options["accelerator"], options["devices"], options["max_epochs"]
    if accelerator not in _ACCELERATORS:
        raise UserError(
            f"No trainer.accelerator={accelerator}. {suggest(accelerator, _ACCELERATORS)}"
        )
    if cap is not None and (type(cap) is not int or cap < 1):
        raise UserError(f"trainer.max_epochs={cap} should be a positive integer.")
    gpus = torch.cuda.device_count()
    if accelerator == "auto":
        accelerator = "cuda" if gpus else "cpu"
    if accelerator in ("gpu", "cuda"):
        accelerator = "cuda"
        if not gpus:
            raise UserError(
                "trainer=gpu needs a CUDA GPU, and PyTorch finds none. Use trainer=cpu."
            )
        if isinstance(devices, int) and devices > gpus:
            raise UserError(f"trainer.devices={devices}, but PyTorch finds {gpus} GPUs.")
    if accelerator == "mps" and not torch.backends.mps.is_available():
        raise UserError("trainer=mps needs an Apple GPU, and PyTorch finds none. Use trainer=cpu.")
    if options.get("strategy", "auto") not in ("auto", "ddp"):
        raise UserError("trainer.strategy can't be changed. For several devices use trainer=ddp.")
    if options.get("strategy") != "ddp" and not (
        devices == 1 or (isinstance(devices, list) and len(devices) == 1)
    ):
        raise UserError(f"trainer.devices={devices} needs trainer=ddp.")
    return options | {"accelerator": accelerator}
