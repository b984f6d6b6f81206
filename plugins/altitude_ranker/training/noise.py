"""Made-up examples: misspelled words to fix, and unfamiliar ones that must stay."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from altitude_ranker.language.spelling import is_letters
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.training import typos
from framework import Sentence

ALONE_SHARE = 0.15  # of examples that are a word on its own, as in a search box
SHORT_SHARE = 0.25  # of examples that bring a short name with them, as chat is full of those
TWICE_SHARE = 0.3  # of the misspellings of long words that have two errors
INFLECTED_SHARE = 0.3  # of unfamiliar words, where no list holds all the spellings that a word has
LONG_NEIGHBOUR_SHARE = 0.1  # a long word is seldom one edit from another by chance
ATTESTED_SHARE = 0.25  # of misspellings that are taken from the word list, where it has some


class Example(NamedTuple):
    """A `sentence`, and the one `position` in it to learn from."""

    sentence: Sentence
    position: int


class Words:
    """Draws words from `word_list`, with the random numbers of `seed`."""

    def __init__(self, word_list: WordList, seed: int) -> None:
        self.word_list, self.rng = word_list, random.Random(seed)
        self._inflects = word_list.languages[:1] != ["en"]
        zipfs = word_list.zipfs / 100 * np.fromiter(map(is_letters, word_list.words), bool)
        standard = word_list.standard(word_list.words) > 0
        trusted = standard if standard.any() else zipfs >= 3.5
        # Weights flatter than the frequencies, since it is the rarer words that get misspelled.
        self._common = (trusted * (zipfs >= 3) * 10 ** (zipfs / 2)).cumsum().tolist()
        self._any = ((zipfs > 0) * 10 ** (np.minimum(zipfs, 4.5) / 1.6)).cumsum().tolist()

    def __bool__(self) -> bool:
        return bool(self._common and self._common[-1])

    def common(self) -> str:
        """A standard word that isn't rare."""
        return self.rng.choices(self.word_list.words, cum_weights=self._common)[0]

    def misspelled(self, word: str, rules: Sequence[typos.Rule]) -> str | None:
        """`word` corrupted by `rules` or typos. None if that happens to give another word."""
        rng, word_list = self.rng, self.word_list
        if rng.random() < ATTESTED_SHARE and (seen := typos.common_misspellings(word, word_list)):
            return rng.choices(seen, [10 ** word_list.entry(typo)[0] for typo in seen])[0]
        typo = typos.corrupt(word, rules, rng)
        if len(typo) > 6 and rng.random() < TWICE_SHARE:
            typo = typos.corrupt(typo, rules, rng)
        ceiling = min(word_list.entry(word)[0] - typos.MISSPELLING_GAP, 3.0)
        is_word = word_list.entry(typo)[0] >= ceiling or word_list.standard([typo])[0]
        return typo if len(typo) > 2 and not is_word else None

    def unfamiliar(self) -> str:
        """A correct word that training is unlikely to have: a rare one, a name, or jargon."""
        kind = self.rng.random()
        if self._inflects and self.rng.random() < INFLECTED_SHARE:
            return self._inflected()
        if kind < 0.4:
            return self._rare()
        if kind < 0.7:
            return self.name() if kind < 0.58 else self.name().lower()
        return self.jargon() if kind < 0.92 else self._with_mark()

    def name(self) -> str:
        """A rare word, or the start of one and the end of another, with a capital."""
        word, rng = self._rare(), self.rng
        if rng.random() < 0.6:
            word = word[: rng.randint(3, 6)] + self._rare()[-rng.randint(1, 4) :]
        return (word if self._is_correct(word) else self._rare()).capitalize()

    def near_word(self, listed: bool = False) -> str:
        """A common word with one letter changed, added or dropped, as names and rare words are.

        If `listed`, the word list has it too.
        """
        rng, word_list = self.rng, self.word_list
        for _ in range(100):
            word = self.common()
            i = rng.choice([0, len(word) - 1, len(word), *rng.choices(range(len(word)), k=2)])
            near = word[:i] + rng.choice(["", *self.common()]) + word[i + rng.randint(0, 1) :]
            zipf = word_list.entry(near)[0]
            if listed:  # of the list's rarest words, those so close to a common one are its typos
                is_wanted = 0 < zipf < 4 and (zipf > 2.3 or word_list.standard([near])[0])
            else:
                is_wanted = not zipf and (len(near) < 7 or rng.random() < LONG_NEIGHBOUR_SHARE)
            if len(near) > 2 and is_wanted and self._is_correct(near):
                return near
        return self._rare()

    def abbreviation(self) -> str:
        """A common word without its inner vowels, as units are written."""
        word = self.common()
        return word[0] + "".join(letter for letter in word[1:] if letter not in "aeiou")

    def short(self) -> str:
        """A name of a few letters in lower case. Nearly all such are an edit from some word."""
        while True:
            word = self._rare()[: self.rng.randint(2, 3)] + self._rare()[-self.rng.randint(1, 3) :]
            if self._is_correct(word):
                return word

    def jargon(self) -> str:
        """A coinage as trades make them: a compound, a clipping, a blend, an ending, initials."""
        rng = self.rng
        while True:
            first, second = self.common(), self.common()
            word = rng.choice([
                first + second if len(first + second) < 13 else first[:4] + second[:4],
                first[: rng.randint(3, 4)] + second[: rng.randint(2, 4)],
                second[: rng.randint(1, 3)] + first,
                first + second[-rng.randint(2, 4) :],
                first[: rng.randint(3, max(len(first) - 3, 3))],
                "".join(self.common()[0] for _ in range(rng.randint(3, 4))),
            ])  # fmt: skip
            if self._is_correct(word):
                return word

    def compound(self) -> str:
        """Two short, common words run together, as in `codebase`."""
        drawn = (self.common() for _ in range(20))
        first, second, *_ = sorted(
            drawn, key=lambda w: abs(len(w) - 5) - self.word_list.entry(w)[0]
        )
        return first + second

    def _inflected(self) -> str:
        """A word with the ending of another."""
        stem = self._rare()
        word = stem[: max(len(stem) - self.rng.randint(0, 2), 4)]
        word += self.common()[-self.rng.randint(1, 2) :]
        return word if self._is_correct(word) else stem

    def _with_mark(self) -> str:
        """A word with a hyphen, a digit, an apostrophe, or a mark that wasn't separated from it."""
        word, other, number = self.common(), self.common(), self.rng.randint(1, 99)
        ending = self.rng.choice([f"-{other}", "'s", "'s", self.rng.choice(".,!?")])
        return self.rng.choices([word + ending, f"{word[:2]}{number}"], [4, 1])[0]

    def _rare(self) -> str:
        draws = (
            self.rng.choices(self.word_list.words, cum_weights=self._any)[0] for _ in range(50)
        )
        return next(filter(self._is_correct, draws), None) or self.common()

    def _is_correct(self, word: str) -> bool:
        return word not in self.word_list.slang and not typos.looks_misspelled(word, self.word_list)


def word_pairs(
    words: Words, rules: Sequence[typos.Rule], count: int, kept: float = 1.0
) -> Iterator[tuple[str, str]]:
    """About `count` tokens, each with its right spelling.

    Some are `words` corrupted by `rules` or typos. For each of those `kept` others must stay, or
    all that is unfamiliar would look wrong.
    """
    for _ in range(int(count / (1 + kept)) if words else 0):
        meant = words.common()
        if typo := words.misspelled(meant, rules):
            capital = words.rng.random() < 0.1
            yield (typo.capitalize(), meant.capitalize()) if capital else (typo, meant)
        if words.rng.random() < kept:
            yield (word := words.unfamiliar()), word


def generated(
    hosts: Sequence[Sentence], words: Words, rules: Sequence[typos.Rule], count: int
) -> Iterator[Example]:
    """`count` of the `word_pairs` of `words` by `rules`, most in place of a word of `hosts`."""
    rng = words.rng
    places = [
        Example(host, i)
        for host in hosts
        for i, (token, spelling) in enumerate(host.pairs)
        if token == spelling and is_letters(token)
    ]
    for token, spelling in word_pairs(words, rules, count if places else 0):
        if rng.random() < ALONE_SHARE:
            yield Example(Sentence([token], [spelling]), 0)
        else:
            yield replaced(rng.choice(places), token, spelling)
        if rng.random() < SHORT_SHARE:
            short = words.short()
            yield replaced(rng.choice(places), short, short)


def replaced(place: Example, token: str, spelling: str) -> Example:
    """The example `place`, with `token` and its `spelling` at its position."""
    (tokens, gold), i = place
    return Example(
        Sentence([*tokens[:i], token, *tokens[i + 1 :]], [*gold[:i], spelling, *gold[i + 1 :]]), i
    )
