"""Nothing contacts the network unasked. The commands run in a network namespace of their own."""

import os
import shutil
import sys

import pytest

from support import ALTITUDE, run

ISOLATED = ["unshare", "--map-root-user", "--net"]
# The namespace has no route at all, so the kernel counts every attempt to connect or to resolve.
COUNTING = """
import subprocess, sys
from pathlib import Path

subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
six = Path("/proc/net/snmp6")
counters = dict(map(str.split, six.read_text().splitlines())) if six.exists() else {}
print(int(values[names.index("OutNoRoutes")]) + int(counters.get("Ip6OutNoRoutes", 0)))
"""
SWITCHES = ("ORT_", "WANDB_", "HF_HUB_OFFLINE", "HF_HUB_DISABLE", "XDG_")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("unshare") or run([*ISOLATED, "true"], check=False).returncode != 0,
        reason="needs Linux's network namespaces",
    ),
]


@pytest.fixture
def attempts(tmp_path):
    """Counts a command's attempts to reach a host, under a user's default variables."""
    (tmp_path / "home").mkdir()
    variables = {k: v for k, v in os.environ.items() if not k.startswith(SWITCHES)}
    variables["HOME"] = str(tmp_path / "home")

    def count(*command):
        counted = [*ISOLATED, sys.executable, "-c", COUNTING, *command]
        return int(run(counted, "my card is lost\n", env=variables).stdout)

    return count


def test_an_attempt_is_counted(attempts):
    connect = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert attempts(sys.executable, "-c", connect) > 0


def test_training_predicting_and_exporting_make_none(attempts, tickets, tiny_encoder, tmp_path):
    train = ["train", "model=embedding", f"model.encoder={tiny_encoder}", "output_dir=run"]
    assert attempts(*ALTITUDE, *train, "data=file", f"data.train={tickets}") == 0
    assert attempts(*ALTITUDE, "predict", "run/model", "--set", "cascade=false") == 0
    assert attempts(*ALTITUDE, "export", "run/model", "bundle") == 0
    assert not list((tmp_path / "home").rglob("*deviceid*"))
