"""The training half: count, make out-of-fold rows, and grow the gate, scorer and capitalizer."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_ranker import noise, trees, wordlists
from altitude_ranker.channel import Channel
from altitude_ranker.choices import Chooser
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.lessons import Fold, Rows
from altitude_ranker.memory import Memory
from altitude_ranker.ranker import Ranker
from altitude_ranker.spelling import END, START, Alphabet, fold
from altitude_ranker.vectors import Vectors
from framework import Learner, Run, Sentence, TrainingData, corrects_case, say

ALPHABET_SIZE = 250
SMALL_CORPUS_TOKENS = 5_000


@dataclass
class RankerLearner(Learner[Sentence]):
    """conf/model/ranker.yaml says what each setting means."""

    language: str | list[str]
    words: PositiveInt
    word_list: Path | None
    generated: NonNegativeInt | Literal["auto"]
    generated_weight: PositiveFloat
    folds: Annotated[int, Field(ge=2)]
    rounds: PositiveInt
    leaves: Annotated[int, Field(ge=2)]
    learning_rate: PositiveFloat
    threshold: Annotated[float, Field(ge=0, le=1)]

    def fit(self, data: TrainingData[Sentence], run: Run) -> Ranker:
        self._languages = self._choose_languages(data.train)
        self._words = wordlists.assemble(self._languages, self.words, self.word_list)
        say(f"Word list: {len(self._words.words):,} words, languages {self._languages}.")
        return self._learn(data.train, run, "")

    def refit(self, data: TrainingData[Sentence], run: Run) -> Ranker:
        return self._learn(data.examples, run, "_refit")

    def _learn(self, given: list[Sentence], run: Run, suffix: str) -> Ranker:
        cased, sentences = corrects_case(given), [s.folded(cased=True) for s in given]
        alphabet, typed_letters = self._letters(sentences)

        def knowledge(known: list[Sentence]) -> Knowledge:
            memory = Memory.of(known, cased)
            return Knowledge(
                alphabet, self._words, memory, Channel.learn(memory), Vectors.learn(memory)
            )

        def grow(
            name: str, parts: list[Rows], rounds: int, leaves: int, rate: float
        ) -> trees.Forest:
            def report(step: int, loss: float) -> None:
                run.log(name + suffix, step, {"train/loss": loss})

            rows = Rows.joined(parts)
            say(f"{name}{suffix}: {rounds} trees on {len(rows.targets):,} rows.")
            return trees.grow(*rows, rounds, leaves, rate, run.seed, report)

        real, made = [], []
        generated = self._generated_count(sentences) // self.folds
        for k in range(self.folds):
            known = [s for i, s in enumerate(sentences) if (i + run.seed) % self.folds != k]
            held_out = sentences[(k - run.seed) % self.folds :: self.folds]
            chooser = Chooser(knowledge(known), None, frozenset(typed_letters))
            real.append(Fold.of(chooser, held_out))
            if examples := list(
                noise.generated(held_out, chooser.knowledge, generated, run.seed + k)
            ):
                places = [(s, position, 1) for s, (_, position) in enumerate(examples)]
                made.append(Fold(chooser, [e[0] for e in examples], places, self.generated_weight))

        gate = grow("gate", [each.gate_rows() for each in real + made], 60, 15, 0.12)
        for each in real:
            each.chooser.gate = gate
        rows = [each.scorer_rows() for each in real + made]
        scorer = grow("scorer", rows, self.rounds, self.leaves, self.learning_rate)
        rows = [each.capital_rows(self._languages[:1] == ["tr"]) for each in real if cased]
        capitalizer = (
            grow("capitalizer", rows, self.rounds // 2, self.leaves, self.learning_rate)
            if cased
            else None
        )

        whole = knowledge(sentences)
        return Ranker(
            languages=self._languages,
            letters=alphabet.letters,
            typed_letters=typed_letters,
            word_list=_fields(self._words),
            memory=_fields(whole.memory),
            rules=whole.channel.rules,
            vectors=vars(whole.vectors),
            gate=vars(gate),
            scorer=vars(scorer),
            capitalizer=vars(capitalizer) if capitalizer else {},
            cased=cased,
            threshold=self.threshold,
        )

    def _choose_languages(self, sentences: list[Sentence]) -> list[str]:
        if self.language == "auto":
            return wordlists.detect_languages(
                Counter(w for s in sentences for w in fold(" ".join(s.gold)).split())
            )
        if self.language == "none":
            return []
        return [self.language] if isinstance(self.language, str) else self.language

    def _generated_count(self, sentences: list[Sentence]) -> int:
        if self.generated != "auto":
            return self.generated
        tokens = sum(len(sentence.tokens) for sentence in sentences)
        return min(tokens, 2_000) if tokens < SMALL_CORPUS_TOKENS else 0

    def _letters(self, sentences: list[Sentence]) -> tuple[Alphabet, str]:
        """The alphabet, commonest first, and those of its letters that training data has."""
        typed = Counter(fold("".join(word for s in sentences for side in s for word in side)))
        common = (
            w for w, zipf in zip(self._words.words, self._words.zipfs, strict=True) if zipf >= 400
        )
        counts = typed + Counter("".join(common)) + Counter(" '")
        letters = [c for c, _ in counts.most_common() if c not in f"\0\t{START}{END}"][
            :ALPHABET_SIZE
        ]
        return Alphabet("".join(letters)), "".join(c for c in letters if c in typed or c.isascii())


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
