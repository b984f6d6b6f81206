"""Reading members out of archives. Nothing is unpacked to disk, so nothing can land elsewhere."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from framework import Limits, UserError


def members(path: Path, pattern: str, limits: Limits) -> Iterator[tuple[re.Match[str], str]]:
    """The text of each member whose whole name matches `pattern`."""
    wanted, total = re.compile(pattern), 0
    try:
        for name, size, read in _zip_entries(path) if path.suffix == ".zip" else _tar_entries(path):
            total += size
            limits.check_unpacked(str(path), total, path.stat().st_size)
            if match := wanted.fullmatch(name.removeprefix("./")):
                yield match, read().decode("utf-8")
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        UnicodeError,
    ) as error:
        raise UserError(
            f"{path} is damaged ({error}). Delete it, and it is downloaded anew."
        ) from error


def _zip_entries(path: Path) -> Iterator[tuple[str, int, "partial[bytes]"]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, member.file_size, partial(archive.read, member)


def _tar_entries(path: Path) -> Iterator[tuple[str, int, "partial[bytes]"]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile():  # the archive now stands at the member's content
                yield member.name, member.size, partial(archive.fileobj.read, member.size)
