import gc
import os
import shutil
import sys
import sysconfig
import venv

import pytest
from hypothesis import settings

# Before anything reads them: tests run side by side, and W&B stays on this machine.
os.environ.update(OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")

gc.set_threshold(200_000)  # as the commands do

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tickets(tmp_path):
    from support import documents, write_csv

    return write_csv(tmp_path / "tickets.csv", documents())


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    """A saved dropout model of the three topics in `support`."""
    import framework
    from support import QUIET, documents, write_csv

    folder = tmp_path_factory.mktemp("classifier")
    data = write_csv(folder / "train.csv", documents())
    return framework.train(
        [*QUIET, "data=file", f"data.train={data}", f"output_dir={folder}/run"]
    ).model


@pytest.fixture
def lookup(tmp_path):
    """A saved lookup model of the chat sample, which a test may damage."""
    from support import SAVED

    return shutil.copytree(SAVED / "lookup" / "model", tmp_path / "lookup")


@pytest.fixture
def cli(capfd):
    """Runs the command in this process, and returns what it printed, or fails with its message."""
    from framework.commands import main

    def call(*words):
        capfd.readouterr()
        main(list(map(str, words)))
        return capfd.readouterr().out

    return call


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes packages in a folder known to this process and its children, as pip would."""

    def entry_points(folder, name, text):
        metadata = tmp_path / "site" / f"{name}-1.0.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(text)
        for path in (folder, metadata.parent):
            monkeypatch.syspath_prepend(path)
            monkeypatch.setenv("PYTHONPATH", str(path), prepend=os.pathsep)

    return entry_points


@pytest.fixture
def own_plugin(install):
    """Installs tests/own_plugin, and returns its module of learners, with nothing recorded yet."""
    from support import ROOT

    install(ROOT / "tests", "own", "[altitude.plugins]\nown = own_plugin\n")
    from own_plugin import learners

    learners.SEEN.clear()
    return learners


@pytest.fixture
def sandbox(tmp_path):
    """The variables of a Python environment that sees this one's packages, and keeps its own."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", vars={"base": folder})
    with open(f"{packages}/zz_outer.pth", "w") as file:
        file.write(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    for name, module in (("altitude", "framework"), ("pip", "pip"), ("pytest", "pytest")):
        (folder / "bin" / name).write_text(
            f'#!/bin/sh\nexec "{folder}/bin/python" -m {module} "$@"\n'
        )
        (folder / "bin" / name).chmod(0o755)
    path = os.pathsep.join(
        [str(folder / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]]
    )
    # The second is pip's way of spelling --no-build-isolation.
    return os.environ | {"PATH": path, "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a small BERT with random weights."""
    import huggingface_hub.constants

    from tiny_encoder import write_tiny_encoder

    with pytest.MonkeyPatch.context() as patch:  # converted graphs stay out of the user's cache
        assets = str(tmp_path_factory.mktemp("assets"))
        patch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", assets)
        patch.setenv("HF_ASSETS_CACHE", assets)
        yield write_tiny_encoder(tmp_path_factory.mktemp("tiny_encoder"))
