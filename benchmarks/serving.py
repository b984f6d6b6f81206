"""`altitude serve` under load on loopback, beside FastAPI with a handler that does nothing.

Usage: serving.py [--seconds 3] [--rounds 5] [--memory] [MODEL ...]

Sixteen clients each keep a connection, and send one Banking77 test text as soon as they have the
last answer. The servers take turns, and the median round counts. With --memory, each model answers
100,000 distinct requests instead, which are checked against `altitude predict`. Without MODEL, a
classifier is trained on Banking77. Linux only, since the servers are watched through /proc.
"""

import argparse
import itertools
import json
import os
import re
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import ALTITUDE, corpus, markdown, run

CLIENTS = 16
MEMORY_STEPS = 4
MEMORY_STEP_REQUESTS = 25_000
# Plain uvicorn on httptools, without the guards. The handler doesn't even read the body.
EMPTY_SERVER = """
import socket, sys, uvicorn
from fastapi import FastAPI

app = FastAPI()

@app.post("/predict")
async def predict():
    return {}

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print("%s:%d" % listener.getsockname(), file=sys.stderr, flush=True)
config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
uvicorn.Server(config).run([listener])
"""


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


class Exchange(NamedTuple):
    number: int
    seconds: float
    body: bytes


class Round(NamedTuple):
    requests_a_second: float
    median_milliseconds: float
    p99_milliseconds: float
    cpu_microseconds: float


@contextmanager
def started(command: Sequence[object]) -> Iterator[Server]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", said)):
                sys.exit(said + process.stderr.read())
            yield Server(process.pid, int(address[1]))
        finally:
            process.terminate()


def request(text: str) -> bytes:
    body = json.dumps({"texts": [text]}).encode()
    head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def exchanges(server: Server, requests: Iterable[bytes]) -> Iterator[Exchange]:
    """Send `requests` from all clients, on bare sockets: an HTTP library would be too slow."""
    numbered = enumerate(requests)
    waiting: dict[socket.socket, tuple[int, float, bytearray]] = {}

    def send_next(client: socket.socket) -> None:
        for number, message in itertools.islice(numbered, 1):
            waiting[client] = (number, time.perf_counter(), bytearray())
            client.sendall(message)

    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            selector.register(client, selectors.EVENT_READ)
            send_next(client)
        while waiting:
            for key, _ in selector.select():
                client = key.fileobj
                number, sent, received = waiting[client]
                received += client.recv(65_536)
                head, _, body = received.partition(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200"), received
                if len(body) == int(re.search(rb"content-length: (\d+)", head)[1]):
                    seconds = time.perf_counter() - sent
                    del waiting[client]
                    send_next(client)
                    yield Exchange(number, seconds, bytes(body))


def timed_round(server: Server, requests: list[bytes], seconds: float) -> Round:
    cpu, start = server.cpu_seconds(), time.perf_counter()
    in_time = itertools.takewhile(
        lambda _: time.perf_counter() < start + seconds, itertools.cycle(requests)
    )
    latencies = [exchange.seconds for exchange in exchanges(server, in_time)]
    return Round(
        len(latencies) / (time.perf_counter() - start),
        *(1e3 * np.percentile(latencies, [50, 99])),
        1e6 * (server.cpu_seconds() - cpu) / len(latencies),
    )


def speed(models: dict[str, Path], texts: list[str], seconds: float, count: int) -> None:
    commands = {"FastAPI, empty handler": [sys.executable, "-c", EMPTY_SERVER]}
    commands |= {name: [*ALTITUDE, "serve", path, "--port", 0] for name, path in models.items()}
    requests = list(map(request, texts))
    with ExitStack() as stack:
        servers = [stack.enter_context(started(command)) for command in commands.values()]
        rounds = [[timed_round(s, requests, seconds) for s in servers] for _ in range(count)]
    medians = np.median(rounds, axis=0)
    columns = ["server", "requests a second", "of empty", "median ms", "p99 ms", "CPU µs a request"]
    rows = [
        [name, f"{n:,.0f}", f"{n / medians[0, 0]:.0%}", f"{p50:.1f}", f"{p99:.1f}", f"{cpu:.0f}"]
        for name, (n, p50, p99, cpu) in zip(commands, medians, strict=True)
    ]
    markdown(columns, rows)


def memory(models: dict[str, Path], texts: list[str], scratch: Path) -> None:
    total, step = MEMORY_STEPS * MEMORY_STEP_REQUESTS, MEMORY_STEP_REQUESTS
    # Distinct texts, so that a cache that grows would show.
    texts = [f"{' '.join(texts[i % len(texts)].split())} ref{i}" for i in range(total)]
    source, target, rows = scratch / "texts.txt", scratch / "answers.jsonl", []
    source.write_text("\n".join(texts), "utf-8")
    for name, model in models.items():
        run([*ALTITUDE, "predict", model, source, "--format", "jsonl", "-o", target, "--jobs", 1])
        expected, equal = target.read_bytes().splitlines(), 0
        with started([*ALTITUDE, "serve", model, "--port", 0]) as server:
            sizes = [server.megabytes()]
            for done, (number, _, body) in enumerate(exchanges(server, map(request, texts)), 1):
                equal += json.loads(body)["predictions"] == [json.loads(expected[number])]
                if done % step == 0:
                    sizes.append(server.megabytes())
        rows.append([name, f"{equal:,} of {total:,}", *(f"{size:.1f}" for size in sizes)])
    later = (f"after {done:,}" for done in range(step, total + 1, step))
    markdown(["model", "records equal to `predict`'s", "MB at the start", *later], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    texts = [document.text for document in corpus("banking77").test]
    with tempfile.TemporaryDirectory() as scratch:
        models = {str(path): path for path in arguments.models}
        if not models:
            quiet = ["logger=none", "report=false", "test=false"]
            run([*ALTITUDE, "train", "data=banking77", *quiet, f"output_dir={scratch}/run"])
            models = {"dropout, 77 labels": Path(scratch, "run")}
        if arguments.memory:
            memory(models, texts, Path(scratch))
        else:
            speed(models, texts, arguments.seconds, arguments.rounds)
