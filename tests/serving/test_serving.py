import asyncio
import json
import os
import re
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from framework import UserError
from framework.serving import batching
from serving_support import serving, write_plugin
from support import SAVED, run

TEXTS = ["my wallet was stolen", "crème 😀 <b>latte</b>", "", "u r gr8, secret agent"]
LOOKUP = SAVED / "lookup" / "model"


@pytest.fixture(scope="module")
def server(classifier):
    with serving(classifier, "--max-texts", 100, "--max-bytes", 100_000) as server:
        yield server


@pytest.fixture(scope="module")
def normalizer_server():
    with serving(LOOKUP, env=os.environ | {"ALTITUDE_TOKEN": "sesame"}) as server:
        yield server


@pytest.fixture
def plugin_server(tmp_path):
    env = os.environ | {"PYTHONPATH": str(write_plugin(tmp_path / "site"))}
    saving = "import framework, ruler; framework.save(ruler.Ruler(0.5), 'model')"
    run([sys.executable, "-c", saving], env=env)
    with serving("model", env=env) as server:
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
        ({"texts": [], "top": 0}, 422, "top must be"),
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
    paths = server.ask("/openapi.json")[1]["paths"]
    assert paths.keys() == {"/predict", "/model", "/health"}
    assert "min_precision" in str(paths["/predict"]["post"]["requestBody"])
    assets = re.findall(r'(?:src|href)="(.*?)"', server.ask("/docs")[1])
    assert assets
    assert all(asset.startswith("/") for asset in assets)


def test_a_token_guards_the_model_but_not_its_health(normalizer_server):
    ask, body = normalizer_server.ask, {"texts": ["u"]}
    for wrong in ("", "Bearer", "Bearer sesam", "Bearer sésame", "Basic sesame"):
        assert ask("/predict", body, Authorization=wrong)[0] == 401
    assert [ask(path)[0] for path in ("/model", "/health", "/")] == [401, 200, 200]
    assert ask("/model", Authorization="bearer sesame")[1]["explains"] is False


def test_a_normalizer_gives_its_edits(normalizer_server, records):
    def ask(**options):
        body = {"texts": TEXTS, **options}
        return normalizer_server.ask("/predict", body, Authorization="Bearer sesame")[1]

    assert ask(threshold=1)["predictions"][-1]["edits"] == []
    assert ask()["predictions"] == records(LOOKUP)
    assert ask()["predictions"][-1]["prediction"] == "you are great, secret agent"
    assert "no option top" in ask(top=2)["detail"]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_plugins_task_is_served_through_a_bug_and_a_sigterm(plugin_server, tmp_path):
    server, busy = plugin_server, tmp_path / "busy"
    assert server.ask("/predict", {"texts": ["crash"]})[0] == 500
    with ThreadPoolExecutor() as pool:
        large = pool.submit(server.predict, [f"wait {busy}", *["abc"] * 100])
        wait_until(busy.exists)
        assert server.predict(["four"]) == [{"text": "four", "prediction": 2.0}]

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.port)) != 0

        server.process.send_signal(signal.SIGTERM)
        wait_until(is_closed)
        busy.unlink()
        assert large.result()[-1] == {"text": "abc", "prediction": 1.5}
    assert server.process.wait(30) == 0


def test_mistakes_in_starting_are_named(server, cli, monkeypatch):
    for flags, message in (
        (["--port", server.port], "already in use.*--port"),
        (["--port", 70_000], "0-65535"),
        (["--max-texts", 0], "1 or more"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli("serve", LOOKUP, *flags)
    monkeypatch.setenv("ALTITUDE_TOKEN", "")
    with pytest.raises(SystemExit, match=r"token .* is empty"):
        cli("serve", LOOKUP, "--port", server.port)


def answer_at_once(batcher, requests):
    async def gathered():
        answers = (batcher.answer(texts, options) for texts, options in requests)
        return await asyncio.gather(*answers, return_exceptions=True)

    return asyncio.run(gathered())


def test_waiting_requests_share_a_call_and_not_a_failure():
    calls = []

    def call(texts, options):
        calls.append(texts)
        if "bad" in texts:
            raise UserError("bad")
        return [text.upper() for text in texts]

    top = (("top", 1),)
    requests = [(["a", "b"], ()), (["c"], top), (["d"], ()), (["bad"], top)]
    *answers, failure = answer_at_once(batching.Batcher(call), requests)
    assert answers == [["A", "B"], ["C"], ["D"]]
    assert isinstance(failure, UserError)
    assert calls[0] == ["a", "b", "d"]


def test_a_slow_model_leaves_the_event_loop_free():
    def call(texts, options):
        time.sleep(2 * batching.QUICK_SECONDS)
        return [threading.current_thread()]

    batcher = batching.Batcher(call)
    for text in ("first", "second"):
        [[thread]] = answer_at_once(batcher, [([text], ())])
        assert thread.name.startswith("asyncio")
