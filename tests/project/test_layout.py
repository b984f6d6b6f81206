"""The direction of the imports, and the public names."""

import ast
import graphlib
import inspect
import re
import tomllib

import pytest

import framework
import framework.testing
from support import ROOT

SOURCE = ROOT / "src" / "framework"
LAYERS = ["core", "formats", "tasks", "storage", "inference", "serving", "export", "reports"]
LAYERS += ["training", "commands", "testing"]
TRAINING = ["cache", "config", "lightning", "splitting", "loading", "preprocessing"]
TRAINING += ["distillation", "planning", "pipeline", "in_memory", "running", "entry"]
LIBRARY_HOMES = {
    "hydra": ["training/config/"],
    "omegaconf": ["training/config/"],
    "pytorch_lightning": ["training/lightning/"],
    "lightning_fabric": ["training/lightning/"],
    "wandb": ["training/lightning/"],
    # The public torchmetrics classes, which nothing in the core imports.
    "torch": ["training/lightning/", "core/devices.py", "core/torch_modules.py", "_scores.py"],
    "torchmetrics": ["_scores.py"],
}


def imports(path):
    """The dotted names that a file imports when it runs, in functions too."""

    def walk(node):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            return
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        for child in ast.iter_child_nodes(node):
            yield from walk(child)

    return list(walk(ast.parse(path.read_text("utf-8"))))


def backward_imports(folder, package, order):
    files = [p for p in folder.rglob("*.py") if p.parent != folder or p.stem in order]
    assert len(files) >= len(order)
    for path in files:
        own = order.index(path.relative_to(folder).with_suffix("").parts[0])
        for name in imports(path):
            part = name.removeprefix(f"{package}.").partition(".")[0]
            if name.startswith(f"{package}.") and part not in order[: own + 1]:
                yield f"{path.relative_to(ROOT)} imports {name}"


def test_a_layer_imports_only_those_before_it():
    assert not list(backward_imports(SOURCE, "framework", LAYERS))
    assert not list(backward_imports(SOURCE / "training", "framework.training", TRAINING))


def test_heavy_libraries_and_plugins_stay_out_of_the_other_layers():
    strays = [
        f"{path.relative_to(ROOT)} imports {top}"
        for path in SOURCE.rglob("*.py")
        for top in (name.partition(".")[0] for name in imports(path))
        if top.startswith("altitude_")
        or not any(home in path.as_posix() for home in LIBRARY_HOMES.get(top, [""]))
    ]
    assert not strays


def modules():
    roots = (ROOT / "src", ROOT / "plugins")
    paths = ((path, path.relative_to(root)) for root in roots for path in root.rglob("*.py"))
    return {".".join(n.with_suffix("").parts).removesuffix(".__init__"): p for p, n in paths}


def test_no_modules_import_each_other_in_a_cycle():
    known = modules()
    graph = {
        module: {name if name in known else name.rpartition(".")[0] for name in imports(path)}
        for module, path in known.items()
    }
    assert "framework.core.errors" in graph["framework.training.pipeline"]
    graphlib.TopologicalSorter(graph).prepare()  # its CycleError names the modules


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    packages = {name for name, path in modules().items() if path.name == "__init__.py"}
    assert set(listed) == packages | {"altitude_conf"}


def test_plugins_use_the_public_names_alone():
    public = {"framework", *(f"framework.{name}" for name in framework.__all__)}
    paths = [*(ROOT / "plugins").rglob("*.py"), *(ROOT / "examples").glob("*/altitude_*/*.py")]
    used = {name for path in paths for name in imports(path) if name.startswith("framework")}
    assert len(used) > 10
    assert used <= public


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    assert set(re.findall(r"^::: framework\.(\w+)$", page, re.MULTILINE)) == set(framework.__all__)


PUBLIC = [getattr(framework, name) for name in framework.__all__ if name != "Verbatim"]
PUBLIC += [getattr(framework.testing, name) for name in framework.testing.__all__]


def issubclass_of(member, base):
    return inspect.isclass(member) and issubclass(member, base)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_a_public_name_has_a_docstring_that_gives_its_parameters(public):
    members = [public]
    if inspect.isclass(public):
        own = (getattr(public, name) for name in vars(public) if not name.startswith("_"))
        members += filter(inspect.isroutine, own)
    lacking = []
    for member in members:
        doc = inspect.getdoc(member) or ""
        builtin = inspect.isclass(member) and issubclass(member, Exception)
        parameters = (
            []
            if builtin or not callable(member) or issubclass_of(member, framework.Options)
            else inspect.signature(member).parameters
        )
        names = [name for name in parameters if name not in ("self", "args", "kwargs")]
        lacking += [(member, name) for name in names if not re.search(rf"\b{name}\b", doc)]
        lacking += [member] * (not doc)
    assert not lacking
