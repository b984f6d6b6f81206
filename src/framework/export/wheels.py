"""Packing installed code as a wheel again, which needs neither its source tree nor a build tool."""

import base64
import csv
import email
import hashlib
import importlib.util
import io
import zipfile
from collections.abc import Iterator
from importlib.metadata import Distribution
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from framework.core.errors import UserError


def pack(distribution: Distribution, packages: list[str], folder: Path) -> Path:
    """Write a wheel of `distribution` that has no dependencies, and return its path.

    Its version ends in a digest of its files, so pip installs it over any other code of that name.

    Args:
        distribution: It may be editable. Its entry points and licences are kept.
        packages: Its top-level packages and modules.
        folder: Where the wheel is written.
    """
    files = {name: path.read_bytes() for package in packages for name, path in _files(package)}
    if not files:
        raise UserError(
            f"The model needs {distribution.name}, whose code can't be found. "
            "Install it again, without -e."
        )
    digest = hashlib.sha256(_record(files).encode()).hexdigest()[:8]
    version = f"{Version(distribution.version).public}+export.{digest}"
    stem = f"{canonicalize_name(distribution.name).replace('-', '_')}-{version}"
    information = f"{stem}.dist-info"
    for name, text in _information(distribution, version).items():
        files[f"{information}/{name}"] = text.encode()
    files[f"{information}/top_level.txt"] = "".join(f"{name}\n" for name in packages).encode()
    files[f"{information}/RECORD"] = f"{_record(files)}{information}/RECORD,,\n".encode()
    path = folder / f"{stem}-{tag(distribution)}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():  # without dates, so the same code gives the same file
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


def tag(distribution: Distribution) -> str:
    """The Python and platform that `distribution` was built for, such as py3-none-any."""
    tags = email.message_from_string(distribution.read_text("WHEEL") or "").get_all("Tag")
    return tags[-1] if tags else "py3-none-any"


def _files(package: str) -> Iterator[tuple[str, Path]]:
    """The files of `package`, by their names in a wheel. Hidden ones, such as .env, stay behind."""
    for location in _locations(package):
        if location.is_file():
            yield location.name, location
        for path in sorted(location.rglob("*")):
            parts = path.relative_to(location).parts
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in parts):
                yield "/".join([package, *parts]), path


def _locations(package: str) -> list[Path]:
    """The folders of a top-level `package`, or its file. Empty if it isn't installed."""
    spec = importlib.util.find_spec(package)
    if spec and spec.submodule_search_locations is not None:
        return [path for path in map(Path, spec.submodule_search_locations) if path.is_dir()]
    return [Path(spec.origin)] if spec and spec.has_location and spec.origin else []


def _information(distribution: Distribution, version: str) -> dict[str, str]:
    """The text files of a wheel's .dist-info folder."""
    metadata = {"Metadata-Version": "2.1", "Name": distribution.name, "Version": version}
    wheel = {"Wheel-Version": "1.0", "Root-Is-Purelib": "true", "Tag": tag(distribution)}
    files = {
        name: "".join(f"{key}: {value}\n" for key, value in headers.items())
        for name, headers in (("METADATA", metadata), ("WHEEL", wheel))
    }
    licences = distribution.metadata.get_all("License-File") or []
    for name in ("entry_points.txt", *(f"licenses/{licence}" for licence in licences)):
        if text := distribution.read_text(name):
            files[name] = text
    return files


def _record(files: dict[str, bytes]) -> str:
    """The lines of a wheel's RECORD: each file's name, digest and size."""
    record = io.StringIO()
    writer = csv.writer(record, lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        writer.writerow([name, f"sha256={digest.decode()}", len(content)])
    return record.getvalue()
