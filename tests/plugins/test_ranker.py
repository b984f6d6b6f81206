import random
from collections import Counter

import lightgbm
import numpy as np
import pytest

import framework
from altitude_corpora.chat import chat_sample
from altitude_ranker import candidates, noise, trees, wordlists
from altitude_ranker.channel import Channel
from altitude_ranker.knowledge import Knowledge
from altitude_ranker.memory import Memory
from altitude_ranker.spelling import Alphabet
from altitude_ranker.vectors import Vectors
from framework import Sentence
from support import QUIET, needs_corpus


@pytest.fixture(scope="module")
def knowledge():
    memory = Memory.of(chat_sample().train, cased=False)
    words = wordlists.assemble(["en"], 30_000, None)
    alphabet = Alphabet("abcdefghijklmnopqrstuvwxyzé0123456789' ")
    return Knowledge(alphabet, words, memory, Channel.learn(memory), Vectors.learn(memory))


def test_vectors_favour_a_bigram_whose_like_was_seen():
    nouns = [f"{a}{b}n" for a in "bcdfghjklmnpqrs" for b in "aeiouwxyzt"]
    lines = [f"{d} {noun}" for noun in nouns for d in ("my", "the")] + [f"{n} v{n}" for n in nouns]
    lines += [f"your {n}" for n in nouns[1:]] + [f"we v{n}" for n in nouns[1:]]
    memory = Memory.of([framework.Sentence(line.split(), line.split()) for line in lines], False)
    known = Knowledge(None, None, memory, None, Vectors.learn(memory))
    firsts = np.array([memory.ids["your"], memory.ids["we"]])
    seen, _, products = known.affinities(firsts, np.full(2, memory.ids[nouns[0]])).T
    assert seen.tolist() == [0, 0]
    assert products[0] > products[1] + 0.2


@pytest.mark.parametrize(
    ("generator", "token", "form"),
    [
        (candidates.remembered, "gr8", "great"),
        (candidates.stretched, "pplll", "people"),
        (candidates.respelled, "hooouse", "house"),
        (candidates.respelled, "jumpin", "jumping"),
        (candidates.respelled, "libarry", "library"),
        (candidates.respelled, "dffrent", "different"),
        (candidates.respelled, "fiancee", "fiancée"),
        (candidates.rewritten, "zorblin", "zorbling"),
        (candidates.split, "thanku", "thank you"),
    ],
)
def test_each_generator_finds_its_kind(knowledge, generator, token, form):
    assert form in [found for _, found, _ in generator([token], knowledge)]


def test_generated_noise_uses_the_learned_edits():
    rules, rng = [("n\x03", "ng\x03", 1.0)], random.Random(0)
    assert (
        Counter(noise.corrupt("singing", rules, rng) for _ in range(50)).most_common(1)[0][0]
        == "singin"
    )


def test_the_trees_as_arrays_predict_what_lightgbm_does():
    rows = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    booster = lightgbm.train(
        {"objective": "binary", "verbosity": -1},
        lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] > 0),
        20,
    )
    forest = trees._flattened(
        [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    )
    np.testing.assert_allclose(forest.probabilities(rows), booster.predict(rows), atol=1e-9)


def test_the_language_is_found_from_the_gold_words():
    assert wordlists.detect_languages(
        Counter(["ik", "heb", "het", "vandaag", "niet", "gezien", "maar", "wel", "gehoord"])
    ) == ["nl"]
    assert wordlists.detect_languages(Counter(["qxzzk", "vvrrp"])) == []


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


@pytest.mark.slow
def test_the_starter_needs_no_data_and_leaves_good_text_alone():
    model = framework.load(framework.train([*QUIET, "experiment=starter"]).model)
    noisy = ["u r gr8", "PPL R HERE", "tell Zorvina u won", "that was amaaazing, we were dancin"]
    clean = [
        "you are great",
        "PEOPLE ARE HERE",
        "tell Zorvina you won",
        "that was amazing, we were dancing",
    ]
    assert model.predict(noisy) == clean
    good = "The naïve committee postponed its review until Friday, citing Müller's report."
    assert model.predict([good]) == [good]
    (edit,) = model.edits(["dancin"])[0]
    assert 1 >= edit.confidence > max((other.confidence for other in edit.alternatives), default=0)


@pytest.mark.slow
@needs_corpus("lexnorm2015.tgz")
def test_it_beats_lookup_on_wnut_validation():
    words = [*QUIET, "data=wnut2015", "test=false", "refit=false"]
    ranker, lookup = (
        framework.train([*words, f"model={name}"]).metrics["val/f1"]
        for name in ("ranker", "lookup")
    )
    assert ranker > lookup + 0.03
