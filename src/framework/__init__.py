"""Altitude: small, fast models for noisy text.

The names here, and those of `framework.testing`, are the public API. Each is imported on first
use, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framework.console import say as say
    from framework.contracts import Learner as Learner
    from framework.contracts import Run as Run
    from framework.contracts import Splits as Splits
    from framework.contracts import TrainingData as TrainingData
    from framework.cores import available_cores as available_cores
    from framework.cores import thread_map as thread_map
    from framework.errors import UserError as UserError
    from framework.exhibits import Table as Table
    from framework.formats.examples import read_examples as read_examples
    from framework.limits import Limits as Limits
    from framework.saved import load as load
    from framework.tasks.classification.classifier import Classifier as Classifier
    from framework.tasks.classification.documents import Document as Document
    from framework.tasks.classification.metrics import LabelScores as LabelScores
    from framework.tasks.normalization.metrics import NormalizationScores as NormalizationScores
    from framework.tasks.normalization.normalizer import Candidate as Candidate
    from framework.tasks.normalization.normalizer import Normalizer as Normalizer
    from framework.tasks.normalization.sentences import Sentence as Sentence
    from framework.tasks.normalization.sentences import corrects_case as corrects_case
    from framework.tasks.normalization.tokens import is_protected as is_protected
    from framework.training.entry import fit as fit
    from framework.training.entry import train as train

_HOMES = {
    "Candidate": "tasks.normalization.normalizer",
    "Classifier": "tasks.classification.classifier",
    "Document": "tasks.classification.documents",
    "LabelScores": "tasks.classification.metrics",
    "Learner": "contracts",
    "Limits": "limits",
    "NormalizationScores": "tasks.normalization.metrics",
    "Normalizer": "tasks.normalization.normalizer",
    "Run": "contracts",
    "Sentence": "tasks.normalization.sentences",
    "Splits": "contracts",
    "Table": "exhibits",
    "TrainingData": "contracts",
    "UserError": "errors",
    "available_cores": "cores",
    "corrects_case": "tasks.normalization.sentences",
    "fit": "training.entry",
    "is_protected": "tasks.normalization.tokens",
    "load": "saved",
    "read_examples": "formats.examples",
    "say": "console",
    "thread_map": "cores",
    "train": "training.entry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'framework' has no attribute {name!r}")
    return getattr(importlib.import_module(f"framework.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
