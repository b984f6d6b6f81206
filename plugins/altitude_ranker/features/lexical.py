"""The features of a token, and of a candidate for it, that don't depend on where it stands."""

import itertools

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT, Features, Runs, looked_up, mapped
from altitude_ranker.language.counts import AFFIXES, UNSEEN_RATE, affixes_of
from altitude_ranker.language.spelling import Array, framed, hashed, squeezed, unaccented

_VOWELS = list(map(ord, "aeiouy"))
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
    (zipf, listed), length = word_list.frequencies(tokens), mapped(len, tokens)
    codes, offsets = framed(tokens)

    def letters(marked: Array) -> Array:
        return np.add.reduceat(marked, offsets[:-1])

    is_repeat = codes == np.roll(codes, 1)
    repeats, bare, squeezed_zipf = letters(is_repeat), tokens.copy(), np.full(len(tokens), ABSENT)
    for i in np.flatnonzero(repeats).tolist():
        bare[i] = squeezed(tokens[i])
        squeezed_zipf[i] = word_list.entry(bare[i])[0]
    initials = [token[0] for token in tokens]
    uses, kept, sources, gold_count = counts.figures(tokens)
    affixes = itertools.chain.from_iterable(map(affixes_of, tokens))
    rates = looked_up(counts.change_rates, affixes, UNSEEN_RATE).reshape(len(tokens), -1)
    surprisal, worst = resources.surprisal(tokens).T
    accented = looked_up(word_list.accented, tokens)
    columns = {
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(tokens),
        "is_slang": mapped(word_list.slang.__contains__, tokens),
        "accented_gain": np.where(accented > 0, accented - zipf + 10, ABSENT),
        "squeezed_zipf": squeezed_zipf,
        "length": length,
        "repeats": repeats,
        "long_repeats": letters(is_repeat & np.roll(is_repeat, 1)),
        "is_alpha": mapped(str.isalpha, tokens),
        "is_digit": mapped(str.isdigit, tokens),
        "is_ascii": mapped(str.isascii, tokens),
        "starts_alnum": mapped(str.isalnum, initials),
        "starts_digit": mapped(str.isdigit, initials),
        "has_apostrophe": letters(codes == ord("'")) > 0,
        "vowel_share": letters(np.isin(codes, _VOWELS)) / length,
        "uses": uses,
        "changes": uses - kept,
        "kept_share": share(kept, uses),
        "gold_count": gold_count,
        "other_count": gold_count - kept,
        "sources": sources,
        "skeleton_forms": [len(counts.by_skeleton.get(skeleton, ())) for skeleton in bare],
        **{f"{affix}_rate": rate for affix, rate in zip(AFFIXES, rates.T, strict=True)},
        "surprisal": surprisal,
        "worst_surprisal": worst,
        "mean_surprisal": surprisal / (length + 1),
    }
    return Features.of("token", columns)


def of_candidates(found: Candidates, resources: Resources) -> Features:
    """A row for each candidate of each token in turn. `found` is what the generators gave."""
    runs, spellings = Runs.of(found.spellings), list(itertools.chain.from_iterable(found.spellings))
    forms = _compared(spellings, runs, resources)
    shared = (forms[name].astype(np.int64) for name in ("form.prefix", "form.suffix"))
    edits = resources.analogies.features(spellings, runs.own, *shared)
    table = Features.side_by_side(found.features, edits, forms)
    bests = {name: runs.best_edit(table[name]) for name in _COMPARED}
    standard_gain = np.where(table["form.standard"], table["respelled.gain"], ABSENT)
    bests["standard_gain"] = runs.best_edit(standard_gain)
    leads = {name: table[name] - runs.best_edit(table[name]) for name in _RANKED}
    return Features.side_by_side(table, Features.of("best", bests), Features.of("lead", leads))


def share(part: Array, whole: Array) -> Array:
    """`part` / `whole`, or ABSENT where `whole` is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1), ABSENT)


def _compared(spellings: list[str], runs: Runs, resources: Resources) -> Features:
    """Each of `spellings` beside its token."""
    counts, word_list, own = resources.counts, resources.word_list, runs.own
    tokens, rarest = list(map(spellings.__getitem__, own.tolist())), spellings.copy()
    uses, kept, sources, gold_count = counts.figures(spellings)
    words = np.ones(len(spellings))
    for i in [i for i, spelling in enumerate(spellings) if " " in spelling]:
        parts = spellings[i].split() or [spellings[i]]
        rarest[i], words[i] = min(parts, key=word_list.entry), len(parts)
        gold_count[i] = counts.words.get(rarest[i], 0)
    zipf, listed = word_list.frequencies(rarest)
    token_zipf = runs.spread(word_list.frequencies([tokens[i] for i in runs.starts.tolist()])[0])
    length, (surprisal, worst) = mapped(len, spellings), resources.surprisal(spellings).T
    shared, distance, prefix, suffix = (
        cpdist(tokens, spellings, scorer=scorer, dtype=np.int64)
        for scorer in (LCSseq.similarity, OSA.distance, Prefix.similarity, Postfix.similarity)
    )
    endings = [f"{spelling[-3:]}>>" for spelling in spellings]
    plain = np.array([s if s.isascii() else unaccented(s) for s in spellings], object)
    codes, offsets = framed(spellings)

    def without(letters: Array) -> Array:
        """The hash of each spelling without these `letters`."""
        bounds = offsets - np.flatnonzero(letters).searchsorted(offsets)
        return hashed(codes[~letters], bounds[:-1], bounds[1:])

    typed, bare = hashed(codes, offsets[own], offsets[own + 1]), without(codes == np.roll(codes, 1))
    each = np.arange(len(codes))
    anagram = np.add.reduceat(hashed(codes, each, each + 1), offsets[:-1])
    columns = {
        "is_token": own == np.arange(len(spellings)),
        "words": words,
        "competitors": runs.spread(runs.sizes),
        "zipf": zipf,
        "listed": listed,
        "standard": word_list.standard(rarest),
        "zipf_gain": zipf - token_zipf,
        "gold_count": gold_count,
        "sources": sources,
        "kept_share": share(kept, uses),
        "last3_rate": looked_up(counts.change_rates, endings, UNSEEN_RATE),
        "distance": distance,
        "relative_distance": distance / length[own],
        "deleted": length[own] - shared,
        "inserted": length - shared,
        "prefix": prefix,
        "suffix": suffix,
        "accents_only": plain == plain[own],
        "repeats_only": bare == bare[own],
        "apostrophe_only": without(codes == ord("'")) == typed,
        "order_only": anagram == anagram[own],
        "spaces_only": without(codes == ord(" ")) == typed,
        "length": length,
        "surprisal_gain": runs.gain(surprisal),
        "worst_surprisal_gain": runs.gain(worst),
        "mean_surprisal": surprisal / (length + 1),
    }
    return Features.of("form", columns)
