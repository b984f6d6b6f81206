"""The saved model: a folder with a manifest. docs/saved-models.md gives the format."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from framework import atomic, discovery
from framework.contracts import Predictor
from framework.errors import UserError
from framework.tasks.classification.classifier import Classifier
from framework.tasks.normalization.normalizer import Normalizer

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PREPROCESS = "preprocess"


def save(
    predictor: Predictor,
    target: Path,
    *,
    settings: dict[str, Any],
    scores: dict[str, float],
    preprocess: Path | None = None,
) -> None:
    """Write a model atomically. `preprocess` is a saved normalizer, which is copied into it."""
    kind = type(predictor)
    plugin = discovery.providing(kind.__module__)
    if plugin is None or getattr(plugin.load(), kind.__name__, None) is not kind:
        raise UserError(
            f"{kind.__name__} couldn't be loaded again. Export it from the __init__.py of a "
            f"package that has an entry point in the group {discovery.ENTRY_POINT_GROUP}."
        )
    with atomic.replacing(target) as folder:
        folder.mkdir()
        predictor.save(folder)
        if preprocess:
            shutil.copytree(preprocess, folder / PREPROCESS, copy_function=shutil.copyfile)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        manifest = {
            "format_version": FORMAT_VERSION,
            "plugin": plugin.name,
            "plugin_version": plugin.distribution.version,
            "predictor": kind.__name__,
            "task": predictor.task,
            "settings": {key: _without_folders(value) for key, value in settings.items()},
            "labels": getattr(predictor, "labels", None),
            "validation_scores": scores,
            "files": {path.relative_to(folder).as_posix(): _digest(path) for path in files},
        }
        manifest["checksum"] = _checksum(manifest)
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="ascii")


def load(path: str | os.PathLike[str], **options: Any) -> Any:
    """Load a saved model as a `Classifier` or a `Normalizer`.

    `options` change how it predicts. Every normalizer takes `threshold`, `dictionary` and
    `protect`, and every model takes `limits`.
    """
    folder = locate(Path(path))
    manifest = _verified_manifest(folder)
    name = manifest["plugin"]
    plugin = next((p for p in discovery.installed() if p.name == name), None)
    if plugin is None:
        raise UserError(f"{folder} needs the plugin {name}, which isn't installed. Install it.")
    kind = getattr(plugin.load(), manifest["predictor"], None)
    if not (isinstance(kind, type) and issubclass(kind, Predictor)):
        raise UserError(
            f"{folder} needs {manifest['predictor']} of the plugin {name} "
            f"{manifest['plugin_version']}, which version {plugin.distribution.version} lacks."
        )
    predictor = kind.load(folder)
    predictor.limits = options.pop("limits", predictor.limits)
    if isinstance(predictor, Classifier) and f"{PREPROCESS}/{MANIFEST}" in manifest["files"]:
        predictor.preprocess = load_normalizer(folder / PREPROCESS, limits=predictor.limits)
    predictor.adjust(**options)
    return predictor


def load_normalizer(path: Path, **options: Any) -> Normalizer:
    predictor = load(path, **options)
    if not isinstance(predictor, Normalizer):
        raise UserError(f"preprocess needs a normalizer, but {path} is a classifier.")
    return predictor


def locate(path: Path) -> Path:
    """The model's own folder, given that or its run's."""
    for folder in (path, path / "model"):
        for candidate in (folder, atomic.set_aside(folder.absolute())):
            if (candidate / MANIFEST).is_file():
                return candidate
    problem = f"has no {MANIFEST}" if path.exists() else "doesn't exist"
    raise UserError(f"{path} is not a saved model: it {problem}. Give the model folder of a run.")


def _verified_manifest(folder: Path) -> dict[str, Any]:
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
    if manifest.pop("checksum", None) != _checksum(manifest):
        raise damaged(f"{MANIFEST} was altered")
    for name, digest in manifest["files"].items():
        if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).is_file():
            raise damaged(f"{name} is missing")
        if _digest(folder / name) != digest:
            raise damaged(f"{name} is truncated or altered")
    return manifest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _without_folders(value: Any) -> Any:
    """A model travels, and shouldn't tell where its training files lay."""
    return Path(value).name if isinstance(value, str) and os.path.isabs(value) else value
