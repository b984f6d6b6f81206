"""Telling the user how to install an optional part, wherever Altitude came from."""

import importlib.metadata

from framework.core import console
from framework.core.errors import UserError

DISTRIBUTION = "altitude-text"


def missing_extra(extra: str, purpose: str) -> UserError:
    """The error for a `purpose`, such as "Serving", that needs the packages of an `extra`.

    It names the packages themselves, since `pip install ".[extra]"` works only in a checkout.
    """
    install = console.command("python", "-m", "pip", "install", *packages_of(extra))
    return UserError(f"{purpose} needs the extra '{extra}'. Install its packages: {install}")


def packages_of(extra: str) -> list[str]:
    """The requirements that `extra` adds, with those of the extras that it includes."""
    from packaging.requirements import Requirement

    packages = []
    for requirement in map(Requirement, importlib.metadata.requires(DISTRIBUTION) or ()):
        if not (requirement.marker and requirement.marker.evaluate({"extra": extra})):
            continue
        requirement.marker = None
        if requirement.name == DISTRIBUTION:
            packages += [
                name for inner in sorted(requirement.extras) for name in packages_of(inner)
            ]
        else:
            packages.append(str(requirement))
    return list(dict.fromkeys(packages))
