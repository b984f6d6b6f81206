"""Embedding a run's texts once, on the GPU if the run has one."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from altitude_embedding.encoder.model import Vectors, pool
from framework import Run, progress

CPU_BATCH_TEXTS = 512
GPU_BATCH_TOKENS = 16_384


class Embedder:
    """An encoder that remembers the texts it is shown, so that no fold embeds them again.

    Args:
        weights: The pretrained model's weights file.
        max_tokens: How many tokens of a text to read.
    """

    def __init__(self, weights: Path, max_tokens: int) -> None:
        from altitude_embedding.encoder.conversion import convert  # which needs the extra

        self.weights = weights
        self.encoder = convert(weights, max_tokens)

    def remember(self, texts: Iterable[str], run: Run) -> None:
        """Add `texts` to those that the encoder knows. The jobs of a sweep share them by `run`."""
        if new := sorted(set(texts) - self.encoder.known.keys()):
            device = "cpu" if self.weights.suffix == ".onnx" else run.device
            key = ["embedding", self._identity, device, *new]
            arrays = run.cached(key, lambda: {"vectors": self._embed(new, device)})
            self.encoder.known.update(zip(new, arrays["vectors"], strict=True))

    def with_torch(self, texts: list[str], device: str) -> Iterator[dict[str, Vectors]]:
        """Batches of the vectors of `texts`, from the unquantized weights on `device`."""
        from altitude_embedding.encoder.conversion import TokenStates

        model = TokenStates(self.weights).to(device)
        for batch, ids in self.encoder.batches(texts, GPU_BATCH_TOKENS):
            with torch.inference_mode():
                states = torch.stack(model(torch.from_numpy(ids).to(device)), dim=1)
            yield dict(zip(batch, pool(states.cpu().numpy()), strict=True))

    def _with_onnx(self, texts: list[str]) -> Iterator[dict[str, Vectors]]:
        texts = sorted(texts, key=len)  # so that equally long ones meet
        for start in range(0, len(texts), CPU_BATCH_TEXTS):
            batch = texts[start : start + CPU_BATCH_TEXTS]
            yield dict(zip(batch, self.encoder.embed(batch), strict=True))

    def _embed(self, texts: list[str], device: str) -> Vectors:
        batches = self._with_onnx(texts) if device == "cpu" else self.with_torch(texts, device)
        vectors: dict[str, Vectors] = {}
        with progress(desc="Embedding", total=len(texts), unit=" texts") as bar:
            for batch in batches:
                vectors |= batch
                bar.update(len(batch))
        return np.stack([vectors[text] for text in texts])

    @cached_property
    def _identity(self) -> str:
        digest = hashlib.sha256(self.encoder.graph)
        digest.update(self.encoder.tokenizer_json.encode())
        return digest.hexdigest()
