"""The predicting half: score each token's candidates, then choose capitals."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from altitude_ranker import format1, raw_text, real_words, rescoring
from altitude_ranker.candidates.channel import Channel
from altitude_ranker.candidates.generators import loses_word
from altitude_ranker.candidates.resources import Resources, Search, compile_searches
from altitude_ranker.features import capitals
from altitude_ranker.features.columns import Runs
from altitude_ranker.features.context import Batch, Probabilities
from altitude_ranker.features.featurizer import Featurizer
from altitude_ranker.language.counts import Counts
from altitude_ranker.language.foreign import ForeignWords
from altitude_ranker.language.spelling import Alphabet, Array, fold
from altitude_ranker.language.vectors import Vectors
from altitude_ranker.language.vocabulary import data_lines
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.network import Network
from altitude_ranker.raw_text import NEGLIGIBLE
from altitude_ranker.trees import Forest, softmax
from framework import Candidate, Normalizer

Proposals = list[list[Sequence[Candidate]]]
QUIET_SECONDS = 3  # more than it takes to load searches that are compiled already
ALTERNATIVES = 4
LEAST_MASS = 0.4  # where no candidate is likely, the least bad mustn't look certain


@dataclass(eq=False)
class Ranker(Normalizer):
    """Generators list a token's candidates, and boosted trees choose among them in context.

    Attributes:
        languages: Those of the word list, the main one first.
        letters: The alphabet of the searches.
        typed_letters: A token with any other character is left alone.
        word_list: The fields of a `WordList`.
        memory: The fields of the `Counts` of the training sentences.
        rules: The `Channel`'s.
        vectors: The fields of the `Vectors`.
        gate: The fields of the `Forest` that tells which tokens are worth a search.
        scorer: Of the one that gives each candidate's probability.
        network: The fields of the `Network` that is averaged with the scorer. May be empty.
        capitalizer: Of the forest that chooses capitals. Empty unless `cased`.
        text_scorer: Of the one that takes the scorer's place for raw text. May be empty.
        guard: In format 2, of one that scaled the scorer's edits of raw text down.
        foreign: The fields of the `ForeignWords`. May be empty.
        confusions: A correct word → the words for which it is often typed.
        context: A masked-word model, which rescores the doubtful tokens of raw text.
        search: The fields of the `Search`.
        calibrated: Whether confidence in raw text is the probability that the edit is right.
        joiner: What the corpus writes between the words of a split. Raw text gets a space.
        text_threshold: In raw text, confidence must be above this as well as above `threshold`.
        least_odds: An edit must be this many times as likely as leaving the token alone.
    """

    requirements: ClassVar[tuple[str, ...]] = ("numba", "pocketsphinx", "scipy", "wordfreq")

    languages: list[str]
    letters: str
    typed_letters: str
    word_list: dict[str, Any]
    memory: dict[str, Any]
    rules: dict[str, float]
    vectors: dict[str, Array]
    gate: dict[str, Any]
    scorer: dict[str, Any]
    network: dict[str, Any] = field(default_factory=dict)
    capitalizer: dict[str, Any] = field(default_factory=dict)
    text_scorer: dict[str, Any] = field(default_factory=dict)
    guard: dict[str, Any] = field(default_factory=dict)
    foreign: dict[str, Array] = field(default_factory=dict)
    confusions: dict[str, list[str]] = field(default_factory=dict)
    context: Any = None
    search: dict[str, Any] = field(default_factory=format1.SEARCH.copy)
    calibrated: bool = False
    joiner: str = " "
    text_threshold: float = 0.0
    least_odds: float = 0.0

    @cached_property
    def featurizer(self) -> Featurizer:
        """Built on first use, and shared by all calls."""
        compile_searches(delay=QUIET_SECONDS)
        resources = Resources(
            alphabet=Alphabet(self.letters),
            word_list=WordList(**self.word_list),
            counts=Counts(**self.memory),
            channel=Channel(self.rules),
            vectors=Vectors(**self.vectors),
            search=Search(**self.search),
        )
        letters = frozenset(self.typed_letters)
        return Featurizer(resources, letters, self._uses_trigrams, self._forest("gate"))

    def propose(self, sentences: list[list[str]]) -> Proposals:
        return self._propose(sentences, raw=False)

    def propose_for_text(self, sentences: list[list[str]]) -> Proposals:
        return self._propose(sentences, raw=True)

    def unknown_words(self, words: list[str]) -> list[str]:
        resources = self.featurizer.resources
        return [
            word
            for word, standard in zip(words, resources.word_list.standard(words), strict=True)
            if not (standard or word in resources.counts.words)
        ]

    def notices(self) -> dict[str, str]:
        sources = ["wordfreq", "simplemma"] if self.languages else []
        sources += ["pocketsphinx"] if self._uses_trigrams or self.confusions else []
        return {name: "\n".join(data_lines(f"notices/{name}.txt")) for name in sources}

    def adjust(self, **options: Any) -> None:
        super().adjust(**options)
        if "threshold" in options:  # the user's own holds for every input
            self.text_threshold = self.least_odds = 0.0

    @cached_property
    def _foreign_words(self) -> ForeignWords:
        return ForeignWords(**self.foreign)

    @property
    def _uses_trigrams(self) -> bool:
        return any(name.startswith("trigram") for name in self._forest("scorer").columns)

    def _forest(self, name: str) -> Forest:
        return Forest(**{"columns": format1.COLUMNS.get(name), **getattr(self, name)})

    def _propose(self, sentences: list[list[str]], raw: bool) -> Proposals:
        batch = Batch(sentences, self.featurizer.resources)
        likely = self._spellings(batch, raw)
        if raw:
            self._refine(batch, likely)
        return self._ranked(
            batch, self._with_capitals(batch, likely) if self.cased else likely, raw
        )

    def _spellings(self, batch: Batch, raw: bool) -> Probabilities:
        """The probabilities of lower-case spellings."""
        for_text = raw and self.text_scorer
        scorer = self._forest("text_scorer" if for_text else "scorer")
        guard = self._forest("guard") if raw and self.guard else None
        table = self.featurizer.candidates(batch, columns=None if guard else scorer.columns)
        if not table.positions:
            return {}
        runs, log_odds = Runs(table.sizes), scorer.log_odds(table.features)
        if self.network and not for_text:
            log_odds = Network(**self.network).blended(log_odds, table.features, runs.sizes)
        probabilities = softmax(log_odds, runs.sizes)
        if guard:  # what it takes from an edit goes to leaving the token alone
            edits = np.setdiff1d(np.flatnonzero(probabilities > NEGLIGIBLE), runs.starts)
            trust = guard.probabilities(table.features.rows(edits))
            np.add.at(probabilities, runs.own[edits], probabilities[edits] * (1 - trust))
            probabilities[edits] *= trust
        chances = iter(probabilities.tolist())
        return {
            position: {s: p for s, p in zip(spellings, chances, strict=False) if p > NEGLIGIBLE}
            for position, spellings in zip(table.positions, table.spellings, strict=True)
        }

    def _refine(self, batch: Batch, likely: Probabilities) -> None:
        """The steps for raw text, each of which needs a part that a model may lack."""
        if self.text_scorer:
            raw_text.spare_correct_words(batch, likely)
            raw_text.spell_out_slashed(batch, likely)
            raw_text.harmonize(batch, likely)
        if self.confusions:
            real_words.add_candidates(batch, likely, self.confusions, bool(self.context))
        if self.foreign:
            raw_text.spare_other_languages(batch, likely, self._foreign_words)
        if self.context:
            rescoring.rescore(batch, likely, self.context)

    def _with_capitals(self, batch: Batch, spellings: Probabilities) -> Probabilities:
        """P(written spelling) = P(spelling) · P(capitals | spelling)."""
        spelled = [
            (position, spelling, span, p)
            for position in batch.positions()
            if self.featurizer.may_change(token := batch.folded[position])
            for (spelling, span), p in spellings.get(position, {(token, 1): 1.0}).items()
        ]
        if not spelled:
            return {}
        places = [(position, spelling) for position, spelling, _, _ in spelled]
        options, features = capitals.casings(batch, places, self.languages[:1] == ["tr"])
        sizes = np.array(list(map(len, options)))
        scores = iter(self._forest("capitalizer").probabilities(features, sizes).tolist())
        likely: Probabilities = defaultdict(dict)
        for (position, _, span, p), ways in zip(spelled, options, strict=True):
            chances = dict(zip(ways, scores, strict=False))
            for option, chance in chances.items():
                if (joint := p * chance / sum(chances.values())) > NEGLIGIBLE:
                    likely[position][option, span] = joint
        return likely

    def _ranked(self, batch: Batch, likely: Probabilities, raw: bool) -> Proposals:
        """Each token's best candidates with their confidence.

        A corpus's scores charge nothing for a wrong spelling where the token was wrong already. So
        token for token, confidence leaves out the chance that no candidate is right.
        """
        proposals: list[Sequence[Candidate]] = [()] * len(batch.tokens)
        tokens = batch.tokens if self.cased else batch.folded
        for position, spellings in sorted(likely.items()):
            kept = spellings.pop((tokens[position], 1), 0.0)
            if not spellings:
                continue
            total, token = kept + sum(spellings.values()), batch.folded[position]
            mass = 1.0 if raw and self.calibrated else max(total, LEAST_MASS)
            ranked = [
                each
                for each in sorted(spellings.items(), key=itemgetter(1), reverse=True)[
                    :ALTERNATIVES
                ]
                if not (raw and loses_word(token, fold(each[0][0]), batch.resources))
            ]
            if not ranked or proposals[position]:  # the latter: the tail of a merge
                continue
            chance = ranked[0][1]
            if chance < self.least_odds * kept or (raw and chance / mass <= self.text_threshold):
                continue
            best, *_ = proposals[position] = [
                Candidate(spelling if raw else spelling.replace(" ", self.joiner), p / mass)
                for (spelling, _), p in ranked
            ]
            if ranked[0][0][1] > 1 and best.confidence > self.threshold:
                proposals[position + 1] = [Candidate("", best.confidence)]
        starts = batch.starts.tolist()
        return [proposals[start : end - 1] for start, end in itertools.pairwise(starts)]
