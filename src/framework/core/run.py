"""The services that the framework gives a learner."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

import numpy as np

from framework.core.results import Table

if TYPE_CHECKING:
    from pytorch_lightning import Callback, LightningModule

Arrays = dict[str, np.ndarray]
Value = TypeVar("Value")


class Run(Protocol):
    """The framework's services to a model in training.

    Attributes:
        seed: The setting `seed`.
        rank: This process's number among those of a distributed run, from 0.
        world_size: How many processes train together.
        device: Where stages train, as torch names it: "cpu", "cuda", "cuda:1" or "mps".
        precision: The setting `trainer.precision`, such as "32-true" or "bf16-mixed".
        needs_trainer: False in an `unrecorded` fit whose stages no callback, `init_from` or
            `trainer` setting would change. A learner may then run their epochs without `fit`.
    """

    seed: int

    @property
    def rank(self) -> int: ...

    @property
    def world_size(self) -> int: ...

    @property
    def device(self) -> str: ...

    @property
    def precision(self) -> str: ...

    @property
    def needs_trainer(self) -> bool: ...

    def fit(
        self,
        module: "LightningModule",
        train: Any,
        val: Any = None,
        *,
        epochs: int,
        collate: Callable[[list[Any]], Any] | None = None,
        batch_size: int | None = None,
        patience: int | None = None,
        monitor: str = "val/f1",
        mode: Literal["min", "max"] | None = None,
        stage: str = "fit",
        callbacks: Sequence["Callback"] = (),
        sharded: bool = False,
    ) -> None:
        """Train `module` with a fresh Trainer, and leave it on the CPU in evaluation mode.

        Args:
            module: What to train. All that it logs becomes a curve.
            train: A list of items, a DataLoader, or a LightningDataModule.
            val: A list of items or a DataLoader, unless `train` is a LightningDataModule.
            epochs: At most this many. `trainer.max_epochs` may lower it, even to 0: the module
                then only takes the weights of `init_from`.
            collate: Turns a list of items into a batch. By default, torch's `default_collate`.
            batch_size: For lists of items. Without it, all items make one batch.
            patience: Stop after this many epochs without a better `monitor`, and keep the
                weights of the best validation.
            monitor: The name of a metric that `module` logs.
            mode: Whether `monitor` should fall or rise. By default a name that ends in `loss` or
                `error` should fall, and any other rise.
            stage: A name for the stage's curves and checkpoints, used once in a run.
            callbacks: Lightning callbacks for this stage, beside those of the config.
            sharded: The data is this process's own share already, and isn't dealt out again.
                Every process must then have equally many batches.
        """

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        """Add `metrics` at `step` to the curves of a `stage` that another library trains."""

    def record(self, **settings: Any) -> None:
        """Report `settings` that were chosen from the data, or facts such as an encoder's revision.

        They reach the run's folder, the saved model and the loggers, so they must be JSON and hold
        none of the data's text. Name each as the config does. A later value replaces an earlier.
        """

    def inherit(
        self, name: str, value: Value, merge: Callable[[Value, Value], Value] | None = None
    ) -> Value:
        """`value`, or under `init_from` what the earlier run passed for `name`.

        It is for JSON that gives the weights their meaning, such as an alphabet or the order of
        the labels. Checkpoints keep it. With `merge`, the result is `merge(earlier, value)`.
        """

    def starts_trained(self, stage: str) -> bool:
        """Whether `init_from` has weights for `stage`, so that pre-training it is pointless."""

    def on_cpu(self, what: str) -> "Run":
        """This run on the CPU in 32 bits, for `what` needs that. The user is told so once."""

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`, which folds and a sweep's jobs share if their `key` is equal."""

    def show(self, table: Table) -> None:
        """Print `table`, and put it in the report."""

    def attach(self, name: str, columns: list[str], rows: list[list[Any]]) -> None:
        """Save a table of `columns` and `rows` as the file `name` in the run's folder, if any.

        It may hold the data's text, since it goes to no logger and isn't part of the model.
        """

    def scope(self, name: str) -> "Run":
        """This run, for a learner inside another: its stages and records start with `name`."""

    def unrecorded(self, name: str) -> "Run":
        """This run for an auxiliary fit called `name`: it leaves no curves, files or records."""

    def gather(self, value: Any) -> list[Any]:
        """Every process's `value`, in order of rank. All processes must call it together."""
