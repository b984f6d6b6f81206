"""The rows that the trees learn from.

A sentence's features come from the counts of the *other* folds. From its own, every right answer
would look familiar, and the trees would learn to trust what a new sentence never offers.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from altitude_ranker.features import capitals, lexical
from altitude_ranker.features.columns import no_features
from altitude_ranker.features.context import Batch
from altitude_ranker.features.featurizer import CandidateTable, Featurizer
from altitude_ranker.language.counts import steps
from altitude_ranker.training.noise import Example
from altitude_ranker.trees import Forest, Rows
from framework import Sentence


class Fold:
    """Sentences to learn from, with a featurizer that hasn't counted them.

    Args:
        featurizer: It draws on the other folds.
        sentences: The held-out sentences.
        places: The tokens to learn from, as (sentence, position, span).
        weight: That of each in the loss.
    """

    def __init__(
        self,
        featurizer: Featurizer,
        sentences: Sequence[Sentence],
        places: Iterable[tuple[int, int, int]],
        weight: float,
    ) -> None:
        self.featurizer, self.weight = featurizer, weight
        self.batch = Batch([sentence.tokens for sentence in sentences], featurizer.resources)
        starts, fold = self.batch.starts.tolist(), featurizer.resources.word_list.fold
        # By position in the batch: the gold spelling as written, and in lower case with its span.
        self.written, self.answers = {}, {}
        for number, i, span in places:
            position, spelling = starts[number] + i, sentences[number].gold[i]
            if spelling and featurizer.may_change(token := self.batch.folded[position]):
                self.written[position] = spelling
                same = spelling == self.batch.tokens[position]
                self.answers[position] = (token if same else fold(spelling), span)

    @classmethod
    def of_sentences(
        cls, featurizer: Featurizer, sentences: Sequence[Sentence], weight: float = 1.0
    ) -> "Fold":
        """Learns from every token of `sentences`, with this `weight`."""
        places = ((n, i, span) for n, s in enumerate(sentences) for i, span in steps(s))
        return cls(featurizer, sentences, places, weight)

    @classmethod
    def of_examples(
        cls, featurizer: Featurizer, examples: Iterable[Example], weight: float
    ) -> "Fold":
        """Learns from one token in each of `examples`, with this `weight`."""
        examples = list(examples)
        places = ((n, example.position, 1) for n, example in enumerate(examples))
        return cls(featurizer, [example.sentence for example in examples], places, weight)

    @cached_property
    def candidates(self) -> CandidateTable:
        """The candidates at the places to learn from."""
        return self.featurizer.candidates(self.batch, self.answers)

    def gate_rows(self) -> Rows:
        """A row for each token, which is a target if its spelling changes."""
        if not (tokens := [self.batch.folded[position] for position in self.answers]):
            return Rows.alone(no_features(), False, self.weight)
        changes = [
            span == 1 and spelling != token
            for token, (spelling, span) in zip(tokens, self.answers.values(), strict=True)
        ]
        index = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
        table = lexical.of_tokens(list(index), self.featurizer.resources)
        return Rows.alone(table.rows([index[token] for token in tokens]), changes, self.weight)

    def scorer_rows(self) -> Rows:
        """A row for each candidate, which is a target if it is the right one."""
        positions, spellings, table = self.candidates
        targets = [
            spelling == self.answers[position]
            for position, competing in zip(positions, spellings, strict=True)
            for spelling in competing
        ]
        weights = np.full(len(targets), self.weight)
        return Rows(table, np.array(targets, bool), weights, self.candidates.sizes)

    def scores(self, scorer: Forest) -> dict[str, float]:
        """The precision, recall and F1 of the changes of spelling that `scorer` finds likely."""
        table, targets, _, sizes = self.scorer_rows()
        proposed = scorer.probabilities(table, sizes) > 0.5
        proposed[sizes.cumsum() - sizes] = False  # the token itself
        needed = sum(answer != (self.batch.folded[p], 1) for p, answer in self.answers.items())
        correct, made = int((proposed & targets).sum()), int(proposed.sum())
        return {
            "precision": correct / max(made, 1),
            "recall": correct / max(needed, 1),
            "f1": 2 * correct / max(made + needed, 1),
        }

    def capital_rows(self, dotted_i: bool) -> Rows:
        """A row for each way to write a right spelling. `dotted_i`: the capital of i is İ."""
        places = [(position, spelling) for position, (spelling, _) in self.answers.items()]
        options, table = capitals.casings(self.batch, places, dotted_i)
        targets = [
            option == written
            for ways, written in zip(options, self.written.values(), strict=True)
            for option in ways
        ]
        sizes = np.array(list(map(len, options)), np.int64)
        return Rows(table, np.array(targets, bool), np.full(len(targets), self.weight), sizes)
