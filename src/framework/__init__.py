"""Altitude: small, fast models for noisy text.

The names here, and those of `framework.testing`, are the public API. Each is imported on first
use, so that a command pays only for what it needs.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from framework.moved import MovedModules

if TYPE_CHECKING:
    from framework.core.console import progress as progress
    from framework.core.console import say as say
    from framework.core.data import SoftLabels as SoftLabels
    from framework.core.data import Splits as Splits
    from framework.core.data import TrainingData as TrainingData
    from framework.core.errors import UserError as UserError
    from framework.core.learner import Learner as Learner
    from framework.core.learner import SelectingLearner as SelectingLearner
    from framework.core.learner import Verbatim as Verbatim
    from framework.core.limits import Limits as Limits
    from framework.core.predictor import Predictor as Predictor
    from framework.core.results import Evaluation as Evaluation
    from framework.core.results import Objective as Objective
    from framework.core.results import Table as Table
    from framework.core.run import Run as Run
    from framework.core.threads import available_cores as available_cores
    from framework.core.threads import thread_map as thread_map
    from framework.formats.source import Source as Source
    from framework.formats.source import read_text as read_text
    from framework.storage.saved import load as load
    from framework.storage.saved import save as save
    from framework.tasks.base import Fold as Fold
    from framework.tasks.base import Task as Task
    from framework.tasks.classification.calibration import best_thresholds as best_thresholds
    from framework.tasks.classification.calibration import fit_temperature as fit_temperature
    from framework.tasks.classification.calibration import to_probabilities as to_probabilities
    from framework.tasks.classification.classifier import Classifier as Classifier
    from framework.tasks.classification.documents import Document as Document
    from framework.tasks.classification.label_scores import LabelScores as LabelScores
    from framework.tasks.examples import Inputs as Inputs
    from framework.tasks.examples import read_labelled as read_labelled
    from framework.tasks.files import read_examples as read_examples
    from framework.tasks.files import read_texts as read_texts
    from framework.tasks.normalization.metrics import NormalizationScores as NormalizationScores
    from framework.tasks.normalization.normalizer import Candidate as Candidate
    from framework.tasks.normalization.normalizer import Normalizer as Normalizer
    from framework.tasks.normalization.sentences import Sentence as Sentence
    from framework.tasks.normalization.sentences import corrects_case as corrects_case
    from framework.tasks.normalization.tokens import is_protected as is_protected
    from framework.tasks.normalization.tokens import tokenize as tokenize
    from framework.training.entry import train as train
    from framework.training.in_memory import fit as fit

sys.meta_path.append(MovedModules())

_HOMES = {
    "Candidate": "tasks.normalization.normalizer",
    "Classifier": "tasks.classification.classifier",
    "Document": "tasks.classification.documents",
    "Evaluation": "core.results",
    "Fold": "tasks.base",
    "Inputs": "tasks.examples",
    "LabelScores": "tasks.classification.label_scores",
    "Learner": "core.learner",
    "Limits": "core.limits",
    "NormalizationScores": "tasks.normalization.metrics",
    "Normalizer": "tasks.normalization.normalizer",
    "Objective": "core.results",
    "Predictor": "core.predictor",
    "Run": "core.run",
    "SelectingLearner": "core.learner",
    "Sentence": "tasks.normalization.sentences",
    "SoftLabels": "core.data",
    "Source": "formats.source",
    "Splits": "core.data",
    "Table": "core.results",
    "Task": "tasks.base",
    "TrainingData": "core.data",
    "UserError": "core.errors",
    "Verbatim": "core.learner",
    "available_cores": "core.threads",
    "best_thresholds": "tasks.classification.calibration",
    "corrects_case": "tasks.normalization.sentences",
    "fit": "training.in_memory",
    "fit_temperature": "tasks.classification.calibration",
    "is_protected": "tasks.normalization.tokens",
    "load": "storage.saved",
    "progress": "core.console",
    "read_examples": "tasks.files",
    "read_labelled": "tasks.examples",
    "read_text": "formats.source",
    "read_texts": "tasks.files",
    "save": "storage.saved",
    "say": "core.console",
    "thread_map": "core.threads",
    "to_probabilities": "tasks.classification.calibration",
    "tokenize": "tasks.normalization.tokens",
    "train": "training.entry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'framework' has no attribute {name!r}")
    return getattr(importlib.import_module(f"framework.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
