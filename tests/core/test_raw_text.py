import pytest
from hypothesis import given
from hypothesis import strategies as st

from altitude_lookup import LookupTable
from framework import UserError
from framework.tasks.normalization.tokens import tokenize

KNOWN = {"u": "you", "r": "are", "ppl": "people", "idk": "i don't know", "2": "to", "d": "the"}
KNOWN |= {"note": "notebook", "book": "", "shot": "", "cafè": "café", "com": "come"}


def model(**options):
    table = LookupTable({token: (form, 0.8) for token, form in KNOWN.items()}, cased=False)
    table.adjust(**options)
    return table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wait,  u r late?!", "wait,  you are late?!"),
        ("Ppl r here", "People are here"),
        ("PPL R HERE", "PEOPLE ARE HERE"),
        ("U r here", "You are here"),
        ("tell Zorvina u won", "tell Zorvina you won"),
        ("🙂u\t(r)\r\n東京", "🙂you\t(are)\r\n東京"),
        ("idk my note  book", "i don't know my notebook"),
        ("u shot a book", "you shot a book"),
        ("cafe\u0300", "café"),
    ],
)
def test_only_replaced_spans_change(text, expected):
    assert model().predict([text]) == [expected]


def test_numbers_addresses_and_tags_stay():
    text = "2 $2 2.50 2/2/2022 2:30 http://u.com/r?u=2 u.com/r u@r.com @u #r :D U.S. &lt; 👩‍👩‍👧"
    assert model().predict([text]) == [text]


def test_token_for_token_numbers_may_change():
    assert model().predict_tokens([["2", "note", "book"]]) == [["to", "notebook", ""]]


PIECES = st.one_of(st.sampled_from([*KNOWN, "PPL", " ", " ", "\n", "é", "😀"]), st.text(max_size=4))
TEXTS = st.lists(PIECES, max_size=14).map("".join)


@given(TEXTS)
def test_the_edits_applied_to_the_input_give_the_output(text):
    result = text
    for edit in reversed(model().edits([text])[0]):
        assert text[edit.start : edit.end] == edit.original != edit.replacement
        result = result[: edit.start] + edit.replacement + result[edit.end :]
    assert model().predict([text]) == [result]


@given(TEXTS)
def test_text_with_nothing_to_fix_comes_back_identical(text):
    assert LookupTable({}, cased=False).predict([text]) == [text]


@given(TEXTS)
def test_tokens_cover_all_but_white_space(text):
    tokens = tokenize(text)
    assert all(text[token.start : token.end] == token.text for token in tokens)
    assert "".join(token.text for token in tokens) == "".join(text.split())


def test_dictionary_protection_and_threshold(tmp_path):
    (tmp_path / "mine.csv").write_text("noisy,clean\nnyc,New York\nw/ u,with you\nr,or\n")
    (tmp_path / "keep.txt").write_text("PPL\nbook\n")
    adjusted = model(dictionary="mine.csv", protect="keep.txt")
    assert adjusted.predict(["Ppl r in nyc w/ u, noisy"]) == ["Ppl or in New York with you, noisy"]
    assert adjusted.predict(["note book"])[0].endswith(" book")
    assert model(threshold=0.9, dictionary={"r": "or"}).predict(["u r"]) == ["u or"]


@pytest.mark.parametrize(
    ("content", "message"), [("u\tyou\nr are\n", "line 2: expected a word"), ("\n", "empty")]
)
def test_a_dictionary_in_the_wrong_form_is_an_error(tmp_path, content, message):
    (tmp_path / "mine.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        model(dictionary="mine.txt")


def test_one_string_is_not_a_list_of_texts():
    with pytest.raises(UserError, match="list of texts"):
        model().predict("u r")
