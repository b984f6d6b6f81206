"""From a name to an `Encoder`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from altitude_embedding import extras
from altitude_embedding.encoder import defaults, licences
from altitude_embedding.encoder.graphs import quantized_graph
from altitude_embedding.encoder.model import Encoder
from altitude_embedding.encoder.pretrained import Pretrained, locate
from framework import UserError

if TYPE_CHECKING:
    from altitude_embedding.encoder.conversion import Trace

MAX_TOKENS = 256


def encoder_for(
    texts: Sequence[str], name: str | None = None, max_tokens: int = MAX_TOKENS
) -> Encoder:
    """An encoder for `texts`, which is downloaded and converted on first use.

    Args:
        texts: Their language decides the default.
        name: A folder, or a model on the Hugging Face Hub: NAME or NAME@REVISION.
        max_tokens: How many tokens of a text to read, if the model can take as many.
    """
    extras.require(extras.FOR_TRAINING, "embedding")
    return encoder_of(locate(name or defaults.candidates_for(texts)[0]), max_tokens)


def encoders_for(texts: Sequence[str], name: str | None = None) -> list[Encoder]:
    """Like `encoder_for`, but all the default encoders that suit `texts`, if there is no `name`."""
    return [
        encoder_for(texts, each) for each in ([name] if name else defaults.candidates_for(texts))
    ]


def encoder_of(source: Pretrained, max_tokens: int) -> Encoder:
    """The encoder of the model `source`, which reads up to `max_tokens` of a text."""
    try:
        config = json.loads((source.folder / "config.json").read_bytes())
        positions = config.get("max_position_embeddings", max_tokens + 2) - 2  # RoBERTa needs two
        max_tokens = min(max_tokens, positions)
        encoder = Encoder(
            graph=_graph(source),
            tokenizer_json=_tokenizer(source.folder),
            max_tokens=max_tokens,
            name=source.name,
            revision=source.revision,
            licence_notice=licences.notice(source),
        )
        _ = encoder.shape  # which runs the graph once
    except (ImportError, UserError):
        raise
    except Exception as error:  # each of four libraries has its own ways to reject a model
        raise UserError(
            f"{source.name} can't be used as an encoder: {error}\n"
            "Give a text encoder of the Transformers library, such as BERT or RoBERTa."
        ) from error
    return encoder


def _graph(source: Pretrained) -> bytes:
    def trace() -> "Trace":
        from altitude_embedding.encoder.conversion import TokenStates

        return TokenStates(source).trace()

    if not source.is_onnx:
        return quantized_graph(source, "states-1", trace)

    import onnx

    from altitude_embedding.encoder.quantization import quantized

    model = onnx.load(source.weights)  # quantizing alone is quick, so nothing is cached
    del model.graph.output[1:]  # the first is the last layer's states
    return quantized(model)


def _tokenizer(folder: Path) -> str:
    from tokenizers import Tokenizer

    if (folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        from transformers import AutoTokenizer

        loaded = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
        tokenizer = loaded.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return str(tokenizer.to_str())
