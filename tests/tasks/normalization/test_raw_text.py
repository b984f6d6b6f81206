import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import framework
from altitude_lookup import LookupTable
from framework import UserError
from framework.tasks.normalization.alignment import align
from framework.tasks.normalization.tokens import TOKENIZER_VERSION, token_texts, tokenize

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
    texts, starts = token_texts(text, TOKENIZER_VERSION)
    assert list(zip(texts, starts, strict=True)) == [token[:2] for token in tokens]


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


@pytest.mark.parametrize(
    "text",
    [
        "Run `rm -r tmp`",
        "``a ` u``",
        "```\nu r\n\nppl\n```",
        "See:\n\n    u r\n    ppl\n",
        "def foo(u, r)",
        "git rm -r src && cd ppl",
        "then cp -r u ppl",
        "$ run u",
        "d = d + r",
        "u, r = 1, d",
        "if u > r",
        "for u in ppl:",
        "try for u, r in d.items(): d = d + r",
        "from u import r",
        "rows[u] or [u, r]",
        "SELECT u FROM ppl",
        '{"u": "r"}',
        r"C:\ppl\u\notes.txt",
        "/ppl ~/u ./r a/u/b .ppl ppl/ --ppl u=2 u::r u->r",
        '<b class="ppl">',
        "<code>u r</code> [u]x[/u] [x](ppl)",
        "Hello {u}, %d new, {{ ppl }} %(u)s ${r} :ppl:",
        "$u - r$",
        "yo\u200bu yo\u2060u u\u200dp yo&shy;u yo&#173;u",
        "B•U•Z•Z B·U·Z B🔥U🔥Z B U Z Z",
        "The U. S. Navy",
    ],
)
def test_structure_stays_unless_that_is_switched_off(text):
    assert model().predict([text]) == [text]
    assert model(protect_structure=False).predict([text]) != [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u ran `rm -r u`, r u mad?", "you ran `rm -r u`, are you mad?"),
        ('<a title="ppl"> ppl </a>', '<a title="ppl"> people </a>'),
        ("<p>u r</p>", "<p>you are</p>"),
        ("[ppl here](ppl)", "[people here](ppl)"),
        ("u have %d of {ppl}", "you have %d of {ppl}"),
        ('"u" *ppl* (r) u:) u<3', '"you" *people* (are) you:) you<3'),
        ("ok,ppl...idk", "ok,people...i don't know"),
        ("i`m sure u`d like ppl", "i`m sure u`d like people"),
        ("- u r late - ppl wait", "- you are late - people wait"),
    ],
)  # fmt: skip
def test_prose_beside_structure_is_still_normalized(text, expected):
    assert model().predict([text]) == [expected]


def test_a_dictionary_spares_code_but_may_name_an_identifier():
    adjusted = model(dictionary={"usr": "user", "my_db": "the database"})
    assert adjusted.predict(["usr `usr` my_db"]) == ["user `usr` the database"]


def test_no_edit_of_raw_text_writes_an_obscenity():
    rude = {"sht": "shit", "tf": "the fuck", "fkn": "fucking", "clss": "class", "helo": "hello"}
    table = LookupTable({token: (word, 1.0) for token, word in rude.items()}, cased=False)
    assert table.predict(["SHT tf fkn clss helo"]) == ["SHT tf fkn class hello"]
    assert table.predict_tokens([list(rude)]) == [list(rude.values())]
    assert table.with_options(dictionary={"tf": "the fuck"}).predict(["tf"]) == ["the fuck"]


def test_a_model_saved_without_its_rules_for_text_keeps_the_old_ones(tmp_path):
    table = LookupTable({"w/": ("with", 1.0), "sht": ("shit", 1.0)}, cased=False)
    framework.save(table, tmp_path / "new")
    assert framework.load(tmp_path / "new").predict(["w/ sht"]) == ["with sht"]
    (tmp_path / "old").mkdir()
    table.save(tmp_path / "old")
    values = tmp_path / "old" / "values.json"
    values.write_text(json.dumps({"replacements": table.replacements, "cased": False}))
    assert LookupTable.load(tmp_path / "old").predict(["w/ sht"]) == ["w/ shit"]


def test_no_edit_of_raw_text_loses_a_word():
    lossy = {"only2": "only", "2the": "the", "his/her": "his", "gr8": "great"}
    table = LookupTable({token: (form, 1.0) for token, form in lossy.items()}, cased=False)
    assert table.predict([" ".join(lossy)]) == ["only2 2the his/her great"]
    assert table.predict_tokens([list(lossy)]) == [list(lossy.values())]


@pytest.mark.parametrize(
    ("noisy", "clean", "gold"),
    [
        ("thx 4 that", "Thanks for that!", ["Thanks", "for", "that"]),
        ("c u l8r", "See you later.", ["See", "you", "later"]),
        ("ok u win", '"Okay, you win."', ["Okay", "you", "win"]),
        ("idk ... ask !!!", "I don't know ask!", ["I don't know", "...", "ask", "!"]),
        ("u win", "you win the game.", None),
    ],
)  # fmt: skip
def test_punctuation_on_one_side_only_is_no_obstacle_to_alignment(noisy, clean, gold):
    aligned = align(noisy, clean)
    assert (aligned and aligned.gold) == gold
