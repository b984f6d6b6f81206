"""The generators. Each lists forms that lower-case tokens might stand for, with its features."""

import math
from collections.abc import Callable, Iterator

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.columns import ABSENT
from altitude_ranker.language.spelling import squeezed

Found = Iterator[tuple[str, str, tuple[float, ...]]]  # token, form, the generator's features
Candidates = dict[str, list[float]]  # form → all generators' features; the token itself is first
WELL_KNOWN = 6  # uses in training, after which a token's forms are taken to be known
UNKNOWN_COST = 25.0
RESPELLINGS = 6
REWRITES = 3
SPLITS = 2
OFFSET = 50  # keeps differences of costs above ABSENT


def remembered(tokens: list[str], resources: Resources) -> Found:
    """What a token became in training: how often, and in what share of its uses."""
    for token in tokens:
        forms = resources.counts.forms.get(token, {})
        total = sum(forms.values())
        for form in sorted(forms, key=lambda form: -forms[form])[:5]:
            yield token, form, (forms[form], forms[form] / total)


def stretched(tokens: list[str], resources: Resources) -> Found:
    """A token with fewer repeats, and what became of others that differ only in those."""
    for token in tokens:
        bare, doubled = squeezed(token), squeezed(token, 2)
        if doubled != token:
            yield from ((token, form, (0, 0)) for form in (bare, doubled))
        if forms := resources.counts.by_skeleton.get(bare):
            yield from ((token, form, (n, n / forms.total())) for form, n in forms.most_common(2))


def slang(tokens: list[str], resources: Resources) -> Found:
    """What the list of slang gives for a token, or for a stretched one without its repeats."""
    word_list = resources.word_list
    for token in tokens:
        forms = exact = word_list.slang.get(token)
        if not exact and squeezed(token) != token:
            forms = word_list.slang_by_skeleton.get(squeezed(token))
        yield from ((token, form, (rank, bool(exact))) for rank, form in enumerate(forms or ()))


def respelled(tokens: list[str], resources: Resources) -> Found:
    """Known words a few likely edits away. A known noisy word leads on to its usual form."""
    costs = [min(resources.cost(token), UNKNOWN_COST) for token in tokens]
    found = resources.respellings(tokens, [cost + 8 for cost in costs], RESPELLINGS + 1)
    for token, own, words in zip(tokens, costs, found, strict=True):
        words = [word for word in words if word[0] != token][:RESPELLINGS]
        best, second, *_ = [*(total for _, total, _ in words), own + 20, own + 20]
        listed = {token}
        for rank, (word, total, edits) in enumerate(words):
            lead, gain = (best if rank else second) - total, own - total
            features = rank, total, edits, edits / len(token), gain + OFFSET, lead + OFFSET
            for indirect, form in enumerate([word, resources.usual.get(word, word)]):
                if form not in listed and lead > -6:
                    listed.add(form)
                    yield token, form, (*features, indirect)


def rewritten(tokens: list[str], resources: Resources) -> Found:
    """Strings that common edits make more like the language, for words that no list holds."""
    rare = [token for token in tokens if resources.word_list.entry(token)[0] < 3.5]
    for token, strings in zip(rare, resources.rewritings(rare, REWRITES, margin=4), strict=True):
        for rank, (form, behind, edits) in enumerate(strings):
            if form:
                yield token, form, (rank, behind, edits)


def analogous(tokens: list[str], resources: Resources) -> Found:
    """A token with its start or end changed as those of others were, to a known word or not."""
    for token in tokens if resources.search.analogies else ():
        rates = {form: rate for rate, form in sorted(resources.analogies.forms(token))}
        for form in sorted(rates, key=rates.__getitem__)[-resources.search.analogies :]:
            yield token, form, (rates[form],)


def split(tokens: list[str], resources: Resources) -> Found:
    """A token as two words, each in its usual form."""
    parts = resources.parts
    for token in tokens:
        splits, own = [], min(resources.cost(token), 18)
        for cut in range(1, len(token)):
            if (head := parts.get(token[:cut])) and (tail := parts.get(token[cut:])):
                together = resources.counts.bigrams.get(f"{head[0]}\t{tail[0]}", 0)
                changed = (head[0] != token[:cut]) + (tail[0] != token[cut:])
                cost, shorter = head[1] + tail[1], min(cut, len(token) - cut)
                if (rank := cost - 3 * math.log1p(together) + changed) < own + 4:
                    features = cost, together, changed, shorter
                    splits.append((rank, f"{head[0]} {tail[0]}", features))
        yield from ((token, form, features) for _, form, features in sorted(splits)[:SPLITS])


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


def unscored(*forms: str) -> Candidates:
    """`forms` as candidates that no generator has listed."""
    return {form: [ABSENT] * len(COLUMNS) for form in forms}


def generate(tokens: list[str], resources: Resources) -> dict[str, Candidates]:
    """The candidates of each of `tokens`, with their values of `COLUMNS`."""
    found, start = {token: unscored(token) for token in tokens}, 0
    uncertain = [token for token in tokens if resources.counts.uses[token] < WELL_KNOWN]
    for generator, names in GENERATORS.items():
        asked = tokens if generator is remembered else uncertain
        for token, form, features in generator(asked, resources):
            if form not in found[token]:
                found[token][form] = [ABSENT] * len(COLUMNS)
            found[token][form][start : start + len(names)] = features
        start += len(names)
    return found


def merged(first: str, second: str, resources: Resources) -> dict[str, int]:
    """Forms for the tokens `first` and `second` together, with their counts in training."""
    if seen := resources.counts.merges.get(f"{first}\t{second}"):
        return seen
    forms = {}
    whole = resources.parts.get(first + second)
    if whole and second.isalpha() and whole[1] < resources.cost(first) + resources.cost(second) - 3:
        forms[first + second] = 0
    if (suffixes := resources.suffixes.get(second)) and first.isalnum():
        forms |= {resources.usual.get(first, first) + suffix: 0 for suffix in suffixes}
        forms.pop(first, None)  # its usual form and a suffix may spell it again, losing `second`
    return forms


def loses_word(token: str, form: str, resources: Resources) -> bool:
    """Whether `form` leaves out a word that is run into `token`, as `will` does for `willb`.

    A form that training or the list of slang gives for this very token is taken on trust.
    """
    if form == token or " " in form or form in resources.attested(token):
        return False
    if any(mark in token[1:-1] and mark not in form for mark in "/&'"):
        return True
    if squeezed(form) == squeezed(token):
        return False
    rest = token.removeprefix(form) if token.startswith(form) else token.removesuffix(form)
    if rest == token:
        return False
    is_word = len(rest) > 1 or resources.word_list.entry(rest)[0] >= 6.5
    is_slang = rest in resources.usual or rest in resources.word_list.slang
    return is_slang or (is_word and resources.word_list.entry(rest)[0] >= 5.5)
