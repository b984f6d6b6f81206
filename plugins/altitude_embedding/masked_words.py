"""A pretrained masked-word model under ONNX Runtime: how likely is this word in that gap?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from altitude_embedding import extras
from altitude_embedding.encoder import runtime
from framework import Predictor, UserError, check_cancelled, thread_map

if TYPE_CHECKING:
    from altitude_embedding.encoder.conversion import Trace
    from altitude_embedding.encoder.pretrained import Pretrained

SIDE_TOKENS = 12  # of the model's own, on either side of a gap
BATCH_GAPS = 24
Gap = tuple[str, str, list[str]]  # the text before it and after it, and words that might fill it


@dataclass(eq=False)
class MaskedWordModel(Predictor):
    """A transformer with 8-bit weights that fills gaps.

    Attributes:
        graph: The bytes of an ONNX model, which gives the logits of one position in each text.
        tokenizer_json: Its tokenizer.
        special_ids: Those of the tokens that start a text, mask a word, and end a text.
        source: The pretrained model's name.
        revision: Its commit on the Hub, if it came from there.
        notice: Its licence notice.
    """

    task: ClassVar[str] = "masked words"
    requirements: ClassVar[tuple[str, ...]] = extras.FOR_PREDICTING

    graph: NDArray[np.uint8]
    tokenizer_json: str
    special_ids: list[int]
    source: str
    revision: str | None
    notice: str

    @classmethod
    def pretrained(cls, name: str) -> Self:
        """Convert the model `name`, which is on the Hub or in a folder."""
        extras.require(extras.FOR_TRAINING, "embedding")
        from transformers import AutoTokenizer

        from altitude_embedding.encoder.graphs import quantized_graph
        from altitude_embedding.encoder.licences import notice
        from altitude_embedding.encoder.pretrained import locate

        found = locate(name)
        tokenizer = AutoTokenizer.from_pretrained(found.folder)
        special_ids = [tokenizer.cls_token_id, tokenizer.mask_token_id, tokenizer.sep_token_id]
        if None in special_ids:
            raise UserError(f"{name} isn't a masked-word model, such as BERT or RoBERTa.")
        graph = quantized_graph(found, variant="masked-1", trace=lambda: _trace(found))
        return cls(
            graph=np.frombuffer(graph, np.uint8),
            tokenizer_json=tokenizer.backend_tokenizer.to_str(),
            special_ids=special_ids,
            source=found.name,
            revision=found.revision,
            notice=notice(found),
        )

    def predict(self, texts: Sequence[str]) -> list[str]:
        """The likeliest word for the first `_` in each of `texts`."""
        gaps = [text.partition("_") for text in texts]
        best = [self._logits([self._encoded(before, after)]).argmax() for before, _, after in gaps]
        return [self._tokenizer.decode([int(token)]).strip() for token in best]

    def log_probabilities(self, gaps: Sequence[Gap]) -> list[list[float | None]]:
        """For each word of `gaps`, log P(word | text); None if it isn't one of the model's tokens.

        A batch holds texts of one length, so a gap's answer is the same in any company.
        """
        encoded = [self._encoded(before, after) for before, after, _ in gaps]
        by_length = defaultdict(list)
        for number, (ids, _) in enumerate(encoded):
            by_length[len(ids)].append(number)
        batches = [
            numbers[start : start + BATCH_GAPS]
            for numbers in by_length.values()
            for start in range(0, len(numbers), BATCH_GAPS)
        ]
        wanted = [list(map(self._token_id, words)) for _, _, words in gaps]
        self._session  # noqa: B018  # made here, and not by several threads at once

        def answer(batch: list[int]) -> list[list[float | None]]:
            logits = self._logits([encoded[number] for number in batch])
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
            rows = zip(logits, batch, strict=True)
            return [[None if i is None else float(row[i]) for i in wanted[n]] for row, n in rows]

        found: dict[int, list[float | None]] = {}
        for batch, answers in zip(batches, thread_map(answer, batches), strict=True):
            check_cancelled()
            found.update(zip(batch, answers, strict=True))
        return [found[number] for number in range(len(gaps))]

    def notices(self) -> dict[str, str]:
        return {self.source: self.notice}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _encoded(self, before: str, after: str) -> tuple[list[int], int]:
        """The ids of the text `before` and `after` a mask, and the mask's position."""
        start, mask, end = self.special_ids
        left = self._ids(before)[-SIDE_TOKENS:]
        right = self._ids(f" {after}")[:SIDE_TOKENS]
        return [start, *left, mask, *right, end], 1 + len(left)

    def _token_id(self, word: str) -> int | None:
        ids = self._ids(f" {word}")
        return ids[0] if len(ids) == 1 and self._tokenizer.decode(ids).strip() == word else None

    def _ids(self, text: str) -> list[int]:
        valid = text.encode("utf-8", "replace").decode()  # without lone surrogates
        ids: list[int] = self._tokenizer.encode(valid, add_special_tokens=False).ids
        return ids

    def _logits(self, encoded: Sequence[tuple[list[int], int]]) -> NDArray[np.float32]:
        ids, positions = (np.array(part, np.int64) for part in zip(*encoded, strict=True))
        (logits,) = self._session.run(None, {"input_ids": ids, "positions": positions})
        return np.asarray(logits, np.float32)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _session(self) -> Any:
        extras.require(extras.FOR_PREDICTING, "onnx")
        return runtime.session(self.graph.tobytes())


def _trace(pretrained: "Pretrained") -> "Trace":
    import torch
    from transformers import AutoModelForMaskedLM

    from altitude_embedding.encoder.conversion import Trace, load_weights

    class OnePosition(torch.nn.Module):
        """Projects only the masked position onto the vocabulary, which halves the work."""

        def __init__(self) -> None:
            super().__init__()
            model: Any = load_weights(AutoModelForMaskedLM, pretrained)
            self.model, projection = model, model.get_output_embeddings()
            self.weight = torch.nn.Parameter(projection.weight.T.contiguous())
            self.bias = projection.bias
            projection.forward = lambda states: states  # so that the model gives what it projects

        def forward(self, input_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
            states = self.model(input_ids=input_ids).logits
            masked = states[torch.arange(input_ids.shape[0]), positions]
            logits: torch.Tensor = masked @ self.weight + self.bias
            return logits

    inputs = {"input_ids": torch.arange(4, 14).reshape(2, 5), "positions": torch.tensor([1, 2])}
    return Trace(OnePosition().eval(), inputs=inputs, outputs=["logits"])
