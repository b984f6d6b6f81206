"""The distributions that a model needs in order to predict and be served."""

import importlib.metadata
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from framework import tasks
from framework.core import discovery
from framework.core.extras import DISTRIBUTION as ALTITUDE
from framework.core.extras import packages_of
from framework.core.predictor import Predictor
from framework.export import wheels

FOR_PREDICTING = (
    "lazy-loader",
    "numpy",
    "packaging",
    "pydantic",
    "rapidfuzz",
    "safetensors",
    "tqdm",
)
FOR_FILES = ("chardet", "openpyxl", "python-calamine", "python-dateutil")


class Requirements:
    """What `model`, the models inside it and their tasks need.

    A predictor gets the `requirements` that it declares, or else its plugin's dependencies. A
    plugin may also rely on Altitude's dependencies without listing them. Most of those are for
    training, so they count only if this process has imported them by loading and trying the model.

    Attributes:
        carried: By name, the distributions that no index may have, so that their code must travel.
        pinned: By name, a requirement for each of the others, at the version that is installed.
    """

    def __init__(self, model: Predictor) -> None:
        self.carried: dict[str, Distribution] = {}
        self.pinned: dict[str, Requirement] = {}
        self._providers = dict(importlib.metadata.packages_distributions())
        self._providers.pop("__pycache__", None)
        self._plugins: set[str] = set()
        for group in (discovery.ENTRY_POINT_GROUP, tasks.ENTRY_POINT_GROUP):
            for point in discovery.entry_points(group):
                if point.dist:  # an editable install may not record its packages
                    self._providers[point.module.partition(".")[0]] = [point.dist.name]
                    self._plugins.add(canonicalize_name(point.dist.name))
        for name in (f"{ALTITUDE}[serve]", *FOR_PREDICTING, *FOR_FILES):
            self._add(Requirement(name))
        for kind in dict.fromkeys(map(type, with_parts(model))):
            self._add_predictor(kind)
        if plugins := self._plugins & self.carried.keys() - {ALTITUDE}:
            model.predict([tasks.named(model.task).sample])
            self._add_imported([ALTITUDE, *plugins])

    def packages(self, distribution: Distribution) -> list[str]:
        """The top-level packages and modules of `distribution`."""
        recorded = [top for top, names in self._providers.items() if distribution.name in names]
        return sorted(recorded) or [canonicalize_name(distribution.name).replace("-", "_")]

    def _add_predictor(self, kind: type[Predictor]) -> None:
        plugin = discovery.providing(kind.__module__)
        assert plugin, "only a plugin's predictor can be loaded"
        declaring = [base for base in kind.__mro__ if "requirements" in vars(base)]
        # What a base class of another plugin declares says nothing of this one's code.
        declares = f"{declaring[0].__module__}.".startswith(f"{plugin.package}.")
        self._add(Requirement(plugin.distribution.name), with_dependencies=not declares)
        for base in declaring:
            for line in vars(base)["requirements"]:
                self._add(Requirement(line))
        for point in discovery.entry_points(tasks.ENTRY_POINT_GROUP).select(name=kind.task):
            if point.dist:
                self._add(Requirement(point.dist.name))

    def _add_imported(self, names: list[str]) -> None:
        """Add those dependencies of the distributions `names` that have been imported."""
        providers = (self._providers.get(module, ()) for module in list(sys.modules))
        imported = {canonicalize_name(name) for found in providers for name in found}
        for name in names:
            for dependency in _dependencies(self.carried[name]):
                if canonicalize_name(dependency.name) in imported:
                    self._add(dependency)

    def _add(self, requirement: Requirement, with_dependencies: bool = True) -> None:
        name = canonicalize_name(requirement.name)
        for extra in requirement.extras if name == ALTITUDE else ():
            for line in packages_of(extra):
                self._add(Requirement(line))
        if name in self.carried or not _applies(requirement):
            return
        try:
            distribution = importlib.metadata.distribution(name)
        except importlib.metadata.PackageNotFoundError:
            self.pinned[name] = requirement
            return
        if name in self._plugins or _is_private(distribution):
            self.carried[name] = distribution
            listed = _own_dependencies if name in self._plugins else _dependencies
            for dependency in listed(distribution) if with_dependencies else ():
                self._add(dependency)
        else:  # a local version, such as 2.1+cpu, is on no public index
            pin = Requirement(f"{name}=={Version(distribution.version).public}")
            self.pinned.setdefault(name, pin).extras |= requirement.extras


def with_parts(model: Predictor) -> Iterator[Predictor]:
    """`model`, and all the predictors inside it."""
    yield model
    for part in model.parts():
        yield from with_parts(part)


def _dependencies(distribution: Distribution) -> list[Requirement]:
    return list(filter(_applies, map(Requirement, distribution.requires or ())))


def _own_dependencies(distribution: Distribution) -> list[Requirement]:
    """Those that Altitude lacks."""
    altitude = importlib.metadata.distribution(ALTITUDE)
    shared = {canonicalize_name(each.name) for each in _dependencies(altitude)}
    return [r for r in _dependencies(distribution) if canonicalize_name(r.name) not in shared]


def _applies(requirement: Requirement) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({"extra": ""})


def _is_private(distribution: Distribution) -> bool:
    """Whether it is pure Python that came from a folder or URL, rather than from an index."""
    from_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
    direct = distribution.read_text("direct_url.json") is not None and not from_conda
    return direct and wheels.tag(distribution).endswith("-none-any")
