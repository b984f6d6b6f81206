"""Replacing addresses and long numbers with placeholders, before any feature is made of them.

A hash would be no protection: a card number is quickly found by trying all of them. The patterns
are those of `framework.mask`. They are repeated here as a kernel because that regular expression
takes longer than all the rest of a prediction, and because a saved model's features must stay as
they are when it changes.
"""

import numpy as np

from altitude_dropout.text.characters import DIGIT, KIND_MASK, LETTER, SINGLE, SPACE, Ints

# Code points for private use, each of which is a token.
URL, EMAIL, NUMBER = 0xF0000, 0xF0001, 0xF0002
NAMES = {URL: "[url]", EMAIL: "[email]", NUMBER: "[number]"}

LONG_NUMBER_DIGITS = 6
GROUP_GAP = 2  # at most so many characters separate two groups of a number's digits
_BLANK, _DOT, _AT, _COLON, _SLASH, _W = map(ord, " .@:/w")
_LOWER_CASE = 32  # the bit, in ASCII
_IN_ADDRESS = tuple(map(ord, "._%+-"))
_IN_NUMBER = tuple(map(ord, "./()-"))


def mask(codes: Ints, ends: Ints, table: Ints) -> Ints:
    """`codes` with a placeholder, and then blanks, over each address and long number.

    `codes` holds the documents' code points end to end, and `ends` where each stops.
    """
    masked = codes.copy()

    def kind_at(position: int) -> int:
        code = np.uint32(codes[np.uint64(position)])
        return int(table[code] & KIND_MASK) if code < len(table) else SINGLE

    def is_in_address(position: int) -> bool:
        return kind_at(position) in (LETTER, DIGIT) or codes[position] in _IN_ADDRESS

    def is_in_url(position: int) -> bool:
        return _BLANK < codes[position] < 127 or kind_at(position) in (LETTER, DIGIT)

    def number_end(start: int, end: int) -> int:
        """Where the long number at `start` ends, or `start` if it is short."""
        digits, stop = 0, start
        for position in range(start, end):
            if kind_at(position) == DIGIT:
                digits, stop = digits + 1, position + 1
            elif position - stop == GROUP_GAP or not (
                kind_at(position) == SPACE or codes[position] in _IN_NUMBER
            ):
                break
        return stop if digits >= LONG_NUMBER_DIGITS else start

    def is_url(address: int, word: int, mark: int, end: int) -> bool:
        """Whether a scheme, `www` or a host runs from `address` through `word` to `mark`."""
        following = codes[mark + 1] if mark + 1 < end else _BLANK
        if codes[mark] == _DOT:
            return bool(mark - word == 3 and (codes[word:mark] | _LOWER_CASE == _W).all())
        is_host = mark - word >= 2 and word > address + 1 and codes[word - 1] == _DOT
        if codes[mark] == _COLON:
            is_scheme = following == _SLASH and mark + 2 < end and codes[mark + 2] == _SLASH
            has_port = following != _BLANK and kind_at(mark + 1) == DIGIT
            return bool(is_scheme or (is_host and has_port))
        return bool(is_host and codes[mark] == _SLASH)

    def may_have_any(start: int, end: int) -> bool:
        """A test without branches, which most texts fail."""
        digits = marks = previous = 0
        for position in range(start, end):
            code = int(codes[np.uint64(position)])
            digits += kind_at(position) == DIGIT
            marks += (code == _AT) | (code == _SLASH) | (code == _COLON)
            marks += (code == _DOT) & (previous | _LOWER_CASE == _W)
            previous = code
        return marks > 0 or digits >= LONG_NUMBER_DIGITS

    position = 0
    for end in ends:
        position = position if may_have_any(position, end) else end
        # Where the latest run of an address's characters starts, and the latest run of letters.
        address = word = position
        while position < end:
            kind, start, stop, placeholder = kind_at(position), address, position, NUMBER
            if kind == LETTER:
                position += 1
                continue
            if kind == DIGIT:
                start, stop = position, number_end(position, end)
            elif kind == SINGLE and address < position:
                if codes[position] == _AT and position + 1 < end and is_in_address(position + 1):
                    stop, placeholder = position + 1, EMAIL
                    while stop < end and is_in_address(stop):
                        stop += 1
                elif is_url(address, word, position, end):
                    placeholder = URL
                    while stop < end and is_in_url(stop):
                        stop += 1
            if stop > position:
                masked[start], masked[start + 1 : stop] = placeholder, _BLANK
            continues = kind != SPACE and is_in_address(position)
            word = position = max(stop, position + 1)
            address = address if continues else position
    return masked
