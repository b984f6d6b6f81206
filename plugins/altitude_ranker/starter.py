"""Training data for any language of wordfreq, without labels: `experiment=starter` learns from it.

Sentences are strings of words drawn by frequency, written as careless writers would: without
accents, stretched, misspelled, or in slang. English also has model-written messages.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pydantic

from altitude_ranker.language import vocabulary
from altitude_ranker.language.spelling import is_letters, squeezed, unaccented
from altitude_ranker.language.wordlists import WordList
from altitude_ranker.training import noise, typos
from framework import Sentence, Splits, UserError

SENTENCES = 2_500
SPELLING_EXAMPLES = 5_000  # for a language with written messages, which need no made-up sentences
LONE_KEPT = 0.4  # correct words for each misspelled one: jargon seldom comes without a sentence
# The shares of sentences whose writer has each habit, and of their words that it then affects.
NO_ACCENTS = 0.3
SLANG, SLANG_RATE = 0.3, 0.5
# The shares of all words.
STRETCHED = 0.012
MISSPELLED = 0.015
UNFAMILIAR = 0.1
_ITEM = re.compile(r"(\S+?)\{([^}]*)\}|(\S+)")  # a token, with its normal spelling in braces


@pydantic.validate_call
def starter(language: str | list[str], words: pydantic.PositiveInt = 200_000) -> Splits[Sentence]:
    """Made-up sentences with their normal spellings. They are never scored.

    Args:
        language: A code of wordfreq, or several, the main one first.
        words: The size of the word list to draw on.
    """
    languages = [language] if isinstance(language, str) else language
    if not languages or languages[0] in ("auto", "none"):
        raise UserError(
            "A starter has no text to tell its language by. Name one: model.language=de"
        )
    source = noise.Words(vocabulary.assemble(languages, words, None), seed=0)
    if messages := _messages(languages[0]):
        misspellings = list(vocabulary.data_rows(f"misspellings/{languages[0]}.tsv"))
        sounds = typos.sound_rules(vocabulary.data_rows(f"sounds/{languages[0]}.tsv"))
        pairs = noise.word_pairs(source, sounds, SPELLING_EXAMPLES, LONE_KEPT)
        # Each stands alone: copies of a host sentence would be counted in other folds too.
        made_up = [Sentence([token], [spelling]) for token, spelling in pairs]
    else:
        misspellings = _stretched_words(source.word_list)
        made_up = list(_made_up(source, spells=languages[0] not in vocabulary.WITHOUT_SPACES))
    slang = [[token, *spellings] for token, spellings in source.word_list.slang.items()]
    shown = {token.lower() for message in messages for token in message.tokens}
    listed = [row for row in slang + misspellings if row[0] not in shown]
    # Beside random words, slang would teach the trigram features that context doesn't matter.
    train = [*messages, *made_up, *_listed(listed, [] if messages else made_up, source.rng)]
    source.rng.shuffle(train)
    return Splits(train, scored=False)


def _messages(language: str) -> list[Sentence]:
    """The chat messages that we have in `language`."""
    lines = vocabulary.data_lines(f"chat/{language}.txt")
    pairs = ([(m[1] or m[3], m[2] or m[3]) for m in _ITEM.finditer(line)] for line in lines)
    return [Sentence(*map(list, zip(*each, strict=True))) for each in pairs]


def _listed(rows: list[list[str]], hosts: list[Sentence], rng: random.Random) -> Iterator[Sentence]:
    """Each token of `rows` with its first spelling, between random words of any `hosts`."""
    words = [word for host in hosts for word in host.gold if word.isalpha()]
    for token, spelling, *_ in rows:
        before, after = (rng.choices(words, k=rng.randint(0, 2)) if words else [] for _ in range(2))
        yield Sentence([*before, token, *after], [*before, spelling, *after])


def _made_up(source: noise.Words, spells: bool) -> Iterator[Sentence]:
    """Sentences of random words. Only a language that `spells` its words gets typos."""
    rng, word_list = source.rng, source.word_list
    correct, weights = _correct_words(word_list)
    slang = defaultdict(list)
    for token, spellings in word_list.slang.items():
        slang[spellings[0]].append(token)

    for _ in range(SENTENCES):
        no_accents, in_slang = rng.random() < NO_ACCENTS, rng.random() < SLANG
        tokens, gold = [], []
        for word in rng.choices(correct, cum_weights=weights, k=rng.randint(2, 16)):
            chance, token = rng.random(), word
            if chance < UNFAMILIAR:
                token = word = source.unfamiliar()
            elif chance < UNFAMILIAR + STRETCHED:
                token = typos.stretch(word, rng)
            elif chance < UNFAMILIAR + STRETCHED + MISSPELLED and spells and len(word) > 3:
                token = source.misspelled(word, []) or word
            elif in_slang and word in slang and rng.random() < SLANG_RATE:
                token = rng.choice(slang[word])
            if no_accents and word.islower():
                token = _typed_plainly(token)
            tokens.append(token)
            gold.append(word)
        if rng.random() < 0.5:
            tokens[0], gold[0] = tokens[0].capitalize(), gold[0].capitalize()
        ending = [rng.choice(".!?")] * (rng.random() < 0.6)
        yield Sentence(tokens + ending, gold + ending)


def _correct_words(word_list: WordList) -> tuple[list[str], list[float]]:
    """The commonest words that aren't noise themselves, with their cumulative frequencies."""
    order = np.argsort(-word_list.zipfs, kind="stable")[:30_000]
    words = [
        word
        for word in map(word_list.words.__getitem__, order.tolist())
        if is_letters(word) and word not in word_list.slang
        if not typos.looks_misspelled(word, word_list)
        # wordfreq counts `laß` and `lass` as one, and of two standard ones ß is the outdated.
        if "ß" not in word or not word_list.standard([word.casefold()])[0]
    ]
    return words, np.cumsum([10 ** word_list.entry(word)[0] for word in words]).tolist()


def _stretched_words(word_list: WordList) -> list[list[str]]:
    """Stretched words that are so common that they look correct, each with its spelling."""
    rows = []
    for word in map(word_list.words.__getitem__, np.flatnonzero(word_list.zipfs >= 280).tolist()):
        if squeezed(word, 2) != word and len(set(word)) > 1:
            meant = max(squeezed(word), squeezed(word, 2), key=word_list.entry)
            if word_list.entry(meant)[0] > word_list.entry(word)[0] + typos.MISSPELLING_GAP:
                rows.append([word, meant])
    return rows


def _typed_plainly(word: str) -> str:
    """`word` without accents, in the scripts whose writers leave them off."""
    plain = unaccented(word).replace("đ", "dj").replace("ł", "l").replace("ß", "ss")
    return plain if plain.isascii() or "α" <= plain[0] <= "ω" else word
