"""The training half: choose an encoder, fit the head and the n-grams, and blend them."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_embedding import extras
from altitude_embedding.classifier import EmbeddingClassifier
from altitude_embedding.encoder import defaults
from altitude_embedding.encoder.embedder import Embedder
from altitude_embedding.head import tuning
from altitude_embedding.head.classifier import KernelClassifier
from altitude_embedding.head.fitting import HeadFitter
from altitude_embedding.head.names import as_words, has_word
from altitude_embedding.head.ridge import Kernel
from altitude_embedding.head.sampling import pooled, sampled
from framework import (
    Classifier,
    Cost,
    Document,
    Learner,
    Predictor,
    Run,
    SelectingLearner,
    TrainingData,
    UserError,
    Verbatim,
    excerpt,
    indicator_matrix,
    say,
)

# The encoder and the kernel are chosen on a sample, since each step costs the cube of its size.
SAMPLE_EXAMPLES = 1000
SAMPLE_PER_CLASS = 10
# Below so many texts a class, a model from `classes=` rests on the names, which the default
# encoders read better together than either alone.
FEW_PER_CLASS = 5

Source = Verbatim | Path  # as a path, a folder is found again from another working directory


class Choices(NamedTuple):
    """What a refit keeps: the encoders of the `fitter`, the `kernel`, and the blend of `model`."""

    fitter: HeadFitter
    kernel: Kernel
    model: EmbeddingClassifier


@dataclass(config=ConfigDict(arbitrary_types_allowed=True))
class EmbeddingLearner(SelectingLearner[Document, Choices]):
    """conf/model/embedding.yaml says what each setting means."""

    multilabel: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    semi_supervised: ClassVar[bool] = True
    zero_shot: ClassVar[bool] = True
    reusable: ClassVar[bool] = True
    precisions: ClassVar[tuple[str, ...]] = ("32-true", "bf16-mixed", "16-mixed")

    ngrams: Learner  # type: ignore[type-arg]
    encoder: Source | Annotated[list[Source], Field(min_length=1)] | None = None
    max_tokens: Annotated[int, Field(ge=8)] = 256
    label_names: bool = True
    ngram_share: Annotated[float, Field(ge=0, le=1)] | None = None
    max_examples: Annotated[int, Field(ge=100)] = 16_000
    max_unlabelled: NonNegativeInt = 6000
    epochs: PositiveInt = 10
    teaches: bool = False

    def __post_init__(self) -> None:
        extras.require(extras.FOR_TRAINING, "embedding")
        # They outlive a fit, for the folds' sake.
        self._embedders: dict[str, Embedder] = {}
        self._fitters: dict[tuple[str, ...], HeadFitter] = {}

    @property
    def fit_cost(self) -> Cost:
        """Without the embedding, which all folds share."""
        return Cost(fixed=2, per_example=5e-4) + self.ngrams.capabilities.fit_cost

    def select(self, data: TrainingData[Document], run: Run) -> tuple[Predictor, Choices]:
        self._check(data)
        fitter, kernel = self._tuned(data, run)
        if self.teaches:
            fitter.remember(data.unlabelled, run)
        # Only held-out texts can tell how far to trust the n-grams.
        ngrams = self.ngrams.fit(self._with_names(data), run.scope("ngrams")) if data.val else None
        assert ngrams is None or isinstance(ngrams, Classifier)
        head = self._head(fitter, kernel, data, ngrams, run)
        model = EmbeddingClassifier(
            head=head,
            ngrams=ngrams,
            encoder_name=" and ".join(encoder.name for encoder in fitter.encoders),
            fixed_share=self.ngram_share,
            labels=head.labels,
            thresholds=head.thresholds,
        )
        if texts := [document.text for document in data.val]:
            fitter.remember(texts, run)
            model.fit_blend(
                model.uncalibrated_scores(texts), indicator_matrix(data.val, model.labels)
            )
        return model, Choices(fitter, kernel, model)

    def retrain(self, data: TrainingData[Document], run: Run, choices: Choices) -> Predictor | None:
        fitter, kernel, model = choices
        if model.ngrams is None:  # nothing was held out
            return None
        ngrams = self.ngrams.refit(self._with_names(data), run.scope("ngrams")) or model.ngrams
        assert isinstance(ngrams, Classifier)
        whole = replace(data, held_out=[False] * len(data.examples))
        thresholds = model.thresholds
        if thresholds:  # a label that only the validation data had takes the median
            known = dict(zip(model.labels, thresholds, strict=True))
            thresholds = [known.get(label, float(np.median(thresholds))) for label in ngrams.labels]
        head = self._head(fitter, kernel, whole, ngrams, run)
        return replace(model, head=head, ngrams=ngrams, labels=ngrams.labels, thresholds=thresholds)

    def _check(self, data: TrainingData[Document]) -> None:
        if any(d.multilabel for d in data.examples[:1]) and not self.ngrams.capabilities.multilabel:
            raise UserError(
                "The data has several labels a document, which model.ngrams can't learn."
            )
        seen = {label for document in data.examples for label in document.labels}
        for label, description in data.classes.items():
            if not (label in seen or description or has_word(label)):
                raise UserError(
                    f"The class {excerpt(label)} has no word in its name, no description and no "
                    "example, so nothing tells what it means. Describe it in the file of classes."
                )

    def _candidates(self, data: TrainingData[Document]) -> list[HeadFitter]:
        """What to choose from: each a single encoder, or several side by side."""
        if self.encoder:
            given = self.encoder if isinstance(self.encoder, list) else [self.encoder]
            groups = [tuple(map(str, given))]
        else:
            texts = [*(document.text for document in data.examples), *data.unlabelled]
            texts = texts or [f"{as_words(name)} {about}" for name, about in data.classes.items()]
            names = defaults.candidates_for(texts)
            together = len(data.examples) < FEW_PER_CLASS * len(data.classes)
            groups = [tuple(names)] if together else [(name,) for name in names]
        for group in groups:
            for name in set(group) - self._embedders.keys():
                self._embedders[name] = Embedder(name, self.max_tokens)
            if group not in self._fitters:
                self._fitters[group] = HeadFitter([self._embedders[name] for name in group])
        return [self._fitters[group] for group in groups]

    def _tuned(self, data: TrainingData[Document], run: Run) -> tuple[HeadFitter, Kernel]:
        """The candidate and the kernel of least leave-one-out loss on a sample."""
        candidates = self._candidates(data)
        rows = sampled(data.examples, min(SAMPLE_EXAMPLES, self.max_examples), SAMPLE_PER_CLASS)
        labels = sorted(
            {*data.classes, *(label for i in rows for label in data.examples[i].labels)}
        )
        samples = {
            fitter: fitter.examples(data, rows, labels, self._described(data), run)
            for fitter in candidates
        }
        fitter = candidates[0]
        if len(candidates) > 1:
            fitter = min(samples, key=lambda each: tuning.initial_loss(each, samples[each], labels))
            say(f"Chosen from the data: encoder={fitter.encoders[0].name}.")
        fitter.record(run)
        return fitter, tuning.tuned(fitter, samples[fitter], labels, data.val, self.epochs, run)

    def _head(
        self,
        fitter: HeadFitter,
        kernel: Kernel,
        data: TrainingData[Document],
        ngrams: Classifier | None,
        run: Run,
    ) -> KernelClassifier:
        """The head of `data.train` and the unlabelled texts, with the labels of `ngrams`."""
        own = {*data.classes, *(label for document in data.train for label in document.labels)}
        labels = ngrams.labels if ngrams else sorted(own)
        rows = sampled(data.examples, self.max_examples)
        examples = fitter.examples(data, rows, labels, self._described(data), run)
        return fitter.head(examples, labels, kernel, pooled(data, self.max_unlabelled), run)

    def _described(self, data: TrainingData[Document]) -> dict[str, str]:
        """The classes whose names count, with their descriptions."""
        if data.classes:
            return dict(data.classes)
        labels = {label for document in data.train for label in document.labels}
        return dict.fromkeys(sorted(filter(has_word, labels)) if self.label_names else (), "")

    def _with_names(self, data: TrainingData[Document]) -> TrainingData[Document]:
        """For the n-grams: the labelled texts, and each class's name as one of average weight."""
        multilabel = data.examples[0].multilabel
        names = [
            Document(f"{as_words(label)} {description}".strip(), (label,) if multilabel else label)
            for label, description in self._described(data).items()
        ]
        return TrainingData(
            examples=data.examples + names,
            held_out=data.held_out + [False] * len(names),
            weights=data.weights and data.weights + [float(np.mean(data.weights))] * len(names),
        )
