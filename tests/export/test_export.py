import importlib
import json
import os
import resource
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
from support import QUIET, SAVED, altitude, documents, run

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


@pytest.mark.parametrize(
    "name", ["dropout", "ranker", "normalizer", "lookup", "../format-2/embedding"]
)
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


def test_an_export_keeps_its_options_until_others_are_given(classifier, cli):
    Path("texts.txt").write_text("secret agent\nmy card is a latte\n")
    cli("export", classifier, "out", "--threshold", 0.999999999, "--fallback", "unsure")
    unsure = "my card is a latte"
    assert framework.load("out").predict([unsure]) == ["unsure"]
    assert cli("predict", "out/model", "texts.txt").splitlines()[1] == "unsure"
    assert framework.load("out", threshold=0).predict([unsure]) != ["unsure"]
    assert framework.load(classifier).predict([unsure]) != ["unsure"]

    cli("export", "out", "again", "--min-precision", 0.5)
    options = framework.load("again").prediction_options
    assert (options.min_precision, options.fallback) == (0.5, "unsure")
    for flags, message in ((["--device", "cpu"], "no device"), (["--threshold", 2], "threshold")):
        with pytest.raises(SystemExit, match=message):
            cli("export", classifier, "refused", *flags)
    assert not Path("refused").exists()


@pytest.mark.parametrize("flags", [["--dictionary", "my.tsv"], ["--set", "dictionary=my.tsv"]])
def test_the_file_of_an_option_travels(flags, lookup, cli):
    Path("my.tsv").write_text("zz\tsleep\n")
    cli("export", lookup, "out", *flags)
    Path("my.tsv").unlink()
    assert framework.load(Path("out").rename("moved")).predict(["zz u"]) == ["sleep you"]
    framework.save(framework.load("moved"), "again")  # as `preprocess=moved` does
    shutil.rmtree("moved")
    assert framework.load("again").predict(["zz u"]) == ["sleep you"]


def test_an_export_has_the_notices_of_the_models_inside(cli, lookup, monkeypatch):
    model = SAVED / "dropout_preprocess" / "model"
    with monkeypatch.context() as patch:
        kind = type(framework.load(model).preprocess)
        patch.setattr(kind, "notices", lambda _: {"A word list": "Its licence"})
        cli("export", model, "out")
    assert Path("out/NOTICES.txt").read_text() == "A word list\n\nIts licence\n"
    cli("export", lookup, "out")
    assert not Path("out/NOTICES.txt").exists()


def test_an_edited_file_stops_an_export_before_it_changes_anything(classifier, lookup, cli):
    cli("export", lookup, "out")
    with open("out/requirements.txt", "a") as file:
        file.write("gunicorn\n")
    with pytest.raises(SystemExit, match=r"requirements\.txt was changed"):
        cli("export", classifier, "out")
    assert framework.load("out").task == "normalization"


def test_an_earlier_releases_export_is_replaced_but_for_the_users_wheels(lookup, cli):
    shutil.copytree(SAVED / "dropout" / "model", "out/model")
    old, mine = "wheels/altitude_text-0.2.0+export.1a-py3-none-any.whl", "wheels/mine-1.whl"
    Path("out/wheels").mkdir()
    for name in (old, mine, "Dockerfile"):
        Path("out", name).write_text("old")
    header = "# Written by `altitude export`, which replaces this file, model/ and wheels/."
    Path("out/requirements.txt").write_text(f"{header}\n./{old}\n")
    cli("export", lookup, "out")
    assert not Path("out", old).exists()
    assert Path("out", mine).read_text() == Path("out/Dockerfile").read_text() == "old"
    assert framework.load("out").task == "normalization"


KILLED = """
import os, sys
from framework.commands import main

replace, left = os.replace, iter(range(int(sys.argv[2])))
os.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
main(["export", sys.argv[1], "out"])
"""


@pytest.mark.parametrize("renames", [0, 2, 4])
def test_a_killed_first_export_can_be_repeated(renames, lookup, cli):
    assert run([sys.executable, "-c", KILLED, lookup, renames], check=False).returncode == 9
    cli("export", lookup, "out")
    assert framework.load("out").predict(["u"]) == ["you"]
    (wheel,) = Path("out/wheels").glob("*.whl")
    assert wheel.name in Path("out/requirements.txt").read_text()


def test_a_full_disk_names_the_export_and_it_can_be_repeated(lookup, cli):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    said = altitude("export", lookup, "out", preexec_fn=fill_disk, check=False).stderr
    assert said == "Error: Can't write out: File too large. What was there is unchanged.\n"
    cli("export", lookup, "out")


def test_nothing_but_an_export_is_overwritten(lookup, cli):
    Path("project").mkdir()
    Path("project/requirements.txt").write_text("mine")
    a_run = framework.train([*QUIET, "model=lookup", "data=chat_sample"]).path
    for folder in ("project", "project/requirements.txt", lookup / "export", a_run):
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
