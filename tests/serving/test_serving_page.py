"""The server's pages in headless Chromium."""

import os
import shutil
import sys

import pytest

from serving_support import serving, write_plugin
from support import SAVED, run

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=document.title=1>"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # so an outside asset can't load
]


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver aren't on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ["--no-sandbox"] * as_root:  # Chromium won't start as root otherwise
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.implicitly_wait(30)
        yield browser


def paste(browser, field, text):
    """ChromeDriver can't type emoji."""
    script = """
        const field = document.getElementById(arguments[0]);
        field.value = arguments[1];
        field.dispatchEvent(new Event("input", {bubbles: true}));"""
    browser.execute_script(script, field, text)


def shown(browser, selector):
    """The texts of the elements that match, once there is one."""
    return [element.text for element in browser.find_elements("css selector", selector)]


def has_images(browser):
    return browser.execute_script("return document.images.length > 0")


def test_a_classifier_shows_labels_confidence_and_evidence(browser, tmp_path):
    import framework

    model = framework.load(SAVED / "dropout" / "model")
    model.labels = [MARKUP + label for label in model.labels]
    framework.save(model, "model")
    text = "my wallet was stolen"
    with serving("model") as server:
        (record,) = server.predict([text], explain=True)
        browser.get(server.url)
        paste(browser, "text", text)
        assert shown(browser, ".answer") == [record["prediction"]]
    best = max(record["probabilities"].values())
    assert shown(browser, "table:nth-of-type(1) td")[:3] == [
        record["prediction"],
        "",
        f"{best:.1%}",
    ]
    assert shown(browser, "table:nth-of-type(2) td:first-child") == list(record["explanation"])
    assert not has_images(browser)


def test_a_normalizer_behind_a_token_marks_its_edits(browser):
    with serving(SAVED / "lookup" / "model", "--token", "sesame", "--max-bytes", 200) as server:
        browser.get(server.url)
        assert shown(browser, "#login:not([hidden])")
        browser.find_element("id", "token").send_keys("sesame")
        paste(browser, "text", f"😀 u r {MARKUP} gr8")
        assert shown(browser, ".answer") == [f"😀 you are {MARKUP} great"]
        assert shown(browser, "del") == ["u", "r", "gr8"]
        assert shown(browser, ".marked") == [f"😀 uyou rare {MARKUP} gr8great"]
        assert not has_images(browser)
        paste(browser, "text", "long " * 100)
        assert "over the limit" in shown(browser, "#problem:not(:empty)")[0]


def test_a_plugins_task_shows_its_record_and_the_api_docs_load(browser, tmp_path):
    env = os.environ | {"PYTHONPATH": str(write_plugin(tmp_path / "site"))}
    saving = "import framework, ruler; framework.save(ruler.Ruler(0.5), 'model')"
    run([sys.executable, "-c", saving], env=env)
    with serving("model", env=env) as server:
        browser.get(server.url)
        paste(browser, "text", "seven!!")
        assert '"prediction": 3.5' in shown(browser, "pre")[0]
        browser.find_element("link text", "API docs").click()
        assert "/predict" in shown(browser, ".opblock-summary-path")
