"""Finding a corpus's file, or fetching it."""

import os
from dataclasses import dataclass
from pathlib import Path

from framework import UserError, say


@dataclass(frozen=True)
class Download:
    """A file of a public corpus.

    Attributes:
        name: Its path below the data folder.
        url: Where it is published.
        checksum: As Pooch spells it. None if it is unknown: users then place the file themselves.
    """

    name: str
    url: str
    checksum: str | None

    def path(self) -> Path:
        """A file that is there is used as it is. A missing one is downloaded and checked."""
        target = data_folder() / self.name
        if target.exists():
            return target
        by_hand = f"Get it from {self.url} and put it at {target}, or point ALTITUDE_DATA at it."
        if self.checksum is None:
            raise UserError(f"{self.name} is missing. {by_hand}")

        import pooch

        pooch.get_logger().setLevel("WARNING")
        say(f"Downloading {self.url}")
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
            pooch.retrieve(
                self.url, self.checksum, target.name, target.parent, downloader=downloader
            )
        except ValueError as error:
            raise UserError(f"The download of {self.name} fails its checksum. {by_hand}") from error
        except OSError as error:
            reason = type(error).__name__
            raise UserError(
                f"{self.name} is missing, and downloading failed ({reason}). {by_hand}"
            ) from error
        return target


def data_folder() -> Path:
    """Where corpora are kept: $ALTITUDE_DATA, or else the user's cache folder."""
    if folder := os.environ.get("ALTITUDE_DATA"):
        return Path(folder).expanduser()

    import pooch

    return Path(pooch.os_cache("altitude"))
