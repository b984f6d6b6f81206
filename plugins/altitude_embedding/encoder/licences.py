"""The licence notice that travels with a pretrained model's weights."""

import re
from importlib.resources import files

from altitude_embedding.encoder.pretrained import LICENCE_FILES, MODEL_CARD, Pretrained

# The credit and the licence of the default models, whose copy here may lack its model card.
_SENTENCE_BERT = (
    "By the Sentence Transformers project: Reimers and Gurevych, 'Sentence-BERT: Sentence "
    "Embeddings using Siamese BERT-Networks', EMNLP 2019.",
    "apache-2.0",
)
_KNOWN = {
    "all-MiniLM-L6-v2": _SENTENCE_BERT,
    "paraphrase-multilingual-MiniLM-L12-v2": _SENTENCE_BERT,
    "e5-small-v2": (
        "Copyright (c) Microsoft Corporation. Wang et al., 'Text Embeddings by Weakly-Supervised "
        "Contrastive Pre-training', 2022.",
        "mit",
    ),
    "distilbert-base-uncased": (
        "By Hugging Face: Sanh, Debut, Chaumond and Wolf, 'DistilBERT, a distilled version of "
        "BERT', 2019.",
        "apache-2.0",
    ),
}
_TEXTS = files(__package__) / "licence_texts"


def notice(model: Pretrained) -> str:
    """Where `model` came from, how it was changed, and its licence as far as its files tell."""
    credit, licence = _KNOWN.get(model.name.rpartition("/")[2], ("", None))
    licence = _declared(model) or licence
    origin = f"https://huggingface.co/{model.name}, revision {model.revision}"
    paragraphs = [
        f"This model contains the weights and the tokenizer of {model.name}"
        + (f" ({origin})." if model.revision else "."),
        credit,
        "The weights were converted to ONNX and quantized to 8 bits.",
        f"Licence: {licence}." if licence else "Its files name no licence identifier.",
    ]
    paths = sorted(path for pattern in LICENCE_FILES for path in model.folder.glob(pattern))
    own = {path.name: path.read_text("utf-8", "replace") for path in paths if path.is_file()}
    standard = _TEXTS / f"{licence}.txt"
    if standard.is_file() and not any(name.startswith("LICENSE") for name in own):
        paragraphs.append(standard.read_text("utf-8"))
    return "\n\n".join(filter(None, [*paragraphs, *own.values()]))


def _declared(model: Pretrained) -> str | None:
    """The identifier in the model card's metadata, such as apache-2.0."""
    card = model.folder / MODEL_CARD
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    match = re.search(r"""^license:[\s'"-]*(\w[\w.-]*)""", text, re.MULTILINE)
    return match[1].lower() if match else None
