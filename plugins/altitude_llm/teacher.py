"""The teacher: ask about a budget of texts in rounds, and spread the answers over the pool."""

import importlib.util
import math
import os
import random
import re
import statistics
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_llm.cache import AnswerCache
from altitude_llm.prompt import Answers, Prompt
from altitude_llm.questioner import Questioner
from altitude_llm.server import Server
from framework import (
    Cost,
    Document,
    Learner,
    Predictor,
    Run,
    Table,
    TrainingData,
    UserError,
    Verbatim,
    missing_extra,
    say,
    silence,
    suggest,
)

ANSWERS_FILE = "teacher_answers.csv"
CANDIDATES = 10_000  # of a larger pool, the texts to ask about come from a sample
# Without a password or a query, either of which may hold a key.
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^?#\s]*)?")


@dataclass(config=ConfigDict(arbitrary_types_allowed=True))
class LanguageModelTeacher(Learner[Document]):
    """conf/experiment/llm_teacher.yaml says what each setting means."""

    zero_shot: ClassVar[bool] = True
    semi_supervised: ClassVar[bool] = True
    reusable: ClassVar[bool] = True

    spreader: Learner  # type: ignore[type-arg]
    base_url: Verbatim | None
    name: Verbatim | None
    key_variable: Verbatim
    budget: PositiveInt
    rounds: NonNegativeInt
    instructions: Verbatim
    max_characters: PositiveInt
    concurrency: Annotated[int, Field(ge=1, le=256)]
    timeout: PositiveFloat
    retries: NonNegativeInt
    cache: Path | None
    request: dict[str, Any]

    def __post_init__(self) -> None:
        if not importlib.util.find_spec("openai"):
            raise missing_extra("llm", "A language model as teacher")
        if not (self.base_url and self.name):
            raise UserError(
                "There is no default server. Name one and its model, as in "
                "teacher.base_url=http://127.0.0.1:8080/v1 teacher.name=MODEL."
            )
        # Neither message shows the value, which may be a key.
        if not re.fullmatch("[A-Z_][A-Z0-9_]*", self.key_variable):
            raise UserError("teacher.key_variable is the name of a variable, and not the key.")
        if not _ADDRESS.fullmatch(self.base_url):
            raise UserError(
                "teacher.base_url is an address such as http://127.0.0.1:8080/v1. Settings are "
                f"stored with the run, so a key belongs in the variable {self.key_variable}."
            )
        self._answered: list[Document] | None = None

    @property
    def fit_cost(self) -> Cost:
        """Without the requests, which all folds share."""
        return self.spreader.capabilities.fit_cost + Cost(fixed=self.budget / 200)

    def fit(self, data: TrainingData[Document], run: Run) -> Predictor:
        if self._answered is None:
            answers = self._answers(data, run)
            self._report(answers, run)
            self._answered = _documents(answers)
        return self.spreader.fit(_with_examples(data, self._answered), run)

    def refit(self, data: TrainingData[Document], run: Run) -> Predictor | None:
        return self.spreader.refit(_with_examples(data, self._answered or []), run)

    def validation_notes(self) -> list[str]:
        return [
            f"The model learned from the labels of the language model {self.name}, which may be "
            f"wrong. They are in {ANSWERS_FILE}, and no score is measured on them."
        ]

    def _answers(self, data: TrainingData[Document], run: Run) -> Answers:
        """The answers about up to `budget` texts of the pool, from the cache and then in rounds."""
        pool, wanted = data.unlabelled, min(self.budget, len(data.unlabelled))
        classes = data.classes or dict.fromkeys(sorted({d.labels[0] for d in data.examples}), "")
        questioner = self._questioner(Prompt(classes, self.instructions, self.max_characters))
        answers: Answers = run.gather(questioner.cache.answers(pool, self.budget))[0]
        if answers:
            say(f"{len(answers):,} answers of {self.name} are in the cache.")
        # The seed is fixed, so that runs which differ only in theirs ask about the same texts.
        sample = random.Random(0).sample(pool, min(len(pool), max(CANDIDATES, 2 * wanted)))
        given = TrainingData(data.train, [False] * len(data.train), classes=classes)

        with questioner.announced(wanted - len(answers)):
            for number in range(self.rounds + 1):
                if not (left := wanted - len(answers)):
                    break
                unasked = [text for text in sample if text not in answers]
                if left == len(unasked) or not self.rounds:
                    texts = unasked[:left]
                elif number == 0:  # wrong settings show before the pool is embedded
                    texts = unasked[:1]
                else:
                    known = _with_examples(given, _documents(answers))
                    model = self._model_of_round(number, known, sample, run)
                    count = math.ceil(left / (self.rounds - number + 1))
                    texts = [unasked[i] for i in suggest(model, unasked, count)]
                answers |= run.gather(None if run.rank else questioner.ask(texts))[0]
        if not _documents(answers):
            raise questioner.server.unusable()
        return answers

    def _model_of_round(
        self, number: int, known: TrainingData[Document], candidates: list[str], run: Run
    ) -> Predictor:
        """A model of the answers so far, whose doubts decide what is asked next."""
        run = run.unrecorded(f"round_{number}")
        if number == 1:  # the spreader keeps their vectors, and later rounds are quicker without
            return self.spreader.fit(replace(known, unlabelled=candidates), run)
        with silence():
            return self.spreader.fit(known, run)

    def _questioner(self, prompt: Prompt) -> Questioner:
        import pooch

        assert self.base_url and self.name
        question = [self.base_url, self.name, prompt.system, self.max_characters, self.request]
        cache = AnswerCache(self.cache or pooch.os_cache("altitude") / "llm", question)
        key = os.environ.get(self.key_variable, "").strip()
        server = Server(
            self.base_url, self.name, key, prompt, self.request, self.timeout, self.retries
        )
        return Questioner(server, cache, self.concurrency)

    def _report(self, answers: Answers, run: Run) -> None:
        outcomes = Counter(answer.outcome for answer in answers.values())
        counts = [[outcome, count] for outcome, count in outcomes.most_common()]
        run.show(Table(f"Answers of {self.name}", ["outcome", "texts"], counts))
        author = f"model: {self.name}"
        rows = [
            [text, label, author, outcome] for text, (outcome, label) in sorted(answers.items())
        ]
        run.attach(ANSWERS_FILE, ["text", "label", "labelled_by", "outcome"], rows)


def _documents(answers: Answers) -> list[Document]:
    """The texts that got a label, in an order that doesn't depend on when they did."""
    return [
        Document(text, answer.label) for text, answer in sorted(answers.items()) if answer.label
    ]


def _with_examples(data: TrainingData[Document], added: list[Document]) -> TrainingData[Document]:
    return replace(
        data,
        examples=data.examples + added,
        held_out=data.held_out + [False] * len(added),
        weights=data.weights and data.weights + [statistics.fmean(data.weights)] * len(added),
    )
