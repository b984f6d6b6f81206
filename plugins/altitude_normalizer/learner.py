"""The training half: pre-train and fine-tune each network, then build the dictionary."""

import math
from collections import Counter
from typing import Annotated, ClassVar

import torch
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_normalizer import lessons
from altitude_normalizer.conformer import build_dictionary
from altitude_normalizer.lessons import Lesson, Pairs
from altitude_normalizer.modules import Batch, FlaggerNetwork, NormalizerNetwork, WindowNetwork
from altitude_normalizer.pipeline import Pipeline
from altitude_normalizer.window import Window
from framework import Learner, Run, Sentence, TrainingData, corrects_case

Probability = Annotated[float, Field(ge=0, le=1)]
LEAST_STEPS = 40  # in an epoch: for a small corpus batches shrink, and a tiny one is repeated
LEAST_BATCH = 8
ALPHABET_SIZE = 250  # the output layer grows with it, so the rarest characters are left out


@dataclass(config=ConfigDict(extra="forbid"))
class NetworkSettings:
    layers: NonNegativeInt
    units: PositiveInt
    dropout_rate: Annotated[float, Field(ge=0, lt=1)]
    learning_rate: PositiveFloat
    repeats: PositiveInt
    pretrain_epochs: list[NonNegativeInt] | NonNegativeInt
    epochs: PositiveInt
    refit_epochs: PositiveInt

    def pretraining(self, depth: int) -> int:
        """The epochs with `depth` hidden layers. A list's last entry holds for all deeper ones."""
        epochs = self.pretrain_epochs
        return epochs if isinstance(epochs, int) else (epochs or [0])[min(depth, len(epochs) - 1)]

    def rate(self, depth: int) -> float:
        """A deeper network needs smaller steps."""
        return self.learning_rate * (3, 1, 0.5)[min(depth, 2)]


@dataclass
class PipelineLearner(Learner[Sentence]):
    """conf/model/normalizer.yaml says what each setting means."""

    distributable: ClassVar[bool] = True

    window: PositiveInt
    embedding: PositiveInt
    normalizer: NetworkSettings
    flagger: NetworkSettings
    use_flagger: bool
    use_conformer: bool
    pretrain: bool
    threshold: Probability
    min_confidence: Probability
    max_distance: NonNegativeInt | None
    distinct_pairs: bool
    batch_size: PositiveInt
    anneal: bool
    patience: PositiveInt | None

    def fit(self, data: TrainingData[Sentence], run: Run) -> Pipeline:
        self._cased = corrects_case(data.train)
        self._window = self._choose_window(data.examples)
        train, val = self._pairs(data.train), self._pairs(data.val)

        self._networks: dict[str, WindowNetwork] = {}
        kinds = {"normalizer": NormalizerNetwork} | (
            {"flagger": FlaggerNetwork} if self.use_flagger else {}
        )
        for name, kind in kinds.items():
            settings: NetworkSettings = getattr(self, name)
            network = kind(self._window, self.embedding, settings.units, settings.dropout_rate)
            self._networks[name] = network
            shown = self._lessons(name, train)
            held_out = lessons.counted(lessons.unprotected(val) if name == "normalizer" else val)
            for depth in range(settings.layers):
                if self.pretrain and (epochs := settings.pretraining(depth)):
                    self._train(run, name, f"{name}_pretrain{depth}", shown, held_out, epochs)
                network.grow()
            self._train(run, name, name, shown, held_out, settings.epochs, self.patience)
        return self._pipeline(train)

    def refit(self, data: TrainingData[Sentence], run: Run) -> Pipeline:
        """Train on, with the changes that only the validation data has shown more often."""
        everything = self._pairs(data.examples)
        known = self._pairs(data.train)
        new = Counter({pair: count for pair, count in everything.items() if pair not in known})
        for name in self._networks:
            shown = self._lessons(name, everything) + self._lessons(name, new)
            self._train(run, name, f"{name}_refit", shown, None, getattr(self, name).refit_epochs)
        return self._pipeline(everything)

    def _train(
        self,
        run: Run,
        name: str,
        stage: str,
        shown: list[Lesson],
        held_out: list[Lesson] | None,
        epochs: int,
        patience: int | None = None,
    ) -> None:
        network = self._networks[name]
        shown = shown * math.ceil(LEAST_STEPS * LEAST_BATCH / len(shown))
        tokens, gold, weights = zip(*shown, *(held_out or ()), strict=True)
        ids, gold_ids = (torch.from_numpy(self._window.encode(words)) for words in (tokens, gold))
        weight = torch.tensor(weights, dtype=torch.float32)

        def collate(rows: list[int]) -> Batch:
            index = torch.tensor(rows)
            return ids[index], gold_ids[index], weight[index]

        batch_size = min(self.batch_size, math.ceil(len(shown) / LEAST_STEPS))
        steps = epochs * math.ceil(len(shown) / batch_size) if self.anneal else None
        network.schedule(getattr(self, name).rate(len(network.hidden)), steps, batch_size)
        run.fit(
            network,
            range(len(shown)),
            range(len(shown), len(tokens)),
            collate=collate,
            epochs=epochs,
            batch_size=batch_size,
            patience=patience,
            monitor=network.monitor,
            stage=stage,
        )

    def _lessons(self, name: str, pairs: Pairs) -> list[Lesson]:
        if name == "normalizer":
            pairs = lessons.unprotected(pairs)
        if not self.distinct_pairs:
            return lessons.literal(pairs)
        only_when_flagged = name == "normalizer" and self.use_flagger
        return lessons.distinct(pairs, getattr(self, name).repeats, only_when_flagged)

    def _choose_window(self, sentences: list[Sentence]) -> Window:
        """The alphabet covers validation data too, since a refit can't widen the networks."""
        words = {word for s in sentences for side in s.folded(self._cased) for word in side}
        counts = Counter(character for word in sorted(words) for character in word[: self.window])
        alphabet = sorted(character for character, _ in counts.most_common(ALPHABET_SIZE))
        return Window("".join(alphabet), self.window)

    def _pairs(self, sentences: list[Sentence]) -> Pairs:
        pairs = Counter(pair for s in sentences for pair in s.folded(self._cased).pairs)
        return Counter({pair: n for pair, n in pairs.items() if all(map(self._window.knows, pair))})

    def _pipeline(self, pairs: Pairs) -> Pipeline:
        weights = {
            name: {key: value.numpy().copy() for key, value in network.state_dict().items()}
            for name, network in self._networks.items()
        }
        return Pipeline(
            alphabet=self._window.alphabet,
            width=self.window,
            normalizer_weights=weights["normalizer"],
            flagger_weights=weights.get("flagger", {}),
            gold_forms=build_dictionary(gold for _, gold in pairs.elements()),
            flagger=self.use_flagger,
            conformer=self.use_conformer,
            min_confidence=self.min_confidence,
            max_distance=self.max_distance,
            cased=self._cased,
            threshold=self.threshold,
        )
