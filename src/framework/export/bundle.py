"""A model as a folder that installs and runs without the training packages."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from framework.core.atomic import PARTIAL
from framework.core.errors import UserError
from framework.core.options import Flag
from framework.core.predictor import Predictor
from framework.export import wheels
from framework.export.requirements import Requirements, with_parts
from framework.storage import recognizing, saved
from framework.storage.inventory import INVENTORY, Inventory, files_in
from framework.storage.run_folder import RunFolder

REQUIREMENTS = "requirements.txt"
DOCKERFILE = """\
# A starting point, which Altitude's tests don't build. Exporting again keeps your edits.
#   docker build -t model . && docker run -p 127.0.0.1:8000:8000 -e ALTITUDE_TOKEN model
FROM python:{python}-slim
WORKDIR /app
COPY requirements.txt .
COPY wheels wheels
RUN pip install --no-cache-dir -r requirements.txt && useradd --create-home altitude
COPY --chown=altitude model model
USER altitude
EXPOSE 8000
CMD ["altitude", "serve", "model", "--host", "0.0.0.0", "--port", "8000"]
"""


def export(model: Path, folder: Path, options: Mapping[str, Any]) -> None:
    """Write a saved model into `folder`, with its code, requirements, notices and a Dockerfile.

    Args:
        model: The model's folder, or that of its run.
        folder: New or empty, or an earlier export, in which the user's own files are kept.
        options: As `framework.load` takes them. They become the exported model's defaults.
    """
    if "device" in options:
        raise UserError("An export keeps no device. Give --device where it predicts.")
    source, ours = saved.locate(model), Inventory(folder, recognizing.export_files)
    _check_destination(source, ours)
    predictor = saved.load(source, **options)
    ours.claim([])  # the record alone, so that a retry after a kill knows the folder
    with ours.replacing() as draft:
        _write_requirements(Requirements(predictor), draft)
        notices = {k: text for part in with_parts(predictor) for k, text in part.notices().items()}
        saved.write_notices(draft, notices)
        if not ours.is_foreign("Dockerfile"):
            python = f"{sys.version_info.major}.{sys.version_info.minor}"
            (draft / "Dockerfile").write_text(DOCKERFILE.format(python=python), "utf-8")
        ours.refuse_clashes(files_in(draft))  # before the model is replaced
        saved.copy(source, folder / "model", dict(_with_paths(options, predictor)))


def _check_destination(source: Path, ours: Inventory) -> None:
    folder = ours.folder
    if folder.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{folder} lies inside the model. Choose another place.")
    if folder.is_dir():
        is_empty = all(name.startswith(PARTIAL) for name in os.listdir(folder))
        is_export = (folder / INVENTORY).exists() or ours.holds(REQUIREMENTS)
        if is_empty or (is_export and not RunFolder(folder).record()):
            return
    if os.path.lexists(folder):
        raise UserError(f"{folder} exists and isn't an export. Choose a new or empty folder.")


def _write_requirements(needed: Requirements, folder: Path) -> None:
    """Write requirements.txt, and the wheels that it names."""
    (folder / "wheels").mkdir()
    lines = ["# In this folder: pip install -r requirements.txt"]
    for _, distribution in sorted(needed.carried.items()):
        wheel = wheels.pack(distribution, needed.packages(distribution), folder / "wheels")
        lines.append(f"./wheels/{wheel.name}")
    lines += sorted(map(str, needed.pinned.values()))
    (folder / REQUIREMENTS).write_text("\n".join(lines) + "\n", "utf-8")


def _with_paths(options: Mapping[str, Any], predictor: Predictor) -> Iterator[tuple[str, Any]]:
    """`--set` gives a file's name as a string, and only the file of a `Path` is copied."""
    declared = predictor.options_model.model_fields
    for name, value in options.items():
        marks = declared[name].metadata if name in declared else []
        is_file = any(isinstance(mark, Flag) and mark.parse is Path for mark in marks)
        yield name, Path(value).expanduser() if is_file and value else value
