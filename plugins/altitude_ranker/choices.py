"""Sentences turned into the scorer's choices, with one row for each candidate."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from altitude_ranker import candidates, features
from altitude_ranker.context import Context, Forms, of_forms_here
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.spelling import LONGEST, Array
from altitude_ranker.trees import Forest
from framework import is_protected

Options = tuple[Forms, Array]
GATE = 0.05  # a token that is less likely than this to change gets no candidates
REMEMBERED_TOKENS = 100_000


class Choice(NamedTuple):
    sentence: int
    position: int
    forms: Forms


@dataclass
class Chooser:
    """Remembers all that depends on the token alone, which is most of the work."""

    knowledge: Knowledge
    gate: Forest | None
    typed_letters: frozenset[str]
    _cache: dict[str, tuple[Array, Options | None]] = field(default_factory=dict)

    def may_change(self, token: str) -> bool:
        """A word with a letter that training never showed is beyond the model's judgment."""
        return (
            0 < len(token) <= LONGEST
            and self.typed_letters.issuperset(token)
            and not is_protected(token)
        )

    def choices(
        self, contexts: list[Context], places: Iterable[tuple[int, int]] | None = None
    ) -> tuple[list[Choice], Array]:
        """The choices at `places`, or everywhere, and their candidates' features in turn."""
        known = self._meet({token for context in contexts for token in context.folded})
        if places is None:
            places = (
                (s, i) for s, context in enumerate(contexts) for i in range(len(context.tokens))
            )
        choices, blocks, own, settings = [], [], [], []
        merges: list[int] = []
        for sentence, position in places:
            context = contexts[sentence]
            token, following = context.folded[position], context.word(position + 1)
            merged = candidates.merged(token, following, self.knowledge) if token in known else {}
            if merged or (token in known and known[token][1]):
                options: Any = known[token][1]
                forms, block = self._with_merges(token, options, merged) if merged else options
                choices.append(Choice(sentence, position, forms))
                blocks.append(block)
                merges += [-1] * (len(forms) - len(merged)) + list(merged.values())
                own.append(known[token][0])
                settings += context.of_place(position)
        if not choices:
            return [], np.empty((0, 0), np.float32)
        shared = np.hstack(
            [np.array(own), np.array(settings, np.float32).reshape(len(own), -1)]
        ).repeat(list(map(len, blocks)), axis=0)
        parts = [
            np.concatenate(blocks),
            np.array(merges, np.float32),
            shared,
            of_forms_here([(contexts[s], i, forms) for s, i, forms in choices], self.knowledge),
        ]
        return choices, np.column_stack(parts)

    def _meet(self, tokens: set[str]) -> dict[str, tuple[Array, Options | None]]:
        """Threads share the cache, so a call works on its own copy and adds only whole entries."""
        known = {token: found for token in tokens if (found := self._cache.get(token))}
        new = sorted(filter(self.may_change, tokens - known.keys()))
        if not new:
            return known
        rows = features.of_tokens(new, self.knowledge)
        known |= {token: (row, None) for token, row in zip(new, rows, strict=True)}
        chances = self.gate.probabilities(rows).tolist() if self.gate else [1] * len(new)
        if doubtful := [token for token, chance in zip(new, chances, strict=True) if chance > GATE]:
            clues = candidates.generate(doubtful, self.knowledge)
            for token, block in zip(clues, features.of_forms(clues, self.knowledge), strict=True):
                if len(block) > 1:
                    known[token] = known[token][0], ([(form, 1) for form in clues[token]], block)
        if len(self._cache) > REMEMBERED_TOKENS:
            self._cache.clear()
        self._cache.update(known)
        return known

    def _with_merges(self, token: str, options: Options | None, merged: Iterable[str]) -> Options:
        blank = {form: [candidates.ABSENT] * candidates.CLUES for form in (token, *merged)}
        (rows,) = features.of_forms({token: blank}, self.knowledge)
        forms, block = options or ([(token, 1)], rows[:1])
        return [*forms, *((form, 2) for form in merged)], np.vstack([block, rows[1:]])
