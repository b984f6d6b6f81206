"""Carrying the writer's capitals over to a replacement."""

from collections.abc import Sequence

_NEIGHBOURS = 4


def carry_case(tokens: Sequence[str], position: int, replacement: str) -> str:
    """`Ppl` gives `People`, `PPL` gives `PEOPLE`, and a lone capital follows its neighbours."""
    token = tokens[position]
    if token.isupper() and (_cased_letters(token) > 1 or _shouted(tokens, position)):
        return replacement.upper()
    if token[:1].isupper():
        return replacement[:1].upper() + replacement[1:]
    return replacement


def _shouted(tokens: Sequence[str], position: int) -> bool:
    around = tokens[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS + 1]
    words = [word for word in around if word[:1].isalnum() and _cased_letters(word) > 1]
    return sum(map(str.isupper, words)) > len(words) / 2


def _cased_letters(token: str) -> int:
    return sum(character.isupper() or character.islower() for character in token[:40])
