"""Examples in which a token that is also slang must stay: a letter, acronym, unit, code or name."""

import itertools
import math
import re
import string
from collections.abc import Iterator, Sequence

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.language import trigrams
from altitude_ranker.language.spelling import Shape, shape
from altitude_ranker.training import noise
from altitude_ranker.training.noise import Example, Words
from framework import Sentence

SWAPS = 3  # for each letter, acronym or unit
MODIFIER = 0.6  # of the articles before a noun, which give way to a letter or code
INITIALS = 0.5  # of the names and acronyms, which also get two initials beside them
_QUANTITY = re.compile(r"\d+[a-z]{1,3}")


def examples(edited: Sequence[Sentence], resources: Resources, words: Words) -> Iterator[Example]:
    """`edited` with a word swapped for one of its kind that is also slang."""
    lookalikes = _Lookalikes(resources, words)
    for sentence in edited:
        padded = ["", *sentence.tokens, ""]
        for i in range(len(sentence.tokens)):
            for new in lookalikes.of(*padded[i : i + 3]):
                example = noise.replaced(Example(sentence, i), new, new)
                yield example
                if new.istitle() and padded[i + 2].istitle():  # a full name, typed in lower case
                    lower = [word.lower() for word in example.sentence.tokens]
                    yield Example(Sentence(lower, lower), i)
            if i and shape(padded[i + 1]) in (Shape.TITLE, Shape.UPPER):
                yield from lookalikes.with_initials(sentence.tokens, i)


class _Lookalikes:
    """Draws the noisy tokens of `resources` that could also be letters, units, codes or names."""

    def __init__(self, resources: Resources, words: Words) -> None:
        self.words, self.entry = words, resources.word_list.entry
        self.is_noun = (
            trigrams.is_noun if "en" in resources.word_list.languages else lambda _: False
        )
        self.usual = resources.usual
        slang, uses = resources.word_list.slang, resources.counts.uses
        noisy = sorted(t for t in resources.usual if t.isalnum() and (t in slang or uses[t] > 1))
        # The commoner a token is in training, the more evidence it takes to overrule.
        weighted = [token for token in noisy for _ in range(1 + math.isqrt(uses[token]))]
        alphabetic = list(filter(str.isalpha, weighted))
        single = [t for t in alphabetic if " " not in resources.usual[t]]  # unlike `idk` and `rn`
        self.letters = [t for t in alphabetic if len(t) == 1] or ["x"]
        self.pairs = [t for t in single if len(t) == 2] or self.letters
        self.acronyms = [t for t in alphabetic if 2 <= len(t) <= 3] or self.pairs
        self.names = [t for t in single if 2 <= len(t) <= 4 and set(t) & set("aeiou")] or self.pairs
        self.codes = [t for t in weighted if len(t) <= 3 and t[-1].isdigit()] or self.letters
        self.homographs = sorted(homographs(resources)) or self.names

    def of(self, previous: str, token: str, following: str) -> list[str]:
        """Some to stand in place of `token`, between the tokens `previous` and `following`."""
        rng, kind, zipf = self.words.rng, shape(token), self.entry(token.lower())[0]
        if _QUANTITY.fullmatch(token):
            units = rng.choices(self.letters + self.pairs, k=SWAPS)
            return [f"{rng.randint(1, 12)}{unit}" for unit in units]
        if kind == Shape.LOWER and token[0].isalpha() and token[-1].isdigit():
            return rng.choices(self.codes, k=SWAPS)
        if token in ("his", "their", "our", "my") or (token == "the" and rng.random() < 0.1):
            return ["its"]
        if token.lower() == "the" and self.is_noun(following) and rng.random() < MODIFIER:
            return [rng.choice(rng.choice([self.letters, self.pairs, self.pairs, self.codes]))]
        if not token.isalpha() or token in ("a", "A", "i", "I"):
            return []
        if len(token) == 1:
            return [t.upper() if token.isupper() else t for t in rng.choices(self.letters, k=SWAPS)]
        if kind == Shape.UPPER:
            drawn = [*rng.choices(self.acronyms, k=SWAPS - 1), self.words.short()]
            return [*map(str.upper, drawn), *self._near_acronym()]
        if previous[:1].isdigit() and len(token) <= 4 and zipf < 5.8:
            units = [rng.choice(each) for each in (self.letters, self.pairs, self.acronyms)]
            return [*units, self.words.abbreviation()]
        is_name = zipf < 5.8 and (previous not in ("", ".", "!", "?") or following.istitle())
        if kind == Shape.TITLE and (is_name or token in ("He", "She")):
            return [name.capitalize() for name in rng.choices(self.names, k=SWAPS)]
        if kind != Shape.LOWER or zipf >= 5:
            return []
        if len(token) == 2:
            return rng.choices(self.pairs, k=SWAPS)
        if previous in ("the", "a", "an"):
            return [rng.choice(rng.choice([self.letters, self.codes, self.homographs]))]
        return [rng.choice(self.homographs)] if rng.random() < 0.1 else []

    def with_initials(self, tokens: list[str], i: int) -> Iterator[Example]:
        """At times `tokens` with initials beside the name at `i`, as in `Philips N V`."""
        rng = self.words.rng
        if rng.random() < INITIALS:
            initials = [rng.choice(string.ascii_uppercase)]
            start, own = i + rng.randint(0, 1), rng.randint(0, 1)
            initials.insert(own, rng.choice(self.letters).upper())
            longer = [*tokens[:start], *initials, *tokens[start:]]
            if rng.random() < 0.3:  # a headline
                longer = [token.upper() for token in longer]
            yield Example(Sentence(longer, longer), start + own)

    def _near_acronym(self) -> list[str]:
        """An acronym in lower case, which by chance is a letter away from slang."""
        rng = self.words.rng
        slang = rng.choice(self.acronyms)
        i = rng.randrange(len(slang))
        near = slang[:i] + rng.choice(string.ascii_lowercase) + slang[i + 1 :]
        return [] if near in self.usual else [near]


def homographs(resources: Resources) -> set[str]:
    """The noisy tokens that are words too, such as `cause`. Dictionaries hold some plain slang."""
    noisy, slang = list(resources.usual), resources.word_list.slang
    standard = itertools.compress(noisy, resources.word_list.standard(noisy))
    return {token for token in standard if token not in slang or token in resources.counts.words}
