"""A config's values, as run folders and manifests keep them."""

import re
from collections.abc import Callable
from typing import Any

from framework.core import privacy

_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_SECRET_NAME = re.compile(r"(?:^|[._-])(?:api_?key|key|token|secret|password|authorization)$", re.I)
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=\?)\S*=\S*")
_PATH = re.compile(r"^(?:[/\\~.]|[a-z]:)|[/\\].*(?:[/\\]|\.[a-z]\w{0,9}$)", re.I)
_DIGEST = re.compile(r"(?=\d*[a-f])[0-9a-f]{40,64}")


def is_section(value: Any) -> bool:
    """Whether `value` holds settings by name. A mapping by labels, say, is a single value."""
    return isinstance(value, dict) and all(
        isinstance(key, str) and _NAME.fullmatch(key) for key in value
    )


def flattened(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values by dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in node.items():
        if is_section(value) and value:
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def updated(node: dict[str, Any], values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A copy with other `values` for those of their dotted keys that it has."""
    copy = {}
    for key, value in node.items():
        inner = updated(value, values, f"{prefix}{key}.") if isinstance(value, dict) else value
        copy[key] = values.get(f"{prefix}{key}", inner)
    return copy


def left_to_data(config: dict[str, Any], chosen: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By dotted keys, the `given` and `chosen` value of each setting that was null or auto.

    Args:
        config: The whole config.
        chosen: What the learners passed to `Run.record`.
    """
    flat, found = flattened(config), {}
    for name, value in chosen.items():
        key = name if name.startswith("teacher.") else f"model.{name}"
        if key in flat and flat[key] in (None, "auto"):
            found[key] = {"given": flat[key], "chosen": value}
    return found


def filled(config: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    """A copy in which the settings that were `left_to_data` have their `chosen` values."""
    entries = left_to_data(config, chosen)
    return updated(config, {key: entry["chosen"] for key, entry in entries.items()})


def without_secrets(node: Any) -> Any:
    """A copy for a logger: without passwords, keys, and the credentials and queries of URLs."""
    return _redacted(node, lambda text: _URL_SECRETS.sub("", text) if "://" in text else text)


def shareable(node: Any) -> Any:
    """A copy for a saved model, which travels: also without folders, addresses and long numbers."""

    def redact(text: str) -> str:
        if _DIGEST.fullmatch(text):  # such as a revision, whose digits are no one's number
            return text
        if "://" not in text and _PATH.search(text):  # but not a Hub name, OWNER/MODEL
            text = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        return privacy.mask(text)

    return _redacted(node, redact)


def _redacted(node: Any, redact: Callable[[str], str], name: str = "") -> Any:
    if isinstance(node, dict):
        return {str(key): _redacted(item, redact, str(key)) for key, item in node.items()}
    if isinstance(node, list | tuple):
        return [_redacted(item, redact, name) for item in node]
    if not isinstance(node, str):
        return node
    return "[secret]" if _SECRET_NAME.search(name) else redact(node)
