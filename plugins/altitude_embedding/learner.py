"""The training half: choose an encoder, fit the head and the n-grams, and blend them."""

from dataclasses import replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_embedding import extras
from altitude_embedding.classifier import EmbeddingClassifier
from altitude_embedding.encoder import defaults
from altitude_embedding.encoder.embedder import Embedder
from altitude_embedding.head import ridge
from altitude_embedding.head.classifier import KernelClassifier
from altitude_embedding.head.examples import label_names, pooled, sampled, with_names
from altitude_embedding.head.ridge import Batch, Examples, Kernel, KernelModule
from framework import (
    Classifier,
    Document,
    Learner,
    Predictor,
    Run,
    SelectingLearner,
    TrainingData,
    UserError,
    Verbatim,
    indicator_matrix,
    say,
)

# The encoder and the kernel are chosen on a sample, since each step costs the cube of its size.
SAMPLE_EXAMPLES = 1000
SAMPLE_PER_CLASS = 10


class Choices(NamedTuple):
    """What a refit keeps: the `kernel`, and the encoder and the blend of the first `model`."""

    kernel: Kernel
    model: EmbeddingClassifier


@dataclass(config=ConfigDict(arbitrary_types_allowed=True))
class EmbeddingLearner(SelectingLearner[Document, Choices]):
    """conf/model/embedding.yaml says what each setting means."""

    multilabel: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    semi_supervised: ClassVar[bool] = True
    reusable: ClassVar[bool] = True
    precisions: ClassVar[tuple[str, ...]] = ("32-true",)

    ngrams: Learner  # type: ignore[type-arg]
    encoder: Verbatim | None = None
    max_tokens: Annotated[int, Field(ge=8)] = 256
    label_names: bool = True
    ngram_share: Annotated[float, Field(ge=0, le=1)] | None = None
    max_examples: Annotated[int, Field(ge=100)] = 16_000
    max_unlabelled: NonNegativeInt = 6000
    epochs: PositiveInt = 10
    teaches: bool = False

    def __post_init__(self) -> None:
        extras.require(extras.FOR_TRAINING, "embedding")
        self._embedders: dict[str, Embedder] = {}  # they outlive a fit, for the folds' sake

    def select(self, data: TrainingData[Document], run: Run) -> tuple[Predictor, Choices]:
        multilabel = data.examples[0].multilabel
        if multilabel and not self.ngrams.capabilities.multilabel:
            raise UserError(
                "The data has several labels a document, which model.ngrams can't learn."
            )
        encoder, batch = self._best_encoder(data, run)
        module = KernelModule(len(batch.cosines), multilabel)
        run.fit(module, [batch], collate=lambda only: only[0], epochs=self.epochs, stage="kernel")
        kernel = module.kernel()
        if self.teaches:
            self._embedders[encoder].remember(data.unlabelled, run)

        ngrams = self.ngrams.fit(with_names(data, self._names(data)), run.scope("ngrams"))
        assert isinstance(ngrams, Classifier)
        model = EmbeddingClassifier(
            head=self._head(encoder, kernel, data, ngrams, run),
            ngrams=ngrams,
            encoder_name=encoder,
            fixed_share=self.ngram_share,
            labels=ngrams.labels,
            thresholds=ngrams.thresholds,
        )
        texts = [document.text for document in data.val]
        self._embedders[encoder].remember(texts, run)
        model.calibrate_on_folds(
            model.uncalibrated_scores(texts), indicator_matrix(data.val, model.labels)
        )
        return model, Choices(kernel, model)

    def retrain(self, data: TrainingData[Document], run: Run, choices: Choices) -> Predictor:
        kernel, model = choices
        ngrams = self.ngrams.refit(with_names(data, self._names(data)), run.scope("ngrams"))
        ngrams = ngrams or model.ngrams
        assert isinstance(ngrams, Classifier)
        whole = replace(data, held_out=[False] * len(data.examples))
        thresholds = model.thresholds
        if thresholds:  # a label that only the validation data had takes the median
            known = dict(zip(model.labels, thresholds, strict=True))
            thresholds = [known.get(label, float(np.median(thresholds))) for label in ngrams.labels]
        head = self._head(model.encoder_name, kernel, whole, ngrams, run)
        return replace(model, head=head, ngrams=ngrams, labels=ngrams.labels, thresholds=thresholds)

    def _best_encoder(self, data: TrainingData[Document], run: Run) -> tuple[str, Batch]:
        """The candidate of least leave-one-out loss on a sample, and its batch of that sample."""
        texts = [document.text for document in data.examples]
        candidates = [self.encoder] if self.encoder else defaults.candidates_for(texts)
        for name in candidates:
            if name not in self._embedders:
                self._embedders[name] = Embedder(name, self.max_tokens)

        rows = sampled(data.examples, min(SAMPLE_EXAMPLES, self.max_examples), SAMPLE_PER_CLASS)
        labels = sorted({label for row in rows for label in data.examples[row].labels})
        batches = {
            name: Batch.of(self._examples(name, data, rows, labels, run)) for name in candidates
        }
        best = candidates[0]
        if len(candidates) > 1:
            multilabel = data.examples[0].multilabel
            best = min(candidates, key=lambda name: ridge.first_loss(batches[name], multilabel))
            say(f"Chosen from the data: encoder={best}.")
        return best, batches[best]

    def _head(
        self,
        encoder: str,
        kernel: Kernel,
        data: TrainingData[Document],
        ngrams: Classifier,
        run: Run,
    ) -> KernelClassifier:
        """The head of `data.train` and the unlabelled texts, with the labels of `ngrams`."""
        rows = sampled(data.examples, self.max_examples)
        examples = self._examples(encoder, data, rows, ngrams.labels, run)
        embedder = self._embedders[encoder]
        head = KernelClassifier(
            encoder=embedder.encoder,
            examples=examples.vectors,
            sharpness=kernel.sharpness,
            coefficients=ridge.coefficients(examples, kernel),
            intercept=kernel.intercept,
            labels=ngrams.labels,
            thresholds=ngrams.thresholds and [0.5] * len(ngrams.labels),
        )
        if not (texts := pooled(data, self.max_unlabelled)):
            return head
        embedder.remember(texts, run)
        pool, multilabel = embedder.encoder.embed(texts), data.examples[0].multilabel
        return replace(
            head,
            examples=np.concatenate([examples.vectors, pool]),
            coefficients=ridge.self_trained(examples, pool, head.logits(pool), kernel, multilabel),
        )

    def _examples(
        self,
        encoder: str,
        data: TrainingData[Document],
        rows: list[int],
        labels: list[str],
        run: Run,
    ) -> Examples:
        """Those of `rows` that are for training, and the names of `labels`."""
        embedder, wanted = self._embedders[encoder], set(labels)
        names = [name for name in self._names(data) if name.labels[0] in wanted]
        embedder.remember([each.text for each in [*(data.examples[i] for i in rows), *names]], run)
        weights = np.array(data.weights or [1.0] * len(data.examples), np.float32)
        rows = [row for row in rows if weights[row] and not data.held_out[row]]
        if not rows:
            raise UserError("No training example with a weight above zero is left to learn from.")
        documents = [data.examples[row] for row in rows] + names
        return Examples(
            vectors=embedder.encoder.embed([document.text for document in documents]),
            targets=indicator_matrix(documents, labels).astype(np.float32),
            weights=np.r_[weights[rows] / weights[rows].mean(), np.ones(len(names), np.float32)],
            is_name=np.arange(len(documents)) >= len(rows),
        )

    def _names(self, data: TrainingData[Document]) -> list[Document]:
        return label_names(data.train) if self.label_names else []
