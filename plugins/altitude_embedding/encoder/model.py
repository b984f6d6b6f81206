"""A frozen sentence encoder under ONNX Runtime: texts in, vectors out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from altitude_embedding import extras
from framework import Predictor, available_cores, thread_map

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Encoding

Vectors = NDArray[np.float16]  # (texts, poolings, width)
States = NDArray[np.float32]  # (texts, layers, tokens, width)
TokenIds = NDArray[np.int64]  # (texts, tokens)

GRAPH, TOKENIZER = "encoder.onnx", "tokenizer.json"
CHARACTERS_PER_TOKEN = 40  # a generous bound, which spares tokenizing all of a very long text
BATCH_TOKENS = 512  # more would spill from the processor's cache


@dataclass(eq=False)
class Encoder(Predictor):
    """A transformer with 8-bit weights, and its tokenizer.

    Attributes:
        graph: An ONNX model. Each output holds one layer's token states, the last layer's last.
        tokenizer_json: The tokenizer, set to truncate and not to pad.
    """

    task: ClassVar[str] = "embedding"
    requirements: ClassVar[tuple[str, ...]] = extras.FOR_PREDICTING

    graph: bytes
    tokenizer_json: str

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """The vectors of each of `texts`, as `embed` gives them."""
        return list(self.embed(texts)) if texts else []

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The pooled vectors of one or more `texts`, shape (texts, poolings, width)."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        batches = list(self.batches(new, BATCH_TOKENS))
        session = self._session  # made here, and not by several threads at once
        spread = thread_map if len(batches) > 1 and available_cores() > 1 else map
        pooled = spread(lambda batch: pool(_run(session, batch[1])), batches)
        vectors: dict[str, Vectors] = {}
        for (members, _), block in zip(batches, pooled, strict=True):
            vectors.update(zip(members, block, strict=True))
        return np.stack([vectors[text] if text in vectors else self.known[text] for text in texts])

    def batches(self, texts: Sequence[str], tokens: int) -> Iterator[tuple[list[str], TokenIds]]:
        """`texts` with their ids, in batches of about `tokens`.

        A batch holds texts of one length, so that no work is spent on padding, and a text's vector
        is the same in any company.
        """
        by_length: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in texts:
            ids = self.tokenize(text).ids or [0]  # without special tokens, a text may have none
            by_length[len(ids)][text] = ids
        for length, ids_of in by_length.items():
            members, size = list(ids_of), max(1, tokens // length)
            for start in range(0, len(members), size):
                batch = members[start : start + size]
                yield batch, np.array([ids_of[text] for text in batch], np.int64)

    def tokenize(self, text: str) -> "Encoding":
        """The tokens that the encoder reads of `text`."""
        start = text[: CHARACTERS_PER_TOKEN * self._tokenizer.truncation["max_length"]]
        valid = start.encode("utf-8", "replace").decode()  # without lone surrogates
        encoding: Encoding = self._tokenizer.encode(valid)
        return encoding

    @cached_property
    def known(self) -> dict[str, Vectors]:
        """Vectors that training has computed, by their texts. They are never saved or pickled."""
        return {}

    def save(self, folder: Path) -> None:
        (folder / GRAPH).write_bytes(self.graph)
        (folder / TOKENIZER).write_bytes(self.tokenizer_json.encode())

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        extras.require(extras.FOR_PREDICTING, "onnx")
        return cls((folder / GRAPH).read_bytes(), (folder / TOKENIZER).read_bytes().decode())

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, str]]:
        return type(self), (self.graph, self.tokenizer_json)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer_json)

    @cached_property
    def _session(self) -> "InferenceSession":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3  # errors
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])


def pool(states: States) -> Vectors:
    """Each text's vectors: each layer's mean over the tokens, then the last layer's maximum.

    Args:
        states: Shape (texts, layers, tokens, width).

    Returns:
        Unit vectors, shape (texts, layers + 1, width). Half precision halves a large pool's memory.
    """
    vectors = np.concatenate([states.mean(axis=2), states[:, -1:].max(axis=2)], axis=1)
    unit: Vectors = (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.float16)
    return unit


def _run(session: "InferenceSession", ids: TokenIds) -> States:
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    wanted = {given.name: inputs[given.name] for given in session.get_inputs()}
    return np.stack(session.run(None, wanted), axis=1)
