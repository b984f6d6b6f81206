"""`altitude label` with a simulated labeller, who gives each text its label in the corpus.

Usage: labelling.py worth [--seeds 3] [--model embedding] [CORPUS ...]
       labelling.py speed

`worth` compares models of 300 labels given on the page with models of 300 and of 500 random labels.
`speed` times the request that saves a label and brings the next text, on a pool of 100,000.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import ALTITUDE, Stopwatch, corpus, markdown
from sklearn.metrics import accuracy_score, f1_score

import framework
from altitude_labelling.label.pool import read_pool
from altitude_labelling.label.session import Session
from altitude_labelling.label.store import Store
from framework import Document

CORPORA = ("banking77", "hwu64", "stackoverflow")
POOL, LABELS, RANDOM_LABELS = 5_000, 300, 500
# A person gives the model time to learn after every label. This labeller is less patient.
LABELS_A_ROUND = 10
LARGE_POOL, PAUSE_SECONDS = 100_000, 0.05


def labelled_on_the_page(pool: Sequence[Document], encoder: Any, folder: Path) -> Session:
    truth = dict(pool)
    framework.write_table(["text"], ([text] for text in truth), folder / "pool.csv", verbatim=True)
    texts = read_pool(framework.Source(folder / "pool.csv", framework.ReadOptions()), False)
    classes = dict.fromkeys(sorted(set(truth.values())), "")
    session = Session(Store(texts, folder / "labels.csv", classes, multilabel=False))
    if encoder:
        session.use_encoder(encoder)
    for _ in range(LABELS // LABELS_A_ROUND):
        wait_for_the_model(session)
        with session.lock:
            for _ in range(LABELS_A_ROUND):
                item = session.next_text("tab")
                session.store.label(item["id"], (truth[item["text"]],))
            session.retrain()
    wait_for_the_model(session)
    return session


def wait_for_the_model(session: Session) -> None:
    while session.overview()["learning"]:
        time.sleep(0.02)


def scores(model: str, given: Sequence[Document], test: Sequence[Document]) -> tuple[float, float]:
    """The test macro F1 and accuracy of a model of all the labels `given`."""
    predicted = framework.fit([f"model={model}"], given).predict([each.text for each in test])
    truth, predicted = [each.label for each in test], [label or "" for label in predicted]
    f1 = f1_score(truth, predicted, labels=sorted(set(truth)), average="macro", zero_division=0)
    return 100 * f1, 100 * accuracy_score(truth, predicted)


def worth(name: str, model: str, seeds: int) -> list[str]:
    splits, encoder, f1s, found, covered = corpus(name), None, [], [], 0
    if model == "embedding":
        from altitude_embedding import encoder_for

        encoder = encoder_for([each.text for each in splits.train])
    for seed in range(seeds):
        pool = random.Random(seed).sample(splits.train, min(POOL, len(splits.train)))
        with tempfile.TemporaryDirectory() as folder:
            session = labelled_on_the_page(pool, encoder, Path(folder))
        given = [Document(item.text, *item.labels) for item in session.store.labelled.values()]
        f1, accuracy = scores(model, given, splits.test)
        others = (scores(model, pool[:size], splits.test)[0] for size in (LABELS, RANDOM_LABELS))
        f1s.append([f1, *others])
        found.append([len({each.label for each in order[:100]}) for order in (given, pool)])
        estimate = session.overview()["curve"][-1]
        covered += estimate["low"] <= accuracy / 100 <= estimate["high"]
    leads = np.array([page - more for page, _, more in f1s])
    return [
        name,
        *(f"{mean:.1f}" for mean in np.mean(f1s, axis=0)),
        f"{leads.mean():+.1f} ± {leads.std(ddof=1) / seeds**0.5:.1f}",
        "{:.1f} and {:.1f}".format(*np.mean(found, axis=0)),
        f"{covered} of {seeds}",
    ]


def waits(port: int, truth: dict[str, str], count: int) -> Iterator[float]:
    """The milliseconds from sending each of `count` labels to having the next text."""
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def next_text(method: str, path: str, body: str | None = None) -> dict[str, Any]:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        return json.load(connection.getresponse())["item"]

    item = next_text("GET", "/api/next?tab=1")
    for _ in range(count):
        time.sleep(PAUSE_SECONDS)
        change = {"id": item["id"], "labels": [truth[item["text"]]], "previous": None, "tab": "1"}
        with Stopwatch() as watch:
            item = next_text("POST", "/api/label", json.dumps(change))
        yield 1e3 * watch.seconds


def speed(earlier_labels: int, encoder: bool) -> list[str]:
    """The pool is pairs of Banking77's texts, labelled as the first of each."""
    documents, draw = corpus("banking77").train, random.Random(0)
    pairs = (draw.sample(documents, 2) for _ in range(2 * LARGE_POOL))
    distinct = {f"{first.text} {second.text}".strip(): first.label for first, second in pairs}
    truth = dict(list(distinct.items())[:LARGE_POOL])
    rows = [[text, truth[text] if n < earlier_labels else ""] for n, text in enumerate(truth)]
    with tempfile.TemporaryDirectory() as folder:
        framework.write_table(["text", "label"], rows, Path(folder, "pool.csv"))
        classes = ([name] for name in sorted(set(truth.values())))
        framework.write_table(["label"], classes, Path(folder, "classes.csv"))
        command = [*ALTITUDE, "label", "pool.csv", "--classes", "classes.csv", "--port", "0"]
        command += [] if encoder else ["--encoder", "none"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                with Stopwatch() as start:
                    said = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in server.stderr)
                    port = int(next(filter(None, said))[1])
                times = list(waits(port, truth, LABELS))
            finally:
                server.terminate()
    figures = (f"{value:.0f}" for value in np.percentile(times, [50, 95, 100]))
    return [f"{earlier_labels:,}", "yes" if encoder else "no", f"{start.seconds:.1f}", *figures]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("benchmark", choices=["worth", "speed"])
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--model", choices=["embedding", "dropout"], default="embedding")
    arguments = parser.parse_intermixed_args()
    if arguments.benchmark == "worth":
        columns = ["corpus", "300 on the page", "300 random", "500 random", "lead over 500"]
        columns += ["classes in the first 100, and at random", "interval holds the test accuracy"]
        rows = [worth(name, arguments.model, arguments.seeds) for name in arguments.corpora]
    else:
        columns = ["earlier labels", "encoder", "start, s", "median, ms", "p95, ms", "most, ms"]
        rows = [speed(0, encoder=False), speed(0, encoder=True), speed(3_000, encoder=True)]
    markdown(columns, rows)
