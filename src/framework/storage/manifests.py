"""A saved model's manifest: what the model is, and the digests that show that it is whole."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from framework.core.errors import UserError
from framework.storage import upgrades
from framework.storage.inventory import digest, files_in, has_digest, is_inside
from framework.storage.upgrades import FORMAT_VERSION

MANIFEST = "manifest.json"
_ID_DIGITS = 12


def write(folder: Path, entries: dict[str, Any]) -> None:
    """Write the manifest of all that `folder` holds, with `entries` about the model."""
    described = entries | {"files": {name: digest(folder / name) for name in files_in(folder)}}
    _sign(folder, {"format_version": FORMAT_VERSION, "id": None, **described})


def add_options(folder: Path, given: Mapping[str, Any]) -> None:
    """Make the model in `folder` load with the `given` options. A `Path`'s file is copied in."""
    manifest, values, files = _parsed(folder), {}, {}
    for option, value in given.items():
        if isinstance(value, Path):
            name = files[option] = f"options/{option}{''.join(value.suffixes[-2:])}"
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(value, folder / name)
            manifest["files"][name] = digest(folder / name)
        else:
            values[option] = value
    manifest.setdefault("options", []).append({"values": values, "files": files})
    _sign(folder, manifest)


def options(folder: Path, manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """What each `add_options` gave the model in `folder`. A later set overrides an earlier."""
    for given in manifest.get("options", ()):
        files = given["files"].items()
        yield given["values"] | {k: folder / name for k, name in files if name in manifest["files"]}


def read(folder: Path) -> dict[str, Any]:
    """The manifest, as the current format has it, once every file has been found whole."""
    manifest = _parsed(folder)
    for name, recorded in manifest["files"].items():
        if not (is_inside(name) and (folder / name).is_file()):
            raise _damaged(folder, f"{name} is missing")
        if not has_digest(folder / name, recorded):
            raise _damaged(folder, f"{name} is truncated or altered")
    for step in upgrades.since(manifest["format_version"]):
        step.manifest(manifest)
    for part in manifest["parts"].values():
        places = part.values() if isinstance(part, dict) else part
        for place in [part] if isinstance(part, str) else places:
            if f"{place}/{MANIFEST}" not in manifest["files"]:
                raise _damaged(folder, f"{place} is missing")
    return manifest | {"id": _model_id(manifest)}


def listed(folder: Path) -> dict[str, str | None]:
    """The files of the model in `folder`, with their digests. It is that folder's inventory."""
    try:
        files = _parsed(folder)["files"]
    except UserError:
        return {}
    return {name: files[name] for name in filter(is_inside, files)} | {MANIFEST: None}


def checksum(manifest: dict[str, Any]) -> str:
    """The digest of a manifest's entries."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def identity(folder: Path) -> tuple[int, int] | None:
    """A value that changes whenever the model in `folder` is replaced."""
    try:
        status = (folder / MANIFEST).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _sign(folder: Path, manifest: dict[str, Any]) -> None:
    manifest["id"] = _model_id(manifest)
    manifest["checksum"] = checksum(json.loads(json.dumps(manifest)))  # as it will be read
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")


def _parsed(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} is cut short or isn't Altitude's") from error
    if newer:
        raise UserError(
            f"{folder} has format version {manifest['format_version']}, newer than this release "
            f"reads ({FORMAT_VERSION}). Upgrade Altitude."
        )
    if manifest.pop("checksum", None) != checksum(manifest):
        raise _damaged(folder, f"{MANIFEST} was altered")
    return manifest


def _model_id(manifest: dict[str, Any]) -> str:
    """Equal for equal models, whenever they were trained: the parts' manifests hold dates."""
    files = {name: each for name, each in manifest["files"].items() if Path(name).name != MANIFEST}
    what = {"predictor": manifest["predictor"], "files": files, "options": manifest.get("options")}
    return checksum(what)[:_ID_DIGITS]


def _damaged(folder: Path, problem: str) -> UserError:
    return UserError(f"The model {folder} is damaged: {problem}. Restore it from a copy.")
