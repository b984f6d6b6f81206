"""The project as a newcomer meets it: the wheel, the manual's commands, strangers' plugins."""

import json
import re
import shutil
import socket
import sqlite3
import sys

import pytest

import framework
from support import ROOT, documents, run

pytestmark = pytest.mark.slow


def commands(page):
    """A page's `sh` blocks, less the lines that set up this checkout."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines()]
    return "\n".join(line for line in lines if not line.startswith(("make ", "source ")))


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

    assert run(["altitude", "plugins"], env=sandbox).stdout.count(": ok") == 6
    run(["altitude", "train", "model=lookup", "data=chat_sample", "output_dir=run"], env=sandbox)
    assert (
        run(["altitude", "predict", "run/model"], "u r gr8\n", env=sandbox).stdout
        == "you are great\n"
    )
    run(["altitude", "new-plugin", "mine"], env=sandbox)
    assert (tmp_path / "mine/altitude_plugin_mine/conf/model/mine.yaml").exists()


def test_the_readmes_commands(sandbox, tmp_path):
    for name in ("examples", "train.py"):
        (tmp_path / name).symlink_to(ROOT / name)
    printed = run(["bash", "-euo", "pipefail", "-c", commands("README.md")], env=sandbox).stdout
    shown = re.findall(r"^# → (.*)$", commands("README.md"), re.MULTILINE)
    assert shown
    assert set(shown) <= set(printed.splitlines())


def test_the_walkthroughs_commands(sandbox, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = commands("docs/walkthrough.md").replace("8000", str(free.getsockname()[1]))
    script = f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}"
    direct = sandbox | {"no_proxy": f"127.0.0.1,{sandbox.get('no_proxy', '')}"}
    printed = run(["bash", "-euo", "pipefail", "-c", script], env=direct).stdout

    served = json.loads(re.search(r'\{"predictions".*\}', printed)[0])["predictions"]
    assert [answer["prediction"] for answer in served] == ["delivery", "human"]
    assert "onnxruntime" not in (tmp_path / "runs/service/requirements.txt").read_text()
    test = framework.read_examples(ROOT / "examples/tickets_test.csv", "classification")

    def right(name):
        answers = framework.load(f"runs/{name}/model").predict([ticket.text for ticket in test])
        return sum(answer == ticket.label for answer, ticket in zip(answers, test, strict=True))

    assert right("first") < min(right("taught"), right("second"))


def test_the_plugin_tutorials_commands(sandbox, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(
        ["bash", "-euo", "pipefail", "-c", commands("docs/how-to/plugins.md")], env=sandbox
    ).stdout
    assert "1 passed" in printed
    assert "Ranked by mean val/f1" in printed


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
