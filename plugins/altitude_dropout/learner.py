"""The training half: featurize, minimize the dropout loss, calibrate, and make a classifier."""

import dataclasses
import zlib
from typing import Any, ClassVar

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from altitude_dropout import validation
from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus, Solution, labels_of, texts_of
from altitude_dropout.dual import method as dual
from altitude_dropout.paper import method as paper
from altitude_dropout.saving import compression, packing
from altitude_dropout.settings import Settings, suited_to
from altitude_dropout.simd import blocks
from altitude_dropout.text.features import VERSION, Features
from framework import Cost, Document, Run, SelectingLearner, Table, TrainingData, UserError, say

FEW_EXAMPLES = 20  # a class. Up to here a pretrained encoder is far ahead of n-grams
DUAL_COST = Cost(
    fixed=0.08,
    per_example=6e-6,
    per_character=1e-7,
    per_example_and_class=1e-6,
    per_character_and_class=4e-9,
)


@dataclasses.dataclass
class Selection:
    """What the first fit leaves to the refit.

    Attributes:
        settings: All of them, with those that the data decided.
        corpus: The featurized data.
        solution: To start from.
        calibration: As fitted on the validation data.
    """

    settings: dict[str, Any]
    corpus: Corpus
    solution: Solution
    calibration: validation.Calibration


@dataclass(config=ConfigDict(coerce_numbers_to_str=True), kw_only=True)
class DropoutLearner(Settings, SelectingLearner[Document, Selection]):
    """Trains `model=dropout`. conf/model/dropout.yaml says what each setting means."""

    distributable: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    teachable: ClassVar[bool] = True
    precisions: ClassVar[tuple[str, ...]] = ("32-true", "64-true", "bf16-mixed", "16-mixed")

    @property
    def fit_cost(self) -> Cost:
        """The logistic methods take several times as long as `dual`, and so does a search."""
        times = {"dual": 1, "marginalized": 10, "sampled": 50}[self.method]
        times *= len(self.dropout_path) if self.dropout_rate == "auto" else 1
        return Cost(*(times * seconds for seconds in dataclasses.astuple(DUAL_COST)))

    @classmethod
    def upgrade_settings(cls, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
        """Release 0.2.0 had `method: null`, which took the method from the other settings."""
        tuned = settings.get("l2") is not None or settings.get("tolerance") is not None
        implied = "marginalized" if tuned or settings.get("recalibrate") is False else "dual"
        return {"min_char_ngrams": 2} | settings | {"method": settings.get("method") or implied}

    def select(self, data: TrainingData[Document], run: Run) -> tuple[LinearClassifier, Selection]:
        settings = self._completed(data, run)
        corpus = _featurized(data, run, settings)
        _check_start(corpus, run)
        if self.dropout_rate == "auto":
            settings["dropout_rate"], solution = self._search(corpus, settings, run)
            run.record(dropout_rate=settings["dropout_rate"])
        else:
            solution = _fit(corpus, settings, run, "fit", None)
        if self.hints and corpus.truth.sum() <= FEW_EXAMPLES * len(corpus.labels):
            say("With so few examples a class, model=embedding is likely to do much better.")

        kept = _within_size(corpus, settings, run, "fit", solution)
        calibration = validation.calibration(corpus, corpus.val_scores(kept), self.calibrate)
        is_shown = run.needs_trainer  # a fold's model is only scored
        model = packing.classifier(
            corpus, kept, calibration, self.calibrate, self.max_megabytes, is_shown
        )
        return model, Selection(settings, corpus, solution._replace(weights=None), calibration)

    def retrain(
        self, data: TrainingData[Document], run: Run, choices: Selection
    ) -> LinearClassifier:
        settings = choices.settings
        if texts_of(data) == choices.corpus.texts:
            corpus, earlier = choices.corpus.for_refit(data), choices.solution
        else:
            corpus, earlier = _featurized(data, run, settings).for_refit(data), None
        solution = _fit(corpus, settings, run, "refit", earlier)
        kept, calibration = (
            _within_size(corpus, settings, run, "refit", solution),
            choices.calibration,
        )
        return packing.classifier(corpus, kept, calibration, self.calibrate, self.max_megabytes)

    def _completed(self, data: TrainingData[Document], run: Run) -> dict[str, Any]:
        """All settings, with values that suit `data` for those that are null."""
        multilabel = any(document.multilabel for document in data.examples[:1])
        classes, taught = len(labels_of(data)), bool(data.soft_labels)
        suited = suited_to(texts_of(data), classes, multilabel, taught, self.method)
        chosen = {name: value for name, value in suited.items() if getattr(self, name) is None}
        run.record(**chosen)
        if chosen:
            say(f"Chosen from the data: {', '.join(f'{k}={v}' for k, v in chosen.items())}.")
        return dataclasses.asdict(self) | chosen

    def _search(self, corpus: Corpus, settings: dict[str, Any], run: Run) -> tuple[float, Solution]:
        """The best rate and its solution. Each fit starts from the one with more dropout."""
        if not corpus.validates:
            raise UserError("model.dropout_rate=auto needs labelled texts. Give a rate.")
        solution, best = None, None
        rows: list[list[Any]] = []
        for rate in sorted(set(self.dropout_path), reverse=True):
            trial = settings | {"dropout_rate": rate}
            solution = _fit(corpus, trial, run, f"rate_{rate}", solution)
            scores = corpus.val_scores(solution)
            f1 = validation.metrics(corpus, scores)["val/f1"]
            log_loss = validation.calibration(corpus, scores, self.calibrate).log_loss
            rows.append([rate, f1, log_loss])
            if best is None or (f1, -log_loss) > best[0]:
                best = (f1, -log_loss), rate, solution
        assert best
        columns, note = ["dropout_rate", "val/f1", "log loss"], f"Chose dropout_rate={best[1]}."
        run.show(Table("Dropout rates tried", columns, rows, note, ["val/f1"]))
        return best[1:]


def _featurized(data: TrainingData[Document], run: Run, settings: dict[str, Any]) -> Corpus:
    fields = {name: settings[name] for name in Features._fields if name != "version"}
    features = Features(**fields, version=VERSION)
    classes, is_dual = len(labels_of(data)), settings["method"] == "dual"
    max_features = blocks.max_features(classes) if is_dual else paper.MAX_WEIGHTS // classes
    min_count, length_power = settings["min_count"], settings["length_power"]
    return Corpus.of(data, run, features, min_count, max_features, length_power)


def _check_start(corpus: Corpus, run: Run) -> None:
    """A checkpoint's rows stand for one corpus's documents or features, whatever its shape."""
    parts = (corpus.featurizer.vocabulary, corpus.lengths)
    identity = [*(zlib.crc32(part.tobytes()) for part in parts), len(corpus.labels)]
    if run.inherit("corpus", identity) != identity:
        raise UserError(
            "model=dropout can start only from a run with the same data and features. Its loss is "
            "convex, so a start wouldn't change the result: train without init_from."
        )


def _fit(
    corpus: Corpus, settings: dict[str, Any], run: Run, stage: str, earlier: Solution | None
) -> Solution:
    method = dual if settings["method"] == "dual" else paper
    solution: Solution = method.fit(corpus, settings, run, stage, earlier)
    return solution


def _within_size(
    corpus: Corpus, settings: dict[str, Any], run: Run, stage: str, solution: Solution
) -> Solution:
    """`solution`, pruned and marked for quantizing if `max_megabytes` demands that."""
    if settings["max_megabytes"] is None:
        return solution
    budget = compression.budget(settings["max_megabytes"], corpus)
    if compression.plain_bytes(solution.weights) <= budget:
        return solution
    pruned = compression.pruned(solution.weights, corpus.usage.frequencies, budget)
    if settings["method"] != "dual":
        return solution._replace(weights=pruned, quantize=True)
    # The weights that are left learn to make up for the others.
    retrained = dual.fit(corpus, settings, run, f"{stage}_pruned", solution, allowed=pruned)
    return retrained._replace(quantize=True)
