"""The conformer, which corrects the normalizer's near misses."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from framework import Sentence, is_protected, is_sensitive, text_key

MIN_SENTENCES = 3  # a word of fewer may be a name or a password


def build_dictionary(sentences: Sequence[Sentence]) -> list[str]:
    """The gold spellings, most frequent first and then alphabetical, as ties are broken.

    It is saved as plain text. So it holds a rare word only if an edit leads to it, and never an
    address or a long number.
    """
    counts = Counter(gold for sentence in sentences for gold in sentence.gold)
    distinct = {text_key(sentence.text): sentence for sentence in sentences}.values()
    spread = Counter(gold for sentence in distinct for gold in set(sentence.gold))
    edited = {gold for sentence in sentences for token, gold in sentence.pairs if gold != token}
    words = [word for word in counts if word in edited or spread[word] >= MIN_SENTENCES]
    words = [word for word in words if word and not (is_protected(word) or is_sensitive(word))]
    return sorted(words, key=lambda word: (-counts[word], word))


def conform(output: str, dictionary: list[str], width: int, max_distance: int | None) -> str | None:
    """The nearest gold spelling by Levenshtein distance, or None if none is near enough.

    An output that fills the window may have been cut, so it is compared with words cut alike.
    """
    cut = (lambda word: word[:width]) if len(output) == width else None
    nearest = process.extractOne(
        output, dictionary, scorer=Levenshtein.distance, processor=cut, score_cutoff=max_distance
    )
    return nearest[0] if nearest else None
