"""A frozen sentence encoder under ONNX Runtime: texts in, vectors out."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from altitude_embedding import extras
from altitude_embedding.encoder import runtime
from framework import Predictor, available_cores, check_cancelled, mask, progress, thread_map

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Vectors = NDArray[np.float16]  # (texts, poolings, width)
States = NDArray[np.float32]  # (texts, layers, tokens, width)
TokenIds = NDArray[np.int64]  # (texts, tokens)

GRAPH, TOKENIZER, SETTINGS = "encoder.onnx", "tokenizer.json", "encoder.json"
SENTENCE = -2  # among a text's poolings, the last layer's mean: the usual sentence vector
CHARACTERS_PER_TOKEN = 40  # a generous bound, which spares tokenizing all of a very long text
BATCH_TOKENS = 512  # more would spill from the processor's cache
GPU_BATCH_TOKENS = 16_384
PROGRESS_TEXTS = 512


@dataclass(eq=False)
class Encoder(Predictor):
    """A transformer with 8-bit weights, and its tokenizer.

    Attributes:
        graph: An ONNX model. Each output holds one layer's token states, the last layer's last.
        tokenizer_json: The tokenizer, set not to pad.
        max_tokens: It reads so many tokens of a text: half from the start, and half from the end.
            None in format 2, where the tokenizer keeps the start, and nothing is masked.
        name: The pretrained model's.
        revision: Its commit on the Hugging Face Hub.
        licence_notice: What its licence asks a copy to carry.
    """

    task: ClassVar[str] = "embedding"
    requirements: ClassVar[tuple[str, ...]] = extras.FOR_PREDICTING
    uses_device: ClassVar[bool] = True

    graph: bytes
    tokenizer_json: str
    max_tokens: int | None = None
    name: str = ""
    revision: str | None = None
    licence_notice: str = ""

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """The vectors of each of `texts`, as `embed` gives them."""
        return list(self.embed(texts)) if texts else []

    def sentence_vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each of one or more `texts`, with a progress bar."""
        return self.embed_with_progress(texts)[:, SENTENCE].astype(np.float32)

    def embed_with_progress(self, texts: Sequence[str]) -> Vectors:
        """Like `embed`, with a progress bar."""
        distinct = sorted(dict.fromkeys(texts), key=len)  # so that equally long ones meet
        vectors: dict[str, Vectors] = {}
        with progress(desc="Embedding", total=len(distinct), unit=" texts", leave=False) as bar:
            for start in range(0, len(distinct), PROGRESS_TEXTS):
                block = distinct[start : start + PROGRESS_TEXTS]
                vectors.update(zip(block, self.embed(block), strict=True))
                bar.update(len(block))
        return np.stack([vectors[text] for text in texts])

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The pooled vectors of one or more `texts`, shape (texts, poolings, width)."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        if new and self.device not in self._sessions:
            self._sessions[self.device] = runtime.session(self.graph, self.device)
        batches = list(
            self.batches(new, BATCH_TOKENS if self.device == "cpu" else GPU_BATCH_TOKENS)
        )
        spread = thread_map if len(batches) > 1 and available_cores() > 1 else map
        pooled = spread(lambda batch: pool(_run(self._sessions[self.device], batch[1])), batches)
        vectors: dict[str, Vectors] = {}
        for (members, _), block in zip(batches, pooled, strict=True):
            check_cancelled()
            vectors.update(zip(members, block, strict=True))
        return np.stack([vectors[text] if text in vectors else self.known[text] for text in texts])

    def batches(self, texts: Sequence[str], tokens: int) -> Iterator[tuple[list[str], TokenIds]]:
        """`texts` with their ids, in batches of about `tokens`.

        A batch holds texts of one length, so that no work is spent on padding, and a text's vector
        is the same in any batch.
        """
        by_length: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in texts:
            ids = self._tokenizer.encode(self._prepared(text)).ids
            ids = self._ends(ids) or [0]  # without special tokens, a text may have none
            by_length[len(ids)][text] = ids
        for length, ids_of in by_length.items():
            members, size = list(ids_of), max(1, tokens // length)
            for start in range(0, len(members), size):
                batch = members[start : start + size]
                yield batch, np.array([ids_of[text] for text in batch], np.int64)

    def part_read(self, text: str) -> str:
        """What the encoder reads of `text`."""
        text = self._prepared(text)
        spans = self._tokenizer.encode(text).offsets
        if self.max_tokens is None or len(spans) <= self.max_tokens:
            return text[: max((end for _, end in spans), default=0)]
        kept, half = self._ends(spans), self.max_tokens // 2
        return f"{text[: kept[half - 1][1]]} {text[kept[half][0] :]}"

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of a text's vectors: (poolings, width)."""
        return self.embed(["A text of another length than the one that was traced."]).shape[1:]

    @cached_property
    def known(self) -> dict[str, Vectors]:
        """Vectors that training has computed, by their texts. They are never saved or pickled."""
        return {}

    def notices(self) -> dict[str, str]:
        return {self.name: self.licence_notice} if self.licence_notice else {}

    def save(self, folder: Path) -> None:
        settings = self._fields()
        (folder / GRAPH).write_bytes(settings.pop("graph"))
        (folder / TOKENIZER).write_bytes(settings.pop("tokenizer_json").encode())
        (folder / SETTINGS).write_bytes(json.dumps(settings).encode())

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        extras.require(extras.FOR_PREDICTING, "onnx")
        settings = (
            json.loads((folder / SETTINGS).read_bytes()) if (folder / SETTINGS).exists() else {}
        )
        tokenizer = (folder / TOKENIZER).read_bytes().decode()
        return cls((folder / GRAPH).read_bytes(), tokenizer, **settings)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(self._fields().values())

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    def _prepared(self, text: str) -> str:
        """`text` for the tokenizer. A model keeps its examples' vectors, so they are masked."""
        if self.max_tokens is None:
            text = text[: CHARACTERS_PER_TOKEN * self._tokenizer.truncation["max_length"]]
        else:
            reach = CHARACTERS_PER_TOKEN * self.max_tokens // 2
            text = mask(f"{text[:reach]} {text[-reach:]}" if len(text) > 2 * reach else text)
        return text.encode("utf-8", "replace").decode()  # without lone surrogates

    def _ends(self, tokens: list[Any]) -> list[Any]:
        """The first and the last `tokens`, since a text's point often follows a preamble."""
        if self.max_tokens is None or len(tokens) <= self.max_tokens:
            return tokens
        half = self.max_tokens // 2
        return tokens[:half] + tokens[half - self.max_tokens :]

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer_json)

    @cached_property
    def _sessions(self) -> dict[str, "InferenceSession"]:
        """By their device."""
        return {}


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
