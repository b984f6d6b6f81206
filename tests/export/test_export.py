import importlib
import json
import os
import shutil
import sys
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

import framework
from framework.export.requirements import Requirements
from serving_support import serving, write_plugin
from support import SAVED, documents, run

TRAINING = {"torch", "pytorch-lightning", "torchmetrics", "hydra-core", "omegaconf", "wandb"}


@pytest.fixture
def ruler(tmp_path, monkeypatch):
    """A stranger's plugin. It depends on torch to train, and on a helper that no index has."""
    requires = ["altitude-text", "torch", "helper", "pytest[dev]", "absent>=2; extra == 'more'"]
    site = write_plugin(tmp_path / "site", requires)
    (site / "helper.py").touch()
    (site / "helper-3.dist-info").mkdir()
    (site / "helper-3.dist-info/METADATA").write_text("Name: helper\nVersion: 3\n")
    (site / "helper-3.dist-info/direct_url.json").write_text('{"url": "file:///helper"}')
    monkeypatch.syspath_prepend(site)
    yield importlib.import_module("ruler")
    for module in ("ruler", "measuring"):
        sys.modules.pop(module, None)


def test_no_built_in_model_needs_the_training_packages():
    for name in ("dropout", "ranker", "normalizer", "lookup"):
        needed = Requirements(framework.load(SAVED / name / "model"))
        assert list(needed.carried) == ["altitude-text"]
        assert not needed.pinned.keys() & TRAINING
        assert ("numba" in needed.pinned) == (name in ("dropout", "ranker"))
        assert ("rapidfuzz" in needed.pinned) == (name != "dropout")


def test_a_plugin_that_declares_nothing_gets_all_that_it_may_need(ruler):
    needed = Requirements(ruler.Bundle(1, {"inner": framework.load(SAVED / "dropout" / "model")}))
    assert needed.carried.keys() == {"altitude-text", "ruler", "measuring-task", "helper"}
    pins = set(map(str, needed.pinned.values()))
    imported_lazily, of_a_part = f"pyyaml=={version('pyyaml')}", f"numba=={version('numba')}"
    assert {imported_lazily, of_a_part, f"pytest[dev]=={version('pytest')}"} <= pins
    assert not needed.pinned.keys() & {"torch", "absent"}


def test_a_plugin_that_declares_its_requirements_gets_those(ruler):
    ruler.Ruler.requirements = ("torch", "absent>=2")
    needed = Requirements(ruler.Ruler(1))
    assert needed.carried.keys() == {"altitude-text", "ruler", "measuring-task"}
    assert str(needed.pinned["absent"]) == "absent>=2"
    assert str(needed.pinned["torch"]) == f"torch=={version('torch').partition('+')[0]}"
    assert not needed.pinned.keys() & {"pyyaml", "pytest"}


def test_exporting_again_replaces_the_model_and_keeps_the_users_files(ruler, lookup, cli):
    framework.save(ruler.Ruler(1), "first")
    cli("export", "first", "out")
    with zipfile.ZipFile(next(Path("out/wheels").glob("ruler-*"))) as wheel:
        code = [name for name in wheel.namelist() if "dist-info" not in name]
    assert code == ["ruler/__init__.py", "ruler/tables.py"]
    for name in ("Dockerfile", "notes.txt"):
        Path("out", name).write_text("mine")
    (lookup / "customers.csv").touch()

    cli("export", lookup, "out")
    assert framework.load("out").predict(["u r gr8"]) == ["you are great"]
    assert not Path("out/model/customers.csv").exists()
    assert Path("out/Dockerfile").read_text() == Path("out/notes.txt").read_text() == "mine"
    (wheel,) = Path("out/wheels").iterdir()
    requirements = Path("out/requirements.txt").read_text()
    assert f"./wheels/{wheel.name}\n" in requirements
    assert "://" not in requirements


def test_nothing_but_an_export_is_overwritten(lookup, cli):
    Path("project").mkdir()
    Path("project/requirements.txt").write_text("mine")
    for folder in ("project", "project/requirements.txt", lookup / "export"):
        with pytest.raises(SystemExit, match="Choose a"):
            cli("export", lookup, folder)
    assert Path("project/requirements.txt").read_text() == "mine"


@pytest.mark.slow
def test_an_export_installs_small_and_gives_the_same_answers(classifier, cli, tmp_path):
    # A stranger's plugin is exported too, and installed beside it from its wheels alone.
    site = write_plugin(tmp_path / "site")
    saving = "import framework, ruler; framework.save(ruler.Ruler(0.5), 'measure')"
    with_plugin = os.environ | {"PYTHONPATH": str(site)}
    run([sys.executable, "-c", saving], env=with_plugin)
    run([sys.executable, "-m", "framework", "export", "measure", "stranger"], env=with_plugin)
    shutil.rmtree(site)
    cli("export", classifier, "written")
    folder = Path("written").rename(tmp_path / "moved")

    fresh = tmp_path / "fresh"
    venv.create(fresh, with_pip=True, symlinks=True)
    pip, altitude = fresh / "bin/pip", fresh / "bin/altitude"
    run([pip, "install", "-r", "requirements.txt"], cwd=folder)
    installed = {
        each["name"].lower() for each in json.loads(run([pip, "list", "--format=json"]).stdout)
    }
    assert "numpy" in installed
    assert not installed & TRAINING
    files = [path for path in fresh.rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 500e6

    texts = [document.text for document in documents(30_000, seed=1)]
    for count in (3, len(texts)):  # a large input is predicted by compiled code
        Path("texts.txt").write_text("\n".join(texts[:count]), "utf-8")
        words = ["texts.txt", "--format", "jsonl", "--top", 2]
        expected = cli("predict", classifier, *words).splitlines()
        assert run([altitude, "predict", folder / "model", *words]).stdout.splitlines() == expected
    run([altitude, "predict", folder / "model", "texts.txt", "--output", "answers.xlsx"])
    with serving(folder / "model", command=[altitude]) as server:
        assert server.predict(texts[:500], top=2) == list(map(json.loads, expected[:500]))
        assert server.ask("/")[0] == 200

    refused = run([altitude, "train"], check=False)
    assert refused.returncode
    assert "isn't installed" in refused.stderr
    assert "Traceback" not in refused.stderr

    run([pip, "install", "--no-index", *Path("stranger/wheels").iterdir()])
    with serving("stranger/model", command=[altitude]) as server:
        assert server.predict(["four"]) == [{"text": "four", "prediction": 2.0}]
