"""From a pool of texts to named groups."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from altitude_labelling.discover import clustering, keywords
from altitude_labelling.discover.clustering import Clusters, Vectors, Views
from altitude_labelling.discover.page import Group, Point
from framework import UserError, mask, say, text_key

FEWEST_TEXTS, MOST_TEXTS, MOST_GROUPS = 10, 20_000, 500
TEXTS_ON_MAP = 1_500
TYPICAL_TEXTS, TEXT_SHOWN = 3, 200
CHARACTERS_READ = 1_000  # of a text, without an encoder
COLUMNS = ["label", "description", "size", *(f"example_{n + 1}" for n in range(TYPICAL_TEXTS))]


@dataclass
class Discovery:
    """The groups of a pool.

    Attributes:
        groups: The largest first.
        labels: The group of each of the pool's rows. It is "" for one that is blank or not sampled.
        texts: The distinct texts that were clustered, in random order, as they are shown.
        vectors: Theirs.
        members: The position of each one's group.
    """

    groups: list[Group]
    labels: list[str]
    texts: list[str]
    vectors: Vectors
    members: Clusters

    def points(self) -> list[Point]:
        """A sample of the texts, laid out by t-SNE."""
        vectors = self.vectors[:TEXTS_ON_MAP]
        # Texts with equal vectors would hide one another.
        noise = np.random.default_rng(0).normal(0, 1e-3, vectors.shape)
        layout = TSNE(perplexity=min(30, len(vectors) / 4), max_iter=400, random_state=0)
        places = layout.fit_transform(vectors + noise)
        places = (places - places.min(axis=0)) / np.ptp(places, axis=0)
        rows = zip(places.tolist(), self.members.tolist(), self.texts, strict=False)
        return [Point(x, y, group, text) for (x, y), group, text in rows]


def discover(
    pool: Sequence[str], count: int | None, encoder: str | None, full_text: bool = False
) -> Discovery:
    """Group the texts of `pool`. Copies of a text count once in clustering, and each in a size.

    Args:
        pool: The texts.
        count: How many groups to make. None: as many as fit the texts best.
        encoder: A pretrained model's name, None for the default, or "none".
        full_text: Whether quoted texts keep their addresses and long numbers.
    """
    keys = list(map(text_key, pool))
    originals = {key: text for key, text in zip(keys, pool, strict=True) if key}
    sampled = random.Random(0).sample(sorted(originals), min(MOST_TEXTS, len(originals)))
    if len(sampled) < len(originals):
        say(f"Grouping a random {len(sampled):,} of {len(originals):,} texts. Sizes count those.")
    texts = [originals[key] for key in sampled]
    word_lists = list(map(keywords.words_of, texts))
    _check(count, len(set(map(mask, sampled))))
    views = Views.of(*_embedded(texts, encoder), keywords.word_matrix(word_lists))
    if count is None:
        count = clustering.propose_count(views)
        say(f"{count} groups fit these texts best. For another number: -k.")
    clusters = dict(zip(sampled, clustering.cluster(views, count).tolist(), strict=True))

    sizes = Counter(clusters[key] for key in keys if key in clusters).most_common()
    ranks = {cluster: rank for rank, (cluster, _) in enumerate(sizes)}
    members = np.array([ranks[cluster] for cluster in clusters.values()])
    shown = [_shortened(text if full_text else mask(text)) for text in texts]
    groups = _described(members, [size for _, size in sizes], views.semantic, shown, word_lists)
    labels = [groups[ranks[clusters[key]]].label if key in clusters else "" for key in keys]
    return Discovery(groups, labels, shown, views.semantic, members)


def _check(count: int | None, texts: int) -> None:
    """`texts` is how many differ in more than addresses and long numbers, which aren't read."""
    if texts < FEWEST_TEXTS:
        raise UserError(f"The pool has {texts} different texts. Give at least {FEWEST_TEXTS}.")
    most = min(MOST_GROUPS, texts // 2)
    if count is not None and not 2 <= count <= most:
        raise UserError(f"-k must be from 2 to {most} for {texts:,} different texts, not {count}.")


def _embedded(texts: list[str], name: str | None) -> tuple[Vectors, Vectors]:
    """The sentence vectors of `texts`, and their first layer's. N-grams can stand in for both."""
    if name == "none":
        ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
        matrix = ngrams.fit_transform([mask(text)[:CHARACTERS_READ].strip() for text in texts])
        vectors = clustering.reduced(matrix, clustering.WORD_DIMENSIONS)
        return vectors, vectors

    from altitude_embedding import encoder_for
    from altitude_embedding.encoder.model import SENTENCE

    pooled = encoder_for(texts, name).embed_with_progress(texts)
    return pooled[:, SENTENCE].astype(np.float32), pooled[:, 0].astype(np.float32)


def _described(
    members: Clusters,
    sizes: list[int],
    vectors: Vectors,
    texts: list[str],
    word_lists: list[list[str]],
) -> list[Group]:
    rows = [np.flatnonzero(members == group) for group in range(len(sizes))]
    scores = keywords.keywords([[word_lists[row] for row in own] for own in rows])
    groups: dict[str, Group] = {}
    for own, size, terms in zip(rows, sizes, scores, strict=True):
        typical = [texts[own[i]] for i in _typical(vectors[own])]
        about = ", ".join(map(keywords.spelled, terms))
        description = f"About {about}. " * bool(about) + f"For example: {typical[0]}"
        label = keywords.name(terms, groups)
        groups[label] = Group(
            label, description, size, typical + [""] * (TYPICAL_TEXTS - len(typical))
        )
    return list(groups.values())


def _typical(vectors: Vectors) -> list[int]:
    """A few of `vectors` whose mean is nearest that of all, so that each adds to the others."""
    centre = vectors.mean(axis=0)
    chosen: list[int] = []
    for _ in range(min(TYPICAL_TEXTS, len(vectors))):
        nearness = normalize(vectors + vectors[chosen].sum(axis=0)) @ centre
        nearness[chosen] = -np.inf
        chosen.append(int(nearness.argmax()))
    return chosen


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= TEXT_SHOWN else text[: TEXT_SHOWN - 1] + "…"
