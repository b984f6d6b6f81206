"""The generators. Each lists candidates for lower-case tokens, with features of its own."""

import itertools
import math
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT, Features
from altitude_ranker.language.spelling import squeezed

Found = Iterator[tuple[str, str, tuple[float, ...]]]  # token, spelling, the generator's features
WELL_KNOWN = 6  # uses in training, after which a token's spellings are taken to be known
UNKNOWN_COST = 25.0
RESPELLINGS = 6
SPLITS = 2
OFFSET = 50  # keeps differences of costs above ABSENT


def remembered(tokens: list[str], resources: Resources) -> Found:
    """What a token became in training: how often, and in what share of its uses."""
    for token in tokens:
        if spellings := resources.counts.forms.get(token):
            for spelling, n in sorted(spellings.items(), key=itemgetter(1), reverse=True)[:5]:
                yield token, spelling, (n, n / resources.counts.uses[token])


def stretched(tokens: list[str], resources: Resources) -> Found:
    """A token with fewer repeats, and what became of others that differ only in those."""
    for token in tokens:
        bare = squeezed(token)
        if bare != token and (doubled := squeezed(token, 2)) != token:
            yield from ((token, spelling, (0, 0)) for spelling in (bare, doubled))
        if spellings := resources.counts.by_skeleton.get(bare):
            for spelling, n in spellings.most_common()[:2]:
                yield token, spelling, (n, n / spellings.total())


def slang(tokens: list[str], resources: Resources) -> Found:
    """What the list of slang gives for a token, or for a stretched one without its repeats."""
    word_list = resources.word_list
    for token in tokens:
        spellings = exact = word_list.slang.get(token)
        if not exact and squeezed(token) != token:
            spellings = word_list.slang_by_skeleton.get(squeezed(token))
        for rank, spelling in enumerate(spellings or ()):
            yield token, spelling, (rank, bool(exact))


def respelled(tokens: list[str], resources: Resources) -> Found:
    """Known words a few likely edits away. A known noisy word leads on to its usual spelling."""
    usual, window = resources.usual, resources.search.window
    costs = [min(resources.cost(token), UNKNOWN_COST) for token in tokens]
    found = resources.respellings(tokens, [cost + window + 2 for cost in costs], RESPELLINGS + 1)
    for token, own, words in zip(tokens, costs, found, strict=True):
        if not (words := [word for word in words if word[0] != token][:RESPELLINGS]):
            continue
        best, second, listed = words[0][1], words[1][1] if words[1:] else own + 20, {token}
        for rank, (word, total, edits) in enumerate(words):
            if (lead := (best if rank else second) - total) <= -window:
                continue
            features = rank, total, edits, edits / len(token), own - total + OFFSET, lead + OFFSET
            if word not in listed:
                listed.add(word)
                yield token, word, (*features, False)
            if (spelling := usual.get(word, word)) not in listed:
                listed.add(spelling)
                yield token, spelling, (*features, True)


def rewritten(tokens: list[str], resources: Resources) -> Found:
    """Strings that common edits make more like the language, for words that no list holds."""
    most = resources.search.rewrites
    rare = [token for token in tokens if most and resources.word_list.entry(token)[0] < 3.5]
    for token, strings in zip(rare, resources.rewritings(rare, most, margin=4), strict=True):
        for rank, (spelling, behind, edits) in enumerate(strings):
            if spelling:
                yield token, spelling, (rank, behind, edits)


def analogous(tokens: list[str], resources: Resources) -> Found:
    """A token with its start or end changed as those of others were."""
    search = resources.search
    for token in tokens if search.analogies else ():
        rates = {
            spelling: rate
            for rate, spelling in sorted(resources.analogies.spellings(token))
            if search.new_words or spelling in resources.costs
        }
        for spelling in sorted(rates, key=rates.__getitem__)[-search.analogies :]:
            yield token, spelling, (rates[spelling],)


def split(tokens: list[str], resources: Resources) -> Found:
    """A token as two words, each in its usual spelling."""
    parts = resources.parts
    for token in tokens:
        splits, bound = [], min(resources.cost(token), 18) + resources.search.window - 2
        for cut in range(1, len(token)):
            if (tail := parts.get(token[cut:])) and (head := parts.get(token[:cut])):
                together = resources.counts.bigrams.get(f"{head[0]}\t{tail[0]}", 0)
                changed = (head[0] != token[:cut]) + (tail[0] != token[cut:])
                cost, shorter = head[1] + tail[1], min(cut, len(token) - cut)
                if (rank := cost - 3 * math.log1p(together) + changed) < bound:
                    features = cost, together, changed, shorter
                    splits.append((rank, f"{head[0]} {tail[0]}", features))
        for _, spelling, features in sorted(splits)[:SPLITS]:
            yield token, spelling, features


GENERATORS: dict[Callable[[list[str], Resources], Found], tuple[str, ...]] = {
    remembered: ("count", "share"),
    stretched: ("count", "share"),
    slang: ("rank", "exact"),
    respelled: ("rank", "total", "edits", "edits_per_letter", "gain", "lead", "indirect"),
    rewritten: ("rank", "behind", "edits"),
    analogous: ("rate",),
    split: ("cost", "bigram_count", "changed", "shorter"),
}
COLUMNS = tuple(f"{g.__name__}.{name}" for g, names in GENERATORS.items() for name in names)


class Candidates(NamedTuple):
    """Some tokens' `spellings`, each token first, and the generators' `features` of them all."""

    spellings: list[list[str]]
    features: Features

    @classmethod
    def unscored(cls, spellings: list[list[str]]) -> "Candidates":
        """`spellings` that no generator has listed."""
        shape = sum(map(len, spellings)), len(COLUMNS)
        return cls(spellings, Features(COLUMNS, np.full(shape, ABSENT, np.float32, order="F")))


def generate(tokens: list[str], resources: Resources) -> Candidates:
    """The candidates of those of `tokens` that have any."""
    counter, uses = itertools.count(), resources.counts.uses
    rows = {token: {token: next(counter)} for token in tokens}
    uncertain = [token for token in tokens if uses.get(token, 0) < WELL_KNOWN]
    found = []
    for generator in GENERATORS:
        listed = list(generator(tokens if generator is remembered else uncertain, resources))
        numbers = [rows[token].setdefault(spelling, next(counter)) for token, spelling, _ in listed]
        found.append((numbers, [figure for _, _, figures in listed for figure in figures]))
    values, start = np.full((next(counter), len(COLUMNS)), ABSENT, np.float32), 0
    for names, (numbers, figures) in zip(GENERATORS.values(), found, strict=True):
        values[numbers, start : start + len(names)] = np.reshape(figures, (-1, len(names)))
        start += len(names)
    kept = [each for each in rows.values() if len(each) > 1]
    order = [row for each in kept for row in each.values()]
    return Candidates(list(map(list, kept)), Features(COLUMNS, values[order]))


def merged(first: str, second: str, resources: Resources) -> dict[str, int]:
    """Spellings for the tokens `first` and `second` together, with their counts in training."""
    if seen := resources.counts.merges.get(f"{first}\t{second}"):
        return seen
    spellings = {}
    whole = resources.parts.get(first + second)
    if whole and second.isalpha() and whole[1] < resources.cost(first) + resources.cost(second) - 3:
        spellings[first + second] = 0
    if (suffixes := resources.suffixes.get(second)) and first.isalnum():
        spellings |= {resources.usual.get(first, first) + suffix: 0 for suffix in suffixes}
        spellings.pop(first, None)  # a suffix may spell it again, and so lose `second`
    return spellings


def loses_word(token: str, spelling: str, resources: Resources) -> bool:
    """Whether `spelling` leaves out a word that is run into `token`, as `will` does for `willb`.

    A spelling that training or the list of slang gives for this very token is taken on trust.
    """
    rest = token.removeprefix(spelling)
    rest = token.removesuffix(spelling) if rest == token else rest
    if (rest == token and token.isalpha()) or not rest:
        return False
    if " " in spelling or spelling in resources.attested(token):
        return False
    if any(mark in token[1:-1] and mark not in spelling for mark in "/&'"):
        return True
    if rest == token or squeezed(spelling) == squeezed(token):
        return False
    is_word = len(rest) > 1 or resources.word_list.entry(rest)[0] >= 6.5
    is_slang = rest in resources.usual or rest in resources.word_list.slang
    return is_slang or (is_word and resources.word_list.entry(rest)[0] >= 5.5)
