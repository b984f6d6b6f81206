"""The training half: featurize, minimize the dropout loss, calibrate, and make a classifier."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus, texts_of
from altitude_dropout.dual.method import Hinge
from altitude_dropout.paper.method import Logistic
from altitude_dropout.paper.objectives import MAX_DENSE_WEIGHTS
from altitude_dropout.saving import compression, packing
from altitude_dropout.settings import WORD_COUNTS, Settings, suited_to, worth_counting
from altitude_dropout.simd import blocks
from altitude_dropout.solution import Calibration, Rule, calibrated, validation_f1
from altitude_dropout.text.features import VERSION, Features
from framework import Document, Run, SelectingLearner, Table, TrainingData, say

FEW_LABELS = 20  # a class. Up to here a pretrained encoder is far ahead of n-grams
GOOD_F1 = 0.97  # below this, a second attempt may be made
CLEARLY_BETTER = 0.7  # which is kept if it leaves at most this share of the errors


class Attempt(NamedTuple):
    """A `rule`, the `method` that fitted it, and its `f1` on validation data."""

    method: Hinge | Logistic
    rule: Rule
    f1: float


@dataclasses.dataclass
class Choices:
    """What the first fit leaves to the refit.

    Attributes:
        settings: All of them, with those that the data decided.
        corpus: The featurized data.
        rule: To start from.
        calibration: As fitted on the validation data.
    """

    settings: dict[str, Any]
    corpus: Corpus
    rule: Rule
    calibration: Calibration


@dataclass(config=ConfigDict(coerce_numbers_to_str=True), kw_only=True)
class DropoutLearner(Settings, SelectingLearner[Document, Choices]):
    """Trains `model=dropout`. conf/model/dropout.yaml says what each setting means."""

    distributable: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    teachable: ClassVar[bool] = True
    precisions: ClassVar[tuple[str, ...]] = ("32-true", "64-true", "bf16-mixed", "16-mixed")

    def select(self, data: TrainingData[Document], run: Run) -> tuple[LinearClassifier, Choices]:
        texts = [document.text for document in data.train]
        texts += data.soft_labels.texts if data.soft_labels else []
        classes = len({label for document in data.train for label in document.labels})
        suited = suited_to(texts, classes, data.train[0].multilabel, self.implied_method)
        _say_chosen("Chosen from the data", self._left_open(suited))
        best = self._attempt(data, run, suited)
        free = self.word_ngrams is self.char_ngrams is self.counts is None
        if free and best.f1 < GOOD_F1 and worth_counting(texts):
            plain = self._attempt(data, run.scope("word_counts"), suited | WORD_COUNTS)
            if 1 - plain.f1 < CLEARLY_BETTER * (1 - best.f1):
                _say_chosen("Plain word counts do clearly better", self._left_open(WORD_COUNTS))
                best = plain

        settings, corpus, rule = best.method.settings, best.method.corpus, best.rule
        if self.hints and corpus.truth.sum() <= FEW_LABELS * classes:
            say("With so few examples a class, model=embedding is likely to do much better.")
        kept, quantized = _within_size(best.method, rule, run, "fit", validates=True)
        calibration = calibrated(corpus, _validation_scores(corpus, kept), self.calibrate)
        model = packing.classifier(corpus, kept, calibration, self.calibrate, quantized)
        start = dataclasses.replace(rule, weights=None)
        return model, Choices(dict(settings), corpus, start, calibration)

    def retrain(self, data: TrainingData[Document], run: Run, choices: Choices) -> LinearClassifier:
        settings, earlier = choices.settings, None
        if texts_of(data) == choices.corpus.texts:
            corpus, earlier = choices.corpus.relabelled(data), choices.rule
        else:
            corpus = _featurized(data, run, settings)
        method = _method(corpus, settings)
        rule = method.fit(run, "refit", settings["dropout_rate"], earlier, validates=False)
        rule, quantized = _within_size(method, rule, run, "refit", validates=False)
        return packing.classifier(corpus, rule, choices.calibration, self.calibrate, quantized)

    def _left_open(self, defaults: dict[str, Any]) -> dict[str, Any]:
        """Those of `defaults` whose setting is null."""
        return {name: value for name, value in defaults.items() if getattr(self, name) is None}

    def _attempt(self, data: TrainingData[Document], run: Run, defaults: dict[str, Any]) -> Attempt:
        """Fit on the training documents, with `defaults` for the settings that are null."""
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        settings = given | self._left_open(defaults)
        corpus = _featurized(data, run, settings)
        method = _method(corpus, settings)
        if self.dropout_rate == "auto":
            settings["dropout_rate"], rule = self._search(method, run)
        else:
            rule = method.fit(run, "fit", settings["dropout_rate"], None, validates=True)
        f1 = validation_f1(corpus, _validation_scores(corpus, rule), self.calibrate)
        return Attempt(method, rule, f1)

    def _search(self, method: Hinge | Logistic, run: Run) -> tuple[float, Rule]:
        """The best rate and its rule. Each fit starts from the one with more dropout."""
        corpus, rule, best = method.corpus, None, None
        rows: list[list[Any]] = []
        for rate in sorted(set(self.dropout_path), reverse=True):
            rule = method.fit(run, f"rate_{rate}", rate, rule, validates=True)
            scores = _validation_scores(corpus, rule)
            f1 = validation_f1(corpus, scores, self.calibrate)
            log_loss = calibrated(corpus, scores, self.calibrate).log_loss
            rows.append([rate, f1, log_loss])
            if best is None or (f1, -log_loss) > best[0]:
                best = (f1, -log_loss), rate, rule
        assert best
        columns, note = ["dropout_rate", "val/f1", "log loss"], f"Chose dropout_rate={best[1]}."
        run.show(Table("Dropout rates tried", columns, rows, note, ["val/f1"]))
        return best[1:]


def _say_chosen(reason: str, chosen: dict[str, Any]) -> None:
    shown = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in chosen.items())
    if chosen:
        say(f"{reason}: {', '.join(shown)}.")


def _featurized(data: TrainingData[Document], run: Run, settings: dict[str, Any]) -> Corpus:
    features = Features(version=VERSION, **{name: settings[name] for name in Features._fields[:-1]})
    classes = len({label for document in data.train for label in document.labels})
    if settings["method"] == "dual":
        max_features = blocks.max_features(classes)
    else:
        max_features = MAX_DENSE_WEIGHTS // classes
    min_count, length_power = settings["min_count"], settings["length_power"]
    return Corpus.of(data, run, features, min_count, max_features, length_power)


def _method(corpus: Corpus, settings: dict[str, Any]) -> Hinge | Logistic:
    return (Hinge if settings["method"] == "dual" else Logistic)(corpus, settings)


def _within_size(
    method: Hinge | Logistic, rule: Rule, run: Run, stage: str, validates: bool
) -> tuple[Rule, bool]:
    """`rule`, pruned as `max_megabytes` demands, and whether it must be quantized too."""
    megabytes, rate = method.settings["max_megabytes"], method.settings["dropout_rate"]
    if megabytes is None:
        return rule, False
    budget = compression.budget(megabytes, method.corpus)
    if compression.plain_bytes(rule.weights) <= budget:
        return rule, False
    pruned = compression.pruned(rule.weights, rule.frequencies, budget)
    if isinstance(method, Logistic):
        return dataclasses.replace(rule, weights=pruned), True
    # The weights that are left learn to make up for the others.
    rule = method.fit(run, f"{stage}_pruned", rate, rule, validates=validates, allowed=pruned)
    return rule, True


def _validation_scores(corpus: Corpus, rule: Rule) -> Any:
    return corpus.scores(rule.weights, corpus.val_rows) + rule.intercepts
