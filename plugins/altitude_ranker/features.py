"""What the trees are told about a token, and about a candidate for it.

The order and meaning of the columns are part of the saved-model format.
"""

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix

from altitude_ranker import candidates
from altitude_ranker.candidates import ABSENT
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.memory import affixes_of
from altitude_ranker.spelling import Array, squeezed, unaccented

_VOWELS = frozenset("aeiouy")


def of_tokens(tokens: list[str], knowledge: Knowledge) -> Array:
    """Shape (tokens, features): what can be told of lower-case tokens on their own."""
    memory, rows = knowledge.memory, []
    for token in tokens:
        forms, bare = memory.forms.get(token, {}), squeezed(token)
        uses, alike = sum(forms.values()), memory.by_skeleton.get(bare)
        affixes = (memory.affixes.get(affix, (0, 0)) for affix in affixes_of(token))
        rows.append([
            *knowledge.word_list.entry(token),
            knowledge.word_list.entry(bare)[0] if bare != token else ABSENT,
            len(token), len(token) - len(bare), len(token) - len(squeezed(token, 2)),
            token.isalpha(), token.isdigit(), token.isascii(), token[0].isalnum(), "'" in token,
            sum(map(_VOWELS.__contains__, token)) / len(token),
            uses, uses - forms.get(token, 0), forms.get(token, 0) / uses if uses else ABSENT,
            memory.words.get(token, 0), memory.sources.get(token, 0), len(alike) if alike else 0,
            *((changed + 0.3) / (total + 3) for changed, total in affixes),
        ])  # fmt: skip
    costs = knowledge.surprises(tokens)
    lengths = np.array([len(token) + 1 for token in tokens])
    return np.column_stack([np.array(rows, np.float32), costs, costs[:, 0] / lengths]).astype(
        np.float32
    )


def of_forms(clues: dict[str, dict[str, list[float]]], knowledge: Knowledge) -> list[Array]:
    """For each token of the generators' `clues`, an array of shape (candidates, features)."""
    memory, entry, rows = knowledge.memory, knowledge.word_list.entry, []
    for token, forms in clues.items():
        zipf, plain, bare = entry(token)[0], unaccented(token), squeezed(token)
        for form, found in forms.items():
            words, own = form.split() or [form], memory.forms.get(form)
            rarest = min(words, key=entry) if len(words) > 1 else form
            frequency, listed = entry(rarest)
            shared, distance = LCSseq.similarity(token, form), OSA.distance(token, form)
            rows.append([
                *found, form == token, len(words), len(forms),
                frequency, listed, frequency - zipf, memory.words.get(rarest, 0),
                memory.sources.get(form, 0),
                own.get(form, 0) / sum(own.values()) if own else ABSENT,
                distance, distance / len(token), len(token) - shared, len(form) - shared,
                Prefix.similarity(token, form), Postfix.similarity(token, form),
                unaccented(form) == plain, squeezed(form) == bare, form.replace("'", "") == token,
                len(form),
            ])  # fmt: skip
    table, sizes = np.array(rows, np.float32), list(map(len, clues.values()))
    starts = np.cumsum([0, *sizes[:-1]])
    costs = knowledge.surprises([form for forms in clues.values() for form in forms])
    # Each row also learns of its rivals: the best that the generators had to offer.
    offers = table[:, candidates.RIVAL_CLUES]
    offers[starts] = ABSENT
    best = np.maximum.reduceat(offers, starts).repeat(sizes, axis=0)
    parts = [
        table,
        costs - costs[starts].repeat(sizes, axis=0),
        costs[:, :1] / (table[:, -1:] + 1),
        best,
    ]
    return np.split(np.concatenate(parts, axis=1, dtype=np.float32), starts[1:])
