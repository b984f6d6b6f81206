"""Choosing a form's capitals, for data that corrects them."""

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
    """The ways to write lower-case forms, the writer's own way first, and a row for each way.

    Args:
        batch: The sentences.
        places: Positions in `batch`, each with the form to be written there.
        dotted_i: Whether the capital of i is İ.
    """
    if not places:
        return [], no_features()
    counts = batch.resources.counts
    options = [_options(batch, position, form, dotted_i) for position, form in places]
    sizes = np.array(list(map(len, options)))
    words = _of_words(batch, places)
    place = np.arange(len(places)).repeat(sizes)
    seen = np.array([
        counts.casings.get(form, {}).get(option, 0)
        for (_, form), ways in zip(places, options, strict=True)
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
    }
    return options, Features.side_by_side(words.rows(place), Features.of("casing", columns))


def _options(batch: Batch, position: int, form: str, dotted_i: bool) -> list[str]:
    token = batch.tokens[position]
    upper = (form.replace("i", "İ") if dotted_i else form).upper()
    capital = token[0] if token[0].isupper() and fold(token[0]) == form[0] else upper[0]
    title = capital + form[1:]
    if form == batch.folded[position]:
        as_typed = token
    elif shape(token) == Shape.UPPER:
        as_typed = upper
    else:
        as_typed = title if token[0].isupper() else form
    seen = batch.resources.counts.casings.get(form, ())
    return list(dict.fromkeys([as_typed, form, title, *seen, *[upper] * (len(form) < 5)]))


def _of_words(batch: Batch, places: Sequence[tuple[int, str]]) -> Features:
    """The features that all ways to write a form share."""
    counts, word_list, tokens = batch.resources.counts, batch.resources.word_list, batch.tokens
    positions, forms = np.array([p for p, _ in places]), [form for _, form in places]
    starts = batch.starts[batch.sentence_at(positions)]
    zipf, listed = np.array(list(map(word_list.entry, forms))).T
    capitalized, total = np.array([
        [counts.capitals.get(key, (0, 0)) for key in capital_keys(f, tokens[p - 1], tokens[p + 1])]
        for p, f in places
    ]).T  # fmt: skip
    rates = zip(CAPITAL_KEYS, (capitalized + 0.2) / (total + 1), strict=True)
    columns = {
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(forms),
        "is_token": [form == batch.folded[position] for position, form in places],
        "length": list(map(len, forms)),
        "has_space": [" " in form for form in forms],
        "has_apostrophe": ["'" in form for form in forms],
        "uses": [sum(counts.casings.get(form, {}).values()) for form in forms],
        "gold_count": [counts.words.get(form, 0) for form in forms],
        "starts_sentence": [
            starts_sentence(tokens, position, start)
            for position, start in zip(positions.tolist(), starts.tolist(), strict=True)
        ],
        "first_shape": batch.shapes[starts],
        **{f"{name}_rate": rate for name, rate in rates},
    }
    return Features.side_by_side(batch.of_places(positions), Features.of("word", columns))
