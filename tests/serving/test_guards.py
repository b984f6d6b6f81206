"""The limits that every local server has, tried on a plugin's model that can be made to wait."""

import json
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from framework.serving import guards
from serving_support import save_ruler, serving, wait_until

POST = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
FILLER = ["abc"] * 100  # which makes a request a large one


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ruler")
    env = save_ruler(folder)
    return lambda *flags: serving(folder / "model", *flags, env=env)


@pytest.fixture(scope="module")
def server(start):
    with start("--allow-host", "Models.example", "--timeout", 600) as server:
        yield server


@pytest.fixture(scope="module")
def impatient(start):
    with start("--timeout", 1, "--max-bytes", 30_000_000) as server:
        yield server


def sent(server, data):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    with suppress(ConnectionError):
        client.sendall(data)
    return client


def posted(server, texts):
    body = json.dumps({"texts": texts}).encode()
    return sent(server, POST % len(body) + body)


def until_closed(client):
    """What `client` receives until the server closes the connection."""
    received = bytearray()
    with client, suppress(ConnectionError):
        while data := client.recv(1 << 20):
            received += data
    return received


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:8000"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "LOCALHOST:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "models.example"}, 200),
        ({"Origin": "https://models.example"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
    ids=str,
)
def test_only_its_own_names_and_pages_are_answered(server, headers, status):
    assert server.ask("/predict", {"texts": ["a"]}, **headers)[0] == status


def test_a_header_has_a_limit(server):
    assert server.ask("/health", Cookie="a" * 30_000)[0] == 200
    assert (
        until_closed(sent(server, b"GET /health HTTP/1.1\r\nA: " + b"a" * 66_000))[9:12] == b"431"
    )
    for header in (b"A: " + b"a" * 20_000_000 + b"\r\n", b"A: a\r\n" * 1_000_000):
        request = b"GET /health HTTP/1.1\r\n" + header + b"\r\n"
        assert b"200 OK" not in until_closed(sent(server, request))


def test_requests_cannot_be_queued_without_end(server):
    assert until_closed(sent(server, b"GET /health HTTP/1.1\r\n\r\n" * 5_000)).count(b"200") < 5_000


def test_stalled_clients_are_dropped(impatient):
    halves = [b"", b"GET /hea", b"GET / HTTP/1.1\r\nHost: loc", POST % 1000 + b'{"texts": [']
    clients = [sent(impatient, data) for data in halves]
    assert [until_closed(client) for client in clients] == [b""] * len(halves)


def test_a_client_that_does_not_read_is_dropped(impatient):
    def is_reset():
        try:
            client.send(b"\r\n")
        except ConnectionError:
            return True

    request = b"GET /static/swagger/swagger-ui-bundle.js HTTP/1.1\r\n\r\n"
    with sent(impatient, request * 50) as client:
        wait_until(is_reset, seconds=60)


def test_work_ends_at_the_deadline(impatient, tmp_path):
    status, content = impatient.ask("/predict", {"texts": [f"loop {tmp_path}/busy", *FILLER]})
    assert status == 504
    assert "--timeout" in content["detail"]
    wait_until(lambda: not (tmp_path / "busy").exists())


def test_small_requests_pass_large_ones_whose_work_ends_with_their_clients(server, tmp_path):
    with ExitStack() as clients:
        for number in range(6):
            clients.enter_context(posted(server, [f"loop {tmp_path}/{number}", *FILLER]))
        wait_until(lambda: len(list(tmp_path.iterdir())) > 1)
        assert server.predict(["four"]) == [{"text": "four", "prediction": 2.0}]
        assert server.ask("/health")[0] == 200
    assert len(server.predict(FILLER)) == len(FILLER)
    wait_until(lambda: not any(tmp_path.iterdir()))


def test_half_sent_uploads_share_a_bounded_memory(server):
    half = POST % 5_000_000 + b" " * 4_500_000
    with ExitStack() as stack:
        count = guards.SHARED_BYTES // len(half) + 2
        clients = [stack.enter_context(sent(server, half)) for _ in range(count)]
        refused, _, _ = select.select(clients, [], [], 60)
        assert refused[0].recv(12) == b"HTTP/1.1 503"
        assert server.predict(["four"])
    wait_until(lambda: server.ask("/predict", {"texts": ["a " * 1_000_000]})[0] == 200)


def test_a_bug_fails_its_own_request_alone(server):
    assert server.ask("/predict", {"texts": ["crash"]})[0] == 500
    assert server.predict(["four"])


@pytest.mark.slow
def test_sigterm_lets_requests_finish_and_ends_even_a_stuck_model(start, tmp_path):
    brief, stuck = tmp_path / "brief", tmp_path / "stuck"

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    with start() as server, ThreadPoolExecutor() as pool:
        answers = [
            pool.submit(server.ask, "/predict", {"texts": [f"wait {path}", *FILLER]})
            for path in (brief, stuck)
        ]
        wait_until(lambda: brief.exists() and stuck.exists())
        server.process.send_signal(signal.SIGTERM)
        wait_until(is_closed)
        brief.unlink()
        assert [answer.result()[0] for answer in answers] == [200, 503]
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.process.stderr.read()
