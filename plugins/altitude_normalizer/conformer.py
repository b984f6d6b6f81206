"""The conformer, which mends the normalizer's near misses."""

from collections import Counter
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from framework import is_protected


def build_dictionary(gold_forms: Iterable[str]) -> list[str]:
    """Most frequent first, then alphabetical: the order in which ties are broken."""
    counts = Counter(form for form in gold_forms if form and not is_protected(form))
    return sorted(counts, key=lambda form: (-counts[form], form))


def conform(output: str, dictionary: list[str], width: int, max_distance: int | None) -> str | None:
    """The nearest gold form by Levenshtein distance, or None if none is near enough.

    An output that fills the window may have been cut, so it is compared with forms cut alike.
    """
    cut = (lambda form: form[:width]) if len(output) == width else None
    nearest = process.extractOne(
        output, dictionary, scorer=Levenshtein.distance, processor=cut, score_cutoff=max_distance
    )
    return nearest[0] if nearest else None
