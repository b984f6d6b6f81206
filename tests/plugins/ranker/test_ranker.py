import dataclasses
import itertools
import pickle
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
import wordfreq

import framework
from altitude_corpora.chat import chat_sample
from altitude_ranker import trees
from altitude_ranker.candidates import generators
from altitude_ranker.candidates.analogies import Analogies
from altitude_ranker.candidates.channel import Channel
from altitude_ranker.candidates.generators import Candidates
from altitude_ranker.candidates.resources import Resources, Search
from altitude_ranker.features import featurizer, lexical
from altitude_ranker.features.columns import Features
from altitude_ranker.features.context import Batch
from altitude_ranker.language import trigrams, vocabulary
from altitude_ranker.language.counts import Counts
from altitude_ranker.language.spelling import Alphabet, squeezed
from altitude_ranker.language.vectors import Vectors
from altitude_ranker.language.wordlists import Listed
from altitude_ranker.training import typos, unlabelled
from framework import Sentence, UserError
from framework.tasks.normalization import normalizer
from support import QUIET, SAVED, needs_corpus

SMALL = ["model=ranker", "model.folds=3", "model.rounds=60", "model.learning_rate=0.2"]


@pytest.fixture(scope="module")
def resources():
    counts = Counts.of(chat_sample().train, cased=False)
    return Resources(
        alphabet=Alphabet("abcdefghijklmnopqrstuvwxyzé0123456789' "),
        word_list=vocabulary.assemble(["en"], 30_000, None),
        counts=counts,
        channel=Channel.learn(counts),
        vectors=Vectors.learn(counts),
        search=Search(),
    )


def test_vectors_favour_a_bigram_whose_like_was_seen():
    nouns = [f"{a}{b}n" for a in "bcdfghjklmnpqrs" for b in "aeiouwxyzt"]
    lines = [f"{d} {noun}" for noun in nouns for d in ("my", "the")] + [f"{n} v{n}" for n in nouns]
    lines += [f"your {n}" for n in nouns[1:]] + [f"we v{n}" for n in nouns[1:]]
    counts = Counts.of([Sentence(line.split(), line.split()) for line in lines], cased=False)
    firsts, seconds = [counts.ids["your"], counts.ids["we"]], [counts.ids[nouns[0]]] * 2
    assert counts.matrices[1][firsts, seconds].tolist() == [0, 0]
    products = Vectors.learn(counts).products(np.array(firsts), np.array(seconds))
    assert products[0] > products[1] + 0.2


@pytest.mark.parametrize(
    ("generator", "token", "spelling"),
    [
        (generators.remembered, "gr8", "great"),
        (generators.stretched, "pplll", "people"),
        (generators.slang, "ngl", "not going to lie"),
        (generators.slang, "nvmmm", "never mind"),
        (generators.respelled, "hooouse", "house"),
        (generators.respelled, "jumpin", "jumping"),
        (generators.respelled, "libarry", "library"),
        (generators.respelled, "dffrent", "different"),
        (generators.respelled, "fiancee", "fiancée"),
        (generators.respelled, "evironment", "environment"),
        (generators.analogous, "zorblin", "zorbling"),
        (generators.rewritten, "zorblin", "zorbling"),
        (generators.split, "thanku", "thank you"),
    ],
)
def test_each_generator_finds_its_kind(resources, generator, token, spelling):
    assert spelling in [found for _, found, _ in generator([token], resources)]


def test_the_narrowest_beam_still_finds_each_common_word_one_edit_away(resources):
    narrow, rng = dataclasses.replace(resources, search=Search(beam=7)), random.Random(0)
    words = [word for word in wordfreq.top_n_list("en", 1500) if len(word) > 7 and word.isalpha()]
    cuts = [(word, rng.randrange(len(word) - 1)) for word in words]
    typed = {
        w[:i] + middle + w[i + 2 :]: w
        for w, i in cuts
        for middle in (w[i + 1] + w[i], "q" + w[i + 1], w[i] + "q" + w[i + 1])
    }
    typed = {typo: word for typo, word in typed.items() if typo != word}
    found = narrow.respellings(list(typed), [40.0] * len(typed), 7)
    listed = [
        word in [row[0] for row in rows] for word, rows in zip(typed.values(), found, strict=True)
    ]
    assert np.mean(listed) > 0.99


def test_an_edits_rate_counts_only_the_tokens_that_it_would_make_words_of():
    spellings = {
        "runnin": {"running": 9},
        "goin": {"going": 1},
        "sin": {"sin": 4},
        "cabin": {"cabin": 1},
    }
    own, prefix, suffix = np.array([[0, 0], [4, 4], [4, 0]])
    rows = Analogies(spellings, {"sing"}).features(["doin", "doing"], own, prefix, suffix)
    assert rows["edit.both_count"].tolist() == [-1, 2]
    assert rows["edit.both_rate"].tolist() == [-1, 2 / (3 + 1)]


def test_hashes_tell_how_a_spelling_differs_as_the_strings_would(resources):
    words = ["".join(each) for n in (1, 2, 3) for each in itertools.product("abcd' ", repeat=n)]
    tokens = ["ab", "abb", "ad", "a'b", "bca"]
    table = lexical.of_candidates(Candidates.unscored([[t, *words] for t in tokens]), resources)
    pairs = [(token, spelling) for token in tokens for spelling in (token, *words)]
    expected = {
        "repeats_only": [squeezed(t) == squeezed(s) for t, s in pairs],
        "order_only": [sorted(t) == sorted(s) for t, s in pairs],
        "apostrophe_only": [t == s.replace("'", "") for t, s in pairs],
        "spaces_only": [t == s.replace(" ", "") for t, s in pairs],
    }
    assert {name: table[f"form.{name}"].tolist() for name in expected} == expected


def test_the_trigram_file_is_read_as_pocketsphinx_reads_it():
    from pocketsphinx import NGramModel, get_model_path

    library = NGramModel.readfile(get_model_path("en-us/en-us.lm.bin"))
    words = " ".join(vocabulary.data_lines("edited/en.txt")).lower().split()
    words += ["'bout", "zyuganov's", "<s>", "the", "</s>"]  # the file's first word, and its last
    ids = trigrams.ids(words)
    expected = np.array(list(map(library.prob, zip(words[2:], words[1:], words, strict=False))))
    expected[expected < -1e8] = 0  # an unknown word
    found = trigrams.scores(ids[2:], ids[1:-1], ids[:-2])
    np.testing.assert_allclose(found, expected * np.log(1.0001))


def test_a_context_skips_one_mark_ends_at_a_stop_and_spells_slang_out(resources):
    batch = Batch([["ngl", ",", "X", "zorblat", "is", ".", "so"], ["so"]], resources)
    found = batch.trigram_contexts([3, 5, 9]).T
    expected = ["to lie ? is", "x ? </s> ?", "? <s> </s> ?"]
    assert found.tolist() == [trigrams.ids(each.split()).tolist() for each in expected]


def test_a_long_word_with_a_hyphen_is_counted_by_its_ending():
    words = ["the", "new", "vertriebsmitarbeiter-team"]
    counts = Counts.of([Sentence(words, words)], cased=False)
    assert counts.distant_endings[2].sum() == 1


def test_sound_rules_heed_the_edges_of_a_word():
    rules, rng = typos.sound_rules([["shun$", "tion$"]]), random.Random(0)
    assert "stashun" in {typos.corrupt("station", rules, rng) for _ in range(20)}
    assert not any("shun" in typos.corrupt("stationary", rules, rng) for _ in range(20))


def test_generated_noise_uses_the_learned_edits():
    rules, rng = [("n\x03", "ng\x03", 1.0)], random.Random(0)
    assert (
        Counter(typos.corrupt("singing", rules, rng) for _ in range(50)).most_common(1)[0][0]
        == "singin"
    )


def test_the_trees_as_arrays_predict_what_lightgbm_does():
    rows = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    booster = lightgbm.train(
        {"objective": "binary", "verbosity": -1},
        lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] > 0),
        20,
    )
    grown = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    forest = trees._flattened(list("abcd"), grown)
    # Columns are found by name, wherever they stand and whatever stands beside them.
    shuffled = Features(("d", "new", "a", "c", "b"), rows[:, [3, 2, 0, 2, 1]])
    np.testing.assert_allclose(forest.probabilities(shuffled), booster.predict(rows), atol=1e-9)


@pytest.mark.parametrize(
    ("token", "spelling", "lost"),
    [
        ("willb", "will", True),
        ("thebus", "bus", True),
        ("alittle", "little", True),
        ("h/w", "how", True),
        ("w/o", "without", False),
        ("willb", "will be", False),
        ("bombb", "bomb", False),
        ("withe", "with", False),
    ],
)
def test_a_spelling_that_leaves_out_a_word_is_recognized(resources, token, spelling, lost):
    assert generators.loses_word(token, spelling, resources) == lost


@pytest.fixture
def no_dictionaries(monkeypatch):
    """They take seconds to read, and frequencies don't depend on them."""
    monkeypatch.setattr(vocabulary, "_lemmas", lambda code: {})
    monkeypatch.setattr(vocabulary, "_language", vocabulary._language.__wrapped__)


@pytest.mark.parametrize(
    ("language", "word"),
    [("sr", "хвала"), ("fr", "c'est"), ("tr", "Işık"), ("el", "φίλος"), ("ta", "தமிழ்")],
)
def test_a_word_has_the_frequency_that_wordfreq_gives_it(no_dictionaries, language, word):
    word_list = vocabulary.assemble([language], 5_000, None)
    expected = wordfreq.zipf_frequency(word, language)
    assert word_list.entry(word_list.fold(word))[0] == pytest.approx(expected, abs=0.02)
    assert expected > 4


def test_the_dictionary_knows_capitals_and_takes_in_the_users_words(tmp_path):
    (tmp_path / "mine.txt").write_text("zorblat\nZorvina\ncafétéria\n", "utf-16")
    word_list = vocabulary.assemble(["en"], 30_000, tmp_path / "mine.txt")
    found = word_list.standard(["house", "thier", "zorblat", "zorvina", "cafétéria"])
    assert [flags & Listed.LOWER for flags in found.tolist()] == [1, 0, 1, 0, 1]
    assert found[3] == Listed.CAPITALIZED


def test_jargon_is_what_recurs_and_is_no_misspelling(resources):
    texts = [f"restart kubelet {i} and recieve ur logs" for i in range(40)]
    texts += [f"restart kublet {i}" for i in range(3)] + ["zorblat"] * 9
    sentences = unlabelled.tokenized(texts, resources.word_list)
    assert list(unlabelled.jargon(sentences, resources.word_list, {})) == ["kubelet"]


def test_threads_that_share_a_ranker_get_the_answers_of_one(monkeypatch):
    monkeypatch.setattr(featurizer, "CACHED_TOKENS", 20)  # so that it is emptied all the time
    model = framework.load(SAVED / "ranker" / "model")
    texts = [sentence.text for sentence in chat_sample().train]
    expected, interval = pickle.loads(pickle.dumps(model)).predict(texts), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert [answer for (answer,) in pool.map(model.predict, zip(texts))] == expected
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", ["ranker", "ranker_capitals"])
def test_answers_depend_neither_on_batches_nor_on_empty_sentences(name, monkeypatch):
    model = framework.load(SAVED / name / "model")
    sentences = [[], *(sentence.tokens for sentence in chat_sample().train[:20]), [], ["u"], []]
    texts = list(map(" ".join, sentences))
    expected = model.predict_tokens(sentences), model.predict(texts)
    assert expected[0] != sentences
    monkeypatch.setattr(normalizer, "BATCH_TOKENS", 7)
    assert (model.predict_tokens(sentences), model.predict(texts)) == expected
    assert model.predict_tokens([[]]) == [[]]


def test_features_are_left_out_by_name():
    words = [*SMALL, "model.language=none", "model.generated=0"]
    sentences = chat_sample().train
    model = framework.fit([*words, "model.without=[fit,token.zipf]"], sentences, sentences[:1])
    assert "token.length" in model.scorer["columns"]
    assert not [name for name in model.scorer["columns"] if name.startswith(("fit", "token.zipf"))]
    with pytest.raises(UserError, match="no feature's name starts with fot"):
        framework.fit([*words, "model.without=[fot]"], sentences, sentences[:1])


def test_edited_text_keeps_an_edit_out_of_raw_text_but_not_of_a_corpus(tmp_path):
    rng, filler = random.Random(0), ["we", "saw", "it", "then", "more", "there", "now", "all"]
    chat = [rng.sample([*rng.choices(filler, k=4), "b"], 5) for _ in range(150)]
    chat = [Sentence(tokens, ["be" if t == "b" else t for t in tokens]) for tokens in chat]
    lines = (f"Take {i} b, {' '.join(rng.choices(filler, k=3))}.\n" for i in range(60))
    (tmp_path / "edited.txt").write_text("".join(lines))
    words = [*SMALL, "model.language=none", "model.generated=0", "model.edited_text=edited.txt"]
    model = framework.fit(words, chat, chat[:1])
    assert model.predict(["Take 99 b, we saw.", "now we b all there"]) == [
        "Take 99 b, we saw.",
        "now we be all there",
    ]
    assert model.predict_tokens([["Take", "99", "b", ","]]) == [["Take", "99", "be", ","]]


def test_raw_text_needs_more_confidence_unless_the_user_sets_a_threshold():
    sentences = [
        Sentence(["wd", "go"], [spelling, "go"]) for spelling in ["would"] * 130 + ["wd"] * 70
    ]
    words = [*SMALL, "model.language=none", "model.generated=0", "model.text_threshold=0.8"]
    model = framework.fit(words, sentences, sentences[:1])
    assert model.predict_tokens([["wd", "go"]]) == [["would", "go"]]
    assert model.with_options(threshold=0.4).predict(["wd go"]) == ["would go"]
    assert model.predict(["wd go"]) == ["wd go"]


def test_a_surely_wrong_token_is_edited_though_its_spellings_compete():
    spellings = {"wd": ["would"] * 9 + ["wood"] * 7 + ["wide"] * 4, "rd": ["rd"] * 9 + ["red"] * 11}
    sentences = [Sentence([t, "go"], [s, "go"]) for t in spellings for s in spellings[t] * 10]
    words = [*SMALL, "model.language=none", "model.generated=0", "model.least_odds=1.5"]
    model = framework.fit(words, sentences, sentences[:1])
    assert model.predict_tokens([["wd", "go"], ["rd", "go"]]) == [["would", "go"], ["rd", "go"]]


def test_the_language_is_found_from_the_gold_words():
    mixed = "ik heb het vandaag niet gezien maar wel gehoord because you know"
    assert vocabulary.detect_languages(Counter(mixed.split())) == ["nl", "en"]
    assert vocabulary.detect_languages(Counter(["இது", "ஒரு", "நல்ல", "நாள்"])) == ["ta"]
    assert vocabulary.detect_languages(Counter(["qxzzk", "vvrrp"])) == []


def test_context_merges_and_capitals():
    lines = [
        ("i want 2 go", "I|want|to|go"),
        ("i have 2 cats", "I|have|2|cats"),
        ("see my note book", "See|my|notebook|"),
        ("take a note now", "Take|a|note|now"),
        ("we saw oslo", "We|saw|Oslo"),
    ]
    sentences = [Sentence(noisy.split(), gold.split("|")) for noisy, gold in lines]
    model = framework.fit(
        ["model=ranker", "model.language=none", "model.generated=0"], sentences * 21
    )
    assert model.predict_tokens([s.tokens for s in sentences]) == [s.gold for s in sentences]
    assert model.predict(["see my note  book"]) == ["See my notebook"]


def test_a_corpus_that_joins_words_by_underscores_is_answered_so_but_raw_text_is_not():
    sentences = [Sentence(["yo", "nose"], ["yo", "no_sé"]), Sentence(["a_b", "yo"], ["a_b", "yo"])]
    model = framework.fit(
        [*SMALL, "model.language=none", "model.generated=0"], sentences * 20, sentences
    )
    assert model.predict_tokens([["yo", "nose"]]) == [["yo", "no_sé"]]
    assert model.predict(["yo nose"]) == ["yo no sé"]


def test_a_suffix_that_joined_other_words_joins_a_new_one():
    names = [f"{a}{b}k" for a in "bcdfgh" for b in "aeiou"]
    sentences = [Sentence(["biz", n, "te", "var"], ["biz", f"{n}'te", "", "var"]) for n in names]
    sentences += [Sentence(["biz", n, "var"], ["biz", n, "var"]) for n in names]
    model = framework.fit(
        [*SMALL, "model.language=none", "model.generated=0"], sentences, sentences[:1]
    )
    assert model.predict_tokens([["biz", "vik", "te", "var"]]) == [["biz", "vik'te", "", "var"]]


def test_a_merge_never_gives_back_the_first_token_alone(resources):
    sentences = [Sentence([f"{a}k", "e"], [f"{a}ke", ""]) for a in "bcdfgh"]
    counts = Counts.of([*sentences, Sentence(["eve"], ["ev"])], cased=False)
    known = dataclasses.replace(resources, counts=counts)
    assert list(generators.merged("zk", "e", known)) == ["zke"]
    assert "eve" not in generators.merged("eve", "e", known)


@pytest.mark.slow
@needs_corpus("lexnorm2015.tgz")
def test_it_beats_lookup_on_wnut_validation():
    words = [*QUIET, "data=wnut2015", "test=false", "refit=false"]
    ranker, lookup = (
        framework.train([*words, f"model={name}"]).metrics["val/f1"]
        for name in ("ranker", "lookup")
    )
    assert ranker > lookup + 0.03
