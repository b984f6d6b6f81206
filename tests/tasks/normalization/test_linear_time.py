"""Hostile texts of repeated pieces, in a process whose processor time and memory are capped.

The caps are several times what linear work needs, and a small part of what quadratic work would.
"""

import sys

import pytest

from support import run

FUZZER = r"""
import random, resource
from altitude_lookup import LookupTable

PIECES = [*"`~\n <>{}[]()$\"=+*/^%&|-;:.,@#_'\\\t", "a", "A", "1", "é", "\u0316\u0301", "if "]
PIECES += ["for a", "git ", "SELECT ", "<b>", "<code>", "://", " -a", " = ", "a, ", "\n\n", "A. "]
model, rng = LookupTable({"u": ("you", 1.0)}, cased=False), random.Random(0)
texts = ["`" * 450_000 + " u r " + "`" * 449_999, "u a" + "\u0316\u0301" * 300_000]
for _ in range(16):
    first, second = ("".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(2))
    texts.append(first * (40_000 // len(first)) + " u r " + second * (40_000 // len(second)))

used = resource.getrusage(resource.RUSAGE_SELF)
resource.setrlimit(resource.RLIMIT_CPU, (int(used.ru_utime + used.ru_stime) + 30,) * 2)
for text in texts:
    model.predict([text])
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - used.ru_maxrss) // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's resource limits")
def test_tokenizing_and_finding_structure_stay_within_caps():
    done = run([sys.executable, "-c", FUZZER])
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 200  # megabytes
