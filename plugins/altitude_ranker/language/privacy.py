"""Masking what a saved ranker must not hold, before anything is counted."""

from collections import Counter
from collections.abc import Sequence

from altitude_ranker.language.counts import MASK, ending, neighbour
from altitude_ranker.language.wordlists import WordList
from framework import Sentence, is_sensitive

LEAST_TEXTS = 3  # a token that is in fewer different texts is rare


def masked(sentences: Sequence[Sentence], word_list: WordList) -> list[Sentence]:
    """`sentences` with a placeholder for each token that is private.

    An address or a long number always is. So is a rare token, unless `word_list` has it or its
    label changes it.
    """
    fold = word_list.fold
    distinct = {tuple(sentence.tokens) for sentence in sentences}
    texts = Counter(word for tokens in distinct for word in set(map(fold, tokens)))
    pairs = {pair for sentence in sentences for pair in sentence.pairs}
    edited = {fold(word) for pair in pairs if pair[0] != pair[1] for word in pair}

    def public(token: str, spelling: str) -> tuple[str, str]:
        word = fold(token)
        is_known = texts[word] >= LEAST_TEXTS or word in edited or word in word_list.entries
        if is_known and not (is_sensitive(token) or is_sensitive(spelling)):
            return token, spelling
        return placeholder(word), placeholder(word)

    replaced = {pair: public(*pair) for pair in pairs}
    rows = ([replaced[pair] for pair in sentence.pairs] for sentence in sentences)
    return [Sentence([t for t, _ in row], [spelling for _, spelling in row]) for row in rows]


def placeholder(word: str) -> str:
    """What is counted in place of `word`: its kind, or at most its last two letters."""
    if word[:1] in ("@", "#"):
        return f"{word[0]}_"
    kind = ending(word) if word.isalpha() else neighbour(word)
    return MASK + ("" if word.startswith(kind) else kind)
