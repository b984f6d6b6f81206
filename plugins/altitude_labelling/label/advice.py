"""What the model makes of the labels so far: what to ask next, what to doubt, how good it is."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_labelling.label.features import Features, Vectors, blocks
from altitude_labelling.label.pool import Item, Labels
from altitude_labelling.label.ridge import Floats, Indicators, Ridge, Scores
from altitude_labelling.label.store import Notes
from framework import Document, indicator_matrix, representatives

if TYPE_CHECKING:
    from altitude_embedding import Encoder

# The model picks among a random sample of the pool, so a round costs the same for any pool.
CANDIDATES = 4_000
# It is drawn again once this share of it is labelled or skipped.
SPENT_SHARE = 0.25
# The next texts are the most typical among so many of the most uncertain.
SHORTLIST = 1_000
MAX_EXAMPLES = 3_000  # the model's cost is their cube
MAX_SKIPPED = 500
QUEUE = 20
SUGGESTIONS = 4
CURVE_POINTS = 8


class Suggestion(NamedTuple):
    """The `labels` that the model would give a text, and the `likeliest` classes, best first."""

    labels: Labels
    likeliest: Labels


class Score(NamedTuple):
    """After `examples` labels, the model was `right` on so many of the `total` scoring texts."""

    examples: int
    right: int
    total: int


@dataclass(frozen=True)
class Advice:
    """The outcome of one round of learning. Texts go by their ids.

    Attributes:
        queue: The texts to ask about, best first, each with a suggestion if there is one yet.
        doubts: How far the model disagrees with each training text's labels, and its own for it.
        curve: The scores of models of more and more of the labels. The last has all.
    """

    queue: dict[str, Suggestion | None] = field(default_factory=dict)
    doubts: dict[str, tuple[float, Labels]] = field(default_factory=dict)
    curve: list[Score] = field(default_factory=list)


class Adviser:
    """Learns from the labels of `items`, which are in random order, with any `encoder`."""

    def __init__(self, items: Sequence[Item], encoder: "Encoder | None" = None) -> None:
        self._items = items
        self._candidates = self._sample(set())
        typical = self._candidates or items
        self._features = Features([item.text for item in typical], encoder)
        self._candidate_vectors = self._vectors(typical)

    def advise(self, labelled: Mapping[str, Item], notes: Notes) -> Advice:
        """One round of learning from the `labelled` items, in the order of their labelling."""
        training = [item for item in labelled.values() if not item.is_held_out]
        in_use = set(sorted(item.id for item in training)[:MAX_EXAMPLES])
        learned = [item for item in training if item.id in in_use]
        model = _Model(self._features, learned, notes) if len(notes.classes) > 1 else None
        queue = self._queue(labelled.keys() | notes.skipped, notes, learned, model)
        if model is None:
            return Advice(queue)
        doubts = model.doubts(learned, model.ridge.held_out_scores[len(notes.classes) :])
        for block in blocks([item for item in training if item.id not in in_use]):
            doubts |= model.doubts(block, model.ridge.scores(self._vectors(block)))
        scoring = [item for item in labelled.values() if item.is_held_out][:MAX_EXAMPLES]
        curve = model.curve(self._vectors(scoring), scoring) if scoring and learned else []
        return Advice(queue, doubts, curve)

    def _queue(
        self, done: set[str], notes: Notes, learned: list[Item], model: "_Model | None"
    ) -> dict[str, Suggestion | None]:
        is_open = self._open_candidates(done)
        if not is_open.any():
            return {}
        vectors = self._candidate_vectors
        if model:
            similarities = vectors @ model.vectors.T
            scores = model.ridge.scores_at(similarities)
            weights, to_labelled = model.need(scores), similarities[:, len(notes.classes) :]
        else:
            weights = np.ones(len(vectors), np.float32)
            to_labelled = vectors @ self._vectors(learned).T if learned else vectors[:, :0]
        # A text like a skipped one would be skipped too.
        recent = set(notes.skipped[-MAX_SKIPPED:])
        skipped = vectors[[item.id in recent for item in self._candidates]]
        weights *= 1 - (vectors @ skipped.T).max(axis=1, initial=0).clip(max=1) ** 2

        ranked = np.argsort(-weights, kind="stable")
        shortlist = ranked[is_open[ranked]][:SHORTLIST]
        coverage = to_labelled[shortlist].max(axis=1, initial=0)
        chosen = shortlist[_typical(vectors[shortlist], weights[shortlist], coverage)]
        ids = [self._candidates[position].id for position in chosen]
        if model is None or np.count_nonzero(model.counts) < 2:
            return dict.fromkeys(ids)
        return dict(zip(ids, model.suggestions(scores[chosen]), strict=True))

    def _open_candidates(self, done: set[str]) -> NDArray[np.bool_]:
        """Whether each candidate is still to be had. They are drawn again when many aren't."""
        is_open = np.array([item.id not in done for item in self._candidates], bool)
        spent = is_open.sum() <= (1 - SPENT_SHARE) * len(is_open)
        if spent and (sample := self._sample(done)):
            self._candidates, self._candidate_vectors = sample, self._vectors(sample)
            return np.ones(len(sample), bool)
        return is_open

    def _sample(self, done: set[str]) -> list[Item]:
        remaining = (item for item in self._items if not (item.is_held_out or item.id in done))
        return list(itertools.islice(remaining, CANDIDATES))

    def _vectors(self, items: Sequence[Item]) -> Vectors:
        return self._features([item.text for item in items])


def _typical(vectors: Vectors, weights: Floats, coverage: Floats) -> list[int]:
    """The texts that resemble many heavy others more than any labelled text does, best first.

    `coverage` is each text's similarity to the nearest labelled one.
    """
    gains = np.maximum(vectors @ vectors.T - coverage, 0)
    np.fill_diagonal(gains, 0)  # so that junk which resembles nothing but itself is worth nothing
    return representatives(gains, weights, QUEUE)


class _Model:
    """A ridge model of `examples`, in which each class's name and description is one more."""

    def __init__(self, features: Features, examples: Sequence[Item], notes: Notes) -> None:
        self._classes, self._multilabel = list(notes.classes), notes.multilabel
        described = [f"{name.replace('_', ' ')} {text}" for name, text in notes.classes.items()]
        self.vectors = features([*described, *(item.text for item in examples)])
        given = self._indicators(examples)
        self.counts = np.asarray(given.sum(axis=0), np.float32)
        self._truth = np.vstack([np.eye(len(described), dtype=bool), given])
        self.ridge = Ridge(self.vectors, self._truth, self._multilabel)

    def need(self, scores: Scores) -> Floats:
        """How much there is to learn from texts: more if they seem of a class with few examples."""
        counts = self.counts[scores.argmax(axis=1)]
        need = self.ridge.uncertainty(scores) ** 2 / np.sqrt(1 + counts)
        return np.where(counts > 0, need, np.float32(1))

    def suggestions(self, scores: Scores) -> list[Suggestion]:
        ranked = np.argsort(-scores, axis=1)[:, :SUGGESTIONS]
        likeliest = (tuple(self._classes[i] for i in row) for row in ranked)
        return list(map(Suggestion, self._decided(scores), likeliest))

    def doubts(self, items: Sequence[Item], scores: Scores) -> dict[str, tuple[float, Labels]]:
        """The doubts about `items`, from `scores` that didn't learn from them."""
        suspicion = self.ridge.suspicion(scores, self._indicators(items)).tolist()
        found = zip(items, suspicion, self._decided(scores), strict=True)
        return {item.id: (doubt, labels) for item, doubt, labels in found}

    def curve(self, vectors: Vectors, scoring: Sequence[Item]) -> list[Score]:
        """How many of the `scoring` texts get exactly their labels, as the examples grow."""
        truth, names = self._indicators(scoring), len(self._classes)
        total, curve = len(self.vectors) - names, []
        for size in np.unique(np.ceil(np.linspace(0, total, CURVE_POINTS + 1)[1:]).astype(int)):
            first = slice(names + size)
            ridge = Ridge(self.vectors[first], self._truth[first], self._multilabel)
            right = (ridge.decide(ridge.scores(vectors)) == truth).all(axis=1)
            curve.append(Score(int(size), int(right.sum()), len(right)))
        return curve

    def _decided(self, scores: Scores) -> list[Labels]:
        return [tuple(itertools.compress(self._classes, row)) for row in self.ridge.decide(scores)]

    def _indicators(self, items: Sequence[Item]) -> Indicators:
        documents = [Document(item.text, item.labels or ()) for item in items]
        return indicator_matrix(documents, self._classes)
