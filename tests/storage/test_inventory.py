"""Nothing is lost: a run, a save and an export touch only the files that they wrote."""

import contextlib
import random
import shutil
from pathlib import Path

import pytest

import framework
from framework import UserError
from framework.core.interruption import Interrupted
from framework.export.bundle import export
from framework.storage.inventory import INVENTORY, files_in
from framework.storage.run_folder import RunFolder
from support import QUIET, SAVED

pytestmark = pytest.mark.usefixtures("own_plugin", "tickets")

LINEAR = ["model=linear", "data=file", "data.train=tickets.csv", "split.cross_validate=false"]
LINEAR += ["trainer=cpu", "model.epochs=2"]
INTERRUPT = ["+callbacks.a._target_=own_plugin.learners.Signal", "+callbacks.a.names=[SIGINT]"]
OF_A_RUN = """run.json config.yaml curves.jsonl train.log metrics.json analysis.json report.html
    error.txt checkpoints/fit.ckpt checkpoints/fit.last.ckpt checkpoints/mine.ckpt csv/metrics.csv
    checkpoints/fit/mine.ckpt csv/hparams.yaml csv/tickets.csv tensorboard/events.out.tfevents.1
    wandb/run-id.txt wandb/notes.txt model/manifest.json model/values.json model/MODEL_CARD.md
    model/.git/HEAD model/metadata/notes.txt csv checkpoints model""".split()  # noqa: SIM905
NAMES = [*OF_A_RUN, *(f".unfinished/{name}" for name in OF_A_RUN), INVENTORY, ".lock"]
NAMES += [".unfinished", ".finished/run.json", ".cache/a", ".model.previous/a", ".partial-1/a"]
NAMES += ["requirements.txt", "Dockerfile", "wheels/mine.whl", "wheels", "NOTICES.txt"]


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(Path(folder))}


@pytest.mark.parametrize("seed", [0, 1])
def test_a_users_files_survive_train_overwrite_resume_save_and_export(seed, own_plugin, lookup):
    rng, mine = random.Random(seed), {}

    def plant(folder, count):
        for path in (Path(folder, name) for name in rng.sample(NAMES, count)):
            if not path.exists():
                with contextlib.suppress(FileExistsError, NotADirectoryError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    mine[path] = rng.choice([b"{}", b"[1]", b"a: 1", b"PK\x03\x04"]) + b"\n" * seed
                    path.write_bytes(mine[path])

    def step(action, folder="proj"):
        """Each refusal names something of the user's, who moves it away and tries again."""
        plant(folder, 8)
        while True:
            own_plugin.SEEN.clear()
            try:
                action()
                refusal = None
            except UserError as error:
                refusal = str(error)
            assert {path: path.read_bytes() for path in mine} == mine
            if refusal is None:
                return
            assert not own_plugin.SEEN.get("weights"), f"trained before refusing: {refusal}"
            named = Path(refusal.split()[0])
            in_the_way = [path for path in mine if path.is_relative_to(named)]
            assert in_the_way, refusal
            for path in in_the_way:
                del mine[path]
            shutil.rmtree(named) if named.is_dir() else named.unlink()

    def interrupted(*words):
        Path("signalled").unlink(missing_ok=True)
        with pytest.raises(Interrupted):
            framework.train([*LINEAR, *INTERRUPT, *words])

    words = ["output_dir=proj", "logger=csv"]
    if seed % 2:
        step(lambda: interrupted(*words))
        step(lambda: framework.train(["resume=proj"]))
        step(lambda: interrupted(*words, "overwrite=true", "seed=1"))
    else:
        step(lambda: framework.train([*LINEAR, *words]))
        step(lambda: framework.train([*LINEAR, *QUIET, "output_dir=proj", "overwrite=true"]))
    step(lambda: framework.train(["resume=proj", "model.epochs=3"]))
    assert framework.load("proj").labels
    step(lambda: framework.save(framework.load(lookup), "proj/model"))
    assert framework.load("proj").predict(["u"]) == ["you"]
    for _ in range(3):
        step(lambda: export(lookup, Path("out"), {}), "out")
    assert framework.load("out").predict(["u"]) == ["you"]
    assert len(mine) > 5


def test_overwriting_removes_all_of_the_old_run_and_spares_what_was_added_while_it_trained():
    Path("copying.py").write_text(
        "import pathlib, pytorch_lightning\n"
        "class Notes(pytorch_lightning.Callback):\n"
        "    def on_train_end(self, *_):\n"
        "        for name in ('notes.txt', 'checkpoints/mine.ckpt', 'csv/new.csv'):\n"
        "            pathlib.Path('run', name).parent.mkdir(exist_ok=True)\n"
        "            pathlib.Path('run', name).write_text('mine')\n"
    )
    words = ["callbacks=model_checkpoint", "+callbacks.a._target_=copying.Notes"]
    framework.train([*LINEAR, *words, "logger=[csv,tensorboard]", "output_dir=run"])
    lookup = [*QUIET, "model=lookup", "data=chat_sample"]
    framework.train([*lookup, "output_dir=run", "overwrite=true"])
    framework.train([*lookup, "output_dir=fresh"])
    mine = {"notes.txt", "checkpoints/mine.ckpt", "csv/new.csv"}
    assert contents("run").keys() == contents("fresh").keys() | mine


def test_a_file_of_ours_that_the_user_has_edited_is_the_users(cli):
    framework.train([*LINEAR, "logger=none", "output_dir=run"])
    Path("run/report.html").write_text("with my notes")
    with pytest.raises(SystemExit, match=r"report\.html was changed"):
        cli("report", "run")
    framework.train([*LINEAR, *QUIET, "output_dir=run", "overwrite=true"])
    assert Path("run/report.html").read_text() == "with my notes"


@pytest.mark.parametrize(
    "stored", ["format-1/lookup", "format-2/lookup", "format-1/interrupted/normalizer"]
)
def test_in_an_earlier_releases_run_ours_is_known_by_its_content(stored):
    run = shutil.copytree(SAVED.parent / stored, Path("run"))
    (run / "expected.json").unlink(missing_ok=True)
    ours = {name for name in contents(run) if not name.startswith(("model/", "."))}
    checkpoint = (SAVED / "interrupted/normalizer/checkpoints/normalizer.ckpt").read_bytes()
    mine = {"checkpoints/mine.ckpt": checkpoint, "csv/metrics.csv": b"a,b\n", "report.html": b"<p>"}
    for name, content in mine.items():
        (run / name).parent.mkdir(exist_ok=True)
        (run / name).write_bytes(content)
    assert set(RunFolder(run).inventory.names()) == ours

    framework.train([*LINEAR, *QUIET, "output_dir=run", "overwrite=true"])
    assert contents(run).items() >= mine.items()
    assert not list(run.glob("checkpoints/normalizer*"))


def test_a_run_that_was_copied_without_its_hidden_files_resumes():
    framework.train([*LINEAR, "logger=csv", "output_dir=run"])
    Path("run", INVENTORY).unlink()
    framework.train(["resume=run", "model.epochs=3"])
    assert len(Path("run/curves.jsonl").read_text().splitlines()) == 3


def test_saving_refuses_another_programs_manifest(lookup):
    Path("app/.git").mkdir(parents=True)
    Path("app/.git/HEAD").write_text("main")
    Path("app/manifest.json").write_text('{"format_version": 1, "files": {".git/HEAD": ""}}')
    before = contents("app")
    with pytest.raises(UserError, match="isn't a model"):
        framework.save(framework.load(lookup), "app")
    assert contents("app") == before


def test_saving_keeps_the_users_files_and_links_and_drops_the_old_models_parts(lookup):
    model = shutil.copytree(SAVED.parent / "format-2/dropout_preprocess/model", Path("m"))
    (model / "preprocess/notes.txt").write_text("mine")
    (model / "preprocess/notes.txt").chmod(0o444)
    (model / "data").symlink_to("absent")
    framework.save(framework.load(lookup), model)
    assert contents(model).keys() == contents(lookup).keys() | {"preprocess/notes.txt"}
    assert (model / "data").is_symlink()
    assert not (model / "metadata").exists()
