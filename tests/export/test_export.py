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
from support import SAVED, altitude, documents, run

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


ONLY_THESE = """
import importlib.metadata, sys
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

allowed, pending = {"altitude-text"}, sys.argv[2:]
while pending:
    if (name := canonicalize_name(pending.pop())) not in allowed:
        allowed.add(name)
        needs = map(Requirement, importlib.metadata.requires(name) or ())
        pending += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
for package, providers in importlib.metadata.packages_distributions().items():
    if not allowed & set(map(canonicalize_name, providers)):
        sys.modules.setdefault(package, None)

from framework.commands import main
import framework.serving.server
main(["predict", sys.argv[1], "texts.csv", "--output", "answers.xlsx"])
"""


@pytest.mark.parametrize("name", ["dropout", "ranker", "normalizer", "lookup"])
def test_a_built_in_model_predicts_with_what_it_declares_and_no_training_package(name):
    needed = Requirements(framework.load(SAVED / name / "model"))
    assert list(needed.carried) == ["altitude-text"]
    assert not needed.pinned.keys() & TRAINING
    Path("texts.csv").write_text("text\nu r gr8\n")
    run([sys.executable, "-c", ONLY_THESE, SAVED / name / "model", *needed.pinned])


def test_a_plugin_that_declares_nothing_gets_its_dependencies_and_those_that_it_imports(ruler):
    inner = framework.load(SAVED / "dropout" / "model")
    framework.save(ruler.Bundle(1, {"inner": inner}), "model")
    with Path(ruler.__file__).open("a") as source:
        source.write("import filelock  # which it relies on Altitude to bring")
    altitude("export", "model", "out", env=os.environ | {"PYTHONPATH": "site"})
    wheels = {wheel.name.partition("-")[0] for wheel in Path("out/wheels").iterdir()}
    assert wheels == {"altitude_text", "ruler", "measuring_task", "helper"}
    pins = Path("out/requirements.txt").read_text().split()
    for name in ("filelock", "numba", "pytest[dev]"):
        assert f"{name}=={version(name.removesuffix('[dev]'))}" in pins
    assert not [pin for pin in pins if pin.startswith(("torch", "absent"))]


def test_a_plugin_that_declares_its_requirements_gets_those(ruler):
    ruler.Ruler.requirements = ("torch", "absent>=2", "altitude-text[parquet]")
    needed = Requirements(ruler.Ruler(1))
    assert str(needed.pinned["absent"]) == "absent>=2"
    assert str(needed.pinned["torch"]) == f"torch=={version('torch').partition('+')[0]}"
    assert "pyarrow" in needed.pinned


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
    pip, command = fresh / "bin/pip", fresh / "bin/altitude"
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
        assert run([command, "predict", folder / "model", *words]).stdout.splitlines() == expected
    run([command, "predict", folder / "model", "texts.txt", "--output", "answers.xlsx"])
    with serving(folder / "model", command=[command]) as server:
        assert server.predict(texts[:500], top=2) == list(map(json.loads, expected[:500]))
        assert server.ask("/")[0] == 200

    refused = run([command, "train"], check=False)
    assert refused.returncode
    assert "isn't installed" in refused.stderr
    assert "Traceback" not in refused.stderr

    run([pip, "install", "--no-index", *Path("stranger/wheels").iterdir()])
    with serving("stranger/model", command=[command]) as server:
        assert server.predict(["four"]) == [{"text": "four", "prediction": 2.0}]
