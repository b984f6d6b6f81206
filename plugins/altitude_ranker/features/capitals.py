"""Choosing a spelling's capitals, for data that corrects them."""

from collections.abc import Sequence

import numpy as np

from altitude_ranker.features.columns import ABSENT, Features, no_features
from altitude_ranker.features.context import Batch
from altitude_ranker.features.lexical import share
from altitude_ranker.language.counts import CAPITAL_KEYS, capital_keys, starts_sentence
from altitude_ranker.language.spelling import Shape, fold, shape
from altitude_ranker.language.wordlists import Listed


def casings(
    batch: Batch, places: Sequence[tuple[int, str]], dotted_i: bool
) -> tuple[list[list[str]], Features]:
    """The ways to write lower-case spellings, the writer's own way first, and a row for each way.

    Args:
        batch: The sentences.
        places: Positions in `batch`, each with the spelling to be written there.
        dotted_i: Whether the capital of i is İ.
    """
    if not places:
        return [], no_features()
    counts = batch.resources.counts
    options = [_options(batch, position, spelling, dotted_i) for position, spelling in places]
    sizes = np.array(list(map(len, options)))
    words = _of_words(batch, places)
    place = np.arange(len(places)).repeat(sizes)
    seen = np.array([
        counts.casings.get(spelling, {}).get(option, 0)
        for (_, spelling), ways in zip(places, options, strict=True)
        for option in ways
    ])  # fmt: skip
    shapes = np.array([shape(option) for ways in options for option in ways])
    standard = words["word.standard"][place].astype(int)
    wanted = np.where(shapes == Shape.LOWER, Listed.LOWER, Listed.CAPITALIZED)
    columns = {
        "as_typed": np.arange(len(place)) == (sizes.cumsum() - sizes)[place],
        "shape": shapes,
        "count": seen,
        "share": share(seen, words["word.uses"][place].astype(int)),
        "is_standard": np.where(standard, standard & wanted > 0, ABSENT),
        # Alone, a word's place says nothing of which option wins, so trees are slow to use it.
        "suits_place": (shapes != Shape.LOWER) == words["word.starts_sentence"][place],
    }
    return options, Features.side_by_side(words.rows(place), Features.of("casing", columns))


def _options(batch: Batch, position: int, spelling: str, dotted_i: bool) -> list[str]:
    token = batch.tokens[position]
    upper = (spelling.replace("i", "İ") if dotted_i else spelling).upper()
    capital = token[0] if token[0].isupper() and fold(token[0]) == spelling[0] else upper[0]
    title = capital + spelling[1:]
    if spelling == batch.folded[position]:
        as_typed = token
    elif shape(token) == Shape.UPPER:
        as_typed = upper
    else:
        as_typed = title if token[0].isupper() else spelling
    seen = batch.resources.counts.casings.get(spelling, ())
    return list(dict.fromkeys([as_typed, spelling, title, *seen, *[upper] * (len(spelling) < 5)]))


def _of_words(batch: Batch, places: Sequence[tuple[int, str]]) -> Features:
    """The features that all ways to write a spelling share."""
    counts, word_list, tokens = batch.resources.counts, batch.resources.word_list, batch.tokens
    positions, spellings = np.array([p for p, _ in places]), [spelling for _, spelling in places]
    starts = batch.starts[batch.sentence_at(positions)]
    zipf, listed = np.array(list(map(word_list.entry, spellings))).T
    capitalized, total = np.array([
        [counts.capitals.get(key, (0, 0)) for key in capital_keys(f, tokens[p - 1], tokens[p + 1])]
        for p, f in places
    ]).T  # fmt: skip
    rates = zip(CAPITAL_KEYS, (capitalized + 0.2) / (total + 1), strict=True)
    columns = {
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(spellings),
        "is_token": [spelling == batch.folded[position] for position, spelling in places],
        "length": list(map(len, spellings)),
        "has_space": [" " in spelling for spelling in spellings],
        "has_apostrophe": ["'" in spelling for spelling in spellings],
        "uses": [sum(counts.casings.get(spelling, {}).values()) for spelling in spellings],
        "gold_count": [counts.words.get(spelling, 0) for spelling in spellings],
        "starts_sentence": [
            starts_sentence(tokens, position, start)
            for position, start in zip(positions.tolist(), starts.tolist(), strict=True)
        ],
        "first_shape": batch.shapes[starts],
        **{f"{name}_rate": rate for name, rate in rates},
    }
    return Features.side_by_side(batch.of_places(positions), Features.of("word", columns))
