"""Whether new texts differ from a classifier's training data, judged without labels.

Training saves a profile of held-out texts: a few means and variances, the mix of predicted classes,
and the common words' counts by their 16-bit hashes. A signal has drifted if its change is both too
large to be chance and large enough to matter. Greater confidence and fewer new words are no cause
for alarm.
"""

import math
import random
import threading
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import as_labels
from framework.tasks.words import text_words

PROFILE = "drift"  # its key in a model's metadata
WINDOW = 1_000
FEWEST_TEXTS = 10
TEXTS_PROFILED = 3_000
COMMON_WORDS = 2_000
FALSE_ALARMS = 0.005  # for each of the five signals
# The least change that matters, in the direction that does.
LEAST_CHANGE = {"unfamiliar": 0.02, "confidence": -0.02, "new_words": 0.01}
LEAST_SHARE_CHANGE = 0.02  # of the texts that have a class or a word


class Signal(NamedTuple):
    """A figure as `expected` from training and as `observed`, and whether it has `drifted`."""

    expected: float
    observed: float
    drifted: bool


@dataclass
class Drift:
    """How some texts differ from the training data.

    Attributes:
        texts: How many were compared. Blank ones aren't.
        signals: The share of `unfamiliar` texts, the mean `confidence`, the mean share of
            `new_words` in a text, for `class_mix` the distance from the expected mix, and for
            `rising_word` the share of texts that have the word which rose most surely.
        classes: Each label's expected and observed share of the texts.
        rising: The hashes of the words that have drifted.
    """

    texts: int = 0
    signals: dict[str, Signal] = field(default_factory=dict)
    classes: dict[str, tuple[float, float]] = field(default_factory=dict)
    rising: set[int] = field(default_factory=set)

    @property
    def drifted(self) -> bool:
        """Whether any signal has."""
        return any(signal.drifted for signal in self.signals.values())


class Moments(NamedTuple):
    """The `mean` and `variance` of `size` values."""

    mean: float
    variance: float
    size: int

    @classmethod
    def of(cls, values: Any) -> "Moments":
        """Those of `values`."""
        return cls(float(np.mean(values)), float(np.var(values)), len(values))


class Observation(NamedTuple):
    """All that is kept of one text."""

    unfamiliar: bool
    confidence: float
    new_words: float
    labels: tuple[str, ...]
    words: frozenset[int]


def profile(
    texts: Sequence[str], labels: list[str], predicted: list[Any], **figures: NDArray[Any]
) -> dict[str, Any]:
    """What a model keeps in order to notice drift.

    Args:
        texts: Those that it learned from.
        labels: Its labels.
        predicted: Its answers to held-out texts.
        **figures: The `confidence` of such answers, and whether each text was `unfamiliar`.
    """
    sample = random.Random(0).sample(list(texts), min(TEXTS_PROFILED, len(texts)))
    word_lists = [set(text_words(text)) for text in sample]
    distinct = set(map(frozenset, word_lists))  # a template counts once
    counts = Counter(chain.from_iterable(distinct))
    hashes = {word: _hash(word) for word in counts}
    by_hash = np.bincount(np.fromiter(hashes.values(), int), list(counts.values()))
    ranked = sorted(counts.values(), reverse=True)
    least = 1 + (ranked[COMMON_WORDS] if len(ranked) > COMMON_WORDS else 1)
    common = {hashes[word] for word, count in counts.items() if count >= least}
    # A text that helped a word to become common must count it as new, as an unseen text would.
    known = {w for w, n in counts.items() if n > least or (n < least and hashes[w] in common)}
    new_words = [_share([word not in known for word in each]) for each in word_lists]
    given = Counter(chain.from_iterable(map(as_labels, predicted)))
    return {name: list(Moments.of(values)) for name, values in figures.items()} | {
        "new_words": list(Moments.of(new_words)),
        "common_words": np.array(sorted(common), np.uint16),
        "word_counts": by_hash[sorted(common)].astype(np.uint16),
        "rare_count": least - 1,
        "distinct_texts": len(distinct),
        "class_counts": np.array([given[label] for label in labels], np.int32),
        "answers": len(predicted),
    }


class Monitor:
    """Compares the latest `window` texts with the profile of `model`. It keeps none of them."""

    def __init__(self, model: Classifier, window: int | None = WINDOW) -> None:
        self._labels, self._thresholds = model.labels, model.thresholds
        self._profile = model.saved_metadata[PROFILE]
        words, counts = (self._profile[key].tolist() for key in ("common_words", "word_counts"))
        self._common = dict(zip(words, counts, strict=True))
        self._observations: deque[Observation] = deque(maxlen=window)
        self._lock = threading.Lock()

    def update(self, texts: Iterable[str], records: Iterable[Mapping[str, Any]]) -> None:
        """Count `texts`, given their detailed `records`. Threads may call this together."""
        pairs = zip(texts, records, strict=True)
        observed = [self._observe(*pair) for pair in pairs if pair[1].get("reason") != "blank"]
        with self._lock:
            self._observations.extend(observed)

    def new_words(self, text: str, drift: Drift) -> list[str]:
        """The distinct words of `text` that were rare in the training data, or rose in `drift`."""
        hashes = {word: _hash(word) for word in text_words(text)}
        return [w for w, key in hashes.items() if key not in self._common or key in drift.rising]

    def report(self) -> Drift:
        """How the counted texts differ from the training data."""
        with self._lock:
            observations = list(self._observations)
        if not observations:
            return Drift()
        columns = dict(zip(Observation._fields, zip(*observations, strict=True), strict=True))
        signals = {
            name: _compare(Moments(*self._profile[name]), Moments.of(columns[name]), least)
            for name, least in LEAST_CHANGE.items()
            if name in self._profile
        }
        given, sizes = (
            Counter(chain(*columns["labels"])),
            (self._profile["answers"], len(observations)),
        )
        expected = self._profile["class_counts"] / sizes[0]
        observed = np.array([given[label] for label in self._labels]) / sizes[1]
        signals["class_mix"] = _compare_mixes(expected, observed, *sizes)
        signals["rising_word"], rising = self._rising_words(set(columns["words"]))
        if len(observations) < FEWEST_TEXTS:
            signals = {name: signal._replace(drifted=False) for name, signal in signals.items()}
        shares = zip(expected.tolist(), observed.tolist(), strict=True)
        classes = dict(zip(self._labels, shares, strict=True))
        return Drift(len(observations), signals, classes, rising)

    def _rising_words(self, texts: set[frozenset[int]]) -> tuple[Signal, set[int]]:
        """A one-sided G-test for each word of the distinct `texts`, with Bonferroni's correction.

        It finds a new kind of text that is made of usual words, as questions among statements are.
        """
        counts = Counter(chain.from_iterable(texts)) or Counter({0: 0})
        sizes = self._profile["distinct_texts"], len(texts)
        trained = [self._common.get(word, self._profile["rare_count"]) for word in counts]
        shares = np.minimum(np.c_[trained, list(counts.values())] / sizes, 1)
        pooled = np.average(shares, axis=1, weights=sizes)[:, None]
        evidence = 2 * (_divergence(shares, pooled) @ sizes)
        evidence[shares[:, 1] < shares[:, 0] + LEAST_SHARE_CHANGE] = 0
        has_risen = evidence > NormalDist().inv_cdf(FALSE_ALARMS / len(counts)) ** 2
        expected, observed = shares[np.lexsort((shares @ [-1, 1], evidence))[-1]].tolist()
        return Signal(expected, observed, bool(has_risen.any())), set(compress(counts, has_risen))

    def _observe(self, text: str, record: Mapping[str, Any]) -> Observation:
        probabilities = record["probabilities"]
        likeliest = max(probabilities, key=probabilities.get)
        labels: tuple[str, ...] = (likeliest,)
        if self._thresholds is not None:
            pairs = zip(self._labels, self._thresholds, strict=True)
            labels = tuple(label for label, least in pairs if probabilities[label] >= least)
        words = frozenset(map(_hash, set(text_words(text))))
        new = _share([word not in self._common for word in words])
        return Observation("unfamiliar" in record, probabilities[likeliest], new, labels, words)


def _compare(expected: Moments, observed: Moments, least_change: float) -> Signal:
    """A one-sided test of two means, in the direction of `least_change`."""
    variance = max(expected.variance, observed.variance)  # a small sample may show too little
    error = math.sqrt(expected.variance / expected.size + variance / observed.size)
    change = math.copysign(1, least_change) * (observed.mean - expected.mean)
    needed = max(abs(least_change), NormalDist().inv_cdf(1 - FALSE_ALARMS) * error)
    return Signal(expected.mean, observed.mean, change > needed)


def _compare_mixes(expected: NDArray[Any], observed: NDArray[Any], *sizes: int) -> Signal:
    """A test of two proportions for each class, with Bonferroni's correction.

    The figures are total variation distances, of which the expected one comes from sampling alone.
    """
    pooled = np.average([expected, observed], axis=0, weights=sizes)
    errors = np.sqrt(pooled * (1 - pooled) * sum(1 / size for size in sizes))
    z = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * len(pooled)))
    needed = np.maximum(LEAST_SHARE_CHANGE, z * errors + 1 / min(sizes))  # counts are discrete
    changes, whole = np.abs(observed - expected), 2 * max(pooled.sum(), 1)
    by_chance = math.sqrt(2 / math.pi) * errors.sum()
    return Signal(
        float(by_chance / whole), float(changes.sum() / whole), bool(any(changes > needed))
    )


def _divergence(p: NDArray[Any], q: NDArray[Any]) -> NDArray[Any]:
    """The Kullback-Leibler divergence of a coin with the probability `p` from one with `q`."""
    p, q = (np.clip(each, 1e-12, 1 - 1e-12) for each in (p, q))
    return np.asarray(p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)))


def _share(flags: list[bool]) -> float:
    return sum(flags) / max(len(flags), 1)


def _hash(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace")) & 0xFFFF
