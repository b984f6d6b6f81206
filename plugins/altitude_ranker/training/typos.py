"""How words get misspelled, in any language that is written with letters."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from altitude_ranker.language.spelling import END, START, squeezed, unaccented
from altitude_ranker.language.wordlists import WordList

Rule = tuple[str, str, float]  # typed, meant, and P(typed | meant)
TYPO_SHARE = 0.4  # of corruptions that need no training data
MISSPELLING_GAP = 1.5  # in Zipf: a misspelling is at least 30 times rarer than its word
_VOWELS = "aeiou"
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: "".join(
        other
        for y, others in enumerate(_ROWS)
        for x, other in enumerate(others)
        if other != key and abs(y - row) <= 1 and abs(x + y / 2 - column - row / 2) <= 1
    )
    for row, keys in enumerate(_ROWS)
    for column, key in enumerate(keys)
}


def reversed_rules(costs: Mapping[str, float]) -> list[Rule]:
    """A `Channel`'s rules with their `costs`, in the spelling that `corrupt` takes."""
    sides = ((rule.split("\t"), cost) for rule, cost in costs.items())
    return [(typed, meant, math.exp(-cost)) for (typed, meant), cost in sides if meant]


def sound_rules(rows: Iterable[Sequence[str]]) -> list[Rule]:
    """Rules from `rows` of typed and meant letters, in which ^ and $ are a word's edges.

    A longer pattern is the likelier to be misspelled, and a spelling that is listed earlier.
    """
    edges, ranks = str.maketrans("^$", START + END), Counter[str]()
    rules = []
    for typed, meant in rows:
        ranks[meant] += 1
        rules.append((typed.translate(edges), meant.translate(edges), len(meant) / ranks[meant]))
    return rules


def corrupt(word: str, rules: Sequence[Rule], rng: random.Random) -> str:
    """`word` after one of `rules`, or after `mistype`."""
    framed = f"{START}{word}{END}"
    if rng.random() > TYPO_SHARE and (fitting := [rule for rule in rules if rule[1] in framed]):
        typed, meant, _ = rng.choices(fitting, [rule[2] for rule in fitting])[0]
        i = rng.choice([i for i in range(len(framed)) if framed.startswith(meant, i)])
        return (framed[:i] + typed + framed[i + len(meant) :]).strip(START + END).replace(" ", "")
    return mistype(word, rng)


def mistype(word: str, rng: random.Random) -> str:
    """`word` with a letter dropped, doubled, swapped, mistyped or added, or a vowel confused."""
    i = rng.randrange(len(word) > 1 and rng.random() < 0.9, len(word))  # seldom the first letter
    head, letter, tail = word[:i], word[i], word[i + 1 :]
    near = rng.choice(_NEIGHBOURS.get(letter, word))
    vowel = rng.choice(_VOWELS) if letter in _VOWELS else letter
    weighted = {
        head + tail: 4.0,
        head + letter * 2 + tail: 1.0,
        head + tail[:1] + letter + tail[1:]: 2.0,
        head + near + tail: 1.5,
        head + rng.choice([near + letter, letter + near]) + tail: 1.0,
        head + letter + rng.choice(word) + tail: 1.0,
        head + rng.choice(word) + tail: 0.5,
        head + vowel + tail: 5.0,
        squeezed(word): 3.0,
        stretch(word, rng): 1.5,
    }
    weighted.pop(word, None)
    return rng.choices(list(weighted), list(weighted.values()))[0]


def stretch(word: str, rng: random.Random) -> str:
    """`word` with a vowel or its last letter held down."""
    vowels = [i for i, letter in enumerate(word) if unaccented(letter) in _VOWELS]
    i = rng.choice(vowels) if vowels and rng.random() < 0.4 else len(word) - 1
    return word[:i] + word[i] * rng.choice([1, 1, 2, 2, 3, 4, 6]) + word[i:]


def common_misspellings(word: str, word_list: WordList) -> list[str]:
    """The `typical_variants` of `word` that are in `word_list` only as people get it wrong."""
    ceiling = word_list.entry(word)[0] - MISSPELLING_GAP
    rare = [v for v in typical_variants(word) if 0 < word_list.entries.get(v, (0,))[0] < ceiling]
    return [v for v, standard in zip(rare, word_list.standard(rare), strict=True) if not standard]


def looks_misspelled(word: str, word_list: WordList) -> bool:
    """Whether `word` isn't standard, and is a typical typo for a word that is far commoner."""
    zipf, entries = word_list.entry(word)[0], word_list.entries
    if word_list.accented.get(word, 0) > zipf + 0.3 or squeezed(word, 2) != word:
        return not word_list.standard([word])[0]
    commonest = max((entries.get(v, (0,))[0] for v in typical_variants(word)), default=0)
    return commonest > max(zipf, 1.5) + MISSPELLING_GAP and not word_list.standard([word])[0]


def typical_variants(word: str) -> Iterator[str]:
    """What is most often confused with `word`, in either direction.

    Short words and a word's last vowel are spared: there such a change mostly gives another word.
    """
    for i in range(1, len(word) if len(word) > 4 else 0):
        head, letter, tail = word[:i], word[i], word[i + 1 :]
        yield head + tail if letter == head[-1] else head + letter * 2 + tail
        if tail and tail[0] != letter:
            yield head + tail[0] + letter + tail[1:]
        yield from (head + vowel + letter + tail for vowel in _VOWELS + "'")
        if tail and letter in _VOWELS:
            yield from (head + vowel + tail for vowel in ("", *_VOWELS) if vowel != letter)
