"""An English trigram language model: the one that the package pocketsphinx installs.

It has 72,000 lower-case words and no punctuation. All scores are natural logarithms.
"""

import functools
import math
import zlib
from collections.abc import Callable, Sequence
from importlib import resources

from framework import UserError

SENTENCE_START, SENTENCE_END, UNKNOWN = "<s>", "</s>", "<unknown>"
UNKNOWN_PRIOR = -20.0
_CHECKSUM = 0xA7FB728
_UNIT = math.log(1.0001)  # of the library's integer scores

Context = tuple[str, str, str, str]  # the two words before a place, and the two after it


@functools.lru_cache(1 << 16)
def prior(phrase: str) -> float:
    """log P(`phrase`), or `UNKNOWN_PRIOR` if the model lacks one of its words."""
    score, words = _scorer(), phrase.split()[::-1]
    if not (words and phrase.isascii() and phrase.isprintable()):
        return UNKNOWN_PRIOR
    scores = [_UNIT * score(words[i : i + 3]) for i in range(len(words))]
    return UNKNOWN_PRIOR if min(scores) < -1000 else max(sum(scores), UNKNOWN_PRIOR + 1)


def is_known(phrase: str) -> bool:
    """Whether the model has all the words of `phrase`."""
    return prior(phrase) > UNKNOWN_PRIOR


def associations(phrases: Sequence[str], context: Context) -> list[tuple[float, float]]:
    """For each of `phrases`, its PMI with the words before it and with those after it.

    An unknown phrase has 0. Each word of `context` is a known one, a boundary or `UNKNOWN`.
    """
    score, (far_left, left, right, far_right) = _scorer(), context
    has_right = right != UNKNOWN
    has_far_right = has_right and far_right != UNKNOWN
    expected = has_right * score((right,)) + has_far_right * score((far_right, right))
    found = []
    for phrase in phrases:
        if prior(phrase) == UNKNOWN_PRIOR:
            found.append((0.0, 0.0))
            continue
        first, last, before_last = phrase, phrase, left
        if " " in phrase:
            words = phrase.split()
            first, last, before_last = words[0], words[-1], [left, *words][-2]
        after = score((right, last, before_last)) if has_right else 0
        after += score((far_right, right, last)) if has_far_right else 0
        before = score((first, left, far_left)) - score((first,))
        found.append((_UNIT * before, _UNIT * (after - expected)))
    return found


@functools.lru_cache(1 << 16)
def word_class(word: str) -> tuple[float, ...]:
    """The PMI of `word` after words that a noun, a predicate and a verb tend to follow."""
    score = _scorer()
    cues = (("the",), ("a",), ("was",), ("i'm",), ("will",), ("we",))
    return tuple(_UNIT * (score((word, *cue)) - score((word,))) for cue in cues)


def is_noun(word: str) -> bool:
    """Whether `word` mostly follows an article, and seldom a subject or its verb."""
    after_the, _, after_was, *_, after_we = word_class(word)
    return is_known(word) and after_the > 0.7 and max(after_was, after_we) < 0


@functools.cache
def _scorer() -> Callable[[Sequence[str]], int]:
    """Scores a sequence's first word given the others, which run backwards through the text."""
    from pocketsphinx import NGramModel

    file = resources.files("pocketsphinx") / "model" / "en-us" / "en-us.lm.bin"
    if zlib.crc32(file.read_bytes()) != _CHECKSUM:  # saved rankers must keep their answers
        raise UserError(f"{file} isn't the model that rankers use. Install pocketsphinx==5.1.1.")
    score: Callable[[Sequence[str]], int] = NGramModel.readfile(str(file)).prob
    return score
