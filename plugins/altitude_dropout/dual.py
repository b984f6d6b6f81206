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
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from pytorch_lightning import LightningModule
from torch import Tensor

from altitude_dropout import dual_kernels
from altitude_dropout.compiling import compiled
from altitude_dropout.corpus import Corpus
from altitude_dropout.dual_kernels import FULLY_ACTIVE
from altitude_dropout.kernels import Floats, Ints
from framework import thread_map

Result = TypeVar("Result")

WIDTHS = (1, 4, 16)  # of a block. Each is compiled apart, and 16 floats fill a cache line
MAX_WEIGHTS = 10_000_000  # a model with more keeps only this many, as a sparse matrix
INTERCEPT_EASE = 0.15  # the inverse of the intercept's penalty, which draws it to the label's mean
LOGIT_SCALE = 4.0  # a margin of 1 is about this much in log odds


def block_width(scores: int) -> int:
    """How many of `scores` are solved together."""
    return next((width for width in WIDTHS if width >= scores), WIDTHS[-1])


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
        noise: "binomial" or "blankout".
        penalties: λ, shape (features,). An infinite one leaves its feature out.
        document_costs: Shape (documents,).
        positive_costs: By how much more a document counts for its own class, shape (scores,).
        allowed: If given, a sparse matrix whose entries are the only weights that may be used.
    """

    corpus: Corpus
    rows: Ints
    dropout_rate: float
    noise: str
    penalties: Floats
    document_costs: Floats
    positive_costs: Floats
    allowed: scipy.sparse.csc_array | None = None
    _spare_tables: SimpleQueue[Floats] = field(default_factory=SimpleQueue)

    def __post_init__(self) -> None:
        corpus = self.corpus
        self.scores = corpus.targets.shape[1]
        self.width = block_width(self.scores)
        self.lanes = (0,) * self.width
        self.blocks = range(-(-self.scores // self.width))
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
        blocks = [self._lanes_of(active, block, np.uint8) for block in self.blocks]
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
            duals, margins = state.duals[block], self._margins(block)
            sums = compiled(dual_kernels.sweep)(
                *(matrix, self.spreads, order, shard.size, corpus.factors[:, 0], costs, margins),
                *(duals, state.measured[block], table, self._intercepts(block, duals)),
                *(INTERCEPT_EASE, self.lanes),
            )
            if shard.size > 1:
                for array in (duals, state.measured[block]):
                    shard.share(array)
                if len(watched):  # each process has moved its weights `size` times too far
                    np.divide(shard.summed(table), shard.size, out=table)
            product = compiled(dual_kernels.product)
            found = shard.assembled(
                product(matrix, own_watched, shard.size, table, self.lanes), watched
            )
            return sums, found * corpus.factors[watched] + self._intercepts(block, duals)

        sums, scores = zip(*self._each_block(state, swept), strict=True)
        loss, moved, size = shard.summed(np.sum(sums, axis=0)).tolist()
        change = (moved / size) ** 0.5 if size else 0.0
        return loss / len(self.rows), change, LOGIT_SCALE * np.hstack(scores)[:, : self.scores]

    def rule(self, state: State, frequencies: Floats) -> tuple[Any, Floats]:
        """The weights and intercepts that `state` stands for, scaled to about log odds.

        Of too many weights, those stay that add most to the scores, given the features' document
        `frequencies`.
        """
        sparse = len(self.penalties) * self.scores > MAX_WEIGHTS

        def weights_of(block: int, table: Floats, _: Floats) -> Any:
            weights = LOGIT_SCALE * table[::2, : self.scores - block * self.width]
            if not sparse:
                return weights
            return strongest(weights, frequencies, MAX_WEIGHTS * weights.shape[1] // self.scores)

        parts = list(self._each_block(state, weights_of))
        weights = scipy.sparse.hstack(parts, format="csr") if sparse else np.hstack(parts)
        intercepts = np.hstack([self._intercepts(*each) for each in enumerate(state.duals)])
        return weights, LOGIT_SCALE * intercepts[: self.scores]

    def _each_block(
        self, state: State, function: Callable[[int, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """Yield `function(block, table, costs)` for each block, with the weights of `state`."""
        corpus, shard = self.corpus, self.corpus.shard

        def with_table(block: int) -> Result:
            table, costs = self._blank_table(), self._costs(block)
            duals = state.duals[block] * corpus.factors
            curvatures = np.abs(costs) * state.activities[block] * corpus.factors**2 / FULLY_ACTIVE
            compiled(dual_kernels.add_up)(
                *(tuple(corpus.matrix), self.spreads, self.own_rows, shard.size),
                *(duals, curvatures, table, self.lanes),
            )
            compiled(dual_kernels.solve_weights)(shard.summed(table), self.penalties, self.lanes)
            if self.allowed is not None:
                allowed = self.allowed[:, block * self.width : (block + 1) * self.width].toarray()
                table.reshape(-1, 2, self.width)[..., : allowed.shape[1]] *= allowed[:, None]
            result = function(block, table, costs)
            self._spare_tables.put(table)
            return result

        # Processes must exchange their blocks in one order.
        alone = shard.size == 1 and len(self.blocks) > 1
        return thread_map(with_table, self.blocks) if alone else map(with_table, self.blocks)

    def _blank_table(self) -> Floats:
        try:
            table = self._spare_tables.get_nowait()
        except Empty:  # torch aligns an array with the cache's lines, as NumPy doesn't
            shape = (2 * len(self.penalties), self.width)
            table = torch.empty(shape, dtype=torch.float32, device="cpu").numpy()
        table.fill(0)
        return table

    def _costs(self, block: int) -> Floats:
        """y·c, shape (documents, lanes)."""
        positive = self._lanes_of(self.positive_costs[None], block)
        negative = -np.sign(positive)  # 0 in the lanes that no score fills
        targets = self._lanes_of(self.corpus.targets, block, bool)
        return np.asarray(np.where(targets, positive, negative) * self.costs)

    def _margins(self, block: int) -> Floats:
        """1, but a teacher's probability p asks for a score of only 2p − 1."""
        margins = np.ones((len(self.costs), self.width), np.float32)
        if (taught := self.corpus.soft_targets) is not None:
            scores = 2 * self._lanes_of(taught, block) - 1
            targets = self._lanes_of(self.corpus.targets[-len(taught) :], block, bool)
            margins[-len(taught) :] = np.where(targets, scores, -scores)
        return margins

    def _intercepts(self, block: int, duals: Floats) -> Floats:
        sums = np.ones(len(duals), np.float32) @ duals
        return np.asarray(self._lanes_of(self.priors[None], block)[0] + INTERCEPT_EASE * sums)

    def _lanes_of(self, array: NDArray[Any], block: int, dtype: Any = np.float32) -> NDArray[Any]:
        """A block's columns of `array`, padded with zeros."""
        columns = array[:, block * self.width : (block + 1) * self.width]
        lanes = np.zeros((len(array), self.width), dtype)
        lanes[:, : columns.shape[1]] = columns
        return lanes


def strongest(weights: Floats, frequencies: Floats, most: int) -> scipy.sparse.csr_array:
    """At most `most` of the dense `weights`: those with the largest w²·`frequencies`."""
    entries = np.flatnonzero(weights != 0).astype(np.int32)
    values = weights.ravel()[entries]
    features, scores = np.divmod(entries, np.int32(weights.shape[1]))
    if len(entries) > most:
        energies = values**2 * frequencies[features]
        kept = np.flatnonzero(energies > np.partition(energies, -most - 1)[-most - 1])
        values, features, scores = values[kept], features[kept], scores[kept]
    return scipy.sparse.csr_array((values, (features, scores)), shape=weights.shape)


class DualModule(LightningModule):
    """An epoch is one step, whose batch is the numbers of all documents. It runs on the CPU.

    Args:
        problem: What to minimize.
        start: The state to start from.
        tolerance: Stop when an epoch moves α by less than this share of its norm.
        seed: For the documents' order.
        watched: The validation documents, if any.
        judge: Gives the F1 of their scores.
    """

    def __init__(
        self,
        problem: Problem,
        start: State,
        tolerance: float,
        seed: int,
        watched: Ints,
        judge: Callable[[Floats], float],
    ) -> None:
        super().__init__()
        self.problem, self.tolerance, self.seed = problem, tolerance, seed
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
        self.trainer.should_stop |= change < self.tolerance

    def validation_step(self, _: Any) -> None:
        if not self.trainer.sanity_checking:
            self.log("val/f1", self.judge(self.scores), batch_size=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _ExactSteps([self.placeholder], {"lr": 1.0})


class _ExactSteps(torch.optim.Optimizer):
    """The kernels take whole, exact steps, so nothing is left for the optimizer to do."""

    def step(self, closure: Callable[[], Tensor] | None = None) -> Any:  # type: ignore[override]
        return closure and closure()
