"""The starters as users get them. The texts here are model-written."""

import pytest

import framework
from altitude_ranker.starter import starter
from framework import UserError
from support import QUIET

JARGON = [f"the {word} on node {i} is down" for i in range(20) for word in ("kubelet", "grafana")]


@pytest.fixture(scope="module")
def english_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    (folder / "chat.txt").write_text("\n".join(JARGON))
    words = ["experiment=starter", f"unlabelled={folder}/chat.txt", f"output_dir={folder}/run"]
    return framework.train([*QUIET, *words])


@pytest.fixture(scope="module")
def english(english_run):
    return framework.load(english_run.model)


@pytest.mark.slow
def test_it_reports_no_scores_on_made_up_sentences(english_run):
    assert not [name for name in english_run.metrics if name.startswith(("val/", "test/"))]


@pytest.mark.slow
def test_it_credits_all_that_it_draws_on(english_run):
    notices = (english_run.model / "NOTICES.txt").read_text("utf-8")
    assert all(name in notices for name in ("wordfreq", "simplemma", "Carnegie Mellon"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("We finally succeded.", "We finally succeeded."),
        ("I changed my maind about it.", "I changed my mind about it."),
        ("Some preffer tea, and some preffer coffee.", "Some prefer tea, and some prefer coffee."),
        ("THE SERVISE WAS TERRIBEL AND SLOW", "THE SERVICE WAS TERRIBLE AND SLOW"),
        ("I got a letter form my bank.", "I got a letter from my bank."),
        ("is it good tho?", "is it good though?"),
        ("work wth me", "work with me"),
        ("thx, im going w/ ur sister pls", "thanks, i'm going with your sister please"),
        ("u know that i miss u", "you know that i miss you"),
        ("你好 ppl", "你好 people"),
        ("😀 Ppl r here", "😀 People are here"),
    ],
)
def test_it_fixes_what_is_plainly_wrong(english, text, right):
    assert english.predict([text]) == [right]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        *("leaving tf green", "this is stupid af"),  # no obscenity
        *("Ik weet dat u dat niet wilt", "morgen im Kino", "served au jus"),
        *("Wen said", "Wil said", "ask dat nguyen", "AAdvantage"),
        *("Adduction is weak", "im injection", "r knee", "m8 bolts"),
        "for k, v in d.items(): n = n + v",
        *("Please fill in the form.", "width: 100", "psf"),
    ],
)
def test_it_spares_what_only_looks_wrong(english, text):
    assert english.predict([text]) == [text]


class GapFiller:
    """Stands in for a masked-word model that expects `word` in every gap."""

    def __init__(self, word):
        self.word, self.asked = word, []

    def log_probabilities(self, gaps):
        self.asked += [words for _, _, words in gaps]
        return [[-1.0 if w == self.word else -16.0 for w in words] for _, _, words in gaps]


@pytest.mark.slow
def test_a_context_model_is_asked_about_doubtful_words_alone_and_decides_them(english):
    texts = ["I was very exited about the trip.", "Thank you for the letter."]
    for word in ("excited", "exited"):
        model = english.with_options()
        model.context = GapFiller(word)
        assert model.predict(texts) == [f"I was very {word} about the trip.", texts[1]]
        assert [words[0] for words in model.context.asked] == ["exited"]


@pytest.mark.slow
def test_it_fixes_slang_and_misspellings(english):
    right = {
        "u r gr8": "you are great",
        "PPL R HERE": "PEOPLE ARE HERE",
        "tell Zorvina u won": "tell Zorvina you won",
        "that was amaaazing, we were dancin": "that was amazing, we were dancing",
        "w/o me": "without me",
        "thier": "their",
        "Recieved": "Received",
        "ngl": "not going to lie",
        "The goverment has anounced new rules.": "The government has announced new rules.",
    }
    assert dict(zip(right, english.predict(list(right)), strict=True)) == right
    (edit,) = english.edits(["dancin"])[0]
    assert 1 >= edit.confidence > max((other.confidence for other in edit.alternatives), default=0)


@pytest.mark.slow
def test_it_leaves_correct_text_alone(english):
    texts = [
        "10 u of insulin",
        "the 4k screen",
        "wait 2 hr",
        "the x and y axes",
        "vitamin b and k",
        "a U turn",
        "Press Y or N",
        "The U. S. Navy",
        "The IM client sends a DM to HR.",
        "from DC to BC",
        "has been ill",
        "as is his wont",
        "hep c",
        "favourite colour",
        "The naïve committee postponed its review until Friday, citing Müller's report.",
    ]
    assert english.predict(texts) == texts


@pytest.mark.slow
def test_it_loses_no_word(english):
    only, the, will = english.predict(["not only2 India", "but 2the world", "willb"])
    assert only in ("not only2 India", "not only to India")
    assert the in ("but 2the world", "but to the world")
    assert will in ("willb", "will be")


@pytest.mark.slow
def test_unlabelled_text_teaches_it_the_users_words(english):
    texts = ["the kubelet is down", "the kubelte is down", "open grafanna"]
    assert english.predict(texts) == ["the kubelet is down", "the kubelet is down", "open grafana"]


@pytest.mark.slow
def test_another_language_has_nothing_english_in_it():
    words = ["experiment=starter", "model.language=de", "model.words=30000", "model.folds=3"]
    model = framework.load(framework.train([*QUIET, *words]).model)
    texts = ["wir sind im Kino", "das ist sooo schöööön", "ich weiß es nich", "idk"]
    right = ["wir sind im Kino", "das ist so schön", "ich weiß es nicht", "idk"]
    assert model.predict(texts) == right


def test_a_starter_needs_its_language_named():
    with pytest.raises(UserError, match=r"model\.language=de"):
        starter("auto")
