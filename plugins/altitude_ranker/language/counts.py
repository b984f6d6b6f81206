"""What the training sentences say, as counts. All words are in lower case, except in `casings`."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from altitude_ranker.language.spelling import Array, Shape, fold, shape, squeezed
from framework import Sentence, is_protected

EDGE = "<s>"
MASK = "<rare>"  # starts the placeholder of a private token
UNSEEN_RATE = 0.3 / 3  # what `change_rates` would give for an affix without tokens
DISTANCES = (2, 3, 4)
AFFIXES = ("last2", "last3", "last4", "first2")
CAPITAL_KEYS = (*AFFIXES, "previous", "next", "previous_ending", "next_ending")


@lru_cache(1 << 16)
def neighbour(word: str) -> str:
    """A word as context, in which all mentions, hashtags, addresses and numbers are alike."""
    if word.isalpha():
        return word
    if word.startswith(MASK):
        return word.removeprefix(MASK) or MASK
    return f"<{word[0]}>" if is_protected(word) else "<0>" if word[:1].isdigit() else word[:20]


def neighbours(words: Iterable[str]) -> list[str]:
    """The `neighbour` for each of `words`, without a call for most."""
    return [word if word.isalpha() else neighbour(word) for word in words]


@lru_cache(1 << 16)
def ending(word: str) -> str:
    """The last two letters of `word`. A short word, likely a function word, stands for itself."""
    return f"-{word[-2:]}" if len(word) > 3 and word.isalpha() else neighbour(word)


def steps(sentence: Sentence) -> Iterator[tuple[int, int]]:
    """Each token's position and how many it spans: a merge is one step."""
    start = 0
    for end in range(1, len(sentence.gold) + 1):
        if end == len(sentence.gold) or sentence.gold[end]:
            yield start, end - start
            start = end


def starts_sentence(tokens: Sequence[str], position: int, start: int = 0) -> bool:
    """Whether only tags and marks part `position` of `tokens` from `start` or a full stop."""
    for token in reversed(tokens[max(position - 6, start) : position]):
        if (kind := shape(token)) not in (Shape.TAG, Shape.OTHER):
            return kind == Shape.STOP
    return True


def bigrams_of(texts: Iterable[Iterable[str]]) -> Counter[str]:
    """The counts of neighbouring words in `texts`, each a sequence of lower-case words."""
    counts: Counter[str] = Counter()
    for words in texts:
        text = [EDGE, *neighbours(words), EDGE]
        counts.update(map("{}\t{}".format, text, text[1:]))
    return counts


@dataclass
class Counts:
    """Counts over the training sentences. Keys of several words are joined by tabs, to fit JSON.

    Attributes:
        forms: A token → its gold spellings.
        merges: A token and the next → the spellings of both together.
        words: Of the gold text, and of any other text that the model was given.
        bigrams: Of the same.
        contexts: By "<" or ">", the neighbour on that side, a token, and optionally its spelling.
        casings: A spelling → how it is written inside a sentence.
        capitals: One of `capital_keys` → how often it went with a capital, and in all.
        distant: Pairs of gold words that are one of `DISTANCES` apart, each as its `ending`.
    """

    forms: dict[str, dict[str, int]]
    merges: dict[str, dict[str, int]]
    words: dict[str, int]
    bigrams: dict[str, int]
    contexts: dict[str, int]
    casings: dict[str, dict[str, int]]
    capitals: dict[str, list[int]]
    distant: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sentence],
        cased: bool,
        fold: Callable[[str], str] = fold,
        other_text: Counter[str] | None = None,
    ) -> "Counts":
        """Count `sentences`.

        Args:
            sentences: The labelled examples.
            cased: Whether to count capitals too.
            fold: Puts a token in lower case.
            other_text: The `bigrams_of` text that has no labels.
        """
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        merges: dict[str, Counter[str]] = defaultdict(Counter)
        uses, texts = [], []
        for sentence in sentences:
            tokens, gold = (list(map(fold, side)) for side in sentence)
            around = [EDGE, *tokens, EDGE]
            for i, span in steps(sentence):
                if span == 2 and gold[i] not in ("", tokens[i]):
                    merges[f"{tokens[i]}\t{tokens[i + 1]}"][gold[i]] += 1
                elif span == 1 and gold[i] and not (is_protected(tokens[i]) or MASK in tokens[i]):
                    spellings[tokens[i]][gold[i]] += 1
                    uses.append((around[i], tokens[i], around[i + 2], gold[i]))
            texts.append(" ".join(gold).split())
        ambiguous = {token for token, counts in spellings.items() if set(counts) != {token}}
        contexts = Counter(
            f"{side}\t{neighbour(word)}\t{token}{outcome}"
            for previous, token, following, spelling in uses
            if token in ambiguous
            for side, word in (("<", previous), (">", following))
            for outcome in ("", f"\t{spelling}")
        )
        bigrams = bigrams_of(texts)
        bigrams.update(other_text)
        words: Counter[str] = Counter()
        for bigram, count in bigrams.items():
            words[bigram.partition("\t")[2]] += count
        distant: Counter[str] = Counter()
        endings = [[ending(neighbour(word)) for word in text] for text in texts]
        for text, distance in itertools.product(endings, DISTANCES):
            distant.update(map("{}\t{}".format, text, text[distance:]))
        casings, capitals = _capitals(sentences if cased else (), fold)
        return cls(
            forms=dict(spellings),
            merges=dict(merges),
            words=words,
            bigrams=bigrams,
            contexts=contexts,
            casings=casings,
            capitals=capitals,
            distant=distant,
        )

    @cached_property
    def uses(self) -> Counter[str]:
        """How often each token occurred."""
        return Counter({token: sum(spellings.values()) for token, spellings in self.forms.items()})

    @cached_property
    def kept(self) -> Counter[str]:
        """How often each token stayed as it was."""
        return Counter({token: spellings.get(token, 0) for token, spellings in self.forms.items()})

    def figures(self, words: Iterable[str]) -> Array:
        """Shape (4, `words`): their `uses`, `kept` and `sources`, and their gold counts."""
        rows, table = self._figures
        return table[np.fromiter(map(rows.get, words, itertools.repeat(-1)), np.int64)].T

    @cached_property
    def _figures(self) -> tuple[dict[str, int], Array]:
        tables = self.uses, self.kept, self.sources, self.words
        rows = {word: i for i, word in enumerate(set().union(*tables))}
        return rows, np.array([[*(each.get(word, 0) for word in rows), 0] for each in tables]).T

    @cached_property
    def ids(self) -> dict[str, int]:
        """A number for each of `words`."""
        return {word: i for i, word in enumerate(self.words)}

    @cached_property
    def matrices(self) -> tuple[Array, csr_array]:
        """`words` and `bigrams`, by `ids`."""
        ids = [self.ids[word] for bigram in self.bigrams for word in bigram.split("\t")]
        cells = np.array(list(self.bigrams.values())), (ids[::2], ids[1::2])
        return np.array(list(self.words.values())), csr_array(cells, shape=(len(self.ids),) * 2)

    @cached_property
    def endings(self) -> tuple[dict[str, int], Array, csr_array]:
        """`ids` and `matrices` for each word's `ending`, which shows agreement and word class."""
        ids = {each: i for i, each in enumerate(dict.fromkeys(map(ending, self.words)))}
        cells = np.arange(len(self.words)), [ids[ending(word)] for word in self.words]
        members = csr_array((np.ones(len(self.words)), cells))
        unigrams, bigrams = self.matrices
        return ids, unigrams @ members, csr_array(members.T @ bigrams @ members)

    @cached_property
    def distant_endings(self) -> tuple[Array, Array, csr_array]:
        """`distant` by the ids of `endings`: its sums by first and by second, and itself."""
        ids = self.endings[0]
        at = [ids[each] for pair in self.distant for each in pair.split("\t")]
        cells = np.array(list(self.distant.values()), float), (at[::2], at[1::2])
        pairs = csr_array(cells, shape=(len(ids),) * 2)
        return pairs.sum(axis=1), pairs.sum(axis=0), pairs

    @cached_property
    def usual(self) -> dict[str, str]:
        """The tokens that mostly change, with what they mostly become."""
        best = {token: max(counts, key=counts.__getitem__) for token, counts in self.forms.items()}
        return {token: spelling for token, spelling in best.items() if spelling != token}

    @cached_property
    def joining(self) -> dict[str, float]:
        """A token → the smoothed share of its uses in which it merged with the one before."""
        tails = Counter(pair.partition("\t")[2] for pair in self.merges)
        return {token: n / (n + self.uses[token] + 1) for token, n in tails.items()}

    @cached_property
    def sources(self) -> Counter[str]:
        """For each spelling, how many different tokens became it."""
        return Counter(s for token, gold in self.forms.items() for s in gold if s != token)

    @cached_property
    def by_skeleton(self) -> dict[str, Counter[str]]:
        """`spellings`, for tokens that differ only in how often a letter is repeated."""
        pooled: dict[str, Counter[str]] = defaultdict(Counter)
        for token, counts in self.forms.items():
            pooled[squeezed(token)].update(counts.keys())
        return dict(pooled)

    @cached_property
    def change_rates(self) -> dict[str, float]:
        """A word's start or end → the smoothed share of distinct tokens with it that change."""
        totals = Counter(affix for token in self.forms for affix in affixes_of(token))
        changed = Counter(affix for token in self.usual for affix in affixes_of(token))
        return {affix: (changed[affix] + 0.3) / (total + 3) for affix, total in totals.items()}


def affixes_of(word: str) -> tuple[str, ...]:
    """The `AFFIXES` of `word`, marked so that they can share one table."""
    return f"{word[-2:]}>", f"{word[-3:]}>>", f"{word[-4:]}>>>", f"<{word[:2]}"


def capital_keys(spelling: str, previous: str, following: str) -> list[str]:
    """The `CAPITAL_KEYS`: the affixes of `spelling`, and the tokens on either side."""
    before, after = fold(previous), fold(following)
    words = f"after {neighbour(before)}", f"before {neighbour(after)}"
    endings = f"after ending {ending(before)}", f"before ending {ending(after)}"
    return [*affixes_of(spelling), *words, *endings]


def _capitals(
    sentences: Sequence[Sentence], fold: Callable[[str], str]
) -> tuple[dict[str, dict[str, int]], dict[str, list[int]]]:
    casings: dict[str, Counter[str]] = defaultdict(Counter)
    capitals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for tokens, gold in sentences:
        around = [EDGE, *tokens, EDGE]
        for i, spelling in enumerate(gold):
            if spelling[:1].isalpha() and not starts_sentence(tokens, i):
                casings[fold(spelling)][spelling] += 1
                for key in capital_keys(fold(spelling), around[i], around[i + 2]):
                    capitals[key][0] += spelling[0].isupper()
                    capitals[key][1] += 1
    return dict(casings), dict(capitals)
