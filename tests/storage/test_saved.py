import json
import resource
import shutil
import subprocess
import sys
import time

import pytest

import framework
from altitude_lookup import LookupTable
from framework import UserError
from framework.storage import manifests, saved
from support import ALTITUDE, SAVED, altitude, run


def rewrite_manifest(folder, resign=True, **changes):
    manifest = json.loads((folder / "manifest.json").read_text()) | changes
    if resign:
        del manifest["checksum"]
        manifest["checksum"] = manifests.checksum(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: (m / "values.json").write_text("{"), "truncated or altered"),
        (lambda m: (m / "arrays.safetensors").unlink(), "is missing"),
        (lambda m: (m / "manifest.json").write_text('{"format_v'), "cut short"),
        (lambda m: (m / "manifest.json").unlink(), "not a saved model"),
        (lambda m: rewrite_manifest(m, resign=False, task="other"), "was altered"),
        (lambda m: rewrite_manifest(m, resign=False, format_version=99), "Upgrade Altitude"),
        (lambda m: rewrite_manifest(m, plugin="absent"), "plugin absent, which isn't installed"),
        (lambda m: rewrite_manifest(m, predictor="count_replacements"), "lacks"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(lookup, damage, message):
    damage(lookup)
    with pytest.raises(UserError, match=message):
        framework.load(lookup)


def test_a_model_tells_no_path_and_holds_no_pickle(classifier):
    assert {path.suffix for path in classifier.rglob("*.*")} == {".json", ".safetensors"}
    assert str(classifier.parents[1]) not in (classifier / "manifest.json").read_text()


SAVING_FOR_EVER = """
import itertools, pathlib
from altitude_lookup import LookupTable
from framework.storage import saved
for word in itertools.cycle(["old", "new"]):
    table = LookupTable({f"w{i}": (word, 1) for i in range(5000)}, cased=False)
    saved.save(table, pathlib.Path("model"))
    print(flush=True)
"""


@pytest.mark.slow
def test_a_kill_while_saving_leaves_one_whole_model():
    for attempt in range(6):
        with subprocess.Popen(
            [sys.executable, "-c", SAVING_FOR_EVER], stdout=subprocess.PIPE
        ) as child:
            child.stdout.readline()
            time.sleep(0.013 * attempt)
            child.kill()
        assert framework.load("model").predict(["w0 w4999"]) in (["old old"], ["new new"])


@pytest.mark.slow
def test_a_kill_while_predicting_leaves_the_earlier_output(lookup, tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    with subprocess.Popen(
        [*ALTITUDE, "predict", lookup, "-o", "out.txt"], stdin=subprocess.PIPE
    ) as child:
        child.stdin.write(
            b"u r\n" * 100_000
        )  # more than a pipe holds, so answers have been written
        child.kill()
        child.stdin.raw.close()
    assert next(tmp_path.glob(".partial-*")).stat().st_size
    assert (tmp_path / "out.txt").read_text() == "earlier"


def test_a_full_disk_leaves_the_earlier_output(lookup, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / "out.txt").write_text("earlier")
    done = altitude(
        "predict", lookup, "-o", "out.txt", stdin="u\n" * 5000, preexec_fn=fill_disk, check=False
    )
    assert done.returncode == 1
    assert "Can't write" in done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "out.txt").read_text() == "earlier"


def test_without_an_atomic_swap_a_model_is_still_replaced_and_recovered(tmp_path, monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda _: object())
    for word in ("old", "new"):
        saved.save(LookupTable({"w": (word, 1)}, cased=False), tmp_path / "m")
    (tmp_path / "m").rename(tmp_path / ".m.previous")  # where a kill between two renames leaves it
    assert framework.load("m").predict(["w"]) == ["new"]


REPLACING_FOR_EVER = SAVING_FOR_EVER.replace("range(5000)", "range(50)")


@pytest.mark.slow
def test_a_model_that_is_loaded_while_it_is_replaced_is_the_old_or_the_new():
    with subprocess.Popen(
        [sys.executable, "-c", REPLACING_FOR_EVER], stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        try:
            seen = {framework.load("model").predict(["w0 w49"])[0] for _ in range(100)}
        finally:
            child.kill()
    assert seen == {"old old", "new new"}


def test_saving_spares_a_folder_that_is_no_model(lookup, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "todo.txt").write_text("keep me")
    with pytest.raises(UserError, match="isn't a model"):
        framework.save(framework.load(lookup), "notes")
    assert (tmp_path / "notes" / "todo.txt").read_text() == "keep me"


def test_a_model_of_format_1_is_saved_again_with_its_settings_and_normalizer():
    old = framework.load(SAVED / "dropout_preprocess" / "model")
    framework.save(old, "copy")
    new, texts = framework.load("copy"), ["thx u r gr8", ""]
    assert new.saved_metadata | {"id": None} == old.saved_metadata | {"id": None}
    assert new.saved_metadata["settings"]
    assert new.preprocess.predict(texts) == old.preprocess.predict(texts) != texts
    assert (new.probabilities(texts) == old.probabilities(texts)).all()


@pytest.mark.parametrize("release", ["format-1", "format-2", "today"])
def test_a_model_with_parts_loads_after_git_has_converted_its_line_ends(release, tmp_path):
    stored = SAVED.parent / release.replace("today", "format-2") / "dropout_preprocess" / "model"
    model, texts = framework.load(stored), ["thx u r gr8 latte"]
    if release == "today":
        framework.save(model, "origin/model")
    else:
        shutil.copytree(stored, "origin/model")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "core.autocrlf=true"]
    for words in (["init"], ["add", "."], ["commit", "-m", "model"], ["clone", ".", "../clone"]):
        run([*git, *words], cwd="origin")
    assert b"\r\n" in (tmp_path / "clone/model/preprocess/manifest.json").read_bytes()
    cloned = framework.load("clone/model")
    assert (cloned.probabilities(texts) == model.probabilities(texts)).all()
    assert cloned.saved_metadata["id"] == framework.load("origin/model").saved_metadata["id"]
    framework.save(model, "clone/model")


def test_the_id_follows_the_content_and_the_date_survives_saving_again(monkeypatch):
    def saved_on(day, word):
        monkeypatch.setattr("time.gmtime", lambda: (2030, 1, day, 0, 0, 0, 0, 0, 0))
        framework.save(LookupTable({"w": (word, 1)}, cased=False), f"{day}")
        return framework.load(f"{day}")

    first, again, other = saved_on(1, "a"), saved_on(2, "a"), saved_on(3, "b")
    assert first.saved_metadata["id"] == again.saved_metadata["id"] != other.saved_metadata["id"]
    framework.save(first, "copy")
    assert framework.load("copy").saved_metadata["date"] == "2030-01-01"


def test_a_manifests_settings_hold_no_address_secret_or_folder(lookup, tmp_path):
    private = {
        "base_url": "https://ann:hunter2@llm.acme.example/v1?key=abc",
        "teacher": {"api_key": "sk-hunter2", "contact": ["ann@acme.example"]},
        "word_list": "clients/acme/words.txt",
        "edited_text": "C:\\Users\\acme\\edited.txt",
        "prompt": "Call 020 7946 0958",
    }
    harmless = {"encoder": "org/model-v1.5", "revision": "1234567" + "a" * 33, "max_tokens": 256}
    model = framework.load(lookup)
    model.saved_metadata["settings"] = private | harmless
    framework.save(model, "m")
    manifest = (tmp_path / "m/manifest.json").read_text()
    assert not [word for word in ("acme", "hunter2", "7946 ") if word in manifest]
    kept = harmless | {"word_list": "words.txt", "edited_text": "edited.txt"}
    assert json.loads(manifest)["settings"].items() >= kept.items()
