"""L-BFGS for one tensor, at about one evaluation of the loss an iteration.

torch.optim.LBFGS evaluates anew at each call, and starts with a step so short that its line search
needs several more evaluations. In a fit of ten iterations that doubles the time.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

HISTORY = 6
BACKTRACKS = 20


class LBFGS(torch.optim.Optimizer):
    """For a smooth convex loss. `progress` is its relative fall in the last two iterations."""

    def __init__(self, parameter: Tensor, iterations: int, first_step: float) -> None:
        # As in torch's own, `lr` scales the step from which the line search starts.
        settings = {"lr": 1.0, "iterations": iterations, "first_step": first_step}
        super().__init__([parameter], settings)
        self.progress = float("inf")

    @torch.no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        (group,) = self.param_groups
        (point,) = group["params"]
        state = self.state[point]

        def evaluate() -> tuple[float, Tensor]:
            with torch.enable_grad():
                loss = float(closure())
            gradient, point.grad = point.grad, None
            return loss, gradient

        if not state:
            loss, gradient = evaluate()
            state.update(losses=[loss], gradient=gradient, moves=[], changes=[], curvatures=[])
        for _ in range(group["iterations"]):
            move = _direction(state, group["first_step"]).mul_(group["lr"])
            slope, before = _dot(move, state["gradient"]), state["losses"][-1]
            for _ in range(BACKTRACKS if slope < 0 else 0):
                point += move
                loss, gradient = evaluate()
                if loss <= before + 1e-4 * slope:
                    break
                point -= move
                # To the least of the parabola through both losses with the slope at the start.
                shrink = min(max(-slope / (2 * (loss - before - slope)), 0.02), 0.5)
                move *= shrink
                slope *= shrink
            else:  # nothing lowers the loss at this precision
                self.progress = 0.0
                break
            change = gradient - state["gradient"]
            if (curvature := _dot(move, change)) > 0:
                for name, item in (("moves", move), ("changes", change), ("curvatures", curvature)):
                    state[name] = [*state[name][1 - HISTORY :], item]
            state.update(gradient=gradient, losses=[*state["losses"][-2:], loss])
            self.progress = (state["losses"][0] - loss) / max(loss, 1e-30)
        return state["losses"][-1]


def _direction(state: dict[str, Any], first_step: float) -> Tensor:
    """−H·g by the two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    history = list(zip(state["moves"], state["changes"], state["curvatures"], strict=True))
    direction: Tensor = -state["gradient"]
    alphas = []
    for move, change, curvature in reversed(history):
        alphas.append(_dot(move, direction) / curvature)
        direction.sub_(change, alpha=alphas[-1])
    direction *= history[-1][2] / _dot(history[-1][1], history[-1][1]) if history else first_step
    for (move, change, curvature), alpha in zip(history, reversed(alphas), strict=True):
        direction.add_(move, alpha=alpha - _dot(change, direction) / curvature)
    return direction


def _dot(first: Tensor, second: Tensor) -> float:
    return float(torch.dot(first.view(-1), second.view(-1)))
