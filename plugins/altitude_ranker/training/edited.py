"""What the text scorer learns from edited text: which tokens only look like noise.

Noisy data shows that `b` is `be` and `hr` is `her`, and hardly ever `vitamin b` or `2 hr`. So the
same sentences are shown three ways, and only a token and its fit tell them apart:

- as they are, where nothing should change;
- with a letter, acronym, unit, name or noun swapped for one that looks like noise, and must stay;
- with a typo or slang in place of a word, which must be restored.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.featurizer import Featurizer
from altitude_ranker.language.vocabulary import data_lines
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.training import lookalikes, noise, typos
from altitude_ranker.training.folds import Fold
from altitude_ranker.training.noise import Example, Words
from altitude_ranker.trees import Rows
from framework import Sentence, read_texts, tokenize

MOST_TOKENS = 50_000
PIECE_TOKENS = 100
TYPOS, SLANG = 3, 3  # examples from each sentence
# The shares of examples that are cut short, set among other sentences, or decorated.
EXCERPT, PARAGRAPH, DECORATED = 0.15, 0.15, 0.15
OTHER_TYPOS = 0.3  # of those with a further misspelled word, as errors seldom come alone
LOWER_CASE, UPPER_CASE = 0.3, 0.06  # and of those that are typed all in one case
# Weights beside 1 for a token of the training data.
EDITED_WEIGHT = 2.0
LOOKALIKE_WEIGHT = 1.0
UNFAMILIAR_WEIGHT = 1.0
MISSPELLED_WEIGHT = 1.0
SLANG_WEIGHT = 2.0
ODD_NEIGHBOUR = 0.25  # of slang examples: chat often lacks the marks between its clauses
_DECORATIONS = ("@name", "#tag", "😀", "你好", "...", "lol")
# A host's word → one that could stand in its place. Few hosts speak of "I" and "you" themselves.
_SAME_PLACE = {
    **dict.fromkeys(("i", "he", "she", "we", "they", "me", "him", "us", "them"), "you"),
    **dict.fromkeys(("my", "his", "our", "their"), "your"),
    **dict.fromkeys(("at", "by"), "with"),
}
_COPULAS = ("am", "is", "are", "was", "were", "been")


def edited_sentences(file: Path | None, languages: Sequence[str]) -> list[Sentence]:
    """The text of the user's `file`, after our own in the first of `languages`, if we have any."""
    texts = data_lines(f"edited/{languages[0]}.txt") if languages else []
    texts += read_texts(file) if file else []
    sentences, size = [], 0
    for text in texts:
        tokens = [token.text for token in tokenize(text)]
        for start in range(0, len(tokens), PIECE_TOKENS):
            piece = tokens[start : start + PIECE_TOKENS]
            sentences.append(Sentence(piece, piece).folded(cased=True))
            if (size := size + len(piece)) > MOST_TOKENS:
                return sentences
    return sentences


def without_variants(rows: Rows) -> Rows:
    """`rows`, but a standard spelling that the corpus changes, such as a British one, stays."""
    table, targets, weights, sizes = rows
    if not len(table):
        return rows
    is_close = (table["form.distance"] <= 2) & (table["form.length"] <= table["token.length"])
    is_variant = is_close & (table["token.standard"] > 0) & (table["token.length"] >= 6)
    stays = np.logical_or.reduceat(targets & is_variant, sizes.cumsum() - sizes).repeat(sizes)
    return Rows(table, np.where(stays, table["form.is_token"] > 0, targets), weights, sizes)


def edited_rows(
    featurizer: Featurizer, edited: Sequence[Sentence], noisy: Sequence[Sentence], words: Words
) -> list[Rows]:
    """The rows of `edited` text, and of examples that are made from it.

    Args:
        featurizer: It has counted neither `edited` nor `noisy`.
        edited: Sentences in which nothing should change.
        noisy: Training sentences. Some are used too, in their corrected version.
        words: A source of other words.
    """
    corrected = (" ".join(sentence.gold).split() for sentence in noisy)
    long = (Sentence(tokens, tokens) for tokens in corrected if len(tokens) > 3)
    hosts, resources = [*edited, *itertools.islice(long, len(edited))], featurizer.resources
    folds = [Fold.of_sentences(featurizer, edited, EDITED_WEIGHT)]
    kinds = (
        (lookalikes.examples(edited, resources, words), LOOKALIKE_WEIGHT, 0.0),
        (_unfamiliar(hosts, resources, words), UNFAMILIAR_WEIGHT, DECORATED),
        (_misspelled(hosts, resources, words), MISSPELLED_WEIGHT, DECORATED),
        (_in_slang(hosts, resources, words.rng), SLANG_WEIGHT, 2 * DECORATED),
    )
    for examples, weight, decorated in kinds if words else ():
        noisier = (_with_other_typos(example, words) for example in examples)
        varied = [_varied(example, hosts, decorated, words.rng) for example in noisier]
        folds.append(Fold.of_examples(featurizer, varied, weight))
    return [fold.scorer_rows() for fold in folds]


def _with_other_typos(example: Example, words: Words) -> Example:
    """`example`, at times with typos away from its place."""
    (tokens, gold), i = example
    tokens, rng = list(tokens), words.rng
    others = [k for k, token in enumerate(tokens) if k != i and len(token) > 4 and token.isalpha()]
    if others and rng.random() < OTHER_TYPOS:
        for k in rng.choices(others, k=rng.randint(1, 3)):
            tokens[k] = typos.mistype(tokens[k], rng)
    return Example(Sentence(tokens, gold), i)


def _varied(
    example: Example, hosts: Sequence[Sentence], decorated: float, rng: random.Random
) -> Example:
    """`example` at another length or in another style, so that neither gives its answer away."""
    (tokens, gold), i = example
    before: list[str] = []
    after: list[str] = []
    if rng.random() < EXCERPT:
        start, end = max(i - rng.randint(0, 3), 0), i + 1 + rng.randint(1, 3)
        tokens, gold, i = tokens[start:end], gold[start:end], i - start
    elif rng.random() < PARAGRAPH:
        before, after = ([t for h in rng.choices(hosts, k=k) for t in h.tokens] for k in (2, 5))
    if rng.random() < decorated:
        rng.choice([before, after]).append(rng.choice(_DECORATIONS))
    sides = [[*before, *side, *after] for side in (tokens, gold)]
    if rng.random() < LOWER_CASE and (tokens[i].islower() or len(tokens[i]) > 3):
        sides = [[word.lower() for word in side] for side in sides]
    elif rng.random() < UPPER_CASE:
        sides = [[word.upper() for word in side] for side in sides]
    return Example(Sentence(*sides), len(before) + i)


def _unfamiliar(hosts: Sequence[Sentence], resources: Resources, words: Words) -> Iterator[Example]:
    """`hosts` with a rare word or a name swapped for another, which may be one edit from a word."""
    rng, word_list = words.rng, resources.word_list
    for sentence in hosts:
        standard = word_list.standard([token.lower() for token in sentence.tokens])
        for i, token in enumerate(sentence.tokens):
            zipf, swaps = word_list.entry(token.lower())[0], []
            if not token.isalpha() or zipf >= 4.8:
                continue
            if token.islower():
                swaps = [words.unfamiliar().lower() if rng.random() < 0.8 else words.compound()]
                swaps += [words.near_word(listed=True)] if zipf < 4.4 else []
                if zipf < 3 and not standard[i]:  # jargon
                    swaps += [words.near_word(), words.near_word()]
                swaps += _with_marks(token, word_list)
            elif token.istitle():
                names = words.name(), words.near_word(), words.near_word(listed=True)
                swaps = list(map(str.capitalize, names))
            yield from (noise.replaced(Example(sentence, i), new, new) for new in swaps)


def _with_marks(word: str, word_list: WordList) -> list[str]:
    """`word` as a possessive, or with a hyphen between its parts: either may be as it was meant."""
    cuts = [(word[:i], word[i:]) for i in range(2, len(word) - 3)]
    parts = [cut for cut in cuts if min(word_list.entry(part)[0] for part in cut) > 4]
    return [*map("-".join, parts), *[f"{word[:-1]}'s"] * word.endswith(("ers", "nts", "ons"))]


def _misspelled(hosts: Sequence[Sentence], resources: Resources, words: Words) -> Iterator[Example]:
    """Each of `hosts` with a word misspelled, a few times over."""
    rules, rng = typos.reversed_rules(resources.channel.rules), words.rng
    for host in hosts:
        usable = [
            (place, word)
            for place, word in _plain_words(host, resources)
            if len(word) > 3 and word.isalpha()
        ]
        weights = [min(len(word), 8) ** 2 for _, word in usable]
        for place, word in rng.choices(usable, weights, k=TYPOS) if usable else ():
            if typo := words.misspelled(word, rules):
                yield _written(place, typo, word)


def _in_slang(
    hosts: Sequence[Sentence], resources: Resources, rng: random.Random
) -> Iterator[Example]:
    """Each of `hosts` with one word in slang, and with all."""
    counts, slang, ambiguous = (
        resources.counts,
        resources.word_list.slang,
        lookalikes.homographs(resources),
    )
    written: dict[str, list[str]] = defaultdict(list)
    for token, usual in resources.usual.items():
        is_edited = counts.words.get(token, 0) > counts.kept[token]  # such as `avg` and `hrs`
        is_plain = (token in slang or counts.uses[token] > 1) and not is_edited
        if counts.uses[token] > 5 or (is_plain and token not in ambiguous):
            for meant in slang[token] if usual in slang.get(token, ()) else [usual]:
                written[meant] += [token] * min(1 + counts.uses[token], 100)
    pairs = [(token, meant) for meant, tokens in written.items() for token in tokens]
    phrases = [(token, meant) for token, meant in pairs if " " in meant]
    standard = resources.word_list.standard([token for token, _ in pairs])
    plain = [pair for pair in itertools.compress(pairs, standard == 0) if len(pair[0]) > 2]
    for host in hosts:
        known = [(place, word) for place, word in _plain_words(host, resources) if word in written]
        careless = Sentence(*([word.lower() for word in side] for side in host))
        for place, word in known:
            careless.tokens[place.position] = rng.choice(written[word])
        weights = [math.sqrt(len(written[word])) for _, word in known]
        for place, word in rng.choices(known, weights, k=min(len(known), SLANG)) if known else ():
            example = _written(place, rng.choice(written[word]), word)
            if rng.random() < 0.3:
                example = Example(careless, place.position)
            is_odd = rng.random() < ODD_NEIGHBOUR
            yield _spliced(example, rng.choice(hosts).tokens, rng) if is_odd else example
        for place, word in _personal(host, rng.choice(hosts), rng):
            if word in written:
                yield noise.replaced(place, rng.choice(written[word]), word)
        # Phrases stand almost anywhere, and hosts seldom have them. What is no word besides is
        # slang even where its spelling fits badly, as `tho` does at a sentence's end.
        for kind in (phrases, plain):
            if kind and rng.random() < 0.5:
                i = rng.choice([0, len(host.tokens) - 1, rng.randrange(len(host.tokens))])
                yield _written(Example(host, i), *rng.choice(kind))


def _personal(host: Sentence, other: Sentence, rng: random.Random) -> Iterator[tuple[Example, str]]:
    """Places in `host` for the words that chat shortens most, each with such a word.

    A predicate becomes a clause about "I" or "you", alone or after the sentence `other`.
    """
    for i, token in enumerate(host.tokens):
        if token.lower() in _SAME_PLACE:
            yield Example(host, i), _SAME_PLACE[token.lower()]
        elif token in _COPULAS:
            before = rng.choice([[], other.tokens, other.tokens[:-1]])
            tokens = [*before, *host.tokens[i:]]
            yield (
                Example(Sentence(tokens, tokens), len(before)),
                rng.choice(["i'm", "i'm", "you're"]),
            )


def _spliced(example: Example, other: list[str], rng: random.Random) -> Example:
    """`example` with the words on one side of its place taken from `other`."""
    (tokens, gold), i = example
    cut = rng.randint(0, len(other))
    if rng.random() < 0.5:
        return Example(Sentence(*([*side[: i + 1], *other[cut:]] for side in (tokens, gold))), i)
    while cut and not (other[cut - 1].isalpha() and len(other[cut - 1]) > 3):
        cut -= 1  # after an article or a number, a letter is no slang
    return Example(Sentence(*([*other[:cut], *side[i:]] for side in (tokens, gold))), cut)


def _plain_words(sentence: Sentence, resources: Resources) -> list[tuple[Example, str]]:
    """The common words of `sentence` that are no names, in lower case, each with its place."""
    return [
        (Example(sentence, i), token.lower())
        for i, token in enumerate(sentence.tokens)
        if resources.word_list.entry(token.lower())[0] > (2.8 if token.islower() else 4.3)
        and (token.islower() or token[1:].islower())
    ]


def _written(place: Example, token: str, word: str) -> Example:
    """`place` with `token` for `word`, and with the capital that was there."""
    has_capital = place.sentence.tokens[place.position][0].isupper()
    return noise.replaced(place, token.capitalize() if has_capital else token, word)
