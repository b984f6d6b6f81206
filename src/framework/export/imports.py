"""What a module imports, read from its source so that nothing is run."""

import ast
import importlib.util
from collections.abc import Container, Iterable, Iterator
from pathlib import Path


def reached(modules: Iterable[str], within: Container[str], lazy: Container[str]) -> set[str]:
    """The top-level packages that importing `modules` may bring in, with their own.

    Args:
        modules: Dotted names to start from.
        within: The top-level packages whose imports are followed.
        lazy: Those of them in which the imports inside functions count too.
    """
    pending, seen = list(modules), set()
    while pending:
        module = pending.pop()
        if not module or module in seen:
            continue
        seen.add(module)
        parent = module.rpartition(".")[0]
        pending.append(parent)
        if top_level(module) in within and (file := _source(module)):
            package = module if file.name == "__init__.py" else parent
            pending += _imported(ast.parse(file.read_bytes()), package, top_level(module) in lazy)
    return set(map(top_level, seen))


def top_level(module: str) -> str:
    """The first part of a dotted name."""
    return module.partition(".")[0]


def locations(package: str) -> list[Path]:
    """The folders of a top-level `package`, or its file. Empty if it isn't installed."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.has_location and spec.origin else []
    return [path for path in map(Path, spec.submodule_search_locations) if path.is_dir()]


def _source(module: str) -> Path | None:
    top, *below = module.split(".")
    for location in locations(top):
        path = location.joinpath(*below)
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file
    return None


def _imported(node: ast.AST, package: str, lazy: bool) -> Iterator[str]:
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():  # each name may be a module; if not, its parent is one
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)
        case ast.If() if ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            children = node.orelse
        case ast.FunctionDef() | ast.AsyncFunctionDef() if not lazy:
            children = []
    for child in children:
        yield from _imported(child, package, lazy)
