"""A Hugging Face encoder, fine-tuned as a classifier, and labelled texts from a SQLite database."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from framework import Classifier

BATCH_TEXTS = 64

logging.set_verbosity_error()
logging.disable_progress_bar()


@dataclass(eq=False)
class EncoderClassifier(Classifier):
    """A tokenizer isn't arrays or JSON, so it saves and loads itself, in Hugging Face's format.

    The network is a torch module, so the option `device` moves it, and its inputs with it.
    """

    requirements: ClassVar[tuple[str, ...]] = ("torch", "transformers")

    network: Any
    tokenizer: Any

    @torch.inference_mode()
    def classify(self, texts: list[str]) -> np.ndarray:
        batches = (texts[i : i + BATCH_TEXTS] for i in range(0, len(texts), BATCH_TEXTS))
        logits = [self.network(**encode(self.tokenizer, batch)).logits for batch in batches]
        return torch.cat(logits).softmax(dim=1).numpy()

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        safely = {"local_files_only": True, "trust_remote_code": False}
        network = AutoModelForSequenceClassification.from_pretrained(
            folder, use_safetensors=True, **safely
        )
        labels = [label for _, label in sorted(network.config.id2label.items())]
        return cls(network.eval(), AutoTokenizer.from_pretrained(folder, **safely), labels=labels)


def encode(tokenizer: Any, texts: list[str]) -> dict[str, torch.Tensor]:
    return dict(tokenizer(texts, padding=True, truncation=True, return_tensors="pt"))
