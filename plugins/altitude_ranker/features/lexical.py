"""The features of a token, and of a candidate for it, that don't depend on where it stands."""

import itertools

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT, Features, Runs, looked_up, mapped
from altitude_ranker.language.counts import AFFIXES, UNSEEN_RATE, affixes_of
from altitude_ranker.language.spelling import Array, framed, squeezed, unaccented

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
    bare, (zipf, listed) = _skeletons(tokens), word_list.frequencies(tokens)
    length, gold_count = mapped(len, tokens), looked_up(counts.words, tokens)
    (codes, offsets), repeats = framed(tokens), length - mapped(len, bare)
    is_third = (codes == np.roll(codes, 1)) & (codes == np.roll(codes, 2))
    repeating, squeezed_zipf = np.flatnonzero(repeats).tolist(), np.full(len(tokens), ABSENT)
    squeezed_zipf[repeating] = word_list.frequencies([bare[i] for i in repeating])[0]
    initials = [token[0] for token in tokens]
    uses, kept = looked_up(counts.uses, tokens), looked_up(counts.kept, tokens)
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
        "long_repeats": np.add.reduceat(is_third, offsets[:-1]),
        "is_alpha": mapped(str.isalpha, tokens),
        "is_digit": mapped(str.isdigit, tokens),
        "is_ascii": mapped(str.isascii, tokens),
        "starts_alnum": mapped(str.isalnum, initials),
        "starts_digit": mapped(str.isdigit, initials),
        "has_apostrophe": np.logical_or.reduceat(codes == ord("'"), offsets[:-1]),
        "vowel_share": np.add.reduceat(np.isin(codes, _VOWELS), offsets[:-1]) / length,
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


def of_candidates(found: Candidates, resources: Resources) -> Features:
    """A row for each candidate of each token in turn. `found` is what the generators gave."""
    runs, spellings = Runs.of(found.spellings), list(itertools.chain.from_iterable(found.spellings))
    tokens = list(map(spellings.__getitem__, runs.own.tolist()))
    table = Features.side_by_side(
        found.features,
        resources.analogies.features(tokens, spellings),
        _compared(tokens, spellings, runs, resources),
    )
    bests = {name: runs.best_edit(table[name]) for name in _COMPARED}
    standard_gain = np.where(table["form.standard"], table["respelled.gain"], ABSENT)
    bests["standard_gain"] = runs.best_edit(standard_gain)
    leads = {name: table[name] - runs.best_edit(table[name]) for name in _RANKED}
    return Features.side_by_side(table, Features.of("best", bests), Features.of("lead", leads))


def share(part: Array, whole: Array) -> Array:
    """`part` / `whole`, or ABSENT where `whole` is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1), ABSENT)


def _compared(
    tokens: list[str], spellings: list[str], runs: Runs, resources: Resources
) -> Features:
    """Each of `spellings` beside its one of `tokens`."""
    counts, word_list, own = resources.counts, resources.word_list, runs.own
    rarest = [min(s.split() or [s], key=word_list.entry) if " " in s else s for s in spellings]
    zipf, listed = word_list.frequencies(rarest)
    token_zipf = runs.spread(word_list.frequencies([tokens[i] for i in runs.starts.tolist()])[0])
    length, (surprisal, worst) = mapped(len, spellings), resources.surprisal(spellings).T
    shared, distance, prefix, suffix = (
        cpdist(tokens, spellings, scorer=scorer, dtype=np.int64)
        for scorer in (LCSseq.similarity, OSA.distance, Prefix.similarity, Postfix.similarity)
    )
    typed, meant = np.array(tokens, object), np.array(spellings, object)
    plain = np.array([s if s.isascii() else unaccented(s) for s in spellings], object)
    bare = np.array(_skeletons(spellings), object)
    codes, offsets = framed(spellings)
    order_only = runs.gain(np.add.reduceat(codes.astype(np.int64), offsets[:-1])) == 0
    order_only[order_only] = [
        t == s or sorted(t) == sorted(s)
        for t, s in zip(typed[order_only], meant[order_only], strict=True)
    ]
    uses, kept = looked_up(counts.uses, spellings), looked_up(counts.kept, spellings)
    columns = {
        "is_token": own == np.arange(len(spellings)),
        "words": [len(s.split()) or 1 if " " in s else 1 for s in spellings],
        "competitors": runs.spread(runs.sizes),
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
        "apostrophe_only": np.array([s.replace("'", "") for s in spellings], object) == typed,
        "order_only": order_only,
        "spaces_only": np.array([s.replace(" ", "") for s in spellings], object) == typed,
        "length": length,
        "surprisal_gain": runs.gain(surprisal),
        "worst_surprisal_gain": runs.gain(worst),
        "mean_surprisal": surprisal / (length + 1),
    }
    return Features.of("form", columns)


def _skeletons(words: list[str]) -> list[str]:
    """Each of `words`, `squeezed`. Most have no letter twice in a row, and need no call."""
    codes, offsets = framed(words)
    repeats = np.logical_or.reduceat(codes == np.roll(codes, 1), offsets[:-1]).tolist()
    return [squeezed(word) if has else word for word, has in zip(words, repeats, strict=True)]
