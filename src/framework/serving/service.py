"""A model as the server uses it: warm, described, and shared among requests."""

import json
from collections.abc import AsyncIterator
from functools import lru_cache, partial
from typing import Any

from starlette.exceptions import HTTPException

from framework import tasks
from framework.core import discovery
from framework.core.errors import UserError
from framework.core.predictor import Predictor
from framework.serving.batching import Batcher, Call, Record
from framework.serving.metrics import Metrics
from framework.serving.schemas import ModelDescription
from framework.tasks.classification.classifier import Classifier
from framework.tasks.examples import texts_for

# Enough text for a model to compile what it would otherwise compile during some later request.
WARM_UP_TEXTS = 64
WARM_UP_CHARACTERS = 10_000


class Service:
    """Answers requests with one model, which is warmed up before this returns.

    Args:
        model: What `framework.load` returned.
        max_bytes: The largest body that a request may have.
        max_texts: The most texts that a request may have.
    """

    def __init__(self, model: Predictor, *, max_bytes: int, max_texts: int) -> None:
        self.model = model
        self.task = tasks.named(model.task)
        self.batcher = Batcher()
        self.metrics = Metrics(model, self.task.monitor(model))
        # Requests with equal options get the same call, and so can share a batch.
        self._call_for = lru_cache(64)(self._new_call)
        self._warm_up()
        plugin, saved = discovery.providing(type(model).__module__), model.saved_metadata
        self.description = ModelDescription(
            id=saved.get("id"),
            date=saved.get("date"),
            plugin=plugin.name if plugin else None,
            predictor=type(model).__name__,
            task=model.task,
            text_columns=saved.get("text_columns") or ["text"],
            labels=getattr(model, "labels", None),
            thresholds=model.thresholds_in_force() if isinstance(model, Classifier) else None,
            validation_scores=saved.get("validation_scores") or {},
            explains=self._can_explain(),
            max_bytes=max_bytes,
            max_texts=max_texts,
        )

    def answer(
        self, inputs: list[Any], explain: bool = False, **options: Any
    ) -> AsyncIterator[list[Record]]:
        """The records for `inputs`, texts or rows, slice by slice. Mistakes are raised at once."""
        if len(inputs) > (limit := self.description.max_texts):
            raise HTTPException(
                413,
                f"The request has {len(inputs):,} texts, over the limit of {limit:,}. "
                "Send fewer at a time, or start the server with a larger --max-texts.",
            )
        call = self._call_for(json.dumps(options) if options else "{}", explain)
        return self.batcher.answer(call, self._texts(inputs), costly=explain)

    def _texts(self, inputs: list[Any]) -> list[str]:
        """Strings stay as they are, and a row's columns are joined as in training."""
        rows = {number: row for number, row in enumerate(inputs, 1) if isinstance(row, dict)}
        if rows:
            columns = self.description.text_columns
            for number, row in rows.items():
                if not row.keys() >= set(columns):
                    raise UserError(
                        f"Text {number} lacks one of the model's columns: {', '.join(columns)}. "
                        "Give each, if only as null, or send a string."
                    )
            table = {name: [row[name] for row in rows.values()] for name in columns}
            joined = dict(zip(rows, texts_for(self.model, table), strict=True))
            inputs = [joined.get(number, text) for number, text in enumerate(inputs, 1)]
        return self.model.limits.checked(inputs)

    def _new_call(self, options: str, explain: bool) -> Call:
        return partial(self._records, self.model.with_options(**json.loads(options)), explain)

    def _records(self, model: Predictor, explain: bool, texts: list[str]) -> list[Record]:
        answers = self.task.answer(model, texts, True, explain) if texts else []
        self.metrics.count(texts, answers)
        return [{"text": text, **answer} for text, answer in zip(texts, answers, strict=True)]

    def _warm_up(self) -> None:
        sample = f"{self.task.sample} "
        text = sample * (WARM_UP_CHARACTERS // (WARM_UP_TEXTS * len(sample)) + 1)
        texts = [text[: self.model.limits.document_characters]] * WARM_UP_TEXTS
        self.task.answer(self.model, texts, True, False)

    def _can_explain(self) -> bool:
        try:
            (record,) = self.task.answer(self.model, [self.task.sample], True, True)
        except UserError:
            return False
        return "explanation" in record
