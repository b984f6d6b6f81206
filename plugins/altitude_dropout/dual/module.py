"""The solver's epochs as a LightningModule.

Lightning only drives the solver: it provides the loop, logging, callbacks, checkpoints and
processes. There is no autograd and no real optimizer here, and the work is done by Numba's kernels.
"""

from collections.abc import Callable
from typing import Any

import torch
from pytorch_lightning import LightningModule

from altitude_dropout import validation
from altitude_dropout.dual.problem import Problem, State


class DualModule(LightningModule):
    """An epoch is one step, over all documents.

    Args:
        problem: What to minimize.
        state: Where to start. It is changed in place, and the buffers share its memory.
        seed: For the documents' order.
    """

    def __init__(self, problem: Problem, state: State, seed: int) -> None:
        super().__init__()
        self.problem, self.state, self.seed = problem, state, seed
        self.automatic_optimization = False
        for name, array in state._asdict().items():
            self.register_buffer(name, torch.from_numpy(array))
        # Lightning counts steps through an optimizer, and both that and DDP want a parameter.
        self.placeholder = torch.nn.Parameter(torch.zeros(1))

    def training_step(self, _: Any) -> None:
        loss, change, self.scores = self.problem.epoch(self.state, self.seed, self.current_epoch)
        self.optimizers().step()  # type: ignore[union-attr]
        self.log_dict({"train/loss": loss, "train/change": change}, batch_size=1)
        self.trainer.should_stop |= change < self.problem.tolerance
        if not self.problem.corpus.validates:
            self._log_metrics()

    def validation_step(self, _: Any) -> None:
        if not self.trainer.sanity_checking:
            self._log_metrics()

    def _log_metrics(self) -> None:
        metrics = validation.metrics(self.problem.corpus, self.scores)
        self.log_dict(metrics, batch_size=1, sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _NoSteps([self.placeholder], {"lr": 1.0})


class _NoSteps(torch.optim.Optimizer):
    """The kernels take whole, exact steps, so nothing is left for the optimizer to do."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        return closure and closure()
