"""Test accuracy against the number of requests, with chosen texts and with random ones.

The teacher is simulated: a server on loopback knows each text's true label, and gives a random
other one for a tenth of the texts. All else is `experiment=llm_teacher` as a user runs it.

Usage: llm_teacher.py [CORPUS ...]
"""

import json
import random
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import fmean

from common import corpus, markdown

import framework

CORPORA = ("banking77", "hwu64", "tweet_emotion")
BUDGETS = (100, 300, 1000)
POOL_TEXTS = 5000
ERROR_RATE = 0.1


class SimulatedTeacher(ThreadingHTTPServer):
    def __init__(self, documents: list[framework.Document]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        rng, labels = random.Random(0), sorted({label for _, label in documents})
        self.answers = {
            text: rng.choice([other for other in labels if other != label])
            if rng.random() < ERROR_RATE
            else label
            for text, label in documents
        }


class Handler(BaseHTTPRequestHandler):
    server: SimulatedTeacher

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.loads(request["messages"][-1]["content"])["text"]
        message = {"content": json.dumps({"label": self.server.answers[text]})}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def accuracies(name: str, folder: Path) -> list[list[object]]:
    data = corpus(name)
    pool = random.Random(0).sample(data.train, min(POOL_TEXTS, len(data.train)))
    classes = sorted({label for _, label in data.train})
    framework.write_table(["text"], ([text] for text, _ in pool), folder / "pool.jsonl")
    framework.write_table(["label"], ([label] for label in classes), folder / "classes.jsonl")
    server = SimulatedTeacher(pool)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def accuracy(experiment: str, *settings: str) -> str:
        inputs = [f"classes={folder}/classes.jsonl", f"unlabelled={folder}/pool.jsonl"]
        quiet = ["logger=none", "report=false", f"output_dir={tempfile.mkdtemp(dir=folder)}"]
        run = framework.train([f"experiment={experiment}", *inputs, *quiet, *settings])
        predicted = framework.load(run.model).predict([text for text, _ in data.test])
        return f"{100 * fmean(y == d.label for y, d in zip(predicted, data.test, strict=True)):.1f}"

    def taught(budget: int, *settings: str) -> str:
        return accuracy(
            "llm_teacher",
            f"teacher.base_url=http://127.0.0.1:{server.server_port}/v1",
            "teacher.name=simulated",
            "teacher.key_variable=NO_KEY",
            f"teacher.cache={tempfile.mkdtemp(dir=folder)}",
            f"teacher.budget={budget}",
            *settings,
        )

    names_only = accuracy("distilled")
    rows: list[list[object]] = [
        [name, "chosen", names_only, *(taught(budget) for budget in BUDGETS)],
        [name, "random", names_only, *(taught(budget, "teacher.rounds=0") for budget in BUDGETS)],
    ]
    server.shutdown()
    return rows


def main(names: list[str]) -> None:
    for name in names or CORPORA:
        with tempfile.TemporaryDirectory() as folder:
            markdown(["corpus", "texts", "0", *map(str, BUDGETS)], accuracies(name, Path(folder)))


if __name__ == "__main__":
    main(sys.argv[1:])
