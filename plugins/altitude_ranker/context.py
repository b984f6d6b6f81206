"""What the trees are told about the place where a token stands, and how a candidate fits there.

The order and meaning of the columns are part of the saved-model format.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from altitude_ranker.candidates import ABSENT
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.memory import EDGE, neighbour
from altitude_ranker.spelling import Array, fold, shape

Forms = list[tuple[str, int]]  # each with the tokens that it spans; the first is the token itself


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
        words = noisy = unseen = rare = accented = bare = 0
        for word in filter(str.isalpha, self.folded):
            words += 1
            noisy += word in memory.usual
            unseen += word not in memory.forms
            rare += entry(word)[0] < 3
            accented += not word.isascii()
            bare += word.isascii() and not memory.usual.get(word, "").isascii()
        counts = (noisy, unseen, rare, self.shapes.count(1), self.shapes.count(3))
        return [words, accented, bare, *(count / (words + 1) for count in counts)]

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

    def shares(self, position: int, forms: Forms) -> list[float]:
        """For each form in turn: how often the token had each neighbour, and became that form."""
        seen, token = self.knowledge.memory.contexts, self.folded[position]
        left = f"<\t{neighbour(self.word(position - 1))}\t{token}"
        right = f">\t{neighbour(self.word(position + 1))}\t{token}"
        totals = seen.get(left, 0), seen.get(right, 0)
        if not any(totals):
            return [0, ABSENT, 0, ABSENT] * len(forms)
        return [
            figure
            for form, _ in forms
            for clue, total in zip((left, right), totals, strict=True)
            for figure in (total, seen.get(f"{clue}\t{form}", 0) / total if total else ABSENT)
        ]

    def word(self, position: int) -> str:
        return self.folded[position] if 0 <= position < len(self.tokens) else EDGE

    def meant(self, position: int) -> str:
        word = self.word(position)
        return self.knowledge.memory.usual.get(word, word)


def of_forms_here(places: list[tuple[Context, int, Forms]], knowledge: Knowledge) -> Array:
    """Shape (all places' forms, features): how each form gets on with its neighbours."""
    ends, ids, shares = knowledge.ends, [], []
    for context, position, forms in places:
        before = ends(context.meant(position - 1))[1]
        after = {span: ends(context.meant(position + span))[0] for span in (1, forms[-1][1])}
        for form, span in forms:
            ids += [before, *ends(form), after[span]]
        shares += context.shares(position, forms)
    befores, firsts, lasts, afters = np.array(ids).reshape(-1, 4).T
    left, right = knowledge.affinities(befores, firsts), knowledge.affinities(lasts, afters)
    sizes = np.array([len(forms) for _, _, forms in places])
    fits = (left + right)[:, 1:]
    gains = fits - fits[sizes.cumsum() - sizes].repeat(sizes, axis=0)
    return np.hstack([left, right, fits, gains, np.reshape(shares, (-1, 4))], dtype=np.float32)
