"""The map of the groups: one HTML file without scripts, which needs nothing beside it."""

from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

GENERATOR = '<meta name="generator" content="altitude discover">'
WIDTH, HEIGHT, MARGIN = 1000, 680, 30
LETTER_WIDTH, LINE_HEIGHT = 8.3, 16


class Group(NamedTuple):
    """A proposed class: its `label`, a `description`, its `size` in rows, and `typical` texts."""

    label: str
    description: str
    size: int
    typical: list[str]

    def row(self) -> list[Any]:
        """Its cells in the file of classes."""
        return [self.label, self.description, self.size, *self.typical]


class Point(NamedTuple):
    """A `text` of a `group`, at `x` and `y` from 0 to 1."""

    x: float
    y: float
    group: int
    text: str


def is_map(path: Path) -> bool:
    """Whether `write` wrote the file at `path`."""
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1_000)


def write(path: Path, title: str, groups: list[Group], points: list[Point]) -> None:
    """Write the map of `groups` and `points` to `path`, under the `title`."""
    import jinja2

    template = Path(__file__).with_name("map.html.jinja").read_text("utf-8")
    members: list[list[Point]] = [[] for _ in groups]
    for x, y, group, text in points:
        place = (MARGIN + x * (WIDTH - 2 * MARGIN), MARGIN + y * (HEIGHT - 2 * MARGIN))
        members[group].append(Point(round(place[0], 1), round(place[1], 1), group, text))
    page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        generator=GENERATOR,
        title=title,
        width=WIDTH,
        height=HEIGHT,
        groups=groups,
        members=members,
        captions=_captions(groups, members),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", errors="replace")


def _captions(groups: list[Group], members: list[list[Point]]) -> list[Point]:
    """Each group's name amid its points, unless it would cover that of a larger group."""
    captions: list[Point] = []
    for number, (group, own) in enumerate(zip(groups, members, strict=True)):
        if not own:
            continue
        half = len(group.label) * LETTER_WIDTH / 2
        x = min(max(median(point.x for point in own), half), WIDTH - half)
        y = median(point.y for point in own)
        if all(
            abs(y - other.y) > LINE_HEIGHT
            or abs(x - other.x) > half + len(other.text) * LETTER_WIDTH / 2
            for other in captions
        ):
            captions.append(Point(round(x), round(y), number, group.label))
    return captions
