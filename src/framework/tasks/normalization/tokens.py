"""The tokenizer that all normalizers share. What it does is part of the saved-model format."""

import re
import string
import unicodedata
from typing import NamedTuple

# `\w` leaves out combining marks, which would cut a word at each accent or vowel sign.
LETTER = r"[\w\u00ad\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u064b-\u065f\u0900-\u0eff\u200c\u20e3]"
_WORD = rf"{LETTER}++(?:(?:[-'’./*&]|(?<=\d)[,:](?=\d)){LETTER}++)*+"
_ADDRESS = rf"""
    (?i:[a-z]{{2,12}}://|www\.|mailto:)\S++                  # URL
  | [\w.+-]{{1,64}}@[\w-]++(?:\.[\w-]++)++                   # e-mail address
  | (?:[\w-]{{1,63}}\.){{1,8}}[a-z]{{2,12}}[/?#]\w\S*+       # URL without its scheme
  | [@#$]{_WORD}                                             # mention, hashtag, price
"""
_TOKEN = rf"""
        [A-Za-z]++(?!\S)                                     # most words, for speed
      | {_ADDRESS}
      | &\#?\w{{2,8}}; | </?[a-z]{{1,10}}>                    # HTML
      | [:;=][-'^]?[A-Za-z](?!\w)                            # emoticon with a letter for a mouth
      | {_WORD}
      | (\S)\1*+
"""
TOKENIZER_VERSION = 2
_TOKENS = {
    1: re.compile(_TOKEN, re.VERBOSE),
    2: re.compile(rf"[wW]/(?!\S) | {_TOKEN}", re.VERBOSE),  # the abbreviation of "with"
}
_LONE_MARKS = frozenset(string.punctuation)
_LONGEST_WORD = 200  # Unicode normalization is quadratic in a run of combining marks
_PROTECTED = re.compile(rf"{_ADDRESS} | (?i:https?\b)", re.VERBOSE)
_REWRITABLE = re.compile(r"(?=\w)[^.]*?[^\W\d_][^.]*")


class Token(NamedTuple):
    """A token's `text`, and its `start` and `end` in code points."""

    text: str
    start: int
    end: int


def tokenize(text: str, version: int = TOKENIZER_VERSION) -> list[Token]:
    """The tokens of `text`. Every character but white space belongs to exactly one.

    A saved model keeps the `version` of the tokenizer that it was trained with.
    """
    return [Token(match[0], *match.span()) for match in _TOKENS[version].finditer(text)]


def token_texts(text: str, version: int) -> tuple[list[str], list[int]]:
    """What `tokenize` finds, as texts and starts. Many `Token`s keep the garbage collector busy."""
    tokens, starts, start = [], [], 0
    for chunk in text.split(" "):
        end = start + len(chunk)
        if chunk.isalpha() or chunk in _LONE_MARKS:  # most are, and the pattern would only agree
            tokens.append(chunk)
            starts.append(start)
        else:
            for match in _TOKENS[version].finditer(text, start, end):
                tokens.append(match[0])
                starts.append(match.start())
        start = end + 1
    return tokens, starts


def is_protected(token: str) -> bool:
    """Whether `token` is a hashtag, mention, price, URL or e-mail address."""
    return not token.isalpha() and bool(_PROTECTED.match(token))


def is_word(token: str) -> bool:
    """Whether a model may rewrite this token of raw text: not a number, symbol or address."""
    if token.isalpha():
        return True
    return "." not in token and bool(_REWRITABLE.match(token)) and not is_protected(token)


def canonical(token: str) -> str:
    """The one spelling that a model sees for tokens that look the same."""
    if token.isascii() or len(token) > _LONGEST_WORD:
        return token
    return unicodedata.normalize("NFC", token).replace("’", "'")
