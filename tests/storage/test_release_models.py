"""Models and run folders of every released format open whole, with the answers that they gave."""

import shutil

import pytest

from stored.answers import found_and_expected
from support import SAVED

FORMATS = sorted(SAVED.parent.glob("format-*"))
MODELS = sorted(path.parent for path in SAVED.parent.glob("format-*/*/expected.json"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_saved_model_still_gives_its_answers(folder):
    found, expected = found_and_expected(folder)
    for kind in expected:
        assert found[kind] == expected[kind], f"the {kind} differ"


@pytest.mark.parametrize("folder", FORMATS, ids=lambda path: path.name)
def test_every_format_has_a_model_of_each_first_built_in(folder):
    names = {model.name for model in MODELS if model.parent == folder}
    assert names >= {"dropout", "naive_bayes", "lookup", "normalizer", "ranker"}


@pytest.mark.parametrize("folder", FORMATS, ids=lambda path: path.name)
def test_a_run_folder_still_gives_its_report(folder, cli, tmp_path):
    run = shutil.copytree(folder / "lookup", tmp_path / "run")
    cli("report", run)
    assert "Most frequent misses" in (run / "report.html").read_text()
