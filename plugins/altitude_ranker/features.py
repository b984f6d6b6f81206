"""What the trees are told about a token, a candidate for it, and the place where it stands.

The order and meaning of the columns are part of the saved-model format.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix

from altitude_ranker import candidates
from altitude_ranker.candidates import ABSENT
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.memory import EDGE, affixes_of, neighbour
from altitude_ranker.spelling import Array, fold, shape, squeezed, unaccented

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


@dataclass
class Context:
    """A sentence as the setting of its tokens."""

    tokens: list[str]
    knowledge: Knowledge

    @cached_property
    def folded(self) -> list[str]:
        return list(map(fold, self.tokens))

    @cached_property
    def shapes(self) -> list[int]:
        """With one more at the end, which serves as both edges."""
        return [*map(shape, self.tokens), -1]

    @cached_property
    def style(self) -> list[float]:
        """How this writer writes: how carelessly, in which language, with accents, capitals."""
        memory, entry = self.knowledge.memory, self.knowledge.word_list.entry
        words = [word for word in self.folded if word.isalpha()]
        size = len(words) + 1
        return [
            len(words),
            sum(word in memory.usual for word in words) / size,
            sum(word not in memory.forms for word in words) / size,
            sum(entry(word)[0] < 3 for word in words) / size,
            sum(not word.isascii() for word in words),
            sum(word.isascii() and not memory.usual.get(word, "").isascii() for word in words),
            self.shapes.count(1) / size,
            self.shapes.count(3) / size,
        ]

    def of_place(self, position: int) -> list[float]:
        sides = []
        for word in (self.word(position - 1), self.word(position + 1)):
            zipf, known = self.knowledge.word_list.entry(word)[0], self.knowledge.memory.words
            sides += [
                zipf,
                known.get(neighbour(word), 0),
                word in self.knowledge.memory.usual,
                len(word),
            ]
        shapes = [self.shapes[position + step] for step in (-1, 0, 1)]
        return [min(position, 5), min(len(self.tokens) - position, 5), *shapes, *sides, *self.style]

    def of_forms_here(self, position: int, forms: Iterable[tuple[str, int]]) -> list[list[float]]:
        """How each form, with the number of tokens it spans, gets on with the neighbours."""
        memory, token = self.knowledge.memory, self.folded[position]
        before = self._meant(position - 1).rpartition(" ")[2]
        clues = [
            f"{side}\t{neighbour(self.word(position + step))}\t{token}"
            for side, step in (("<", -1), (">", 1))
        ]
        totals = [memory.contexts.get(clue, 0) for clue in clues]
        afters = {span: self._meant(position + span).partition(" ")[0] for span in (1, 2)}
        rows: list[list[float]] = []
        for form, span in forms:
            first, last = neighbour(form.partition(" ")[0]), neighbour(form.rpartition(" ")[2])
            left, right = self._affinity(before, first), self._affinity(last, afters[span])
            fit = left[1] + right[1]
            shares = [
                memory.contexts.get(f"{clue}\t{form}", 0) / total if total else ABSENT
                for clue, total in zip(clues, totals, strict=True)
            ]
            rows.append(
                [*left, *right, *shares, *totals, fit, fit - (rows[0][-2] if rows else fit)]
            )
        return rows

    def _affinity(self, first: str, second: str) -> tuple[float, float]:
        """A bigram's count, and the log of that over what chance would give, both smoothed."""
        words = self.knowledge.memory.words
        seen = self.knowledge.memory.bigrams.get(f"{first}\t{second}", 0)
        expected = words.get(first, 0) * words.get(second, 0) / self.knowledge.corpus_size
        return seen, math.log((seen + 0.2) / (expected + 0.2))

    def word(self, position: int) -> str:
        return self.folded[position] if 0 <= position < len(self.tokens) else EDGE

    def _meant(self, position: int) -> str:
        word = self.word(position)
        return neighbour(self.knowledge.memory.usual.get(word, word))
