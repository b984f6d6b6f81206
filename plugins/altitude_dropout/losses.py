"""The expected logistic loss under dropout. δ is always the probability of deleting."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus


def thin(counts: Tensor, dropout_rate: float, noise: str) -> Tensor:
    """A draw of x̃. Binomial: x̃ⱼ ~ Binomial(xⱼ, 1 − δ). Blankout: xⱼ with probability 1 − δ, or 0."""
    if noise == "blankout":
        return counts * (torch.rand_like(counts) >= dropout_rate)
    on_cpu = counts.cpu() if counts.is_mps else counts  # Apple's GPUs draw no binomials
    return torch.binomial(on_cpu, torch.full_like(on_cpu, 1 - dropout_rate)).to(counts.device)


def expected_logistic_loss(mean: Tensor, variance: Tensor, signs: Tensor) -> Tensor:
    """E log(1 + exp(−y·s)) for a Gaussian score s, and y = ±1. All shapes are alike.

    A thinned score is a sum of many small terms, with mean (1 − δ)·w·x + b and variance
    δ(1 − δ)·Σ wⱼ²xⱼ (binomial) or δ(1 − δ)·Σ wⱼ²xⱼ² (blankout). With the probit approximation
    E σ(s) ≈ σ(μ / κ), κ = √(1 + πv / 8), integrated over μ, the expectation is κ·softplus(−yμ / κ)
    (Wang and Manning, 2013). That is convex in w, and exact at δ = 0.
    """
    spread = torch.sqrt(1 + math.pi / 8 * variance)
    return spread * softplus(-signs * mean / spread)
