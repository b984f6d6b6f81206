"""The training half: count, make out-of-fold rows, and grow the forests."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_ranker import format1, network, trees
from altitude_ranker.candidates.channel import Channel
from altitude_ranker.candidates.resources import Resources, Search, compile_searches
from altitude_ranker.features import fluency
from altitude_ranker.features.featurizer import Featurizer
from altitude_ranker.language import vocabulary
from altitude_ranker.language.counts import Counts, bigrams_of
from altitude_ranker.language.foreign import foreign_words
from altitude_ranker.language.privacy import masked
from altitude_ranker.language.spelling import END, START, Alphabet, fold
from altitude_ranker.language.vectors import Vectors
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.ranker import Ranker
from altitude_ranker.training import edited, noise, typos, unlabelled
from altitude_ranker.training.folds import Fold
from altitude_ranker.trees import Forest, Hyperparameters, Rows
from framework import (
    Cost,
    Predictor,
    Run,
    SelectingLearner,
    Sentence,
    TrainingData,
    UserError,
    Verbatim,
    corrects_case,
    offensive_words,
    progress,
    say,
)

ALPHABET_SIZE = 250
SMALL_CORPUS_TOKENS = 5_000
GATE = Hyperparameters(rounds=60, leaves=15, learning_rate=0.12)
TEXT_ROUNDS, TEXT_RATE = 100, 0.15  # of the text scorer, whose exact splits need few trees
# Statistics of the training sentences' own words, by which trees would spot made-up examples.
NOT_FOR_TEXT = (
    *("token.last", "token.first", "token.skeleton", "form.last", "fit.far", "fit.overall"),
    *("fit.vec", "fit.left_vec", "fit.right_vec", "fit.end", "fit.left_end", "fit.right_end"),
)
FOREIGN_RATIO = 16  # of the size of the word list to that of each other language


class ExternalResources(NamedTuple):
    """What a ranker learns from besides its labelled examples. A refit takes it over.

    Attributes:
        languages: As given, or as found in the gold text.
        word_list: Theirs, with the jargon of the unlabelled text.
        bigrams: Of the unlabelled text.
        edited: Sentences in which nothing should change.
        context: The pretrained masked-word model, if one was asked for.
    """

    languages: list[str]
    word_list: WordList
    bigrams: Counter[str]
    edited: list[Sentence]
    context: Predictor | None


@dataclass
class RankerLearner(SelectingLearner[Sentence, ExternalResources]):
    """Trains a `Ranker`. conf/model/ranker.yaml says what each setting means."""

    semi_supervised: ClassVar[bool] = True
    fit_cost: ClassVar[Cost] = Cost(fixed=10, per_character=1e-4)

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
    text_threshold: Annotated[float, Field(ge=0, le=1)]
    guard: bool
    edited_text: Path | None
    without: list[str]
    gate: Annotated[float, Field(ge=0, lt=1)]
    beam: Annotated[int, Field(ge=2)]
    least_odds: NonNegativeFloat = 1.0
    network_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    quick_search: bool = False
    real_word_errors: bool = False
    context: Verbatim | Path | None = None

    @classmethod
    def upgrade_settings(cls, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
        return format1.SETTINGS | settings if format_version == 1 else settings

    def select(self, data: TrainingData[Sentence], run: Run) -> tuple[Ranker, ExternalResources]:
        """Gather the external resources, and learn from `data.train`."""
        run.on_cpu("The ranker")
        context = _masked_word_model(str(self.context)) if self.context else None
        languages = self._choose_languages(data.train)
        run.record(language=languages or "none", generated=self._generated_count(data.train))
        word_list = vocabulary.assemble(languages, self.words, self.word_list)
        say(f"Word list: {len(word_list.words):,} words, languages {languages}.")
        bigrams: Counter[str] = Counter()
        if data.unlabelled:
            texts = unlabelled.tokenized(data.unlabelled, word_list)
            usual = Counts.of(masked(data.train, word_list), False, word_list.fold).usual
            jargon = unlabelled.jargon(texts, word_list, usual)
            word_list = unlabelled.with_jargon(word_list, jargon)
            bigrams = unlabelled.bigrams(texts, word_list, usual)
            say(f"Unlabelled text: {len(jargon):,} new words, such as {list(jargon)[:8]}.")
        clean = edited.edited_sentences(self.edited_text, languages) if self.guard else []
        external = ExternalResources(languages, word_list, bigrams, clean, context)
        return self._learn(data.train, data.val, external, run, ""), external

    def retrain(self, data: TrainingData[Sentence], run: Run, choices: ExternalResources) -> Ranker:
        """Learn anew from all `data.examples`."""
        return self._learn(data.examples, [], choices, run, "_refit")

    def _learn(
        self,
        given: list[Sentence],
        val: list[Sentence],
        external: ExternalResources,
        run: Run,
        suffix: str,
    ) -> Ranker:
        cased = corrects_case(given)
        joiner, sentences = _with_spaces([s.folded(cased=True) for s in given])
        word_list, edited_text = external.word_list, external.edited
        alphabet, typed_letters = _letters(sentences, word_list)
        is_english = external.languages[:1] == ["en"]
        uses_trigrams = is_english and "trigram" not in self.without
        search = Search(self.gate, self.beam)
        if external.languages == ["en"]:
            search = search.for_english().quick() if self.quick_search else search.for_english()

        def featurizer(labelled: list[Sentence], clean: list[Sentence]) -> Featurizer:
            labelled, clean = masked(labelled, word_list), masked(clean, word_list)
            bigrams = external.bigrams + bigrams_of(map(word_list.fold, s.tokens) for s in clean)
            counts = Counts.of(labelled, cased, word_list.fold, bigrams)
            channel, vectors = Channel.learn(counts), Vectors.learn(counts)
            resources = Resources(alphabet, word_list, counts, channel, vectors, search)
            return Featurizer(resources, frozenset(typed_letters), uses_trigrams)

        compile_searches(delay=0)
        held_out, others = _split_into_folds(sentences, self.folds, run.seed)
        held_out_edited, other_edited = _split_into_folds(edited_text, self.folds, run.seed)
        count = self._generated_count(sentences) // self.folds
        words = noise.Words(_vocabulary(word_list, sentences), run.seed)
        real, synthetic = [], []
        for k in progress(iterable=range(self.folds), desc="Counting", unit="fold", leave=False):
            own = featurizer(others[k], other_edited[k])
            rules = typos.reversed_rules(own.resources.channel.rules)
            examples = noise.generated(held_out[k], words, rules, count)
            real.append(Fold.of_sentences(own, held_out[k]))
            synthetic.append(Fold.of_examples(own, examples, self.generated_weight))
        folds, whole = real + synthetic, featurizer(sentences, edited_text)

        gate = self._grow([each.gate_rows() for each in folds], GATE, run, f"gate{suffix}")
        for own in (whole, *(each.featurizer for each in real)):
            own.gate = gate
        searching = progress(iterable=folds, desc="Listing candidates", leave=False)
        rows = [each.scorer_rows() for each in searching]
        self._check_ablation({name for part in rows for name in part.features.names})
        settings = Hyperparameters(self.rounds, self.leaves, self.learning_rate, random_splits=True)
        val = _with_spaces([s.folded(cased=True) for s in val])[1]
        scored = Fold.of_sentences(whole, val) if val else None
        forests = {
            "gate": gate,
            "scorer": self._grow(rows, settings, run, f"scorer{suffix}", scored),
        }
        second_opinion = self._train_network(rows, run)
        if edited_text:
            rows = list(map(edited.without_variants, rows[: len(real)]))
            for k in progress(iterable=range(self.folds), desc="Reading edited text", leave=False):
                rows += edited.edited_rows(
                    real[k].featurizer, held_out_edited[k], held_out[k], words
                )
            rounds = min(self.rounds, TEXT_ROUNDS)
            settings = Hyperparameters(rounds, self.leaves, TEXT_RATE, linear=fluency.PRIOR)
            rows = [part._replace(features=part.features.without(NOT_FOR_TEXT)) for part in rows]
            forests["text_scorer"] = self._grow(rows, settings, run, f"text_scorer{suffix}")
        if cased:
            rows = [each.capital_rows(external.languages[:1] == ["tr"]) for each in real]
            settings = Hyperparameters(max(self.rounds // 2, 1), self.leaves, self.learning_rate)
            forests["capitalizer"] = self._grow(rows, settings, run, f"capitalizer{suffix}")

        codes = tuple(word_list.languages)
        grown: dict[str, Any] = {name: _fields(forest) for name, forest in forests.items()}
        return Ranker(
            languages=external.languages,
            letters=alphabet.letters,
            typed_letters=typed_letters,
            word_list=_fields(word_list),
            memory=_fields(whole.resources.counts),
            rules=whole.resources.channel.rules,
            vectors=_fields(whole.resources.vectors),
            search=whole.resources.search._asdict(),
            **grown,
            network=_fields(second_opinion) if second_opinion else {},
            foreign=_fields(foreign_words(codes, self.words // FOREIGN_RATIO)) if codes else {},
            confusions=_confusions() if self.real_word_errors and is_english else {},
            context=external.context,
            offensive=offensive_words([*map(vocabulary.data_name, codes)] or ["en"]),
            calibrated=True,
            joiner=joiner,
            cased=cased,
            threshold=self.threshold,
            text_threshold=self.text_threshold,
            least_odds=self.least_odds,
        )

    def _grow(
        self,
        parts: list[Rows],
        settings: Hyperparameters,
        run: Run,
        stage: str,
        val: Fold | None = None,
    ) -> Forest:
        """The forest of `parts`. Its curves are those of `stage`, with scores on any `val`."""
        rows, losses = self._ablated(parts), {}
        with progress(desc=f"Growing the {stage}", total=settings.rounds, leave=False) as bar:

            def report(step: int, loss: float) -> None:
                bar.update(step - bar.n)
                losses[step] = loss

            forest = trees.grow(rows, settings, run.seed, report)
        for step, loss in losses.items():
            scores = val.scores(forest.first(step)) if val else {}
            run.log(stage, step, {"train/loss": loss} | {f"val/{k}": v for k, v in scores.items()})
        return forest

    def _train_network(self, parts: list[Rows], run: Run) -> network.Network | None:
        rows = self._ablated(parts)
        if not (self.network_share and rows.features.values.size):
            return None
        return network.train(rows, self.network_share, run.seed)

    def _ablated(self, parts: list[Rows]) -> Rows:
        rows = Rows.stacked(parts)
        return rows._replace(features=rows.features.without(self.without))

    def _choose_languages(self, sentences: list[Sentence]) -> list[str]:
        if self.language == "auto":
            gold = Counter(word for s in sentences for word in fold(" ".join(s.gold)).split())
            return vocabulary.detect_languages(gold)
        if self.language == "none":
            return []
        return [self.language] if isinstance(self.language, str) else self.language

    def _generated_count(self, sentences: list[Sentence]) -> int:
        if self.generated != "auto":
            return self.generated
        tokens = sum(len(sentence.tokens) for sentence in sentences)
        return min(tokens, 2_000) if tokens < SMALL_CORPUS_TOKENS else 0

    def _check_ablation(self, names: set[str]) -> None:
        others = ("casing", "trigram", "word")  # groups that only some rankers have
        for prefix in self.without if names else ():
            if not (prefix.startswith(others) or any(name.startswith(prefix) for name in names)):
                groups = sorted({name.partition(".")[0] for name in names}.union(others))
                raise UserError(
                    f"model.without: no feature's name starts with {prefix}. "
                    f"The groups are {', '.join(groups)}."
                )


def _masked_word_model(name: str) -> Predictor:
    from altitude_embedding import MaskedWordModel

    return MaskedWordModel.pretrained(name)


def _confusions() -> dict[str, list[str]]:
    return {typed: meant for typed, *meant in vocabulary.data_rows("confusions/en.tsv")}


def _with_spaces(sentences: list[Sentence]) -> tuple[str, list[Sentence]]:
    """What joins the words of a split in `sentences`, a space or `_`, and them with spaces."""
    spellings = [spelling for s in sentences for token, spelling in s.pairs if "_" not in token]
    if sum("_" in spelling for spelling in spellings) <= sum(
        " " in spelling for spelling in spellings
    ):
        return " ", sentences
    return "_", [
        Sentence(s.tokens, [f if "_" in t else f.replace("_", " ") for t, f in s.pairs])
        for s in sentences
    ]


def _split_into_folds(
    sentences: list[Sentence], folds: int, seed: int
) -> tuple[list[list[Sentence]], list[list[Sentence]]]:
    """For each fold its own sentences, and for each those of all the others."""
    numbered = [((i + seed) % folds, sentence) for i, sentence in enumerate(sentences)]
    return (
        [[sentence for number, sentence in numbered if number == k] for k in range(folds)],
        [[sentence for number, sentence in numbered if number != k] for k in range(folds)],
    )


def _vocabulary(word_list: WordList, sentences: list[Sentence]) -> WordList:
    """What made-up examples are drawn from: the word list, or without one the gold words."""
    if word_list.zipfs.any():
        return word_list
    words = sorted({word for s in sentences for word in fold(" ".join(s.gold)).split()})
    return WordList(words, np.full(len(words), 400, np.int16), np.zeros(len(words), np.int8))


def _letters(sentences: list[Sentence], word_list: WordList) -> tuple[Alphabet, str]:
    """The alphabet, commonest first, and those of its letters that training data has."""
    typed = Counter(fold("".join(word for s in sentences for side in s for word in side)))
    common = (word_list.words[i] for i in np.flatnonzero(word_list.zipfs >= 400))
    counts = typed + Counter("".join(common)) + Counter(" '")
    letters = [c for c, _ in counts.most_common() if c not in f"\0\t{START}{END}"][:ALPHABET_SIZE]
    return Alphabet("".join(letters)), "".join(c for c in letters if c in typed or c.isascii())


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
