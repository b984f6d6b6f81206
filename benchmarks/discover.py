"""How well `altitude discover` finds a corpus's classes, beside BERTopic and k-means.

    python benchmarks/discover.py [CORPUS ...] [--split test] [--vectors FOLDER]

All get the same encoder's vectors, and the true number of classes. Accuracy is under the best
one-to-one matching of groups and classes. BERTopic runs twice, each time after its own UMAP step:
with HDBSCAN, whose outliers are then assigned, and with k-means, as its manual suggests for a known
number of topics. With --vectors, the encoder's output is kept there as CORPUS.SPLIT.minilm.npy.
"""

import argparse
from pathlib import Path

import numpy as np
from common import corpus, markdown
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

from altitude_embedding import encoder_for
from altitude_embedding.encoder.model import SENTENCE
from altitude_labelling.discover import clustering, keywords

CORPORA = ("banking77", "stackoverflow", "hwu64")


def accuracy(labels: list[str], groups: np.ndarray) -> str:
    counts = contingency_matrix(labels, groups)
    return f"{100 * counts[linear_sum_assignment(-counts)].sum() / len(labels):.1f}"


def embedded(texts: list[str], file: Path | None) -> np.ndarray:
    if file and file.exists():
        return np.load(file)
    pooled = encoder_for(texts).embed_with_progress(texts)
    if file:
        np.save(file, pooled)
    return pooled


def bertopic(texts: list[str], vectors: np.ndarray, count: int) -> list[np.ndarray]:
    """Its topics with HDBSCAN and with k-means. Both share one run of its default UMAP."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction
    from umap import UMAP

    class Reduced(BaseDimensionalityReduction):
        def transform(self, X: np.ndarray) -> np.ndarray:
            return reduced

    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    reduced = umap.fit_transform(vectors)
    model = BERTopic(umap_model=Reduced(), nr_topics=count + 1)  # it counts the outliers as one
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    fixed = BERTopic(umap_model=Reduced(), hdbscan_model=KMeans(count, n_init=10, random_state=0))
    return [np.array(topics), np.array(fixed.fit_transform(texts, vectors)[0])]


def row(name: str, split: str, folder: Path | None, peers: bool) -> list[object]:
    documents = getattr(corpus(name), split)
    pooled = embedded([d.text for d in documents], folder and folder / f"{name}.{split}.minilm.npy")
    order = np.random.default_rng(0).permutation(len(documents))  # as the command shuffles
    texts, labels = zip(*(documents[i] for i in order), strict=True)
    sentence, first = (pooled[order, pooling].astype(np.float32) for pooling in (SENTENCE, 0))
    count = len(set(labels))
    words = keywords.word_matrix(list(map(keywords.words_of, texts)))
    views = clustering.Views.of(sentence, first, words)
    found = [clustering.cluster(views, count)]
    if peers:
        found.append(KMeans(count, n_init=10, random_state=0).fit_predict(sentence))
        found += bertopic(list(texts), sentence, count)
    sizes = [f"{len(texts):,}", count, clustering.propose_count(views)]
    return [name, *sizes, *(accuracy(labels, groups) for groups in found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--split", default="test", choices=("train", "test"))
    parser.add_argument("--vectors", type=Path, metavar="FOLDER")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    arguments = parser.parse_args()
    rows = [row(n, arguments.split, arguments.vectors, arguments.peers) for n in arguments.corpora]
    systems = ["discover", "k-means", "BERTopic", "BERTopic with k-means"]
    columns = ["Corpus", "Texts", "Classes", "Proposed", *systems[: 1 + 3 * arguments.peers]]
    markdown(columns, rows)


if __name__ == "__main__":
    main()
