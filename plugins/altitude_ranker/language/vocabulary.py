"""A `WordList` from wordfreq, simplemma's dictionaries, our slang and the user's own list."""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path

import numpy as np

from altitude_ranker.language.spelling import LONGEST, Array, fold, is_letters, squeezed
from altitude_ranker.language.wordlists import (
    Listed,
    WordList,
    as_in_wordfreq,
    fingerprints,
    merged_fingerprints,
)
from framework import UserError, read_text

WITHOUT_SPACES = ("ja", "zh")
SECOND_LANGUAGE_SHARE = 0.08
# Serbian is read in either script, and its rules do no harm to Croatian or Bosnian.
_LANGUAGES = {"hr": "sr", "bs": "sr", "sh": "sr", "no": "nb"}
_WORDFREQ_NAMES = {"sr": "sh"}
_SIMPLEMMA_NAMES = {"sr": "hbs", "fil": "tl"}


def assemble(languages: Sequence[str], size: int, standard: Path | None) -> WordList:
    """The word list of `languages`.

    Args:
        languages: Their codes, the main one first.
        size: How many words the first gives. Others give fewer.
        standard: The user's file of standard spellings, all of which are added.
    """
    codes = [_LANGUAGES.get(language, language) for language in languages]
    zipfs: dict[str, int] = {}
    slang: dict[str, list[str]] = {}
    keys = [np.zeros(0, np.uint32)]
    for position, code in enumerate(codes):
        frequencies, dictionary = _language(code, size // (1 + 2 * position))
        zipfs |= {word: zipf for word, zipf in frequencies.items() if zipf > zipfs.get(word, 0)}
        keys.append(dictionary)
    for language in reversed(languages):
        slang |= {
            token: spellings for token, *spellings in data_rows(f"slang/{data_name(language)}.tsv")
        }
    own = _standard_words(standard) if standard else []
    listed: dict[str, int] = {}
    for word in own:
        listed[fold(word)] = listed.get(fold(word), 0) | _casing(word)
    words = sorted(zipfs.keys() | listed.keys())
    return WordList(
        words=words,
        zipfs=np.array([zipfs.get(word, 0) for word in words], np.int16),
        listed=np.array([listed.get(word, 0) for word in words], np.int8),
        languages=codes,
        dictionary=merged_fingerprints(np.concatenate([*keys, _keys(own)])),
        slang=slang,
    )


def detect_languages(gold_words: Counter[str]) -> list[str]:
    """The language that makes `gold_words` likeliest, and a second if it explains many others."""
    letters = Counter({word: n for word, n in gold_words.items() if is_letters(word)})
    words, zipfs = letters.most_common(3000), {}
    for name, bands in _short_lists():
        if name not in WITHOUT_SPACES:
            code = _LANGUAGES.get(name, name)
            read = [word if word.isascii() else as_in_wordfreq(word, code) for word, _ in words]
            wanted = set(read)
            known = {w: zipf / 100 for zipf, band in bands for w in wanted.intersection(band)}
            zipfs[name] = np.array([known.get(word, 2) - 2 for word in read])
    counts = np.array([count for _, count in words])
    weights = counts / max(counts.sum(), 1)
    first = max(zipfs, key=lambda name: zipfs[name] @ weights)
    if (zipfs[first] > 0) @ weights < 0.4:
        return []
    # Every list has some foreign words, but at a small part of their frequency at home.
    gains = {name: (zipfs[name] > zipfs[first] + 1) @ weights for name in zipfs}
    second = max(gains, key=gains.__getitem__)
    return [first, second] if gains[second] > SECOND_LANGUAGE_SHARE else [first]


def common_words(size: int) -> dict[str, list[tuple[str, int]]]:
    """Each language's `size` commonest words, with their Zipf frequencies in hundredths."""
    lists = {}
    for name, bands in _short_lists():
        ranked = ((word, zipf) for zipf, band in bands for word in band)
        lists[_LANGUAGES.get(name, name)] = list(itertools.islice(ranked, size))
    return lists


def data_lines(name: str) -> list[str]:
    """The lines of this package's file data/`name`, without comments; none if there is no file."""
    file = resources.files("altitude_ranker").joinpath("data", *name.split("/"))
    lines = file.read_text("utf-8").splitlines() if file.is_file() else []
    return [line for line in lines if line and not line.startswith("# ")]


def data_rows(name: str) -> Iterator[list[str]]:
    """Each token of the table data/`name`, followed by what it stands for.

    A line has words separated by `|`, a tab, and their tokens separated by spaces.
    """
    for line in data_lines(name):
        spellings, tokens = line.split("\t")
        yield from ([token, *spellings.split("|")] for token in tokens.split())


def data_name(language: str) -> str:
    """What our own data files call `language`."""
    return "sh" if _LANGUAGES.get(language, language) == "sr" else language


@functools.lru_cache(maxsize=2)
def _language(code: str, size: int) -> tuple[dict[str, int], Array]:
    """A language's `size` likeliest words with their frequencies, and its dictionary's keys."""
    ranked = itertools.islice(_by_frequency(code), size)
    usable = {
        w: zipf for w, zipf in ranked if w[0].isalpha() and len(w) <= LONGEST and "0" not in w
    }
    lemmas = _lemmas(code)
    # wordfreq folds case, which spells ß as ss and a final ς as σ.
    sharp = {fold(spelling).casefold(): fold(spelling) for spelling in lemmas if "ß" in spelling}
    zipfs = {word[:-1] + "ς" if word[-1] == "σ" else word: zipf for word, zipf in usable.items()}
    zipfs |= {written: usable[word] for word, written in sharp.items() if word in usable}
    if len(usable) < size // 2:
        zipfs |= _inflections(lemmas, zipfs, size - len(usable))
    misspelled = _misspellings(code, zipfs) if code == "en" else set()
    return zipfs, _keys([w for w in (*lemmas, *set(lemmas.values())) if w not in misspelled])


def _misspellings(code: str, zipfs: Mapping[str, int]) -> set[str]:
    """What a dictionary from Wiktionary has, though it is no standard spelling.

    Those are our listed misspellings, slang that is no word besides, and rare variants of a common
    word with a letter doubled or not. The last would be wrong where inflections differ so.
    """
    common = {squeezed(word) for word, zipf in zipfs.items() if zipf > 340}
    doubled = {word for word, zipf in zipfs.items() if zipf < 200 and squeezed(word) in common}
    slang = {token for token, *_ in data_rows(f"slang/{code}.tsv")}
    slang -= {word for line in data_lines(f"homographs/{code}.txt") for word in line.split()}
    return doubled | slang | {typo for typo, _ in data_rows(f"misspellings/{code}.tsv")}


def _inflections(lemmas: Mapping[str, str], zipfs: dict[str, int], count: int) -> dict[str, int]:
    """The `count` likeliest inflections that a short list lacks, with estimated frequencies.

    An inflection is taken to be rarer than its lemma, the more so the longer its ending.
    """
    guesses = (
        (zipfs[root] - 12 * max(len(spelling) - len(lemma), 0), word)
        for spelling, lemma in lemmas.items()
        if (root := fold(lemma)) in zipfs
        and (word := fold(spelling)) not in zipfs
        and word.isalpha()
    )
    rarest = min(zipfs.values())
    return {
        word: max(min(rarest - 10, 50 + guess * 2 // 5), 100)
        for guess, word in heapq.nlargest(count, guesses)
    }


def _short_lists() -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """Each language of wordfreq, with its words in bands of one Zipf frequency in hundredths."""
    import wordfreq

    for name, path in sorted(wordfreq.available_languages("small").items()):
        yield name, [(900 - i, band) for i, band in enumerate(wordfreq.read_cBpack(path))]


def _by_frequency(code: str) -> Iterator[tuple[str, int]]:
    import wordfreq

    available = wordfreq.available_languages("best")
    if (name := _WORDFREQ_NAMES.get(code, code)) not in available:
        choices = ", ".join(sorted({*available, *_LANGUAGES, *_WORDFREQ_NAMES}))
        raise UserError(f"No word list for model.language={code}. Use auto, none or: {choices}.")
    bands = enumerate(wordfreq.read_cBpack(available[name]))
    return ((word, 900 - band) for band, members in bands for word in members)


def _lemmas(code: str) -> dict[str, str]:
    """Each standard word, with its capitals → its lemma. Empty if simplemma lacks the language."""
    from simplemma.strategies import DefaultDictionaryFactory

    try:
        return dict(DefaultDictionaryFactory().get_dictionary(_SIMPLEMMA_NAMES.get(code, code)))
    except ValueError:
        return {}


def _casing(word: str) -> int:
    return _LOWER if word == word.lower() else _CAPITALIZED


_LOWER, _CAPITALIZED = int(Listed.LOWER), int(Listed.CAPITALIZED)  # flags are slow by the million


def _keys(words: list[str]) -> Array:
    keys: Array = fingerprints(map(fold, words)) | np.fromiter(map(_casing, words), np.uint32)
    return keys


def _standard_words(path: Path) -> list[str]:
    words = [word for word in read_text(path).split() if len(word) <= LONGEST]
    if not words:
        raise UserError(f"model.word_list={path} should be text with one word on each line.")
    return words
