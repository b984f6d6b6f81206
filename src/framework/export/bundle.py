"""A model as a folder that installs and runs without the training packages."""

import shutil
import sys
from pathlib import Path

from framework.core import atomic
from framework.core.errors import UserError
from framework.export import wheels
from framework.export.requirements import Requirements
from framework.storage import manifests, saved

HEADER = "# Written by `altitude export`, which replaces this file, model/ and wheels/."
DOCKERFILE = """\
# A starting point, which Altitude's tests don't build. Exporting again leaves it as it is.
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


def export(model: Path, folder: Path) -> None:
    """Write a saved model into `folder`, with its code, requirements.txt and a Dockerfile.

    Args:
        model: The model's folder, or that of its run.
        folder: New or empty, or an earlier export, in which the user's own files are kept.
    """
    source = saved.locate(model)
    _check_destination(source, folder)
    needed = Requirements(saved.load(source))
    with (
        atomic.replacing(folder / "model") as model_draft,
        atomic.replacing(folder / "wheels") as wheels_draft,
        atomic.replacing(folder / "requirements.txt") as requirements_draft,
    ):
        _copy_model(source, model_draft)
        wheels_draft.mkdir()
        lines = [HEADER, "# In this folder: pip install -r requirements.txt"]
        for _, distribution in sorted(needed.carried.items()):
            wheel = wheels.pack(distribution, needed.packages(distribution), wheels_draft)
            lines.append(f"./wheels/{wheel.name}")
        lines += sorted(map(str, needed.pinned.values()))
        requirements_draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    if not (folder / "Dockerfile").exists():
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        atomic.write_text(folder / "Dockerfile", DOCKERFILE.format(python=python))


def _check_destination(source: Path, folder: Path) -> None:
    if folder.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{folder} lies inside the model. Choose another place.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    requirements = folder / "requirements.txt"
    if not (requirements.is_file() and requirements.read_bytes().startswith(HEADER.encode())):
        raise UserError(f"{folder} exists and isn't an export. Choose a new or empty folder.")


def _copy_model(source: Path, target: Path) -> None:
    """Copy the files that the manifest lists, and nothing that was put beside them."""
    for name in [manifests.MANIFEST, *manifests.read(source)["files"]]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    manifests.read(target)  # raises if training replaced the model meanwhile
