"""The walk-through's commands run as they stand. They download the default encoders."""

import json
import re
import socket

import pytest

import framework
from altitude_embedding import encoders_for
from framework import UserError
from support import ROOT, run

pytestmark = pytest.mark.slow

COMMANDS = re.compile(r"^```sh\n(.*?)^```", re.DOTALL | re.MULTILINE)
STOP_SERVER = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"


def test_an_inbox_without_labels_becomes_a_served_model(sandbox, tmp_path):
    test = framework.read_examples(ROOT / "examples/tickets_test.csv", "classification")
    texts = [ticket.text for ticket in test]
    try:
        encoders_for(texts)
    except UserError as error:
        if "couldn't be downloaded" not in str(error):
            raise
        pytest.skip("the Hugging Face Hub can't be reached")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(COMMANDS.findall((ROOT / "docs/walkthrough.md").read_text("utf-8")))
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = script.replace("8000", str(free.getsockname()[1]))
    direct = sandbox | {"no_proxy": f"127.0.0.1,{sandbox.get('no_proxy', '')}"}
    printed = run(["bash", "-euo", "pipefail", "-c", STOP_SERVER + script], env=direct).stdout

    assert "delivery" in printed.splitlines()
    served = json.loads(re.search(r'\{"predictions".*\}', printed)[0])["predictions"]
    assert [answer["prediction"] for answer in served] == ["delivery", "human"]
    assert "torch" not in (tmp_path / "runs/service/requirements.txt").read_text()
    assert framework.load("runs/service/model").predict(["I like turtles"]) == ["human"]

    def right(name):
        answers = framework.load(f"runs/{name}").predict(texts)
        return sum(answer == ticket.label for answer, ticket in zip(answers, test, strict=True))

    assert 48 <= right("named") <= right("labelled") + 1
