"""Write an installable plugin to start from."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

import jinja2

from framework import tasks
from framework.core import atomic, console, discovery
from framework.core.errors import UserError

TEMPLATE = Path(__file__).with_name("plugin_template")
KINDS = {"classification": "classifier", "normalization": "normalizer", "new": "task"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", type=Path, metavar="NAME")
    parser.add_argument(
        "--task",
        choices=KINDS,
        default="classification",
        help="default: classification. With `new` it has a task of its own, for pairs of texts",
    )


def run(arguments: Namespace) -> None:
    folder: Path = arguments.name
    name = folder.name
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise UserError(
            f"{name!r} can't name a plugin. Use letters, digits, _ and -, from a letter."
        )
    if folder.exists():
        raise UserError(f"{folder} exists already. Choose another name, or move it away.")
    options = discovery.options()
    taken = {*options.get("model", ()), *(plugin.name for plugin in discovery.installed())}
    if arguments.task == "new":
        taken |= {*options.get("data", ()), *discovery.entry_points(tasks.ENTRY_POINT_GROUP).names}
    if name in taken:
        raise UserError(f"Something named {name} is installed already. Choose another name.")
    # The prefix keeps a plugin called `email` from hiding another package.
    names = {"name": name, "package": "altitude_plugin_" + name.replace("-", "_").lower()}
    with atomic.replacing(folder) as draft:
        for part in ("common", KINDS[arguments.task]):
            _render(TEMPLATE / part, draft, names | {"task": arguments.task})
    place = folder if folder.is_absolute() else f"./{folder}"
    print(f"Wrote {folder}. Next:\n  {console.command('pip', 'install', '-e', place)}")
    data = {"normalization": " data=chat_sample", "new": f" data={name}"}.get(arguments.task, "")
    print(f"  altitude train model={name}{data}")


def _render(templates: Path, folder: Path, names: dict[str, str]) -> None:
    for template in templates.rglob("*.jinja"):
        relative = template.relative_to(templates).with_suffix("").as_posix()
        path = folder / relative.replace("PACKAGE", names["package"]).replace("NAME", names["name"])
        path.parent.mkdir(parents=True, exist_ok=True)
        source = jinja2.Template(template.read_text("utf-8"), keep_trailing_newline=True)
        path.write_text(source.render(names), "utf-8")
