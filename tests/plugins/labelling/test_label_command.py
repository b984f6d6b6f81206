"""`altitude label` as a process, and its page in headless Chromium."""

import csv
import sys
from pathlib import Path

import pytest

import framework
from serving_support import MARKUP, chromium, listening, wait_until
from support import ALTITUDE, documents

LEFT, RIGHT, ENTER = "\ue012", "\ue014", "\ue007"


def labelling(*flags, port=0, encoder="none"):
    words = ["label", "pool.csv", "--output", "labels.csv", "--port", port, "--encoder", encoder]
    return listening([*ALTITUDE, *words, *flags])


def write(path, *rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def saved():
    with open("labels.csv", newline="", encoding="utf-8-sig") as file:
        return {row["text"]: row["label"] for row in csv.DictReader(file)}


def post(server, path, body, **headers):
    return server.ask(f"/api/{path}", body, **{"Content-Type": "application/json"}, **headers)


def shown_text(browser, count):
    """The text on the page, once that has `count` labels and takes keys."""
    browser.shows("#summary", f"{count} of")
    return browser.shows("#question[aria-busy=false] #text" if count else "#text", " ")[0]


@pytest.fixture
def truth():
    labels = {f"{text} {MARKUP}": label for text, label in documents()}
    write("pool.csv", ("id", "text"), *enumerate(labels))
    write("classes.csv", ("label",), *([name] for name in sorted(set(labels.values()))))
    return labels


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_writes_are_guarded_repeatable_and_outlast_a_kill(truth, cli):
    with labelling("--classes", "classes.csv") as server:
        item = server.ask("/api/next?tab=1")[1]["item"]
        change = {"id": item["id"], "labels": ["café"], "previous": None}
        assert post(server, "label", change, Origin="https://other.example")[0] == 403
        assert server.ask("/api/next?tab=1", Host="other.example")[0] == 403
        assert saved() == {}
        assert [post(server, "label", change)[0] for _ in range(2)] == [200, 200]
        assert post(server, "label", change | {"labels": ["007"]})[0] == 409
        with pytest.raises(SystemExit, match="Another altitude label"):
            cli("label", "pool.csv", "--output", "labels.csv", "--port", 0)
    assert saved() == {item["text"]: "café"}
    with labelling() as server:
        assert post(server, "label", change)[1]["overview"]["labelled"] == 1
        assert server.ask("/api/next?tab=1")[1]["item"]["id"] != item["id"]
    assert len(Path("labels.csv").read_text("utf-8").splitlines()) == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_and_a_second_tab_are_shown_and_lose_nothing(truth, browser):
    from resource import RLIM_INFINITY, RLIMIT_FSIZE, prlimit

    with labelling("--classes", "classes.csv") as server:
        browser.driver.get(server.url)
        first = shown_text(browser, 0)
        prlimit(server.process.pid, RLIMIT_FSIZE, (30, RLIM_INFINITY))
        browser.press("1")
        browser.shows("#problem", "Not saved. Can't write")
        assert (browser.texts("#text"), saved()) == ([first], {})
        prlimit(server.process.pid, RLIMIT_FSIZE, (RLIM_INFINITY, RLIM_INFINITY))
        browser.click("#problem button")
        second = shown_text(browser, 1)

        tab = browser.evaluate("sessionStorage.tab")
        item = server.ask(f"/api/next?tab={tab}")[1]["item"]
        post(server, "label", {"id": item["id"], "labels": ["café"], "previous": None})
        browser.press("1")
        browser.shows("#problem", "changed elsewhere")
        assert saved() == {first: "007", second: "café"}
        browser.click("#problem button")
        wait_until(lambda: saved() == {first: "007", second: "007"})


@pytest.mark.parametrize(
    ("output", "message"), [("pool.csv", "overwrite the pool"), ("labels.txt", "must end in")]
)
def test_a_harmful_output_is_refused(truth, cli, output, message):
    with pytest.raises(SystemExit, match=message):
        cli("label", "pool.csv", "--output", output, "--port", 0)


@pytest.mark.slow
def test_an_encoder_joins_in_and_is_in_the_saved_model(truth, tiny_encoder):
    def overview():
        return server.ask("/api/overview")[1]["overview"]

    rows = ((text, label if n % 4 else "") for n, (text, label) in enumerate(truth.items()))
    write("pool.csv", ("text", "label"), *rows)
    with labelling("--classes", "classes.csv", encoder=tiny_encoder) as server:
        wait_until(lambda: overview()["encoder"])
        assert server.ask("/api/next?tab=1")[1]["item"]["text"] in truth
        post(server, "train", {})
        wait_until(lambda: overview()["training"]["state"] != "running")
        training = overview()["training"]
    assert training["state"] == "done", training
    assert type(framework.load(training["model"])).__name__ == "EmbeddingClassifier"


@pytest.mark.slow
def test_labelling_by_keyboard_through_a_crash_to_a_trained_model(truth, browser):
    keys = {name: str(key) for key, name in enumerate(sorted(set(truth.values())), 1)}
    expected = {}

    def label_rightly():
        text = shown_text(browser, len(expected))
        browser.press(keys[truth[text]])
        expected[text] = truth[text]
        return text

    with labelling("--classes", "classes.csv") as server:
        browser.driver.get(server.url)
        first = shown_text(browser, 0)
        browser.press(RIGHT)
        browser.shows("#saved", "Skipped")
        browser.press(LEFT)
        browser.shows("#saved", "Undone")
        assert label_rightly() == first
        for _ in range(4):
            label_rightly()
        shown_text(browser, 5)
        assert browser.texts("#scoring")
        assert not browser.texts("#choices .tag")
    unsaved = label_rightly()
    browser.shows("#problem", "Not saved.")
    assert browser.texts("#text") == [unsaved]

    with labelling(port=server.port):
        browser.click("#problem button")
        while len(expected) < 30:
            label_rightly()
        mistaken = shown_text(browser, 30)
        browser.press(next(key for name, key in keys.items() if name != truth[mistaken]))
        upcoming = shown_text(browser, 31)
        browser.driver.refresh()
        assert browser.shows("#text", " ") == [upcoming]

        wait_until(lambda: not server.ask("/api/overview")[1]["overview"]["learning"])
        browser.click("nav [href='#review']")
        assert browser.shows("#review-list .text")[0] == mistaken
        browser.click("#review-list .proposal")
        browser.shows("#review-list .tag", "checked")
        assert saved() == expected | {mistaken: truth[mistaken]}
        assert browser.evaluate("document.images.length") == 0

        browser.click("nav [href='#progress']")
        browser.shows("#estimate", "5 of 5 random texts")
        browser.click("#train")
        (model,) = browser.shows("#training code")
        wait_until(lambda: "<table" in browser.evaluate("document.querySelector('iframe').srcdoc"))
    assert framework.load(model).predict(list(expected)) == list(expected.values())


@pytest.mark.slow
def test_a_hundred_classes_and_several_labels_on_a_phone(browser):
    texts = ["مرحبا بالعالم", "x" * 500 + " end"]
    write("pool.csv", ("text",), *([text] for text in texts))
    write("classes.csv", ("label",), *([f"a_rather_long_name_of_topic_{n}"] for n in range(100)))
    browser.look_like(390, "dark")
    with labelling("--classes", "classes.csv", "--multi-label") as server:
        browser.driver.get(server.url)
        first = shown_text(browser, 0)
        browser.press("topic 42", ENTER)
        browser.shows("#save", "Save 1")
        browser.press(MARKUP, ENTER)
        browser.shows("#save", "Save 2")
        assert browser.fits()
        browser.click("#save")
        second = shown_text(browser, 1)
        assert browser.fits()
        browser.click("#save")
        browser.shows("#finished")

        browser.click("nav [href='#progress']")
        browser.shows("#class-old")
        browser.driver.find_element("id", "class-old").send_keys("<img")
        browser.paste("class-name", "urgent")
        browser.click("#class-submit")
        browser.shows("#classes", "urgent")
        assert browser.fits()
        assert browser.evaluate("document.images.length") == 0
    assert saved() == {first: '["a_rather_long_name_of_topic_42", "urgent"]', second: "[]"}
