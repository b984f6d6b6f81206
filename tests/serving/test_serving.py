import base64
import csv
import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urljoin

import openpyxl
import pytest
from fastapi.openapi.models import OpenAPI
from prometheus_client.parser import text_string_to_metric_families

import framework
from serving_support import serving
from support import SAVED

TEXTS = ["my wallet was stolen", "crème 😀 <b>latte</b>", "", "u r gr8, secret agent"]
BEARER = "Bearer sésame☕".encode()
LOOKUP = SAVED / "lookup" / "model"


@pytest.fixture(scope="module")
def server(classifier):
    with serving(classifier, "--max-texts", 100, "--max-bytes", 100_000) as server:
        yield server


@pytest.fixture(scope="module")
def normalizer_server():
    with serving(LOOKUP, env=os.environ | {"ALTITUDE_TOKEN": "sésame☕"}) as server:
        yield server


@pytest.fixture
def records(cli, tmp_path):
    """What `altitude predict --format jsonl` gives for TEXTS."""

    def predict(model, *flags):
        (tmp_path / "texts.txt").write_text("\n".join(TEXTS) + "\n", "utf-8")
        printed = cli("predict", model, "texts.txt", "--format", "jsonl", *flags)
        return list(map(json.loads, printed.splitlines()))

    return predict


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"top": 2, "explain": True}, ["--top", 2, "--explain"]),
        ({"threshold": 1, "fallback": "human"}, ["--threshold", 1, "--fallback", "human"]),
        ({"top": None}, []),
    ],
)
def test_answers_are_the_records_of_predict(server, classifier, records, options, flags):
    assert server.predict(TEXTS, **options) == records(classifier, *flags)


def test_concurrent_requests_keep_their_own_texts_and_options(server):
    requests = [
        ([f"{TEXTS[i % 4]} {i}"] * (i % 20), [{}, {"top": 1}, {"threshold": 1}][i % 3])
        for i in range(60)
    ]
    alone = [server.predict(texts, **options) for texts, options in requests]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda r: server.predict(r[0], **r[1]), requests)) == alone


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "Invalid JSON"),
        (b'{"texts": ["a"', 400, "Invalid JSON"),
        (b'{"texts": ["caf\xe9"]}', 400, "UTF-8"),
        (b"[" * 50_000, 400, "Invalid JSON"),
        (b'["a"]', 422, "an object with a list of texts"),
        ({"texts": "a"}, 422, "a list of texts"),
        ({"text": ["a"]}, 422, "Did you mean texts?"),
        ({"texts": ["a", None]}, 422, "Text 2 is not a string"),
        ({"texts": ["a"], "top": "3"}, 422, "top: .* integer"),
        ({"texts": [], "top": 0}, 422, "top: .* greater than or equal to 1"),
        ({"texts": [""] * 100, "fallback": "a" * 50_000}, 422, "fallback: .* at most"),
        ({"texts": [{"title": "a"}]}, 422, "Text 1 lacks .* columns: text"),
        ({"texts": [{"text": {"a": 1}}]}, 422, "Row 1"),
        ({"texts": ["a"], "threshold": float("nan")}, 422, "threshold: .* finite"),
        ({"texts": ["a"], "threshold": 0.5, "min_precision": 0.9}, 422, "not both"),
        ({"texts": ["a"], "dictionary": "words.txt"}, 422, "no field 'dictionary'"),
        ({"texts": ["a"] * 101}, 413, "101 texts.*--max-texts"),
        ({"texts": ["a" * 100_000]}, 413, "100,000 bytes.*--max-bytes"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_told_the_cause(server, body, status, message):
    given, content = server.ask("/predict", body)
    assert given == status
    assert re.search(message, content["detail"])


def test_options_in_the_address_are_not_ignored(server):
    assert server.ask("/predict?top=2", {"texts": ["a"]})[0] == 422


def test_a_body_saved_with_a_byte_order_mark_is_read(server):
    status, content = server.ask("/predict", '{"texts": ["crème"]}'.encode("utf-8-sig"))
    assert (status, content["predictions"]) == (200, server.predict(["crème"]))


def test_an_oversized_body_is_refused_however_it_is_sent(server):
    connection = server.connect()
    connection.request("POST", "/predict", headers={"Content-Length": str(10**12)})
    assert connection.getresponse().status == 413  # before any of it was sent
    connection.close()
    assert server.ask("/predict", iter([b" " * 60_000] * 3))[0] == 413  # in chunks
    assert server.ask("/predict", b" " * 30_000_000, Connection="close")[0] == 413


def test_a_connection_outlasts_a_refusal(server):
    connection, statuses = server.connect(), []
    for body in (b"{", b" " * 200_000, b'{"texts": []}'):
        connection.request("POST", "/predict", body)
        response = connection.getresponse()
        statuses.append(response.status)
        response.read()
    connection.close()
    assert statuses == [400, 413, 200]


def test_the_model_and_its_routes_are_described(server):
    assert server.ask("/health") == (200, {"status": "ok"})
    _, model = server.ask("/model")
    assert (model["plugin"], model["task"], model["explains"]) == (
        "dropout",
        "classification",
        True,
    )
    assert sorted(model["labels"]) == ["007", "café", "card lost"]
    document = OpenAPI.model_validate(server.ask("/openapi.json")[1])
    assert document.paths.keys() == {"/predict", "/model", "/health", "/metrics"}
    assert "min_precision" in document.components.schemas["PredictRequest"].properties


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_links_hold_behind_a_path_prefix(server, page):
    links = re.findall(r"""(?:src=|href=|url: )["'](?!data:)(.*?)["']""", server.ask(page)[1])
    assert len(links) > 3
    connection = server.connect()
    for link in links:
        address = urljoin(f"http://proxy.example/prefix{page}", link)
        assert address.startswith("http://proxy.example/prefix/")
        connection.request("HEAD", address.partition("/prefix")[2])
        response = connection.getresponse()
        assert response.status == 200, link
        response.read()
    connection.request("HEAD", "/health")
    assert connection.getresponse().status == 200
    connection.close()


def test_a_model_of_two_columns_takes_rows_and_says_which_it_is(classifier, tmp_path):
    model = framework.load(classifier)
    model.saved_metadata["text_columns"] = ["title", "body"]
    framework.save(model, "model")
    saved = framework.load("model").saved_metadata
    rows = [
        {"body": "was stolen", "title": "wallet", "id": 7},
        "as it is",
        {"title": 7, "body": None},
    ]
    with serving("model") as server:
        assert server.predict(rows) == server.predict(["wallet\nwas stolen", "as it is", "7"])
        _, described = server.ask("/model")
    assert described["text_columns"] == ["title", "body"]
    assert (described["id"], described["date"]) == (saved["id"], saved["date"])
    assert described["id"]
    assert described["date"]


def test_metrics_count_answers_and_show_drift_without_texts(server):
    def scrape():
        text = server.ask("/metrics")[1]
        assert "zebra" not in text
        samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return {(s.name, *s.labels.values()): s.value for s in samples}

    before = scrape()
    for _ in range(10):
        server.predict([f"zebra quartz {n}" for n in range(100)], threshold=1)
    after = scrape()
    names = ("texts_total", "withheld_total", "predict_seconds_count")
    gains = [after[(f"altitude_{name}",)] - before[(f"altitude_{name}",)] for name in names]
    assert gains == [1000, 1000, 10]
    assert after[("altitude_drift_detected",)] == 1
    assert after["altitude_drift_signal_observed", "new_words"] > 0.9
    assert after["altitude_drift_class_expected", "café"] == pytest.approx(1 / 3, abs=0.1)


def upload(server, name, content, headers=(), **choices):
    """The messages about a dropped file."""
    path = f"/predict/file?{urlencode({'name': name, **choices})}"
    return list(map(json.loads, server.ask(path, content, **dict(headers))[1].splitlines()))


def test_a_dropped_workbook_comes_back_with_answers(server):
    book, file = openpyxl.Workbook(), io.BytesIO()
    texts = [f"{TEXTS[0]} {'and so on ' * 30}{n}" for n in range(80)]
    for row in [("id", "text"), *enumerate(texts)]:
        book.active.append(row)
    book.save(file)
    *progress, result = upload(server, "../inbox.xlsx", file.getvalue())
    assert len(progress) > 1
    assert progress[-1] == {"done": 80, "total": 80}
    assert result["name"] == "inbox-answers.xlsx"
    answered = openpyxl.load_workbook(io.BytesIO(base64.b64decode(result["content"])))
    assert list(answered.active.values) == [("id", "text", "prediction", "confidence")] + [
        (n, r["text"], r["prediction"], round(max(r["probabilities"].values()), 4))
        for n, r in enumerate(server.predict(texts))
    ]


def test_a_dropped_csv_keeps_its_dialect_and_gets_normalized(normalizer_server):
    content = "n;said;text\n1;u r gr8;x\n2;déjà vu;y\n".encode("utf-8-sig")
    headers = {"Authorization": BEARER}
    result = upload(normalizer_server, "chat.csv", content, headers, text_column="said")[-1]
    written = base64.b64decode(result["content"]).decode()
    assert written.startswith("\ufeffn;said;text;prediction;confidence")
    rows = list(csv.reader(written.splitlines()[1:], delimiter=";"))
    assert [row[3] for row in rows] == ["you are great", "déjà vu"]
    assert [bool(row[4]) for row in rows] == [True, False]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("long.csv", b"text\n" + b"a row\n" * 101, "long.csv is over .* 100 rows"),
        ("empty.csv", b"", "empty.csv is empty"),
        ("fake.xlsx", b"text\na", "fake.xlsx"),
    ],
    ids=["long", "empty", "fake"],
)
def test_a_dropped_file_is_refused_by_its_own_name(server, name, content, message):
    (refusal,) = upload(server, name, content)
    assert re.search(message, refusal["detail"])


def test_a_token_guards_the_model_but_not_its_health(normalizer_server):
    ask, body = normalizer_server.ask, {"texts": ["u"]}
    for wrong in ("", "Bearer", BEARER[:-1], "Bearer sésame", b"Basic" + BEARER[6:]):
        assert ask("/predict", body, Authorization=wrong)[0] == 401
    paths = ("/model", "/metrics", "/health", "/")
    assert [ask(path)[0] for path in paths] == [401, 401, 200, 200]
    assert ask("/predict/file?name=a.txt", b"u")[0] == 401
    assert ask("/model", Authorization=BEARER.lower())[1]["explains"] is False


def test_a_normalizer_gives_its_edits(normalizer_server, records):
    def ask(**options):
        body = {"texts": TEXTS, **options}
        return normalizer_server.ask("/predict", body, Authorization=BEARER)[1]

    assert ask(threshold=1)["predictions"][-1]["edits"] == []
    assert ask()["predictions"] == records(LOOKUP)
    assert ask()["predictions"][-1]["prediction"] == "you are great, secret agent"
    assert "no field 'top'" in ask(top=2)["detail"]
    assert "no field 'dictionary'" in ask(dictionary="words.txt")["detail"]


def test_a_text_of_unmatched_backticks_is_answered(normalizer_server):
    body = {"texts": ["`" * 450_000 + " u r gr8 " + "`" * 449_999]}
    status, content = normalizer_server.ask("/predict", body, Authorization=BEARER)
    assert status == 200
    assert content["predictions"][0]["prediction"].strip("`") == " you are great "


def test_mistakes_in_starting_are_named(server, cli, monkeypatch):
    for flags, message in (
        (["--port", server.port], "already in use.*--port"),
        (["--port", 70_000], "0-65535"),
        (["--max-texts", 0], "1 or more"),
        (["--timeout", "nan"], "positive"),
        (["--allow-host", "https://example.com"], "bare name"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli("serve", LOOKUP, *flags)
    monkeypatch.setenv("ALTITUDE_TOKEN", "")
    with pytest.raises(SystemExit, match=r"token .* is empty"):
        cli("serve", LOOKUP, "--port", server.port)
