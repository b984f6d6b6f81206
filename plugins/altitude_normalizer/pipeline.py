"""The predicting half: flag, normalize what is flagged, conform, decide.

On the CPU it needs only NumPy, and on a GPU torch.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from altitude_normalizer import analysis
from altitude_normalizer.conformer import conform
from altitude_normalizer.window import Window
from framework import Candidate, Normalizer, Sentence, Table, UserError, is_protected

Weights = dict[str, NDArray[np.float32]]
CHUNK_TOKENS = 2_048
CACHED_TOKENS = 200_000


def forward(weights: dict[str, Any], ids: Any) -> Any:
    """A `WindowNetwork`'s logits from its state dict, in arrays or else in tensors."""
    hidden = weights["embedding.weight"][ids].reshape(len(ids), -1)
    for layer in range(len(weights) // 2 - 1):
        linear = hidden @ weights[f"hidden.{layer}.weight"].T + weights[f"hidden.{layer}.bias"]
        hidden = linear.clip(min=0)
    return hidden @ weights["output.weight"].T + weights["output.bias"]


@dataclass(eq=False)
class Pipeline(Normalizer):
    """The paper's three stages. `threshold` is the flagger's.

    Attributes:
        alphabet: The characters that the networks know.
        width: How many characters they read and write.
        normalizer_weights: The normalizer's state dict.
        flagger_weights: The flagger's, or none.
        gold_forms: The conformer's dictionary.
        flagger: Whether to use the flagger. Without it every token counts as flagged.
        conformer: Whether to use the conformer.
        min_confidence: A flagged token stays if the normalizer is less sure of its output.
        max_distance: It also stays if no gold spelling is this near to that output.
    """

    adjustable: ClassVar[tuple[str, ...]] = (
        "flagger",
        "conformer",
        "min_confidence",
        "max_distance",
    )
    requirements: ClassVar[tuple[str, ...]] = ("rapidfuzz",)
    uses_device: ClassVar[bool] = True

    alphabet: str
    width: int
    normalizer_weights: Weights
    flagger_weights: Weights
    gold_forms: list[str]
    flagger: bool
    conformer: bool
    min_confidence: float
    max_distance: int | None

    @cached_property
    def window(self) -> Window:
        """How tokens become the networks' input."""
        return Window(self.alphabet, self.width)

    @cached_property
    def _cache(self) -> dict[str, Sequence[Candidate]]:
        return {}

    @cached_property
    def _networks(self) -> dict[str, dict[str, Any]]:
        """Their weights on the `device`."""
        networks = {"normalizer": self.normalizer_weights, "flagger": self.flagger_weights}
        return {
            network: {name: self._placed(array) for name, array in weights.items()}
            for network, weights in networks.items()
        }

    def propose(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        if not self.cased:
            sentences = [[token.lower() for token in tokens] for tokens in sentences]
        # Another thread may empty the cache at any time, so this call works on its own copy.
        cache, distinct = self._cache, {token for tokens in sentences for token in tokens}
        proposals = {t: found for t in distinct if (found := cache.get(t)) is not None}
        new = sorted(distinct - proposals.keys())
        flagged = {t: p for t, p in self.flags(new).items() if p > self.threshold}
        proposals |= dict.fromkeys(new, ())
        for token, (output, confidence) in self.reconstruct(list(flagged)).items():
            if (replacement := self._decide(token, output, confidence)) is not None:
                proposals[token] = [Candidate(replacement, flagged[token])]
        if len(cache) > CACHED_TOKENS:
            cache.clear()
        cache.update(proposals)
        return [[proposals[token] for token in tokens] for tokens in sentences]

    def flags(self, tokens: list[str]) -> dict[str, float]:
        """The probability that a token needs normalizing, for those that the networks may touch."""
        tokens = [token for token in tokens if self.window.holds(token) and not is_protected(token)]
        if not self.flagger:
            return dict.fromkeys(tokens, 1.0)
        chunks = (_softmax(logits)[:, 1] for logits in self._logits("flagger", tokens))
        return dict(zip(tokens, (p for chunk in chunks for p in chunk.tolist()), strict=True))

    def reconstruct(self, tokens: list[str]) -> dict[str, tuple[str, float]]:
        """The normalizer's output for each token, and the probability that it gives that output."""
        outputs: list[tuple[str, float]] = []
        for logits in self._logits("normalizer", tokens):
            characters = _softmax(logits.reshape(len(logits), self.width, -1))
            confidence = characters.max(axis=2).prod(axis=1).tolist()
            outputs += zip(self.window.decode(characters.argmax(axis=2)), confidence, strict=True)
        return dict(zip(tokens, outputs, strict=True))

    def _decide(self, token: str, output: str, confidence: float) -> str | None:
        if output == token or confidence < self.min_confidence:
            return None
        if self.conformer and output:
            conformed = conform(output, self.gold_forms, self.width, self.max_distance)
            return conformed if conformed != token else None
        return output if len(output) < self.width else None  # a full window may have been cut

    def _logits(self, network: str, tokens: list[str]) -> Iterator[NDArray[np.float32]]:
        for start in range(0, len(tokens), CHUNK_TOKENS):
            ids = self._placed(self.window.encode(tokens[start : start + CHUNK_TOKENS]))
            logits = forward(self._networks[network], ids)
            yield logits if self.device == "cpu" else logits.cpu().numpy()

    def _placed(self, array: NDArray[Any]) -> Any:
        if self.device == "cpu":
            return array
        import torch

        return torch.tensor(array, device=self.device)

    def adjust(self, **options: Any) -> None:
        if options.get("flagger") and not self.flagger_weights:
            raise UserError("This model was trained without a flagger.")
        super().adjust(**options)
        vars(self)["_cache"] = {}  # not cleared: a copy with other options may share the old one
        if "device" in options:
            vars(self).pop("_networks", None)

    def analyze(self, examples: Sequence[Sentence]) -> list[Table]:
        pairs = Counter(pair for s in examples for pair in s.folded(self.cased).pairs)
        tokens = sorted({token for token, _ in pairs})
        flagged = {token for token, p in self.flags(tokens).items() if p > self.threshold}
        proposals = zip(tokens, self.propose([tokens])[0], strict=True)
        written = {token: found[0].text if found else token for token, found in proposals}
        missed = {t for t, gold in pairs if t != gold and t not in flagged and self.window.holds(t)}
        outputs = {t: output for t, (output, _) in self.reconstruct(sorted(missed)).items()}
        return [
            analysis.flagger_scores(pairs, flagged),
            analysis.errors_by_stage(pairs, flagged, written),
            analysis.wrongly_kept(pairs, outputs),
        ]


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    probabilities: NDArray[np.float64] = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities
