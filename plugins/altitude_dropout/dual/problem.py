"""The default method: the expected squared hinge loss under dropout, by dual coordinate ascent.

Each score, with labels y = ±1, minimizes  Σᵢ cᵢ·E ½(1 − yᵢ·s̃ᵢ)₊² + ½ Σⱼ λⱼwⱼ².  The thinned score s̃
is rescaled, so its mean is the whole text's score s = w·x + b, and its variance is
v = δ/(1 − δ)·Σⱼ wⱼ²·Vⱼ, where Vⱼ is xⱼ for binomial noise on counts and else xⱼ².

s̃ is taken as uniform on s ± r, with r² = 3v. A Gaussian is nearer the truth, but this has a closed
form, and a document beyond the margin by r costs exactly nothing, as in an SVM. For the shortfall
u = 1 − y·s, and the share t = clip((u + r) / 2r, 0, 1) of thinnings that fall short,

    L = (u + r)³ / 12r,    ∂L/∂u = r·t²,    2·∂L/∂v = t²(3 − 2t) = a,    the document's "activity",

and from u = r on, L = ½(u² + v). Setting the gradient to 0 gives, with αᵢ = yᵢ·cᵢ·∂L/∂u,

    wⱼ = Σᵢ αᵢxᵢⱼ / (λⱼ + δ/(1 − δ)·Σᵢ cᵢaᵢVᵢⱼ).

So dropout is an L2 penalty that grows with a feature's use in hard documents (Wager, Wang and
Liang, 2013). An epoch fixes that penalty, and takes one exact step on each αᵢ (Hsieh et al., 2008).
Four are usually enough. All that lasts between epochs is α and a, for each document and score: the
weights are made anew from them, for sixteen scores at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from altitude_dropout.corpus import Corpus, Solution
from altitude_dropout.dual import kernels
from altitude_dropout.dual.kernels import FULLY_ACTIVE
from altitude_dropout.simd.blocks import Blocks
from altitude_dropout.text.kernels import Floats, Ints
from framework import compiled

Result = TypeVar("Result")

MAX_DENSE_WEIGHTS = 20_000_000
KEPT_WEIGHTS = 16_000_000  # of a larger model, as a sparse matrix
SAMPLED_FEATURES = 20_000  # to find where to cut
WHOLE_SHARE = (
    0.6  # of those kept go to the most frequent features, as whole rows, which predict faster
)
FULL_EPOCHS = 3  # after the first, one epoch in so many visits all documents
INTERCEPT_EASE = 0.15  # the inverse of the intercept's penalty, which draws it to the label's mean
LOGIT_SCALE = 4.0  # a margin of 1 is about this much in log odds


class State(NamedTuple):
    """Where the solver stands. Each array has shape (blocks, documents, lanes).

    Attributes:
        duals: α.
        activities: Those that set the weights' penalties.
        measured: The activities that the latest epoch met, for the next to use.
    """

    duals: Floats
    activities: Ints
    measured: Ints


@dataclass(eq=False)
class Problem:
    """What is to be minimized, and the operations on one block of its scores.

    Attributes:
        corpus: The documents.
        dropout_rate: δ.
        tolerance: Stop when an epoch moves α by less than this share of its norm.
        noise: "binomial" or "blankout".
        penalties: λ, shape (features,). An infinite one leaves its feature out.
        document_costs: Shape (documents,).
        positive_costs: By how much more a document counts for its own class, shape (scores,).
        score_factors: Each trained score is multiplied by its entry of these,
        score_offsets: and then moved by its entry of these.
        allowed: If given, a sparse matrix whose entries are the only weights that may be used.
    """

    corpus: Corpus
    dropout_rate: float
    tolerance: float
    noise: str
    penalties: Floats
    document_costs: Floats
    positive_costs: Floats
    score_factors: NDArray[Any]
    score_offsets: NDArray[Any]
    allowed: scipy.sparse.csc_array | None = None

    def __post_init__(self) -> None:
        corpus, rows = self.corpus, self.corpus.train_rows
        self.blocks = Blocks(len(self.penalties), corpus.targets.shape[1], corpus.shard.size > 1)
        self.own_rows = rows[corpus.shard.holds(rows)]
        self.costs = np.zeros((len(corpus.texts), 1), np.float32)
        self.costs[rows, 0] = self.document_costs[rows]
        importances = corpus.importances[rows]
        self.priors = 2 * (importances @ corpus.targets[rows]) / importances.sum() - 1
        values, rate = corpus.matrix.values, self.dropout_rate
        thins_counts = self.noise == "binomial" and corpus.featurizer.features.counts is True
        self.spreads = np.float32(rate / (1 - rate)) * (values if thins_counts else values**2)

    def start(self) -> State:
        """No weights. Scores start at their label's mean, so only the rarer side is active."""
        active = (self.corpus.targets != (self.priors > 0)) | (np.abs(self.priors) < 0.5)
        blocks = [self.blocks.columns(active, block, np.uint8) for block in self.blocks.numbers]
        activities = np.stack(blocks) * np.uint8(FULLY_ACTIVE)
        return State(np.zeros(activities.shape, np.float32), activities, activities.copy())

    def epoch(self, state: State, seed: int, number: int) -> tuple[float, float, Floats]:
        """Step once on each of this process's documents, changing `state`.

        Their order follows from the `seed` and the epoch's `number`.

        Returns:
            The mean loss, how far α moved as a share of its norm, and the `scored_rows`' scores.
        """
        corpus, shard, scored = self.corpus, self.corpus.shard, self.corpus.scored_rows
        matrix, own_scored = tuple(corpus.matrix), scored[shard.holds(scored)]
        order = np.random.default_rng([seed, number]).permutation(self.own_rows)
        state.activities[:] = state.measured
        # Documents beyond the margin mostly stay there, so later epochs seldom look at them again.
        shrinks = number > 0 and number % FULL_EPOCHS != 1

        def swept(block: int, table: Floats, costs: Floats) -> tuple[Any, Floats]:
            duals = state.duals[block]
            rows = order[state.activities[block].any(axis=1)[order]] if shrinks else order
            sums = compiled(kernels.sweep)(
                matrix=matrix,
                spreads=self.spreads,
                rows=rows,
                stride=shard.size,
                factors=corpus.factors[:, 0],
                costs=costs,
                margins=self._margins(block),
                duals=duals,
                activities=state.measured[block],
                table=table,
                intercepts=self._intercepts(block, duals),
                intercept_ease=INTERCEPT_EASE,
                negligible=self.tolerance / 8,
                lanes=self.blocks.lanes,
            )
            if shard.size > 1:
                for array in (duals, state.measured[block]):
                    shard.share(array)
                # Each process has moved its weights `size` times too far.
                np.divide(shard.summed(table), shard.size, out=table)
            own = compiled(kernels.product)(
                matrix, own_scored, shard.size, table, self.blocks.lanes
            )
            found = shard.assembled(own, scored)
            return sums, found * corpus.factors[scored] + self._intercepts(block, duals)

        sums, scores = zip(*self._each_block(state, swept), strict=True)
        loss, moved, size = shard.summed(np.sum(sums, axis=0)).tolist()
        change = (moved / size) ** 0.5 if size else 0.0
        return loss / len(corpus.train_rows), change, self._log_odds(np.hstack(scores))

    def solution(self, state: State) -> Solution:
        """The weights and intercepts that `state` stands for, scaled to about log odds."""
        features, scores = len(self.penalties), self.blocks.scores
        share = KEPT_WEIGHTS / (features * scores)
        factors = (LOGIT_SCALE * self.score_factors * np.ones(scores)).astype(np.float32)
        is_dense = features * scores <= MAX_DENSE_WEIGHTS
        dense = np.empty((features if is_dense else 0, scores), np.float32)

        def weights_of(block: int, table: Floats, _: Floats) -> Any:
            span = self.blocks.span(block)
            own = slice(span.start, span.stop)
            if is_dense:
                return compiled(kernels.copy_weights)(table, factors[own], dense, span.start)
            part = _strongest(table, len(span), self.corpus.usage.frequencies, share)
            part.data *= factors[own][part.indices]
            return part

        parts = list(self._each_block(state, weights_of))
        self.blocks.free()
        weights = dense if is_dense else scipy.sparse.hstack(parts, format="csr")
        intercepts = np.hstack([self._intercepts(*each) for each in enumerate(state.duals)])
        return Solution(weights, self._log_odds(intercepts), state)

    def _each_block(
        self, state: State, function: Callable[[int, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """Yield `function(block, table, costs)` for each block, with the weights of `state`."""
        corpus, shard, blocks = self.corpus, self.corpus.shard, self.blocks

        def with_weights(block: int, table: Floats) -> Result:
            costs, duals = self._costs(block), state.duals[block] * corpus.factors
            curvatures = np.abs(costs) * state.activities[block] * corpus.factors**2 / FULLY_ACTIVE
            compiled(kernels.add_up)(
                tuple(corpus.matrix),
                self.spreads,
                self.own_rows,
                shard.size,
                duals,
                curvatures,
                table,
                blocks.lanes,
            )
            compiled(kernels.solve_weights)(shard.summed(table), self.penalties, blocks.lanes)
            if self.allowed is not None:
                span = blocks.span(block)
                allowed = self.allowed[:, span.start : span.stop].toarray()
                table.reshape(-1, 2, blocks.width)[..., : len(span)] *= allowed[:, None]
            return function(block, table, costs)

        return blocks.map(with_weights)

    def _costs(self, block: int) -> Floats:
        """y·c, shape (documents, lanes)."""
        positive = self.blocks.columns(self.positive_costs[None], block)
        negative = -np.sign(positive)  # 0 in the lanes that no score fills
        targets = self.blocks.columns(self.corpus.targets, block, bool)
        return np.asarray(np.where(targets, positive, negative) * self.costs)

    def _margins(self, block: int) -> Floats:
        """1, but a teacher's probability p asks for a score of only 2p − 1."""
        margins = np.ones((len(self.costs), self.blocks.width), np.float32)
        if len(taught := self.corpus.taught[:, -self.blocks.scores :]):
            scores = 2 * self.blocks.columns(taught, block) - 1
            targets = self.blocks.columns(self.corpus.targets[-len(taught) :], block, bool)
            margins[-len(taught) :] = np.where(targets, scores, -scores)
        return margins

    def _log_odds(self, scores: Floats) -> Floats:
        """`scores`, less the spare lanes, corrected and scaled as the finished model's are."""
        corrected = scores[..., : self.blocks.scores] * self.score_factors + self.score_offsets
        return np.asarray(LOGIT_SCALE * corrected)

    def _intercepts(self, block: int, duals: Floats) -> Floats:
        sums = np.ones(len(duals), np.float32) @ duals
        return np.asarray(self.blocks.columns(self.priors[None], block)[0] + INTERCEPT_EASE * sums)


def _strongest(table: Floats, scores: int, frequencies: Floats, share: float) -> Any:
    """About `share` of a block's weights, as a CSR array: those with the largest w²·frequency."""
    whole = int(WHOLE_SHARE * share * len(frequencies))  # the columns are sorted by frequency
    step = max(1, len(frequencies) // SAMPLED_FEATURES)
    energies = table[2 * whole :: 2 * step, :scores] ** 2 * frequencies[whole::step, None]
    share_of_rest = (share * len(frequencies) - whole) / (len(frequencies) - whole)
    cutoff = float(np.quantile(energies, 1 - share_of_rest))
    parts = compiled(kernels.strong_weights)(table, scores, frequencies, cutoff, whole)
    return scipy.sparse.csr_array(parts, shape=(len(frequencies), scores))
