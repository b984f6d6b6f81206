"""A saved model's manifest: what the model is, and the digests that show that it is whole."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from framework.core.errors import UserError

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
DESCRIBED = ("settings", "validation_scores")  # a loaded model has these in `saved_metadata`


def write(folder: Path, entries: dict[str, Any]) -> None:
    """Write the manifest of all that `folder` holds, with `entries` about the model."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest = {
        "format_version": FORMAT_VERSION,
        **entries,
        "settings": _without_folders(entries["settings"]),
        "files": {path.relative_to(folder).as_posix(): _digest(path) for path in files},
    }
    manifest["checksum"] = checksum(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="ascii")


def read(folder: Path) -> dict[str, Any]:
    """The manifest, as the current format has it, once every file has been found whole."""

    def damaged(problem: str) -> UserError:
        return UserError(f"The model {folder} is damaged: {problem}. Restore it from a copy.")

    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(f"{MANIFEST} is cut short or isn't Altitude's") from error
    if newer:
        raise UserError(
            f"{folder} has format version {manifest['format_version']}, newer than this release "
            f"reads ({FORMAT_VERSION}). Upgrade Altitude."
        )
    if manifest.pop("checksum", None) != checksum(manifest):
        raise damaged(f"{MANIFEST} was altered")
    for name, digest in manifest["files"].items():
        if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).is_file():
            raise damaged(f"{name} is missing")
        if _digest(folder / name) != digest:
            raise damaged(f"{name} is truncated or altered")
    if manifest["format_version"] == 1:  # its only part was a normalizer, in a fixed place
        preprocessed = f"preprocess/{MANIFEST}" in manifest["files"]
        manifest |= {"parts": {"preprocess": "preprocess"} if preprocessed else {}}
        manifest |= {"metadata": False}
    for part in manifest["parts"].values():
        places = part.values() if isinstance(part, dict) else part
        for place in [part] if isinstance(part, str) else places:
            if f"{place}/{MANIFEST}" not in manifest["files"]:
                raise damaged(f"{place} is missing")
    return manifest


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


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _without_folders(value: Any) -> Any:
    """A model travels, and shouldn't tell where its training files lay."""
    if isinstance(value, dict):
        return {str(key): _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return Path(value).name if isinstance(value, str) and os.path.isabs(value) else value
