"""What the guard learns from: edits that are right, against those that would harm edited text.

Noisy data shows that `b` is `be` and `hr` is `her`, and hardly ever `vitamin b` or `2 hr`. So the
scorer is run over edited text, where every edit that it proposes is a false alarm, and a small
forest learns to tell those from true edits. Two things keep it from learning the examples by heart:

- Each letter, acronym, unit, name and rare word of the edited text is swapped for others.
- Typos and slang are put into the same sentences, so a tidy sentence alone is no proof.
"""

import itertools
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from altitude_ranker.candidates.resources import Resources
from altitude_ranker.features.featurizer import Featurizer
from altitude_ranker.language.spelling import Shape, shape
from altitude_ranker.language.vocabulary import data_lines
from altitude_ranker.training import noise, typos
from altitude_ranker.training.folds import Fold
from altitude_ranker.training.noise import Example, Words
from altitude_ranker.trees import Forest, Rows
from framework import Sentence, read_texts, tokenize

MOST_TOKENS = 50_000
PIECE_TOKENS = 100
PARAGRAPHS = (3, 10)  # sentences are also shown together, so many at a time in turn
SWAPS = 4  # for each letter, acronym or unit
EXCERPT_SHARE = 0.2
ALARM = 0.05  # an edit that the scorer finds less likely teaches nothing
# Weights beside 1 for a true edit of the training data.
EDITED_WEIGHT = 3.0
SWAPPED_WEIGHT = 1.5
MISSPELLED_WEIGHT = 0.3
SLANG_WEIGHT = 4.0
_QUANTITY = re.compile(r"\d+[a-z]{1,3}")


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


def true_edits(fold: Fold) -> Rows:
    """The rows of the right changes in `fold`, but for those between standard spellings."""
    table, targets, weights, _ = fold.scorer_rows()
    if not len(table):
        return Rows.alone(table, True, 1.0)
    changes = targets & (table["form.is_token"] == 0)
    variant = _is_variant(table["token.standard"], table["token.length"], table["form.length"])
    variant &= (table["form.distance"] <= 2) & (table["form.apostrophe_only"] == 0)
    kept = np.flatnonzero(changes & ~(variant & (table["form.words"] == 1)))
    return Rows.alone(table.rows(kept), True, weights[kept])


def edited_rows(
    featurizer: Featurizer,
    scorer: Forest,
    edited: Sequence[Sentence],
    noisy: Sequence[Sentence],
    words: Words,
) -> list[Rows]:
    """False alarms and true edits in edited text.

    Args:
        featurizer: It has counted neither `edited` nor `noisy`.
        scorer: Whose proposals the guard is to check.
        edited: Sentences in which nothing should change.
        noisy: Training sentences, in which standard spellings should stay too.
        words: A source of other words.
    """
    # One chat spelling in a tidy sentence is common, but not in a whole tidy paragraph.
    slang = list(_in_slang([*edited, *noisy[: 2 * len(edited)]], featurizer.resources, words))
    edited = [*edited, *_paragraphs(edited)]
    swapped = [
        *_swapped(edited, featurizer, words),
        *_variants([*edited, *noisy], featurizer, words),
    ]
    misspelled = list(_misspelled(edited, featurizer.resources, words))
    swapped, misspelled, slang = (
        [_excerpt(example, words.rng) for example in each] for each in (swapped, misspelled, slang)
    )
    return [
        _false_alarms(Fold.of_sentences(featurizer, edited), scorer, EDITED_WEIGHT),
        _false_alarms(Fold.of_examples(featurizer, swapped, 1.0), scorer, SWAPPED_WEIGHT),
        true_edits(Fold.of_sentences(featurizer, _paragraphs(noisy[: 20 * len(edited)]))),
        true_edits(Fold.of_examples(featurizer, misspelled, MISSPELLED_WEIGHT)),
        true_edits(Fold.of_examples(featurizer, slang, SLANG_WEIGHT)),
    ]


def _excerpt(example: Example, rng: random.Random) -> Example:
    """`example`, or now and then only the few words around its place, as in a short message."""
    if rng.random() > EXCERPT_SHARE:
        return example
    (tokens, gold), i = example
    start, end = max(i - rng.randint(1, 3), 0), i + 1 + rng.randint(1, 3)
    return Example(Sentence(tokens[start:end], gold[start:end]), i - start)


def _paragraphs(sentences: Sequence[Sentence]) -> list[Sentence]:
    """`sentences` joined a few at a time, so that length alone tells the guard nothing."""
    rest = iter(sentences)
    groups = (list(itertools.islice(rest, size)) for size in itertools.cycle(PARAGRAPHS))
    return [
        Sentence([t for s in group for t in s.tokens], [form for s in group for form in s.gold])
        for group in itertools.takewhile(bool, groups)
    ]


def _is_variant(standard: np.ndarray, length: np.ndarray, form_length: np.ndarray) -> np.ndarray:
    """Short entries of the dictionary are often slang, and a shorter form is no expansion."""
    return np.asarray((standard > 0) & (length >= 6) & (form_length <= length))


def _false_alarms(fold: Fold, scorer: Forest, weight: float) -> Rows:
    table = fold.candidates.features
    if not len(table):
        return Rows.alone(table, False, weight)
    probabilities = scorer.probabilities(table, fold.candidates.sizes)
    alarms = np.flatnonzero((probabilities > ALARM) & (table["form.is_token"] == 0))
    return Rows.alone(table.rows(alarms), False, weight * probabilities[alarms])


def _swapped(edited: Sequence[Sentence], featurizer: Featurizer, words: Words) -> Iterator[Example]:
    """Each of `edited` with a word swapped for one of its kind that looks like noise."""
    rng, word_list = words.rng, featurizer.resources.word_list
    counts, noisy = (
        featurizer.resources.counts,
        sorted(filter(str.isalpha, featurizer.resources.usual)),
    )
    # The commoner a token is in training, the more evidence it takes to overrule.
    tempting = [token for token in noisy for _ in range(1 + math.isqrt(counts.uses[token]))]
    letters = [token for token in tempting if len(token) == 1] or ["x"]
    shortest = [token for token in tempting if len(token) <= 2] or letters
    short = [token for token in tempting if 2 <= len(token) <= 3] or letters
    longer = [token for token in tempting if 3 <= len(token) <= 5] or letters
    ambiguous = _homographs(featurizer.resources)
    homographs = [token for token in tempting if token in ambiguous and len(token) > 2] or longer

    def alike(previous: str, token: str, following: str) -> list[str]:
        kind, is_common = shape(token), word_list.entry(token.lower())[0] >= 5.8
        if _QUANTITY.fullmatch(token):
            return [f"{rng.randint(1, 12)}{rng.choice(letters + shortest)}" for _ in range(SWAPS)]
        if not token.isalpha() or (is_common and kind != Shape.UPPER):
            return []
        if len(token) == 1:
            drawn = rng.choices(letters, k=SWAPS)
            return [letter.upper() for letter in drawn] if token.isupper() else drawn
        if kind == Shape.UPPER:
            stretched = typos.stretch(rng.choice(shortest), rng)[:3]
            drawn = [*rng.choices(short + shortest, k=2), stretched, words.short()]
            return [each.upper() for each in drawn]
        if previous[:1].isdigit() and len(token) <= 4:
            return list(map(rng.choice, (letters, shortest, short, longer)))
        if kind == Shape.TITLE and (previous not in ("", ".", "!", "?") or following.istitle()):
            return [words.name(), rng.choice(rng.choice([short, longer])).capitalize()]
        if kind != Shape.LOWER or word_list.entry(token)[0] >= 4.8:
            return []
        others = rng.choice(homographs), words.compound(), words.unfamiliar().lower()
        return [*rng.choices(others, [2, 2, 5]), words.name().lower()]

    for sentence in edited if words else ():
        padded = ["", *sentence.tokens, ""]
        for i in range(len(sentence.tokens)):
            for new in alike(*padded[i : i + 3]):
                yield noise.replaced(Example(sentence, i), new, new)


def _variants(hosts: Sequence[Sentence], featurizer: Featurizer, words: Words) -> Iterator[Example]:
    """Standard spellings that the training data changes, such as British ones, in some `hosts`."""
    rng, resources = words.rng, featurizer.resources
    pairs = [(t, form) for t, form in resources.counts.usual.items() if form.isalpha()]
    tokens, lengths = [token for token, _ in pairs], np.array([list(map(len, p)) for p in pairs])
    if hosts and pairs:
        for i in np.flatnonzero(_is_variant(resources.word_list.standard(tokens), *lengths.T)):
            for host in filter(lambda host: host.tokens, rng.choices(hosts, k=SWAPS)):
                place = Example(host, rng.randrange(len(host.tokens)))
                yield noise.replaced(place, tokens[i], tokens[i])


def _homographs(resources: Resources) -> set[str]:
    """The noisy tokens that are words too, such as `cause`. Dictionaries hold some plain slang."""
    noisy, slang = list(resources.usual), resources.word_list.slang
    standard = itertools.compress(noisy, resources.word_list.standard(noisy))
    return {token for token in standard if token not in slang or token in resources.counts.words}


def _misspelled(hosts: Sequence[Sentence], resources: Resources, words: Words) -> Iterator[Example]:
    """Each of `hosts` with a word misspelled, a few times over."""
    rules = typos.reversed_rules(resources.channel.rules)
    for host in hosts if words else ():
        long = [(place, word) for place, word in _plain_words(host) if len(word) > 4]
        for place, word in words.rng.sample(long, min(len(long), 3)):
            if word.isalpha() and (typo := words.misspelled(word, rules)):
                yield _written(place, typo, word)


def _in_slang(hosts: Sequence[Sentence], resources: Resources, words: Words) -> Iterator[Example]:
    """Each of `hosts` with one word written as the training data had it, and with all."""
    rng, counts, ambiguous = words.rng, resources.counts, _homographs(resources)
    spellings: dict[str, list[str]] = defaultdict(list)
    for token, form in resources.usual.items():
        is_edited = counts.words.get(token, 0) > counts.kept[token]  # such as `avg` and `hrs`
        if counts.uses[token] > 20 or not (len(token) == 1 or token in ambiguous or is_edited):
            spellings[form] += [token] * min(1 + counts.uses[token], 100)
    for host in hosts:
        if rng.random() < 0.3:  # only chat has mentions, and they must not look like harm
            host = Sentence(*(["@name", *side] for side in host))
        known = [(place, word) for place, word in _plain_words(host) if word in spellings]
        careless = Sentence(*([word.lower() for word in side] for side in host))
        for place, word in known:
            careless.tokens[place.position] = rng.choice(spellings[word])
        for place, word in rng.sample(known, min(len(known), 3)):
            yield _written(place, rng.choice(spellings[word]), word)
            yield Example(careless, place.position)


def _plain_words(sentence: Sentence) -> list[tuple[Example, str]]:
    """The correct words of `sentence` that are no names, in lower case, each with its place."""
    return [
        (Example(sentence, i), token.lower())
        for i, (token, form) in enumerate(sentence.pairs)
        if token == form and (token.islower() or (i == 0 and token[1:].islower()))
    ]


def _written(place: Example, token: str, word: str) -> Example:
    """`place` with `token` for `word`, and with the capital that was there."""
    is_lower = place.sentence.tokens[place.position].islower()
    return noise.replaced(place, token if is_lower else token.capitalize(), word)
