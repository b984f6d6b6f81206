"""The server's page in headless Chromium."""

import csv
import signal

import pytest

import framework
from serving_support import MARKUP, chromium, save_ruler, serving, wait_until
from support import SAVED, documents

pytestmark = pytest.mark.slow

LOOKUP = SAVED / "lookup" / "model"
TEXT = documents()[0].text


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_classifier_shows_its_label_or_why_it_withholds_one(browser, classifier):
    model = framework.load(classifier)
    model.labels = [f"{MARKUP}_a_long_name_as_banks_have_them_{label}" for label in model.labels]
    model.saved_metadata.pop("novelty_range")  # so that the threshold alone withholds
    framework.save(model, "model")
    with serving("model", "--threshold", 0.8, "--fallback", "billing") as server:
        (record,) = server.predict([TEXT], explain=True)
        browser.look_like(390, "dark")
        browser.driver.get(server.url)
        browser.paste("text", TEXT)
        assert browser.shows(".answer") == [record["prediction"]]
        assert browser.texts(".figure")[0] == f"{max(record['probabilities'].values()):.1%}"
        assert browser.texts("ul:nth-of-type(2) .name") == list(record["explanation"])
        assert browser.evaluate("document.images.length") == 0
        assert browser.fits()
        assert browser.evaluate("getComputedStyle(document.body).background").startswith("rgb(16,")

        browser.paste("text", "zzz")
        assert browser.shows(".answer", "withheld") == ["Answer withheld"]
        (why,) = browser.texts(".notice")
        assert "needs 80%" in why
        assert "fallback, billing" in why
        assert not browser.texts(".tag")


def test_each_of_several_labels_is_marked_with_its_threshold_and_evidence(browser):
    names = [f"topic{letter}" for letter in "abcdefg"]
    pairs = [(f"about {a} and {b}", (a, b)) for a in names for b in names if a != b]
    model = framework.fit(["model=dropout", "split.cross_validate=false"], pairs)
    model.thresholds = [0.4] * 6 + [1e-30]  # the last is given although it is the least likely
    framework.save(model, "model")
    with serving("model") as server:
        browser.driver.get(server.url)
        browser.paste("text", "about topica and topicb")
        assert browser.shows(".answer") == ["topica, topicb, topicg"]
    marked = browser.texts("li:has(.tag) .name")
    assert sorted(name[:6] for name in marked) == ["topica", "topicb", "topicg"]
    assert "threshold 40%" in marked[0]
    assert {"Evidence for topica", "Evidence for topicb"} <= {*browser.texts("h3")}


def test_a_stalled_stopped_or_replaced_server_is_named(browser, classifier):
    with serving(classifier) as server:
        browser.driver.get(server.url)
        browser.paste("text", TEXT)
        browser.shows(".answer")
        browser.paste("text", "zzz qqq")
        browser.shows(".notice", "unlike those that the model learned from")
        server.process.send_signal(signal.SIGSTOP)
        browser.paste("text", "u r gr8")
        assert browser.shows("#result", "Waiting") == ["Waiting for the server…"]
    browser.shows("#problem", "can't be reached")
    assert not browser.texts(".answer")
    with serving(LOOKUP, "--port", server.port):
        browser.click("#problem button")
        assert browser.shows(".answer") == ["you are great"]


def test_a_normalizer_behind_a_token_marks_its_edits_and_answers_a_file(browser, tmp_path):
    with serving(LOOKUP, "--token", "sésame☕", "--max-bytes", 200) as server:
        browser.driver.get(server.url)
        browser.shows("#login")
        browser.paste("token", "sésame☕")
        browser.paste("text", f"😀 u r {MARKUP} gr8")
        assert browser.shows(".answer") == [f"😀 you are {MARKUP} great"]
        assert browser.texts("del") == ["u", "r", "gr8"]
        assert browser.texts(".marked") == [f"😀 uyou rare {MARKUP} gr8great"]
        browser.paste("text", "long " * 100)
        browser.shows("#problem", "over the limit")

        drop = """
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([arguments[0]], "chat.csv"));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""
        browser.driver.execute_script(drop, f"id,text\n7,u r gr8\n8,{MARKUP}\n")
        assert browser.shows("#file-result td")[:2] == ["u r gr8", "you are great"]
        assert browser.evaluate("document.images.length") == 0
        saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
        browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
        browser.click("#download")
        answers = tmp_path / "chat-answers.csv"
        rows = wait_until(lambda: answers.exists() and answers.read_text().splitlines())
        assert next(csv.DictReader(rows))["prediction"] == "you are great"

        (tmp_path / "empty.csv").touch()
        browser.driver.find_element("id", "file").send_keys(str(tmp_path / "empty.csv"))
        browser.shows("#file-problem", "empty.csv is empty")
        assert not browser.texts("#download")


def test_a_plugins_task_shows_its_record_and_the_api_docs_load(browser, tmp_path):
    with serving("model", env=save_ruler(tmp_path)) as server:
        browser.driver.get(server.url)
        browser.paste("text", "seven!!")
        browser.shows("pre", '"prediction": 3.5')
        browser.click("header a")
        assert "/predict" in browser.shows(".opblock-summary-path")
