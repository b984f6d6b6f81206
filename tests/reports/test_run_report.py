"""A run's report, and what it and the commands quote."""

import csv
import os
import random
import shutil

import pytest

import framework
from framework import Evaluation, Table
from support import TOPICS, documents, write_csv

PRIVATE = ("kowalski", "clinic-example", "4111", "7946")


@pytest.fixture
def private(tmp_path):
    """Labels that no text predicts, so that many texts are quoted as mistakes."""
    rng = random.Random(0)
    endings = ("bob.kowalski@clinic-example.org", "4111 1111 1111 1111", "+44 20 7946 0000")
    rows = [(f"{d.text} {rng.choice(endings)}", rng.choice(list(TOPICS))) for d in documents()]
    return write_csv(tmp_path / "inbox.csv", rows)


def train(data, *words):
    common = ["logger=none", "trainer=cpu", "model=naive_bayes", "data=file", "output_dir=run"]
    return framework.train([*common, f"data.train={data}", *words])


def quoted(text):
    return [each for each in PRIVATE if each in text]


def test_reports_mask_addresses_and_long_numbers_unless_asked(private, tmp_path, capfd):
    train(private, f"data.test={private}")
    files = [tmp_path / "run" / name for name in ("report.html", "analysis.json", "train.log")]
    written = "".join(file.read_text("utf-8") for file in files)
    assert "[email]" in written
    assert "<h1>inbox.csv</h1>" in written
    assert not quoted(written + "".join(capfd.readouterr()))
    train(private, "overwrite=true", "report_full_text=true")
    assert "bob.kowalski@clinic-example.org" in files[0].read_text("utf-8")


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_commands_mask_what_they_quote(command, cli, classifier, tmp_path):
    rows = [(f"bob.kowalski@clinic-example.org {d.text}", "007") for d in documents(30)]
    file, models = write_csv(tmp_path / "checked.csv", rows), [classifier]
    if command == "compare":
        framework.save(framework.fit(["model=naive_bayes"], documents(20)[::3] + rows), "other")
        models.append("other")
    assert not quoted(cli(command, *models, file) + cli(command, *models, file, "--json"))
    assert "kowalski" in cli(command, *models, file, "--full-text")


def test_masking_spares_labels_and_finds_a_number_in_several_tokens():
    rows = [["541511, 541512", "call 541511 now", ["pay", "4111", "1111", "now"], 1234567]]
    evaluation = Evaluation({}, notes=["from a@b.org"], tables=[Table("", list("abcd"), rows)])
    masked = evaluation.masked(["541511", "541512"])
    assert masked.notes == ["from [email]"]
    assert masked.tables[0].rows == [
        ["541511, 541512", "call [number] now", ["pay", "[number]", "[number]", "now"], 1234567]
    ]


def test_a_threshold_as_it_is_shown_gives_its_row(cli, classifier, tmp_path):
    examples = documents(200, seed=3)
    printed = cli("evaluate", classifier, write_csv(tmp_path / "checked.csv", examples))
    table = printed.split("Precision against coverage\n")[1].split("\n  What")[0]
    rows = list(csv.reader(table.splitlines()[1:], delimiter=" ", skipinitialspace=True))
    model, texts = framework.load(classifier), [example.text for example in examples]
    assert len(rows) > 5
    for coverage, _, threshold in rows:
        answered = sum(map(bool, model.predict(texts, threshold=float(threshold))))
        assert f"{answered / len(texts):.2%}" == coverage


def test_evaluate_is_a_gate(cli, classifier, tmp_path):
    rows = [*documents(18, seed=5), ("spy agent", "café"), ("latte milk", "007")]
    words = ["evaluate", classifier, write_csv(tmp_path / "checked.csv", rows), "--require"]
    assert "Scores" in cli(*words, "accuracy=0.9", "--require", "calibration_error=0.5")
    for requirement, message in (
        ("accuracy=0.91", "accuracy is 0.9, below the required 0.91"),
        ("calibration_error=0.001", "above the required"),
        ("accuracy<=0.5", "above the required"),
        ("f2=0.5", "Did you mean f1|f1,"),
        ("f1=80", "as in f1=0.8"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli(*words, requirement)


@pytest.mark.slow
def test_the_report_fits_a_phone_and_follows_dark_mode(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver aren't on the PATH")
    rng = random.Random(0)
    labels = [f"balance_not_updated_after_cheque_deposit_{i}" for i in range(30)]
    file = write_csv(tmp_path / "a.csv", [(d.text, rng.choice(labels)) for d in documents(300)])
    train(file, f"data.test={file}")

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
    flags += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    for flag in flags + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
        browser.get((tmp_path / "run" / "report.html").as_uri())
        right_edge, background, text = browser.execute_script(
            "const edges = [...document.querySelectorAll('td, th, svg')].map(each =>"
            "  each.getBoundingClientRect().left + Math.max(each.scrollWidth, each.clientWidth));"
            "const body = document.body;"
            "return [Math.max(...edges), getComputedStyle(body).backgroundColor, body.innerText]"
        )
    assert right_edge <= 390
    assert background == "rgb(16, 21, 28)"
    assert "Show the other 15 rows" in text
