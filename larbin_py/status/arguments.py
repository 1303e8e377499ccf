"""Reads the arguments of a view, which come as text."""

from collections.abc import Collection, Mapping

from larbin_py.errors import UsageError


def choice(arguments: Mapping[str, str], name: str, choices: Collection[str]) -> str:
    """The first choice is the default."""
    if (chosen := arguments.get(name, next(iter(choices)))) not in choices:
        raise UsageError(f"`{name}` is one of {', '.join(choices)}")
    return chosen


def is_descending(arguments: Mapping[str, str]) -> bool:
    return choice(arguments, "order", ("desc", "asc")) == "desc"


def whole_number(arguments: Mapping[str, str], name: str, default: int, within: range) -> int:
    text = arguments.get(name, str(default))
    if not text.isdecimal() or len(text) > 9 or int(text) not in within:
        raise UsageError(f"`{name}` is a whole number from {within[0]:,} to {within[-1]:,}")
    return int(text)


def offset_in(arguments: Mapping[str, str]) -> int:
    return whole_number(arguments, "offset", 0, range(1_000_000_000))
