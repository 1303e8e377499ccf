"""Values out of JSON whose shape changes without notice, made fit for SQLite."""

import json
from typing import Any, NoReturn


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_decode = json.JSONDecoder(parse_constant=_refuse).decode


def json_object(source: str) -> dict[str, Any] | None:
    try:
        value = _decode(source)
    except ValueError, RecursionError:
        return None
    return value if type(value) is dict else None


def at(value: Any, *path: str | int) -> Any:
    """What lies at the end of a path of keys and indexes, or None."""
    try:
        for step in path:
            value = value[step]
    except LookupError, TypeError:
        return None
    return value


def number(value: object) -> int | None:
    """Ids and counts come as numbers or as strings."""
    if type(value) is str and len(value) < 20 and value.isdecimal():
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**63 else None


def text(value: object) -> str | None:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot hold."""
    return value.encode(errors="replace").decode() if type(value) is str else None


def name(value: object) -> str | None:
    """A short text that is kept in memory and shown."""
    return text(value[:200]) if type(value) is str else None
