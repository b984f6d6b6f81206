"""The features of a token, and of a candidate for it, that don't depend on where it stands."""

import itertools
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from altitude_ranker.candidates import analogies, generators
from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT, Features, looked_up
from altitude_ranker.language.counts import AFFIXES, UNSEEN_RATE, affixes_of
from altitude_ranker.language.spelling import Array, squeezed, unaccented

_NO_VOWELS = str.maketrans("", "", "aeiouy")
# Each candidate also learns the best value of these among all that compete with it.
_COMPARED = (
    *("remembered.share", "stretched.share", "respelled.gain", "slang.exact"),
    "edit.both_rate",
)
# And of these, how far its own value is from that.
_RANKED = ("form.zipf", "form.distance", "form.surprisal_gain", "form.gold_count", "edit.both_rate")


def of_tokens(tokens: list[str], resources: Resources) -> Features:
    """A row for each of the lower-case `tokens`."""
    counts, word_list = resources.counts, resources.word_list
    bare = list(map(squeezed, tokens))
    zipf, listed = np.array(list(map(word_list.entry, tokens))).T
    length, gold_count = _lengths(tokens), looked_up(counts.words, tokens)
    uses, kept = looked_up(counts.uses, tokens), looked_up(counts.kept, tokens)
    affixes = itertools.chain.from_iterable(map(affixes_of, tokens))
    rates = looked_up(counts.change_rates, affixes, UNSEEN_RATE).reshape(len(tokens), -1)
    surprisal, worst = resources.surprisal(tokens).T
    accented = looked_up(word_list.accented, tokens)
    columns = {
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(tokens),
        "is_slang": [token in word_list.slang for token in tokens],
        "accented_gain": np.where(accented > 0, accented - zipf + 10, ABSENT),
        "squeezed_zipf": [
            word_list.entry(b)[0] if b != t else ABSENT for t, b in zip(tokens, bare, strict=True)
        ],
        "length": length,
        "repeats": length - _lengths(bare),
        "long_repeats": length - _lengths([squeezed(token, 2) for token in tokens]),
        "is_alpha": list(map(str.isalpha, tokens)),
        "is_digit": list(map(str.isdigit, tokens)),
        "is_ascii": list(map(str.isascii, tokens)),
        "starts_alnum": [token[0].isalnum() for token in tokens],
        "starts_digit": [token[0].isdigit() for token in tokens],
        "has_apostrophe": ["'" in token for token in tokens],
        "vowel_share": (length - _lengths([t.translate(_NO_VOWELS) for t in tokens])) / length,
        "uses": uses,
        "changes": uses - kept,
        "kept_share": share(kept, uses),
        "gold_count": gold_count,
        "other_count": gold_count - kept,
        "sources": looked_up(counts.sources, tokens),
        "skeleton_forms": [len(counts.by_skeleton.get(skeleton, ())) for skeleton in bare],
        **{f"{affix}_rate": rate for affix, rate in zip(AFFIXES, rates.T, strict=True)},
        "surprisal": surprisal,
        "worst_surprisal": worst,
        "mean_surprisal": surprisal / (length + 1),
    }
    return Features.of("token", columns)


def of_candidates(found: Sequence[Candidates], resources: Resources) -> Features:
    """A row for each candidate of each token in turn. `found` is what the generators gave."""
    sizes = np.array(list(map(len, found)))
    starts = sizes.cumsum() - sizes
    values = np.array([row for each in found for row in each.values()], np.float32)
    spellings = [spelling for each in found for spelling in each]
    tokens = [spellings[start] for start in starts.repeat(sizes).tolist()]
    rates = np.array(list(map(resources.analogies.row, tokens, spellings)), np.float32)
    table = Features.side_by_side(
        Features(generators.COLUMNS, values),
        Features(analogies.COLUMNS, rates),
        _compared(spellings, starts, sizes, resources),
    )

    def best(column: Array) -> Array:
        competing = column.copy()
        competing[starts] = ABSENT
        return np.maximum.reduceat(competing, starts).repeat(sizes)

    bests = {name: best(table[name]) for name in _COMPARED}
    bests["standard_gain"] = best(np.where(table["form.standard"], table["respelled.gain"], ABSENT))
    leads = {name: table[name] - best(table[name]) for name in _RANKED}
    return Features.side_by_side(table, Features.of("best", bests), Features.of("lead", leads))


def share(part: Array, whole: Array) -> Array:
    """`part` / `whole`, or ABSENT where `whole` is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1), ABSENT)


def _compared(spellings: list[str], starts: Array, sizes: Array, resources: Resources) -> Features:
    """Each of `spellings` beside its token, which is the spelling at the start of its run."""
    counts, word_list = resources.counts, resources.word_list
    own = starts.repeat(sizes)
    tokens = [spellings[i] for i in own.tolist()]
    pairs = list(zip(tokens, spellings, strict=True))
    rarest = [min(f.split() or [f], key=word_list.entry) if " " in f else f for f in spellings]
    zipf, listed = np.array(list(map(word_list.entry, rarest))).T
    token_zipf = np.array([word_list.entry(spellings[i])[0] for i in starts.tolist()]).repeat(sizes)
    length, (surprisal, worst) = _lengths(spellings), resources.surprisal(spellings).T
    shared, distance, prefix, suffix = (
        cpdist(tokens, spellings, scorer=scorer, dtype=np.int64)
        for scorer in (LCSseq.similarity, OSA.distance, Prefix.similarity, Postfix.similarity)
    )
    plain, bare = (np.array(list(map(f, spellings)), object) for f in (unaccented, squeezed))
    uses, kept = looked_up(counts.uses, spellings), looked_up(counts.kept, spellings)
    columns = {
        "is_token": own == np.arange(len(spellings)),
        "words": [len(spelling.split()) or 1 for spelling in spellings],
        "competitors": sizes.repeat(sizes),
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(rarest),
        "zipf_gain": zipf - token_zipf,
        "gold_count": looked_up(counts.words, rarest),
        "sources": looked_up(counts.sources, spellings),
        "kept_share": share(kept, uses),
        "last3_rate": looked_up(
            counts.change_rates, [f"{f[-3:]}>>" for f in spellings], UNSEEN_RATE
        ),
        "distance": distance,
        "relative_distance": distance / length[own],
        "deleted": length[own] - shared,
        "inserted": length - shared,
        "prefix": prefix,
        "suffix": suffix,
        "accents_only": plain == plain[own],
        "repeats_only": bare == bare[own],
        "apostrophe_only": [spelling.replace("'", "") == token for token, spelling in pairs],
        "order_only": [t == f or (len(t) == len(f) and sorted(t) == sorted(f)) for t, f in pairs],
        "spaces_only": [spelling.replace(" ", "") == token for token, spelling in pairs],
        "length": length,
        "surprisal_gain": surprisal - surprisal[own],
        "worst_surprisal_gain": worst - worst[own],
        "mean_surprisal": surprisal / (length + 1),
    }
    return Features.of("form", columns)


def _lengths(words: list[str]) -> Array:
    return np.fromiter(map(len, words), np.int64, len(words))
