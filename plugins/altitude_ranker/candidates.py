"""The generators. Each lists forms that lower-case tokens might stand for, with its own clues."""

import math
from collections.abc import Callable, Iterator

from altitude_ranker.knowledge import Knowledge
from altitude_ranker.spelling import squeezed

Found = Iterator[tuple[str, str, tuple[float, ...]]]  # token, form, clues
ABSENT = -1.0
WELL_KNOWN = 6  # uses in training, after which a token's forms are taken to be known
UNKNOWN_COST = 25.0
RESPELLINGS = 6
REWRITES = 3
SPLITS = 2


def remembered(tokens: list[str], knowledge: Knowledge) -> Found:
    """What a token became in training: how often, and in what share of its uses."""
    for token in tokens:
        forms = knowledge.memory.forms.get(token, {})
        total = sum(forms.values())
        for form in sorted(forms, key=lambda form: -forms[form])[:5]:
            yield token, form, (forms[form], forms[form] / total)


def stretched(tokens: list[str], knowledge: Knowledge) -> Found:
    """A token with fewer repeats, and what became of others that differ only in those."""
    for token in tokens:
        bare, doubled = squeezed(token), squeezed(token, 2)
        if doubled != token:
            yield from ((token, form, (0, 0)) for form in (bare, doubled))
        if forms := knowledge.memory.by_skeleton.get(bare):
            yield from ((token, form, (n, n / forms.total())) for form, n in forms.most_common(2))


def respelled(tokens: list[str], knowledge: Knowledge) -> Found:
    """Known words a few likely edits away. A known noisy word leads on to its usual form."""
    costs = [min(knowledge.cost(token), UNKNOWN_COST) for token in tokens]
    found = knowledge.respellings(tokens, [cost + 8 for cost in costs], RESPELLINGS + 1)
    for token, own, words in zip(tokens, costs, found, strict=True):
        words = [word for word in words if word[0] != token][:RESPELLINGS]
        best, second, *_ = [*(total for _, total, _ in words), own + 20, own + 20]
        listed = {token}
        for rank, (word, total, edits) in enumerate(words):
            lead = (best if rank else second) - total
            for indirect, form in enumerate([word, knowledge.memory.usual.get(word, word)]):
                if form not in listed and lead > -6:
                    listed.add(form)
                    yield (
                        token,
                        form,
                        (
                            rank,
                            total,
                            edits,
                            edits / len(token),
                            own - total + 50,
                            lead + 50,
                            indirect,
                        ),
                    )


def rewritten(tokens: list[str], knowledge: Knowledge) -> Found:
    """Strings that common edits make more like the language, for words that no list holds."""
    rare = [token for token in tokens if knowledge.word_list.entry(token)[0] < 3.5]
    for token, strings in zip(rare, knowledge.rewritings(rare, REWRITES, margin=4), strict=True):
        for rank, (form, behind, edits) in enumerate(strings):
            if form:
                yield token, form, (rank, behind, edits)


def split(tokens: list[str], knowledge: Knowledge) -> Found:
    """A token as two words, each in its usual form."""
    for token in tokens:
        splits, own = [], min(knowledge.cost(token), 18)
        for cut in range(1, len(token)):
            if (head := knowledge.parts.get(token[:cut])) and (
                tail := knowledge.parts.get(token[cut:])
            ):
                together = knowledge.memory.bigrams.get(f"{head[0]}\t{tail[0]}", 0)
                changed = (head[0] != token[:cut]) + (tail[0] != token[cut:])
                cost, shorter = head[1] + tail[1], min(cut, len(token) - cut)
                rank = cost - 3 * math.log1p(together) + changed
                if rank < own + 4:
                    splits.append(
                        (rank, f"{head[0]} {tail[0]}", (cost, together, changed, shorter))
                    )
        for _, form, clues in sorted(splits)[:SPLITS]:
            yield token, form, clues


# Each with the number of its clues.
GENERATORS: list[tuple[Callable[[list[str], Knowledge], Found], int]] = [
    (remembered, 2),
    (stretched, 2),
    (respelled, 7),
    (rewritten, 3),
    (split, 4),
]
CLUES = sum(width for _, width in GENERATORS)
RIVAL_CLUES = [1, 3, 8]  # the remembered and stretched shares, and the gain from respelling


def generate(tokens: list[str], knowledge: Knowledge) -> dict[str, dict[str, list[float]]]:
    """Each token's candidates, itself first, with all generators' clues side by side."""
    clues, start = {token: {token: [ABSENT] * CLUES} for token in tokens}, 0
    uncertain = [t for t in tokens if sum(knowledge.memory.forms.get(t, {}).values()) < WELL_KNOWN]
    for generator, width in GENERATORS:
        for token, form, found in generator(
            tokens if generator is remembered else uncertain, knowledge
        ):
            clues[token].setdefault(form, [ABSENT] * CLUES)[start : start + width] = found
        start += width
    return clues


def merged(first: str, second: str, knowledge: Knowledge) -> dict[str, int]:
    """Forms for two tokens together, with their counts in training."""
    if seen := knowledge.memory.merges.get(f"{first}\t{second}"):
        return seen
    whole = knowledge.parts.get(first + second) if knowledge.memory.merges else None
    likely = (
        whole and second.isalpha() and whole[1] < knowledge.cost(first) + knowledge.cost(second) - 3
    )
    return {first + second: 0} if likely else {}
