"""What the training sentences say, as counts. All words are in lower case, except in `casings`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from altitude_ranker.spelling import Array, fold, shape, squeezed
from framework import Sentence, is_protected

EDGE = "<s>"


@lru_cache(1 << 16)
def neighbour(word: str) -> str:
    """A word as context, in which all mentions, hashtags, addresses and numbers are alike."""
    if word.isalpha():
        return word
    return f"<{word[0]}>" if is_protected(word) else "<0>" if word[:1].isdigit() else word[:20]


def steps(sentence: Sentence) -> Iterator[tuple[int, int]]:
    """Each token's position and how many it spans: a merge is one step."""
    start = 0
    for end in range(1, len(sentence.gold) + 1):
        if end == len(sentence.gold) or sentence.gold[end]:
            yield start, end - start
            start = end


def starts_sentence(tokens: Sequence[str], position: int) -> bool:
    """Whether only tags and marks stand between a token and the start or a full stop."""
    for token in reversed(tokens[max(position - 6, 0) : position]):
        if (kind := shape(token)) not in (6, 8):
            return kind == 7
    return True


@dataclass
class Memory:
    """Keys of several words are joined by tabs, so that every table fits JSON."""

    forms: dict[str, dict[str, int]]  # token → its gold forms
    merges: dict[str, dict[str, int]]  # token, next token → the form of both
    words: dict[str, int]  # of the gold text
    bigrams: dict[str, int]  # of the gold text
    contexts: dict[str, int]  # "<" or ">", neighbour, token, and optionally its form
    casings: dict[str, dict[str, int]]  # form → how it is written inside a sentence
    capitals: dict[str, list[int]]  # a clue → how often it went with a capital, and in all

    @classmethod
    def of(cls, sentences: Sequence[Sentence], cased: bool) -> "Memory":
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        merges: dict[str, Counter[str]] = defaultdict(Counter)
        words: Counter[str] = Counter()
        bigrams: Counter[str] = Counter()
        contexts: Counter[str] = Counter()
        for sentence in sentences:
            tokens, gold = (list(map(fold, side)) for side in sentence)
            around = [EDGE, *map(neighbour, tokens), EDGE]
            for i, span in steps(sentence):
                if span == 2 and gold[i] not in ("", tokens[i]):
                    merges[f"{tokens[i]}\t{tokens[i + 1]}"][gold[i]] += 1
                elif span == 1 and gold[i] and not is_protected(tokens[i]):
                    forms[tokens[i]][gold[i]] += 1
                    for clue in (
                        f"<\t{around[i]}\t{tokens[i]}",
                        f">\t{around[i + 2]}\t{tokens[i]}",
                    ):
                        contexts.update((clue, f"{clue}\t{gold[i]}"))
            text = [EDGE, *map(neighbour, " ".join(gold).split()), EDGE]
            words.update(text[1:])
            bigrams.update(map("{}\t{}".format, text, text[1:]))
        ambiguous = {token for token, counts in forms.items() if set(counts) != {token}}
        useful = {key: count for key, count in contexts.items() if key.split("\t")[2] in ambiguous}
        return cls(
            dict(forms),
            dict(merges),
            words,
            bigrams,
            useful,
            *_capitals(sentences if cased else ()),
        )

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    @cached_property
    def counts(self) -> tuple[Array, csr_array]:
        """`words` and `bigrams`, by `ids`."""
        ids = [self.ids[word] for bigram in self.bigrams for word in bigram.split("\t")]
        cells = np.array(list(self.bigrams.values())), (ids[::2], ids[1::2])
        return np.array(list(self.words.values())), csr_array(cells, shape=(len(self.ids),) * 2)

    @cached_property
    def usual(self) -> dict[str, str]:
        """The tokens that mostly change, with what they mostly become."""
        best = {token: max(counts, key=counts.__getitem__) for token, counts in self.forms.items()}
        return {token: form for token, form in best.items() if form != token}

    @cached_property
    def sources(self) -> Counter[str]:
        """For each form, how many different tokens became it."""
        return Counter(
            form for token, counts in self.forms.items() for form in counts if form != token
        )

    @cached_property
    def by_skeleton(self) -> dict[str, Counter[str]]:
        """`forms`, for tokens that differ only in how often a letter is repeated."""
        pooled: dict[str, Counter[str]] = defaultdict(Counter)
        for token, counts in self.forms.items():
            pooled[squeezed(token)].update(counts.keys())
        return dict(pooled)

    @cached_property
    def affixes(self) -> dict[str, list[int]]:
        """A word's start or end → how many distinct tokens with it change, and of how many."""
        counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for token in self.forms:
            for affix in affixes_of(token):
                counts[affix][0] += token in self.usual
                counts[affix][1] += 1
        return dict(counts)


def affixes_of(word: str) -> tuple[str, ...]:
    return f"{word[-2:]}>", f"{word[-3:]}>>", f"{word[-4:]}>>>", f"<{word[:2]}"


def capital_clues(form: str, previous: str, following: str) -> list[str]:
    return [
        *affixes_of(form),
        f"after {neighbour(fold(previous))}",
        f"before {neighbour(fold(following))}",
    ]


def _capitals(
    sentences: Sequence[Sentence],
) -> tuple[dict[str, dict[str, int]], dict[str, list[int]]]:
    casings: dict[str, Counter[str]] = defaultdict(Counter)
    capitals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for tokens, gold in sentences:
        around = [EDGE, *tokens, EDGE]
        for i, form in enumerate(gold):
            if form[:1].isalpha() and not starts_sentence(tokens, i):
                casings[fold(form)][form] += 1
                for clue in capital_clues(fold(form), around[i], around[i + 2]):
                    capitals[clue][0] += form[0].isupper()
                    capitals[clue][1] += 1
    return dict(casings), dict(capitals)
