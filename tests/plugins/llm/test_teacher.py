import csv
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import numpy as np
import pytest

import framework
from altitude_llm.prompt import Prompt
from altitude_llm.server import Server
from support import QUIET, TOPICS, documents, write_csv

KEY = "sk-made-up-for-this-test"
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_FILES = ["config.json", "generation_config.json", "model.safetensors"]
REAL_FILES += ["tokenizer.json", "tokenizer_config.json"]


@pytest.fixture
def overrides(tmp_path, stand_in, tiny_encoder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write_csv(
        tmp_path / "classes.csv", [(k, v[0]) for k, v in TOPICS.items()], ["label", "description"]
    )
    write_csv(tmp_path / "pool.csv", [(d.text,) for d in documents(150, seed=1)], ["text"])
    settings = {"base_url": stand_in.url, "name": "toy", "budget": 60, "rounds": 2}
    settings |= {"cache": "cache", "spreader.encoder": tiny_encoder, "spreader.epochs": 1}
    teacher = [f"teacher.{name}={value}" for name, value in settings.items()]
    return [*QUIET, "experiment=llm_teacher", "unlabelled=pool.csv", *teacher]


def test_from_a_language_model_to_a_student(overrides, stand_in, tmp_path, capsys):
    overrides += [
        "classes=classes.csv",
        "+teacher.request.seed=7",
        "teacher.request.max_tokens=null",
    ]
    stand_in.reply = lambda text, _: "Hm." if text == stand_in.texts[0] else stand_in.rightly(text)
    run = framework.train([*overrides, "output_dir=run"])
    said = capsys.readouterr().err
    assert f"Sending 60 texts to 127.0.0.1:{stand_in.server_port}" in said
    assert stand_in.requests[-1]["seed"] == 7 and "max_tokens" not in stand_in.requests[-1]
    assert len(stand_in.texts) == len(set(stand_in.texts)) == 60

    with (run.path / "teacher_answers.csv").open(encoding="utf-8") as file:
        rows = {row.pop("text"): list(row.values()) for row in csv.DictReader(file)}
    assert rows.pop(stand_in.texts[0]) == ["", "model: toy", "malformed"]
    truth = dict(documents(150, seed=1))
    assert rows == {text: [truth[text], "model: toy", "labelled"] for text in stand_in.texts[1:]}
    texts, labels = zip(*documents(90, seed=2), strict=True)
    predicted = framework.load(run.model).predict(texts)
    assert sum(map(str.__eq__, predicted, labels)) > 70
    assert not [name for name in run.metrics if name.startswith("val/")]

    assert stand_in.keys == {f"Bearer {KEY}"} and KEY not in said
    stored = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert not [path for path, content in stored.items() if KEY.encode() in content]
    (cache,) = (tmp_path / "cache").iterdir()
    assert stand_in.texts[1].encode() not in stored[cache]

    again = framework.train([*overrides, "output_dir=again"])
    assert len(stand_in.texts) == 60 and again.has("teacher_answers.csv")
    assert "Sending" not in capsys.readouterr().err
    first, second = (framework.load(each.model).probabilities(texts) for each in (run, again))
    assert first == pytest.approx(second)


@pytest.mark.slow
def test_folds_and_a_stopped_run_pay_for_nothing_twice(overrides, stand_in, capsys):
    overrides += ["teacher.retries=0", "teacher.concurrency=1", "split.cross_validate=true"]
    overrides += ["split.folds=2"]
    stand_in.reply = lambda t, _: (
        stand_in.rightly(t) if len(stand_in.texts) <= 25 else (503, {}, {})
    )
    with pytest.raises(framework.UserError, match="in a row"):
        framework.fit(overrides, documents(12))
    paid, stand_in.texts, stand_in.reply = stand_in.texts[:25], [], stand_in.rightly
    assert sorted(framework.fit(overrides, documents(12)).labels) == sorted(TOPICS)
    assert len(stand_in.texts) == 35 and not set(paid) & set(stand_in.texts)
    assert "Sending 35 texts to 127.0.0.1" in capsys.readouterr().err


class UnsureOfWallets(framework.Classifier):
    def classify(self, texts):
        return np.array([[0.4, 0.4, 0.2] if "wallet" in text else [1.0, 0, 0] for text in texts])


@pytest.mark.parametrize(("rounds", "wallets"), [(2, range(10, 12)), (0, range(6))])
def test_the_rounds_ask_about_what_the_spreader_is_unsure_of(
    overrides, stand_in, monkeypatch, rounds, wallets
):
    model = UnsureOfWallets(labels=sorted(TOPICS))
    monkeypatch.setattr("altitude_embedding.learner.EmbeddingLearner.fit", lambda *_: model)
    settings = ["classes=classes.csv", "teacher.budget=11", f"teacher.rounds={rounds}"]
    framework.fit([*overrides, *settings], unlabelled=[text for text, _ in documents(900)])
    assert len(stand_in.texts) == 11
    assert sum("wallet" in text for text in stand_in.texts) in wallets


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("teacher.base_url=null", "no default server"),
        (f"teacher.base_url=http://me:{KEY}@127.0.0.1/v1", "a key belongs in the variable"),
        (f"teacher.key_variable={KEY}", "not the key"),
    ],
)
def test_settings_that_are_refused_before_anything_is_written(
    overrides, tmp_path, setting, message
):
    others = [each for each in overrides if not each.startswith(setting.partition("=")[0])]
    with pytest.raises(framework.UserError, match=message) as raised:
        framework.train([*others, setting, "classes=classes.csv", "output_dir=run"])
    assert KEY not in str(raised.value) and not (tmp_path / "run").exists()


@pytest.fixture
def real_server():
    import huggingface_hub

    pytest.importorskip("accelerate")
    try:
        for name in REAL_FILES:
            huggingface_hub.hf_hub_download(REAL_MODEL, name)
    except OSError as error:
        pytest.skip(f"{REAL_MODEL} can't be downloaded: {error}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", REAL_MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.5)
            assert process.poll() is None
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.mark.slow
def test_the_protocol_against_a_real_server(real_server):
    """The model is too small to be right, or even to keep to the format."""
    prompt = Prompt({"billing": "", "delivery": ""}, "", 100)
    server = Server(
        real_server, REAL_MODEL, "", prompt, {"temperature": 0, "max_tokens": 16}, 600, 0
    )
    answers = [server.ask(text) for text in ("I was charged twice", "where is my parcel")]
    assert {answer.outcome for answer in answers} <= {"labelled", "no class", "malformed"}
    assert {answer.label for answer in answers} <= {"billing", "delivery", ""}
    with pytest.raises(framework.UserError, match="status 404"):
        Server(f"{real_server}/wrong", REAL_MODEL, "", prompt, {}, 600, 0).ask("hello")
