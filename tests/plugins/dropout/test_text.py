"""From texts to features, against counting strings and the framework's own masking."""

import random
import time
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import framework
from altitude_dropout.sharding import Shard
from altitude_dropout.text import characters, features, masking, vocabulary
from framework import Document
from support import SAVED, documents

ONCE = ["split.cross_validate=false"]


def featurizer(words, chars, window, shortest=2):
    kinds = features.Features(words, chars, window, True, False, shortest, features.VERSION)
    return features.Featurizer(characters.character_table(), kinds, np.empty(0, np.int64))


@given(
    st.lists(st.text("ab é", max_size=20), min_size=1, max_size=5),
    st.integers(1, 3),
    st.sampled_from([0, 4]),
    st.sampled_from([0, 1, 3]),
    st.integers(2, 4),
)
def test_counts_match_counting_strings(texts, words, chars, window, shortest):
    def grams(text):
        tokens = text.split()
        found = [
            tuple(tokens[i : i + n])
            for n in range(1, words + 1)
            for i in range(len(tokens) - n + 1)
        ]
        for i, token in enumerate(tokens):
            found += [frozenset([token, other]) for other in tokens[i + 1 : i + 1 + window]]
            word = f" {token} "
            found += [
                word[j : j + n]
                for n in range(shortest, chars + 1)
                for j in range(len(word) - n + 1)
            ]
        return Counter(found)

    arrays = vocabulary.learn(featurizer(words, chars, window, shortest), texts, 1, 10**6, Shard())
    rows = np.split(arrays["counts"], arrays["offsets"][1:-1])
    assert len(arrays["vocabulary"]) == len(sum(map(grams, texts), Counter()))
    assert [sorted(row) for row in rows] == [sorted(grams(text).values()) for text in texts]


@given(st.lists(st.text(max_size=30) | st.text("w1 .@:/"), min_size=1, max_size=3))
def test_interpreted_and_compiled_kernels_agree(texts):
    interpreted, compiled = (featurizer(3, 4, 2).keys(texts, way) for way in (False, True))
    np.testing.assert_array_equal(interpreted, compiled)


@pytest.mark.parametrize(
    "pair",
    [
        ("plan b", "plan c"),
        ("room 1", "room 2"),
        ("so 😀", "so 😡"),
        ("我很喜欢这个", "我很讨厌这个"),
        ("दिन", "दान"),
    ],
)
def test_small_differences_in_any_script_are_features(pair):
    examples = [Document(text, str(i)) for i, text in enumerate(pair)] * 5
    assert framework.fit([*ONCE, "model.char_ngrams=0"], examples).predict(pair) == ["0", "1"]


def tokens(text, turkic=False):
    kinds = features.Features(1, 0, 0, False, version=features.VERSION)
    blank = features.Featurizer(characters.character_table(turkic), kinds, np.empty(0, np.int64))
    return blank.located([text])[0].split()


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("STRASSE", "straße"),
        ("SINIR", "sınır"),
        ("ΟΔΟΣ", "οδός"),
        ("مَدْرَسَةٌ", "مدرسة"),
        ("👍🏽", "👍"),
    ],
)
def test_two_ways_of_writing_a_word_are_one_token(text, same):
    assert tokens(text) == tokens(same)
    assert len(tokens(text)) == 1


def test_a_joined_emoji_and_a_flag_are_one_token_each():
    assert tokens("so👩\u200d💻🇫🇷🇩🇪") == ["so", "👩\u200d💻", "🇫🇷", "🇩🇪"]


def test_turkish_data_keeps_its_two_letters_i_apart():
    examples = [Document("sınır kapısı", "border"), Document("sinir krizi", "nerve")] * 5
    assert framework.fit(ONCE, examples).predict(["SINIR", "SİNİR"]) == ["border", "nerve"]


def test_a_released_model_keeps_its_tokenizer():
    model = framework.load(SAVED / "dropout" / "model")
    assert model._featurizer.located(["Straße مَدْرَسَةٌ"])[0].split() == ["straße", "مَدْرَسَةٌ"]


def test_a_line_of_a_million_chinese_characters_is_classified():
    examples = [Document("我很喜欢这个", "good"), Document("我很讨厌这个", "bad")] * 5
    assert framework.fit(ONCE, examples).predict(["我很讨厌这个" * 185_000]) == ["bad"]


def test_counting_in_several_passes_finds_the_same_vocabulary(monkeypatch):
    kinds = features.Features(2, 4, 2, "log", True, version=features.VERSION)
    blank = features.Featurizer(characters.character_table(), kinds, np.empty(0, np.int64))
    texts = [document.text for document in documents()]
    once = vocabulary.learn(blank, texts, 3, 10**6, Shard())
    monkeypatch.setattr(vocabulary, "ONE_PASS_KEYS", 0)
    monkeypatch.setattr(vocabulary, "PART_CHARACTERS", 100)
    np.testing.assert_equal(vocabulary.learn(blank, texts, 3, 10**6, Shard()), once)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("ask Ann.Lee+x@mail.example.org, please", "ask [email] , please"),
        ("see HTTPS://example.org/a?b=1 or WWW.example.org", "see [url] or [url]"),
        ("at example.org/a and example.org:80/b", "at [url] and [url]"),
        ("见http://example.org/a这里", "见 [url] 这 里"),
        ("4111 1111-1111 1111, 555.123.4567 or ١٢٣٤٥٦٧", "[number] , [number] or [number]"),
        ("order a1234567b", "order a [number] b"),
        ("@ann and/or awww.so 12345 in 2024", "@ ann and / or awww . so 12345 in 2024"),
    ],
)
def test_addresses_and_long_numbers_become_placeholders(text, masked):
    assert " ".join(tokens(text)).translate(masking.NAMES) == masked


PIECES = ["ab", "www", "http", "com", "1", "234", " ", ".", "@", "/", ":", "://", "-", "(", "é"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_that_the_framework_calls_sensitive_is_left(text):
    codes, ends = np.array(list(map(ord, text)), np.int32), np.array([len(text)])
    left = masking.mask(codes, ends, characters.character_table())
    assert not framework.is_sensitive("".join(map(chr, left)))


@pytest.mark.parametrize("seed", range(20))
def test_a_long_run_of_any_pattern_takes_linear_time_and_memory(seed):
    """Quadratic work on so many characters would take minutes."""
    rng, blank = random.Random(seed), featurizer(2, 5, 8)
    pattern = "".join(rng.choices([*PIECES, "'", "\u200d", "🇫", "\u0f73"], k=rng.randint(1, 3)))
    text = "a" + ("\u0301\u0316" if seed == 0 else pattern) * 100_000 + rng.choice(PIECES)
    blank.keys(["compiled beforehand"])
    started = time.process_time()
    keys = blank.keys([text])
    assert time.process_time() - started < 10
    assert len(keys) < 40 * len(text)


@given(st.text("ae \u0301\u0316ﬁ我か\u3099\u1100\u1161", min_size=1, max_size=20))
def test_normalizing_in_pieces_is_normalizing_the_whole(part):
    text = f"{part}好" * 300
    assert characters.normalized(text, 1) == unicodedata.normalize("NFKC", text)
