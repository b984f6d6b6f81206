"""The examples of normalization."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from framework.tasks.normalization.tokens import canonical


class Sentence(NamedTuple):
    """An example of normalization.

    Attributes:
        tokens: The words and marks as they were typed.
        gold: Each one's right spelling. A split has spaces; a merge leaves the later ones empty.
    """

    tokens: list[str]
    gold: list[str]

    @property
    def text(self) -> str:
        """The tokens, joined by spaces."""
        return " ".join(self.tokens)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each token with its right spelling."""
        return list(zip(self.tokens, self.gold, strict=True))

    def folded(self, cased: bool) -> "Sentence":
        """In the spelling in which a model is asked, and in lower case unless `cased`."""
        tokens, gold = ([canonical(w if cased else w.lower()) for w in words] for words in self)
        return Sentence(tokens, gold)


def drops_case(sentences: Iterable[Sentence]) -> bool:
    """Whether nearly all gold spellings are in lower case, whatever their tokens are."""
    pairs = [pair for sentence in sentences for pair in sentence.pairs]
    typed, kept = (sum(pair[side] != pair[side].lower() for pair in pairs) for side in (0, 1))
    return kept <= 0.01 * typed


def corrects_case(sentences: Sequence[Sentence]) -> bool:
    """Whether `sentences` put capitals right, rather than ignoring or dropping them."""
    changes = [pair for sentence in sentences for pair in sentence.pairs if pair[0] != pair[1]]
    recased = sum(token.lower() == gold.lower() for token, gold in changes)
    return recased > 0.02 * len(changes) and not drops_case(sentences)
