"""Fine-tuning, with the learning rate falling to zero."""

from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from pytorch_lightning import LightningModule
from torchmetrics import F1Score, MetricCollection, Precision, Recall
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_scheduler

from altitude_encoder import EncoderClassifier, encode
from framework import Document, Learner, Run, TrainingData, UserError

Batch = dict[str, torch.Tensor]


class FineTuning(LightningModule):
    def __init__(self, network: Any, learning_rate: float, steps: int) -> None:
        super().__init__()
        self.network, self.learning_rate, self.steps = network, learning_rate, steps
        kinds = {"val/precision": Precision, "val/recall": Recall, "val/f1": F1Score}
        macro = {"num_classes": network.config.num_labels, "average": "macro"}
        self.scores = MetricCollection(
            {name: kind("multiclass", validate_args=False, **macro) for name, kind in kinds.items()}
        )

    def training_step(self, batch: Batch) -> torch.Tensor:
        return self.network(**batch).loss

    def validation_step(self, batch: Batch) -> None:
        self.scores.update(self.network(**batch).logits, batch["labels"])
        self.log_dict(self.scores, batch_size=len(batch["labels"]))

    def configure_optimizers(self) -> Any:
        fused = not self.trainer.gradient_clip_val  # Lightning can't clip before a fused step
        optimizer = torch.optim.AdamW(self.parameters(), self.learning_rate, fused=fused)
        scheduler = get_scheduler("linear", optimizer, self.steps // 10, self.steps)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }


@dataclass
class EncoderLearner(Learner[Document]):
    pretrained: str
    max_tokens: PositiveInt
    epochs: PositiveInt
    learning_rate: PositiveFloat
    batch_size: PositiveInt

    def fit(self, data: TrainingData[Document], run: Run) -> EncoderClassifier:
        seen = {document.label for document in data.examples}
        labels = run.inherit("labels", sorted(seen))
        if new := sorted(seen - set(labels)):
            raise UserError(f"The model of init_from has no output for the label {new[0]}.")
        try:
            tokenizer = AutoTokenizer.from_pretrained(
                self.pretrained, model_max_length=self.max_tokens
            )
            network = AutoModelForSequenceClassification.from_pretrained(
                self.pretrained, id2label=dict(enumerate(labels)), ignore_mismatched_sizes=True
            )
        except OSError as error:
            raise UserError(f"Can't load model.pretrained={self.pretrained}: {error}") from error
        run.record(revision=getattr(network.config, "_commit_hash", None))

        def collate(documents: list[Document]) -> Batch:
            gold = torch.tensor([labels.index(document.label) for document in documents])
            return encode(tokenizer, [document.text for document in documents]) | {"labels": gold}

        steps = self.epochs * -(-len(data.train) // self.batch_size)
        schedule = {"epochs": self.epochs, "batch_size": self.batch_size, "patience": 2}
        module = FineTuning(network, self.learning_rate, steps)
        run.fit(module, data.train, data.val, collate=collate, **schedule)
        return EncoderClassifier(network, tokenizer, labels=labels)
