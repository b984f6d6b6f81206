"""The training half: pre-train and fine-tune each network, then build the dictionary."""

import functools
import math
from collections import Counter
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_normalizer import examples
from altitude_normalizer.conformer import build_dictionary
from altitude_normalizer.examples import Example, Pairs
from altitude_normalizer.modules import Batch, FlaggerNetwork, NormalizerNetwork, WindowNetwork
from altitude_normalizer.pipeline import Pipeline
from altitude_normalizer.window import Window
from framework import Cost, Run, SelectingLearner, Sentence, TrainingData, UserError, corrects_case

Probability = Annotated[float, Field(ge=0, le=1)]
MIN_STEPS = 40  # in an epoch: for a small corpus batches shrink, and a tiny one is repeated
MIN_BATCH = 8
ALPHABET_SIZE = 250  # the output layer grows with it, so the rarest characters are left out


@dataclass(config=ConfigDict(extra="forbid"))
class NetworkSettings:
    """One network's size and schedule. conf/model/normalizer.yaml says what each means."""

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


class Networks(NamedTuple):
    """The trained networks by name, with how they read tokens. A refit goes on from them."""

    window: Window
    cased: bool
    dictionary: list[str]
    modules: dict[str, WindowNetwork]

    def pairs(self, sentences: list[Sentence]) -> Pairs:
        """The counts of those pairs in `sentences` that the alphabet can spell."""
        pairs = Counter(pair for s in sentences for pair in s.folded(self.cased).pairs)
        return Counter({pair: n for pair, n in pairs.items() if all(map(self.window.knows, pair))})


@dataclass
class PipelineLearner(SelectingLearner[Sentence, Networks]):
    """Trains a `Pipeline`. conf/model/normalizer.yaml says what each setting means."""

    distributable: ClassVar[bool] = True
    # AdamW's small steps are lost on weights of 16 bits, so those stay at 32.
    precisions: ClassVar[tuple[str, ...]] = ("32-true", "bf16-mixed", "16-mixed")
    fit_cost: ClassVar[Cost] = Cost(fixed=10, per_character=3e-4)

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

    def select(self, data: TrainingData[Sentence], run: Run) -> tuple[Pipeline, Networks]:
        """Pre-train each network layer by layer, then fine-tune it, stopping on `data.val`."""
        cased = run.inherit("cased", corrects_case(data.train))
        alphabet = run.inherit("alphabet", self._choose_alphabet(data.examples, cased))
        run.record(cased=cased, alphabet_size=len(alphabet))
        window = Window(alphabet, self.window)
        dictionary = run.inherit("dictionary", _dictionary(data.train, window, cased), _joined)
        networks = Networks(window, cased, dictionary, {})
        train, val = networks.pairs(data.train), networks.pairs(data.val)
        if not examples.unprotected(train):
            raise UserError("The training data has no word that the model's alphabet can spell.")

        kinds: dict[str, Any] = {"normalizer": NormalizerNetwork, "flagger": FlaggerNetwork}
        for name in kinds if self.use_flagger else ["normalizer"]:
            settings: NetworkSettings = getattr(self, name)
            network = networks.modules[name] = kinds[name](
                networks.window, self.embedding, settings.units, settings.dropout_rate
            )
            shown = self._epoch(name, train)
            held_out = examples.counted(examples.unprotected(val) if name == "normalizer" else val)
            run_stage = functools.partial(self._train, run, networks, name, shown, held_out)
            pretrains = self.pretrain and not run.starts_trained(name)
            for depth in range(settings.layers):
                if pretrains and (epochs := settings.pretraining(depth)):
                    run_stage(f"{name}_pretrain{depth}", epochs)
                network.grow()
            run_stage(name, settings.epochs, self.patience)
        return self._pipeline(networks, dictionary), networks

    def retrain(self, data: TrainingData[Sentence], run: Run, choices: Networks) -> Pipeline:
        """Train on, with the changes that only the validation data has shown more often."""
        everything, known = choices.pairs(data.examples), choices.pairs(data.train)
        new = Counter({pair: count for pair, count in everything.items() if pair not in known})
        words = _dictionary(data.examples, choices.window, choices.cased)
        dictionary = run.inherit("refit_dictionary", _joined(words, choices.dictionary), _joined)
        for name in choices.modules:
            shown = self._epoch(name, everything) + self._epoch(name, new)
            epochs = getattr(self, name).refit_epochs
            self._train(run, choices, name, shown, None, f"{name}_refit", epochs)
        return self._pipeline(choices, dictionary)

    def _train(
        self,
        run: Run,
        networks: Networks,
        name: str,
        shown: list[Example],
        held_out: list[Example] | None,
        stage: str,
        epochs: int,
        patience: int | None = None,
    ) -> None:
        network = networks.modules[name]
        shown = shown * math.ceil(MIN_STEPS * MIN_BATCH / len(shown))
        tokens, gold, weights = zip(*shown, *(held_out or ()), strict=True)
        ids, gold_ids = (
            torch.from_numpy(networks.window.encode(words)) for words in (tokens, gold)
        )
        weight = torch.tensor(weights, dtype=torch.float32)

        def collate(rows: list[int]) -> Batch:
            index = torch.tensor(rows)
            return ids[index], gold_ids[index], weight[index]

        batch_size = min(self.batch_size, math.ceil(len(shown) / MIN_STEPS))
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

    def _epoch(self, name: str, pairs: Pairs) -> list[Example]:
        if name == "normalizer":
            pairs = examples.unprotected(pairs)
        if not self.distinct_pairs:
            return examples.literal(pairs)
        only_when_flagged = name == "normalizer" and self.use_flagger
        return examples.distinct(pairs, getattr(self, name).repeats, only_when_flagged)

    def _choose_alphabet(self, sentences: list[Sentence], cased: bool) -> str:
        """The alphabet covers validation data too, since a refit can't widen the networks."""
        words = {word for s in sentences for side in s.folded(cased) for word in side}
        counts = Counter(character for word in sorted(words) for character in word[: self.window])
        return "".join(sorted(character for character, _ in counts.most_common(ALPHABET_SIZE)))

    def _pipeline(self, networks: Networks, dictionary: list[str]) -> Pipeline:
        weights = {
            name: {key: value.numpy().copy() for key, value in network.state_dict().items()}
            for name, network in networks.modules.items()
        }
        return Pipeline(
            alphabet=networks.window.alphabet,
            width=self.window,
            normalizer_weights=weights["normalizer"],
            flagger_weights=weights.get("flagger", {}),
            gold_forms=dictionary,
            flagger=self.use_flagger,
            conformer=self.use_conformer,
            min_confidence=self.min_confidence,
            max_distance=self.max_distance,
            cased=networks.cased,
            threshold=self.threshold,
        )


def _dictionary(sentences: list[Sentence], window: Window, cased: bool) -> list[str]:
    """The conformer's words: those of `sentences` that the alphabet can spell."""
    return list(filter(window.knows, build_dictionary([s.folded(cased) for s in sentences])))


def _joined(first: list[str], second: list[str]) -> list[str]:
    """Under `init_from`, the networks still write the earlier run's words, so those stay."""
    return list(dict.fromkeys([*first, *second]))
