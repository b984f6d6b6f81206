"""Saving and loading a model, with the models inside it."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from framework.core import atomic, discovery, state
from framework.core.errors import UserError
from framework.core.limits import Limits
from framework.core.predictor import Predictor
from framework.storage import manifests
from framework.storage.inventory import Inventory
from framework.storage.manifests import MANIFEST as MANIFEST
from framework.storage.settings import shareable

METADATA = "metadata"
NOTICES = "NOTICES.txt"
_USUAL_FILES = (MANIFEST, NOTICES, state.ARRAYS, state.VALUES, f"{METADATA}/{state.VALUES}")
# The entries of `saved_metadata` that the manifest holds.
_DESCRIBED = ("id", "date", "settings", "validation_scores", "training")
_ATTEMPTS = 20


def save(model: Predictor, path: str | os.PathLike[str]) -> None:
    """Write a model as a folder that `load` reads. A kill leaves the old model or the new one.

    Args:
        model: What `fit` or `load` returned.
        path: A folder that is new or empty, or that holds a model to replace. Files that you
            have put beside that model's stay.
    """
    target = Path(path).expanduser()
    if not isinstance(model, Predictor):
        raise UserError(f"Only a trained model can be saved, not a {type(model).__name__}.")
    with _replacing(target) as folder:
        _write(model, folder)


def load(path: str | os.PathLike[str], **options: Any) -> Any:
    """Load a saved model as a `Classifier`, a `Normalizer`, or the predictor of a plugin's task.

    Args:
        path: The model's folder, or that of its run.
        **options: Change how it predicts. Every model takes `limits`; every classifier `top`,
            `threshold`, `min_precision`, `fallback` and `at_least_one`; every normalizer
            `threshold`, `dictionary` and `protect`; and a model those that are `adjustable`.
    """
    predictor = _read_while_replaced(Path(path).expanduser(), options.pop("limits", Limits()))
    predictor.adjust(**options)
    return predictor


def locate(path: Path) -> Path:
    """The model's own folder, given that or its run's."""
    for folder in (path, path / "model"):
        for candidate in (folder, atomic.set_aside(folder.absolute())):
            if (candidate / MANIFEST).is_file():
                return candidate
    problem = f"has no {MANIFEST}" if path.exists() else "doesn't exist"
    raise UserError(f"{path} is not a saved model: it {problem}. Give the model folder of a run.")


def copy(source: Path, target: Path, options: Mapping[str, Any] | None = None) -> None:
    """Like `save`, for the saved model in `source`. Files that were put beside it aren't copied.

    The copy loads with `options`. The file that a `Path` among them names is copied into it.
    """
    with _replacing(target) as folder:
        for name in [MANIFEST, *manifests.read(source)["files"]]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)
        manifests.read(folder)  # raises if training replaced the source meanwhile
        if options:
            manifests.add_options(folder, options)


def write_notices(folder: Path, notices: Mapping[str, str]) -> None:
    """Write the licence `notices` of each source into `folder`, if there are any."""
    if notices:
        sections = (f"{source}\n\n{text.strip()}\n" for source, text in notices.items())
        (folder / NOTICES).write_bytes("\n\n".join(sections).encode())


def remove(folder: Path) -> None:
    """Delete the model in `folder`, if there is one, and no other file."""
    Inventory(folder, manifests.listed).clear()


def exists(folder: Path) -> bool:
    """Whether `folder` holds a model, whole or not."""
    return bool(manifests.listed(folder))


def refuse_clashes(target: Path, names: Iterable[str] = _USUAL_FILES) -> None:
    """Raise unless a model with the files `names` can be written at `target` without loss."""
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not exists(target):
        raise UserError(f"{target} exists and isn't a model. Move it, or choose another place.")
    Inventory(target, manifests.listed).refuse_clashes(names)


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    previous = atomic.set_aside(target.absolute())
    if not target.exists() and exists(previous):  # a kill came between two renames
        previous.rename(target)
    refuse_clashes(target, [MANIFEST])
    with atomic.replacing(target) as folder:
        yield folder
        if target.is_dir():
            Inventory(target, manifests.listed).copy_others(folder)


def _write(predictor: Predictor, folder: Path) -> None:
    kind = type(predictor)
    plugin = discovery.providing(kind.__module__)
    if plugin is None or getattr(plugin.load(), kind.__name__, None) is not kind:
        raise UserError(
            f"{kind.__name__} couldn't be loaded again. Export it from the __init__.py of a "
            f"package that has an entry point in the group {discovery.ENTRY_POINT_GROUP}."
        )
    folder.mkdir()
    predictor.save(folder)
    write_notices(folder, predictor.notices())

    def write_part(part: Predictor, place: str) -> str:
        _write(part, folder / place)
        return place

    parts = {
        name: _map(write_part, part, name) for name, part in predictor.nested_predictors().items()
    }
    metadata = dict(predictor.saved_metadata)
    described = {name: metadata.pop(name) for name in _DESCRIBED if name in metadata}
    if metadata:
        (folder / METADATA).mkdir()
        state.write(folder / METADATA, metadata)
    identity = {
        "plugin": plugin.name,
        "plugin_version": plugin.distribution.version,
        "predictor": kind.__name__,
        "task": predictor.task,
        "labels": getattr(predictor, "labels", None),
    }
    about = {
        # No time of day, so that one seed gives one manifest.
        "date": described.get("date", time.strftime("%Y-%m-%d", time.gmtime())),
        "settings": shareable(described.get("settings", {})),
        "validation_scores": described.get("validation_scores", {}),
        "training": described.get("training", {}),
    }
    manifests.write(folder, identity | about | {"parts": parts, "metadata": bool(metadata)})
    for options in predictor.saved_options:
        manifests.add_options(folder, options)


def _read_while_replaced(path: Path, limits: Limits) -> Predictor:
    """Files are read one by one, so a read counts only if the folder was the same throughout."""
    for _ in range(_ATTEMPTS):
        folder = locate(path)
        before = manifests.identity(folder)
        try:
            predictor = _read(folder, limits)
        except Exception:
            if manifests.identity(folder) == before:
                raise
        else:
            if manifests.identity(folder) == before:
                return predictor
    raise UserError(f"{path} is replaced faster than it can be read. Load a copy of it.")


def _read(folder: Path, limits: Limits) -> Predictor:
    manifest = manifests.read(folder)
    kind = _predictor_class(folder, manifest)
    parts = {
        name: _map(lambda place, _: _read(folder / place, limits), places, name)
        for name, places in manifest["parts"].items()
    }
    arguments = {field.name for field in fields(kind) if field.init} & parts.keys()
    predictor = kind.load(folder, **{name: parts.pop(name) for name in arguments})
    vars(predictor).update(parts, limits=limits)
    if manifest["metadata"]:
        predictor.saved_metadata.update(state.read(folder / METADATA))
    predictor.saved_metadata.update(manifest.get("implied_metadata", {}))
    predictor.saved_metadata.update({name: manifest[name] for name in _DESCRIBED})
    predictor.saved_options = list(manifests.options(folder.absolute(), manifest))
    for options in predictor.saved_options:
        predictor.adjust(**options)
    return predictor


def _predictor_class(folder: Path, manifest: dict[str, Any]) -> type[Predictor]:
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
    return kind


def _map(function: Callable[[Any, str], Any], part: Any, name: str) -> Any:
    """`function(member, folder name)` of a lone part, or of each member of a list or dict."""
    if isinstance(part, dict):  # numbered, since a key may be any label
        return {key: function(part[key], f"{name}.{i}") for i, key in enumerate(part)}
    if isinstance(part, list | tuple):
        return [function(member, f"{name}.{i}") for i, member in enumerate(part)]
    return function(part, name)
