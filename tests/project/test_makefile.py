import shutil
import sys

import pytest

from support import ROOT, run

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.fixture
def old_python(tmp_path):
    """An environment whose Python fails the Makefile's check of the version."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\nexit 1\n")
    python.chmod(0o755)
    return python


def test_an_unsupported_python_is_refused_with_the_remedy(old_python):
    done = run(["make", "venv", f"PYTHON={old_python}"], check=False)
    assert done.returncode
    assert "make PYTHON=" in done.stderr


@pytest.mark.slow
def test_an_environment_of_the_wrong_python_is_made_anew(old_python):
    run(["make", "venv", f"PYTHON={sys.executable}"])
    assert run([old_python, "-c", "import sys; print(sys.version)"]).stdout.strip() == sys.version
