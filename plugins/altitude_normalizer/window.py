"""Tokens as fixed windows of character ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

SENTINEL = 0


@dataclass(frozen=True)
class Window:
    alphabet: str  # its characters have the ids from 1
    width: int

    @property
    def symbols(self) -> int:
        return len(self.alphabet) + 1

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {character: i for i, character in enumerate(self.alphabet, 1)}

    def knows(self, token: str) -> bool:
        return all(character in self._ids for character in token[: self.width])

    def holds(self, token: str) -> bool:
        """Whether the networks would see all of this token, and so can be trusted with it."""
        return len(token) <= self.width and self.knows(token)

    def encode(self, tokens: Sequence[str]) -> NDArray[np.int64]:
        """Shape (tokens, width), cut or padded with the sentinel."""
        ids = np.full((len(tokens), self.width), SENTINEL, np.int64)
        for row, token in zip(ids, tokens, strict=True):
            row[: len(token)] = [self._ids[character] for character in token[: self.width]]
        return ids

    def decode(self, ids: NDArray[np.int64]) -> list[str]:
        """Each row's characters up to its first sentinel."""
        symbols = ["\0", *self.alphabet]
        return ["".join(symbols[i] for i in row).partition("\0")[0] for row in ids.tolist()]
