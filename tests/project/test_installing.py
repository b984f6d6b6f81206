"""The project as a newcomer meets it: the wheel, and a stranger's plugin."""

import json
import shutil
import sqlite3
import sys

import pytest

from support import ROOT, documents, run

pytestmark = pytest.mark.slow


def test_the_wheel_trains_and_predicts_outside_the_checkout(sandbox, tmp_path):
    left_out = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__", "tests")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=left_out)
    run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", source])
    shutil.rmtree(source)
    (tmp_path / "environment/bin/altitude").unlink()
    run(
        ["pip", "install", "--no-deps", "--ignore-installed", *tmp_path.glob("dist/*.whl")],
        env=sandbox,
    )
    where = run(["python", "-c", "import framework; print(framework.__file__)"], env=sandbox).stdout
    assert where.startswith(str(tmp_path))

    assert run(["altitude", "plugins"], env=sandbox).stdout.count(": ok") == len(
        list(ROOT.glob("plugins/altitude_*/__init__.py"))
    )
    run(["altitude", "train", "model=lookup", "data=chat_sample", "output_dir=run"], env=sandbox)
    assert (
        run(["altitude", "predict", "run/model"], "u r gr8\n", env=sandbox).stdout
        == "you are great\n"
    )
    run(["altitude", "new-plugin", "mine"], env=sandbox)
    assert (tmp_path / "mine/altitude_plugin_mine/conf/model/mine.yaml").exists()


def test_the_encoder_example(sandbox, tmp_path):
    transformers = pytest.importorskip("transformers")
    examples = documents(60)
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted({w for d in examples for w in d.text.split()}),
    ]
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(
        "tiny"
    )
    (tmp_path / "tiny/vocab.txt").write_text("\n".join(words))
    with sqlite3.connect("tickets.db") as database:
        database.execute("CREATE TABLE documents (text TEXT, label TEXT)")
        database.executemany("INSERT INTO documents VALUES (?, ?)", examples)

    run(
        ["pip", "install", shutil.copytree(ROOT / "examples/encoder", tmp_path / "plugin")],
        env=sandbox,
    )
    settings = [
        "model.pretrained=tiny",
        "model.epochs=2",
        "data.path=tickets.db",
        "output_dir=run",
        "logger=none",
    ]
    run(["altitude", "train", "model=encoder", "data=sqlite", *settings], env=sandbox)
    shutil.rmtree("tiny")
    answer = json.loads(
        run(["altitude", "predict", "run/model", "--format", "jsonl"], "spy", env=sandbox).stdout
    )
    assert answer["probabilities"].keys() == {"007", "café", "card lost"}
