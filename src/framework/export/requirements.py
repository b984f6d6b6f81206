"""The distributions that a model needs in order to predict and be served."""

import importlib.metadata
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from framework import tasks
from framework.core import console, discovery
from framework.core.predictor import Predictor
from framework.export import imports, wheels

ALTITUDE = "altitude-text"
FOR_PREDICTING = ("chardet", "numpy", "openpyxl", "safetensors", "tqdm")
FOR_SERVING = ("fastapi", "fastapi-offline", "httptools", "pydantic", "uvicorn")


class Requirements:
    """What `model`, the models inside it and their tasks need.

    A predictor needs what its modules import at their top, and its declared `requirements`. If it
    declares none, it is taken to need what they import anywhere, and its plugin's dependencies.

    Attributes:
        carried: By name, the distributions that no index may have, so that their code must travel.
        pinned: By name, a requirement for each of the others, at the version that is installed.
    """

    def __init__(self, model: Predictor) -> None:
        self.carried: dict[str, Distribution] = {}
        self.pinned: dict[str, Requirement] = {}
        self._providers = dict(importlib.metadata.packages_distributions())
        self._providers.pop("__pycache__", None)
        self._plugins = {ALTITUDE}
        for group in (discovery.ENTRY_POINT_GROUP, tasks.ENTRY_POINT_GROUP):
            for point in importlib.metadata.entry_points(group=group):
                if point.dist:  # an editable install may not record its packages
                    self._providers[imports.top_level(point.module)] = [point.dist.name]
                    self._plugins.add(canonicalize_name(point.dist.name))
        for name in (ALTITUDE, *FOR_PREDICTING, *FOR_SERVING):
            self._add(Requirement(name))
        for kind in dict.fromkeys(map(type, _with_parts(model))):
            self._add_predictor(kind)

    def packages(self, distribution: Distribution) -> list[str]:
        """The top-level packages and modules of `distribution`."""
        recorded = [top for top, names in self._providers.items() if distribution.name in names]
        return sorted(recorded) or [canonicalize_name(distribution.name).replace("-", "_")]

    def _add_predictor(self, kind: type[Predictor]) -> None:
        plugin = discovery.providing(kind.__module__)
        assert plugin, "only a plugin's predictor can be loaded"
        points = importlib.metadata.entry_points(group=tasks.ENTRY_POINT_GROUP, name=kind.task)
        modules = [plugin.package, kind.__module__, *(point.module for point in points)]
        declaring = [base for base in kind.__mro__ if "requirements" in vars(base)]
        # What a base class of another plugin declares says nothing of this one's code.
        declared = imports.top_level(declaring[0].__module__) == imports.top_level(plugin.package)
        self._add(Requirement(plugin.distribution.name), with_dependencies=not declared)
        for base in declaring:
            for line in vars(base)["requirements"]:
                self._add(Requirement(line))
        self._add_imports(modules, lazy=not declared)
        if not declared and "torch" in self.pinned:
            console.say(
                f"{kind.__name__} declares no `requirements`, so all that its plugin may import "
                "is included. If it predicts without torch, declaring them leaves torch out."
            )

    def _add_imports(self, modules: list[str], lazy: bool) -> None:
        """Add what `modules` import. That may be more carried code, which is then read too."""
        followed: set[str] = set()
        reached: set[str] = set()
        while (carried := self._carried_packages()) != followed:
            followed = carried
            # What the framework's own functions import is for training, or in FOR_PREDICTING.
            lazy_in = followed - {"framework"} if lazy else set()
            reached = imports.reached(modules, followed, lazy_in) - sys.stdlib_module_names
            for package in reached:
                for name in self._providers.get(package, ()):
                    self._add(Requirement(name))
        for package in sorted(reached - followed - self._providers.keys()):
            if imports.locations(package):
                console.say(
                    f"The model's plugin imports {package}, which pip didn't install, so it is "
                    "left out. If predicting needs it, install it with pip, and export again."
                )

    def _carried_packages(self) -> set[str]:
        return {package for each in self.carried.values() for package in self.packages(each)}

    def _add(self, requirement: Requirement, with_dependencies: bool = True) -> None:
        name = canonicalize_name(requirement.name)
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


def _with_parts(model: Predictor) -> Iterator[Predictor]:
    yield model
    for part in model.nested_predictors().values():
        members = part.values() if isinstance(part, dict) else part
        for member in [part] if isinstance(part, Predictor) else members:
            yield from _with_parts(member)


def _dependencies(distribution: Distribution) -> list[Requirement]:
    return list(filter(_applies, map(Requirement, distribution.requires or ())))


def _own_dependencies(distribution: Distribution) -> list[Requirement]:
    """Those that Altitude lacks. Its own are mostly for training, and count only if imported."""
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
