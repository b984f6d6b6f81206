"""The manual's examples run as they stand, which is how the promise about programs is tested."""

import re

import pytest

from support import ROOT, run

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHOWN = re.compile(r"# → (.*)$", re.MULTILINE)
SETUP = re.compile(r"^(make|source) .*$", re.MULTILINE)  # the tests have an environment already
PAGES = [ROOT / "README.md", ROOT / "docs/index.md", *sorted(ROOT.glob("docs/how-to/*.md"))]


def script(page):
    """A page's blocks in order, as one shell script. Python blocks in a row share a process."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    joined = "".join(
        f"python - <<'PYTHON'\n{code}PYTHON\n" if language == "python" else SETUP.sub("", code)
        for language, code in blocks
    )
    return joined.replace("PYTHON\npython - <<'PYTHON'\n", "")


@pytest.mark.parametrize("page", list(filter(script, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_they_show(page, sandbox, tmp_path):
    for name in ("examples", "train.py"):
        (tmp_path / name).symlink_to(ROOT / name)
    printed = run(["bash", "-euo", "pipefail", "-c", script(page)], env=sandbox).stdout
    assert set(SHOWN.findall(script(page))) <= set(printed.splitlines())
