"""Writing users' text in Hydra's override grammar, and reading it back."""

import json
import re
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

MAPPING_RESOLVER = "altitude.mapping"

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WORD = re.compile(r"(?!(?i:true|false|inf|nan)$|\.\d)[A-Za-z_./][\w./-]*", re.ASCII)


def is_plain(text: str) -> bool:
    """Whether Hydra reads `text` as that very string, or as null."""
    return bool(_WORD.fullmatch(text))


def parsed(word: str) -> Override | None:
    """An override as Hydra reads it, or None if it can't."""
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException:
        return None


def quoted(text: str) -> str:
    """`text` in quotes, such that `unquoted` gives it back."""
    return QuotedString(text=text, quote=Quote.single).with_quotes()


def unquoted(text: str) -> str:
    """The inside of a value that is in quotes, and any other value as it is."""
    if re.fullmatch(_QUOTED, text, re.DOTALL) and (override := parsed(f"key={text}")):
        return str(override.value())
    return text


def literal(text: str) -> str:
    """A value that becomes exactly `text`: nothing in it is taken for an interpolation."""
    return quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def mapping(entries: dict[str, Any]) -> str:
    """A value that becomes `entries`. Hydra's own syntax takes only a few characters in a key."""
    return f"${{{MAPPING_RESOLVER}:x{json.dumps(list(entries.items())).encode().hex()}}}"


def spelled(value: Any) -> str:
    """A value that becomes `value`, which may be any that JSON can hold."""
    if isinstance(value, dict):
        return mapping(value) if value else "{}"
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, str):
        return value if is_plain(value) and value.lower() != "null" else literal(value)
    return repr(value) if isinstance(value, float) else json.dumps(value)


def decoded(code: str) -> dict[str, Any]:
    """The entries in the argument of a `mapping`."""
    return dict(json.loads(bytes.fromhex(code.removeprefix("x"))))


def readable(word: str) -> str:
    """`word`, with each `mapping` in it as a user would type it."""

    def typed(match: re.Match[str]) -> str:
        entries = (f"{quoted(str(k))}:{json.dumps(v)}" for k, v in decoded(match[1]).items())
        return f"{{{','.join(entries)}}}"

    return re.sub(rf"\$\{{{MAPPING_RESOLVER}:(\w+)\}}", typed, word)


def items(text: str) -> list[str]:
    """`text`, cut at the commas that aren't within quotes or brackets."""
    pieces, depth = [""], 0
    # A quote opens only at the start of an item: elsewhere it is an apostrophe.
    for token in re.findall(rf"(?:^|(?<=[,\[{{])) *(?:{_QUOTED})|.", text, re.DOTALL):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and depth <= 0:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]
