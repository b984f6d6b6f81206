"""The expected logistic loss under dropout. δ is always the probability of deleting."""

from typing import Any

import torch
from numpy.polynomial.hermite_e import hermegauss
from torch import Tensor
from torch.nn.functional import softplus

_NODES, _WEIGHTS = hermegauss(10)


def thin(counts: Tensor, dropout_rate: float, noise: str) -> Tensor:
    """Draw x̃ⱼ ~ Binomial(xⱼ, 1 − δ), or for blankout xⱼ with probability 1 − δ and else 0."""
    if noise == "blankout":
        return counts * (torch.rand_like(counts) >= dropout_rate)
    on_cpu = counts.cpu() if counts.is_mps else counts  # Apple's GPUs draw no binomials
    return torch.binomial(on_cpu, torch.full_like(on_cpu, 1 - dropout_rate)).to(counts.device)


def expected_logistic_loss(mean: Tensor, variance: Tensor, signs: Tensor) -> Tensor:
    """E log(1 + exp(−y·s)) for a Gaussian score s, and y = ±1. All shapes are alike.

    A thinned score is a sum of many small terms, so nearly Gaussian (Wang and Manning, 2013), with
    mean (1 − δ)·w·x + b and variance δ(1 − δ)·Σ wⱼ²xⱼ (binomial) or δ(1 − δ)·Σ wⱼ²xⱼ² (blankout).
    The expectation is taken by Gauss-Hermite quadrature. The probit closed form would be cheaper,
    but its tails are too heavy, which costs points of accuracy on separable text.
    """
    deviation = variance.clamp(min=1e-10).sqrt()
    loss: Tensor = _Quadrature.apply(-signs * mean, deviation)  # type: ignore[no-untyped-call]
    return loss


class _Quadrature(torch.autograd.Function):
    """E softplus(m + σZ), with derivatives summed on the way, which spares a graph a node."""

    @staticmethod
    def forward(context: Any, mean: Tensor, deviation: Tensor) -> Tensor:
        loss, by_mean, by_deviation = (torch.zeros_like(mean) for _ in range(3))
        for node, weight in zip(_NODES.tolist(), (_WEIGHTS / _WEIGHTS.sum()).tolist(), strict=True):
            score = torch.add(mean, deviation, alpha=node)
            loss.add_(softplus(score), alpha=weight)
            by_mean.add_(score.sigmoid_(), alpha=weight)
            by_deviation.add_(score, alpha=weight * node)
        context.save_for_backward(by_mean, by_deviation)
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        by_mean, by_deviation = context.saved_tensors
        return gradient * by_mean, gradient * by_deviation
