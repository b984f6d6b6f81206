"""From one split's data to a head: embed its texts, solve for the labels, then add the pool."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from altitude_embedding.encoder.embedder import Embedder
from altitude_embedding.encoder.model import SENTENCE, Vectors
from altitude_embedding.head import names, ridge
from altitude_embedding.head.classifier import KernelClassifier
from altitude_embedding.head.kernel import Floats, Regression
from altitude_embedding.head.ridge import Examples, Kernel
from altitude_embedding.head.self_training import self_trained
from framework import Document, Run, TrainingData, UserError, indicator_matrix

MIN_POOL = 20  # fewer unlabelled texts tell nothing of how the classes lie


class HeadFitter:
    """Fits heads on the vectors of one or more encoders, side by side.

    It outlives a fit, so that the folds of a cross-validation share its vectors.
    """

    def __init__(self, embedders: Sequence[Embedder]) -> None:
        self.embedders = embedders
        self.encoders = [embedder.encoder for embedder in embedders]
        if len({encoder.shape[1] for encoder in self.encoders}) > 1:
            raise UserError("Encoders can stand side by side only if they are equally wide.")
        self.poolings = [encoder.shape[0] for encoder in self.encoders]

    def record(self, run: Run) -> None:
        """Tell `run` which encoders these are."""
        names, revisions = zip(*((each.name, each.revision) for each in self.encoders), strict=True)
        if len(names) == 1:
            run.record(encoder=names[0], revision=revisions[0])
        else:
            run.record(encoder=list(names), revision=list(revisions))

    def vectors(self, texts: Sequence[str], run: Run) -> Vectors:
        """Those of `texts`, which the encoders then remember."""
        if not texts:
            return np.empty((0, sum(self.poolings), self.encoders[0].shape[1]), np.float16)
        self.remember(texts, run)
        return np.concatenate([encoder.embed(texts) for encoder in self.encoders], axis=1)

    def remember(self, texts: Sequence[str], run: Run) -> None:
        """Embed `texts` now, on the device of `run`, for all later uses."""
        for embedder in self.embedders:
            embedder.remember(texts, run)

    def examples(
        self,
        data: TrainingData[Document],
        rows: list[int],
        labels: list[str],
        described: dict[str, str],
        run: Run,
    ) -> Examples:
        """Those of `rows` that are for training, and the names of those `labels` that have one.

        Args:
            data: The split.
            rows: Of `data.examples`. The held-out ones are embedded too, for the other folds.
            labels: The columns of the truth.
            described: The classes whose names count, with their descriptions.
            run: For its device and its cache.
        """
        self.remember([data.examples[row].text for row in rows], run)
        given = np.array(data.weights or [1.0] * len(data.examples), np.float32)
        rows = [row for row in rows if given[row] and not data.held_out[row]]
        documents = [data.examples[row] for row in rows]
        truth = indicator_matrix(documents, labels).astype(np.float32)
        multilabel = any(document.multilabel for document in data.examples[:1])
        reliance = 1.0 if multilabel else ridge.rarities(truth.sum(axis=0)) ** ridge.NAME_POWER
        named = self._names(labels, described, reliance, run)
        if not (rows or (named and data.classes)):
            raise UserError("No training example with a weight above zero is left to learn from.")
        return Examples(
            vectors=self.vectors([document.text for document in documents], run),
            truth=truth,
            weights=given[rows] / given[rows].mean() if rows else given[rows],
            multilabel=multilabel,
            names=named,
        )

    def head(
        self, examples: Examples, labels: list[str], kernel: Kernel, pool: list[str], run: Run
    ) -> KernelClassifier:
        """The head of `examples`, corrected by the unlabelled texts of `pool`."""
        terms = [(ridge.on_texts(examples, kernel), kernel.scale)] if len(examples.truth) else []
        if examples.names:
            terms.append((examples.names, kernel.scale * kernel.name_weight))

        def scaled(factors: Floats | float, offsets: Floats | float) -> KernelClassifier:
            first, *named = (term.scaled(weight * factors) for term, weight in terms)
            return KernelClassifier(
                encoder=self.encoders[0],
                further_encoders=self.encoders[1:],
                **first,
                names=named[0] if named else {},
                intercept=kernel.intercept * factors + offsets,
                scale=kernel.scale,
                labels=labels,
                thresholds=[0.5] * len(labels) if examples.multilabel else None,
            )

        alone = scaled(1.0, 0.0)
        if len(pool) < MIN_POOL:
            return alone
        vectors = self.vectors(pool, run)
        sentences = (np.cumsum(self.poolings) + SENTENCE).tolist()
        logits, counts = alone.logits(vectors).astype(np.float32), examples.truth.sum(axis=0)
        factors, own, offsets = self_trained(
            vectors[:, sentences], logits, counts, examples.multilabel
        )
        return replace(scaled(factors, offsets), pool=own._asdict(), pool_poolings=sentences)

    def _names(
        self, labels: list[str], described: dict[str, str], reliance: Floats | float, run: Run
    ) -> Regression | None:
        """What the names of those `labels` that are `described` predict, times each `reliance`."""
        phrased = {name: names.phrasings(name, about) for name, about in described.items()}
        columns = [column for column, label in enumerate(labels) if phrased.get(label)]
        if len(columns) < 2:
            return None
        classes = [phrased[labels[column]] for column in columns]
        texts = [text for groups in classes for group in groups for text in group]
        known = dict(zip(texts, self.vectors(texts, run), strict=True))
        vectors = np.stack([names.class_vector(groups, known) for groups in classes])
        truth = np.eye(len(labels), dtype=np.float32)[columns]
        # Each name speaks for its class alone. A regression would push similar names apart.
        sharpness = Kernel.initial(self.poolings).sharpness
        return Regression(vectors, sharpness, reliance * (truth - truth.mean(axis=0)))
