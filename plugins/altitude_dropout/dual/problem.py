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
Five are usually enough. All that lasts between epochs is α and a, for each document and score: the
weights are made anew from them, for sixteen scores at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from altitude_dropout.compiling import compiled
from altitude_dropout.corpus import Corpus
from altitude_dropout.dual import kernels as dual_kernels
from altitude_dropout.dual.kernels import FULLY_ACTIVE
from altitude_dropout.simd.blocks import Blocks
from altitude_dropout.text.kernels import Floats, Ints

Result = TypeVar("Result")

MAX_WEIGHTS = 10_000_000  # a model with more keeps about this many, as a sparse matrix
SAMPLED_FEATURES = 20_000  # to find where to cut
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
        rows: Those to learn from.
        dropout_rate: δ.
        tolerance: Stop when an epoch moves α by less than this share of its norm.
        noise: "binomial" or "blankout".
        penalties: λ, shape (features,). An infinite one leaves its feature out.
        document_costs: Shape (documents,).
        positive_costs: By how much more a document counts for its own class, shape (scores,).
        allowed: If given, a sparse matrix whose entries are the only weights that may be used.
    """

    corpus: Corpus
    rows: Ints
    dropout_rate: float
    tolerance: float
    noise: str
    penalties: Floats
    document_costs: Floats
    positive_costs: Floats
    allowed: scipy.sparse.csc_array | None = None

    def __post_init__(self) -> None:
        corpus = self.corpus
        self.blocks = Blocks(len(self.penalties), corpus.targets.shape[1], corpus.shard.size > 1)
        self.own_rows = self.rows[corpus.shard.holds(self.rows)]
        self.costs = np.zeros((len(corpus.texts), 1), np.float32)
        self.costs[self.rows, 0] = self.document_costs[self.rows]
        self.priors = 2 * corpus.targets[self.rows].mean(axis=0, dtype=np.float32) - 1
        values, rate = corpus.matrix.values, self.dropout_rate
        thins_counts = self.noise == "binomial" and corpus.featurizer.features.counts is True
        self.spreads = np.float32(rate / (1 - rate)) * (values if thins_counts else values**2)

    def start(self) -> State:
        """No weights. Scores start at their label's mean, so only the rarer side is active."""
        active = (self.corpus.targets != (self.priors > 0)) | (np.abs(self.priors) < 0.5)
        blocks = [self.blocks.columns(active, block, np.uint8) for block in self.blocks.numbers]
        activities = np.stack(blocks) * np.uint8(FULLY_ACTIVE)
        return State(np.zeros(activities.shape, np.float32), activities, activities.copy())

    def epoch(self, state: State, order: Ints, watched: Ints) -> tuple[float, float, Floats]:
        """Step once on each of this process's documents in `order`, changing `state`.

        Returns:
            The mean loss, how far α moved as a share of its norm, and the scores of `watched`.
        """
        corpus, shard = self.corpus, self.corpus.shard
        matrix, own_watched = tuple(corpus.matrix), watched[shard.holds(watched)]
        state.activities[:] = state.measured

        def swept(block: int, table: Floats, costs: Floats) -> tuple[Any, Floats]:
            duals = state.duals[block]
            sums = compiled(dual_kernels.sweep)(
                matrix=matrix,
                spreads=self.spreads,
                rows=order,
                stride=shard.size,
                factors=corpus.factors[:, 0],
                costs=costs,
                margins=self._margins(block),
                duals=duals,
                activities=state.measured[block],
                table=table,
                intercepts=self._intercepts(block, duals),
                intercept_ease=INTERCEPT_EASE,
                negligible=self.tolerance / 4,
                lanes=self.blocks.lanes,
            )
            if shard.size > 1:
                for array in (duals, state.measured[block]):
                    shard.share(array)
                if len(watched):  # each process has moved its weights `size` times too far
                    np.divide(shard.summed(table), shard.size, out=table)
            product = compiled(dual_kernels.product)
            found = shard.assembled(
                product(matrix, own_watched, shard.size, table, self.blocks.lanes), watched
            )
            return sums, found * corpus.factors[watched] + self._intercepts(block, duals)

        sums, scores = zip(*self._each_block(state, swept), strict=True)
        loss, moved, size = shard.summed(np.sum(sums, axis=0)).tolist()
        change = (moved / size) ** 0.5 if size else 0.0
        return (
            loss / len(self.rows),
            change,
            LOGIT_SCALE * np.hstack(scores)[:, : self.blocks.scores],
        )

    def rule(self, state: State, frequencies: Floats) -> tuple[Any, Floats]:
        """The weights and intercepts that `state` stands for, scaled to about log odds.

        Of too many weights, those stay that add most to the scores, given the features' document
        `frequencies`.
        """
        share = MAX_WEIGHTS / (len(self.penalties) * self.blocks.scores)

        def weights_of(block: int, table: Floats, _: Floats) -> Any:
            scores = len(self.blocks.span(block))
            if share < 1:
                return _strongest(table, scores, frequencies, share)
            return table[::2, :scores].copy()

        parts = list(self._each_block(state, weights_of))
        self.blocks.free()
        weights = scipy.sparse.hstack(parts, format="csr") if share < 1 else np.hstack(parts)
        weights *= np.float32(LOGIT_SCALE)
        intercepts = np.hstack([self._intercepts(*each) for each in enumerate(state.duals)])
        return weights, LOGIT_SCALE * intercepts[: self.blocks.scores]

    def _each_block(
        self, state: State, function: Callable[[int, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """Yield `function(block, table, costs)` for each block, with the weights of `state`."""
        corpus, shard, blocks = self.corpus, self.corpus.shard, self.blocks

        def with_weights(block: int, table: Floats) -> Result:
            costs, duals = self._costs(block), state.duals[block] * corpus.factors
            curvatures = np.abs(costs) * state.activities[block] * corpus.factors**2 / FULLY_ACTIVE
            compiled(dual_kernels.add_up)(
                tuple(corpus.matrix),
                self.spreads,
                self.own_rows,
                shard.size,
                duals,
                curvatures,
                table,
                blocks.lanes,
            )
            compiled(dual_kernels.solve_weights)(shard.summed(table), self.penalties, blocks.lanes)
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
        if (taught := self.corpus.soft_targets) is not None:
            scores = 2 * self.blocks.columns(taught, block) - 1
            targets = self.blocks.columns(self.corpus.targets[-len(taught) :], block, bool)
            margins[-len(taught) :] = np.where(targets, scores, -scores)
        return margins

    def _intercepts(self, block: int, duals: Floats) -> Floats:
        sums = np.ones(len(duals), np.float32) @ duals
        return np.asarray(self.blocks.columns(self.priors[None], block)[0] + INTERCEPT_EASE * sums)


def _strongest(table: Floats, scores: int, frequencies: Floats, share: float) -> Any:
    """About `share` of a block's weights, as a CSR array: those with the largest w²·frequency."""
    step = max(1, len(frequencies) // SAMPLED_FEATURES)
    energies = table[:: 2 * step, :scores] ** 2 * frequencies[::step, None]
    cutoff = float(np.quantile(energies, 1 - share))
    parts = compiled(dual_kernels.strong_weights)(table, scores, frequencies, cutoff)
    return scipy.sparse.csr_array(parts, shape=(len(frequencies), scores))


class DualModule(LightningModule):
    """An epoch is one step, whose batch is the numbers of all documents. It runs on the CPU.

    Args:
        problem: What to minimize.
        start: The state to start from.
        seed: For the documents' order.
        watched: The validation documents, if any.
        judge: Gives the F1 of their scores.
    """

    def __init__(
        self,
        problem: Problem,
        start: State,
        seed: int,
        watched: Ints,
        judge: Callable[[Floats], float],
    ) -> None:
        super().__init__()
        self.problem, self.seed = problem, seed
        self.watched, self.judge = watched, judge
        self.automatic_optimization = False
        for name, array in start._asdict().items():
            self.register_buffer(name, torch.from_numpy(array))
        # Lightning counts steps through an optimizer, and both that and DDP want a parameter.
        self.placeholder = torch.nn.Parameter(torch.zeros(1))

    def state(self) -> State:
        """The buffers as NumPy arrays, which share their memory where they can."""
        duals, *activities = (self.get_buffer(name).cpu() for name in State._fields)
        return State(duals.float().numpy(), *(each.numpy() for each in activities))

    def training_step(self, rows: Ints) -> None:
        order = np.random.default_rng([self.seed, self.current_epoch]).permutation(rows)
        state = self.state()
        loss, change, self.scores = self.problem.epoch(state, order, self.watched)
        for name, array in state._asdict().items():
            self.get_buffer(name).copy_(torch.from_numpy(array))
        self.optimizers().step()  # type: ignore[union-attr]
        self.log_dict({"train/loss": loss, "train/change": change}, batch_size=1)
        self.trainer.should_stop |= change < self.problem.tolerance

    def validation_step(self, _: Any) -> None:
        if not self.trainer.sanity_checking:
            self.log("val/f1", self.judge(self.scores), batch_size=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _ExactSteps([self.placeholder], {"lr": 1.0})


class _ExactSteps(torch.optim.Optimizer):
    """The kernels take whole, exact steps, so nothing is left for the optimizer to do."""

    def step(self, closure: Callable[[], Tensor] | None = None) -> Any:  # type: ignore[override]
        return closure and closure()
