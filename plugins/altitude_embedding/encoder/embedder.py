"""Embedding a run's texts once, on the GPU if the run has one."""

import hashlib
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from altitude_embedding.encoder.loading import encoder_of
from altitude_embedding.encoder.model import GPU_BATCH_TOKENS, Vectors, pool
from altitude_embedding.encoder.pretrained import locate
from framework import Run, progress


class Embedder:
    """An encoder that remembers the texts it is shown, so that no fold embeds them again.

    Args:
        name: The pretrained model, as `locate` takes it.
        max_tokens: How many tokens of a text to read.
    """

    def __init__(self, name: str, max_tokens: int) -> None:
        self.source = locate(name)
        self.encoder = encoder_of(self.source, max_tokens)

    def remember(self, texts: Iterable[str], run: Run) -> None:
        """Add `texts` to those that the encoder knows. The jobs of a sweep share them by `run`."""
        if not (new := sorted(set(texts) - self.encoder.known.keys())):
            return
        on_cpu = self.source.is_onnx or run.device == "cpu"

        def embed() -> dict[str, Vectors]:
            if on_cpu:
                return {"vectors": self.encoder.embed_with_progress(new)}
            return {"vectors": self.with_torch(new, run.device, run.precision)}

        key = ["embedding", self.identity, "cpu" if on_cpu else run.precision, *new]
        self.encoder.known.update(zip(new, run.cached(key, embed)["vectors"], strict=True))

    def with_torch(self, texts: list[str], device: str, precision: str) -> Vectors:
        """The vectors of `texts`, from the unquantized weights on `device` at `precision`."""
        import torch

        from altitude_embedding.encoder.conversion import TokenStates

        model = TokenStates(self.source).to(device)
        dtype = {"16-mixed": torch.float16, "bf16-mixed": torch.bfloat16}.get(precision)
        mixed = torch.autocast(torch.device(device).type, dtype, enabled=dtype is not None)
        vectors: dict[str, Vectors] = {}
        with progress(desc="Embedding", total=len(texts), unit=" texts", leave=False) as bar:
            for batch, ids in self.encoder.batches(texts, GPU_BATCH_TOKENS):
                with torch.inference_mode(), mixed:
                    states = torch.stack(model(torch.from_numpy(ids).to(device)), dim=1)
                vectors.update(zip(batch, pool(states.float().cpu().numpy()), strict=True))
                bar.update(len(batch))
        return np.stack([vectors[text] for text in texts])

    @cached_property
    def identity(self) -> str:
        """A digest of all that decides a text's vectors."""
        digest = hashlib.sha256(self.encoder.graph)
        digest.update(f"{self.encoder.max_tokens} {self.encoder.tokenizer_json}".encode())
        return digest.hexdigest()
