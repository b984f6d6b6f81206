"""`preprocess=MODEL`: a classifier that learns from, and later reads, a normalizer's output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from framework.core.data import TrainingData
from framework.core.errors import UserError
from framework.core.learner import Learner, WrappingLearner
from framework.core.predictor import Predictor
from framework.core.run import Run
from framework.storage import saved
from framework.tasks.classification.classifier import Classifier
from framework.training.config.settings import Settings


class Preprocessed(WrappingLearner[Any]):
    """Trains `inner` on normalized texts, and puts the `normalizer` inside its predictor."""

    def __init__(self, inner: Learner[Any], normalizer: Predictor) -> None:
        super().__init__(inner)
        self.normalizer = normalizer
        self.known: dict[str, str] = {}  # a refit and each fold ask for the same texts

    @classmethod
    def around(cls, inner: Learner[Any], settings: Settings) -> "Preprocessed":
        """With the normalizer that `settings.preprocess` names."""
        assert settings.preprocess
        if settings.task != "classification":
            raise UserError(f"preprocess goes with a classifier, not with {settings.task}.")
        normalizer = saved.load(settings.preprocess, limits=settings.input_limits())
        if normalizer.task != "normalization":
            raise UserError(
                f"preprocess needs a normalizer, but {settings.preprocess} is a model for "
                f"{normalizer.task}."
            )
        return cls(inner, normalizer)

    def fit(self, data: TrainingData[Any], run: Run) -> Predictor:
        return self._completed(self.inner.fit(self._normalized(data), run))

    def refit(self, data: TrainingData[Any], run: Run) -> Predictor | None:
        predictor = self.inner.refit(self._normalized(data), run)
        return predictor and self._completed(predictor)

    def _normalized(self, data: TrainingData[Any]) -> TrainingData[Any]:
        texts = self._texts([example.text for example in data.examples])
        examples = [e._replace(text=text) for e, text in zip(data.examples, texts, strict=True)]
        soft = data.soft_labels and data.soft_labels._replace(
            texts=self._texts(data.soft_labels.texts)
        )
        unlabelled = self._texts(data.unlabelled) if self.capabilities.semi_supervised else ()
        return replace(data, examples=examples, unlabelled=unlabelled, soft_labels=soft)

    def _texts(self, texts: Sequence[str]) -> list[str]:
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        self.known.update(zip(new, self.normalizer.predict(new), strict=True))
        return [self.known[text] for text in texts]

    def _completed(self, predictor: Predictor) -> Predictor:
        assert isinstance(predictor, Classifier)
        predictor.preprocess = self.normalizer
        return predictor
