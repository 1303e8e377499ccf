"""How a row of the settings table is declared."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

from larbin_py.conf import values
from larbin_py.conf.tokens import Tokens


class Key(NamedTuple):
    name: str
    form: str  # its values, as the manual writes them
    read: Callable[[Tokens], Any]
    default: Any
    meaning: str
    shape: str = "single"  # "repeated" and "list" keys add up; a "single" one takes its last value


# Each returns a Key but is typed as its value, so that Settings reads as a class of plain attributes.


def compound[T](name: str, form: str, read: Callable[[Tokens], T], default: T, meaning: str) -> T:
    return cast(T, Key(name, form, read, default, meaning))


def single[T](name: str, form: str, convert: Callable[[str], T], default: T, meaning: str) -> T:
    return compound(name, form, each(convert), default, meaning)


def flag(name: str, default: bool, meaning: str) -> bool:
    return compound(name, "", values.flag, default, meaning)


def repeated[T](name: str, form: str, read: Callable[[Tokens], T], meaning: str) -> list[T]:
    return cast(list[T], Key(name, form, lambda tokens: [read(tokens)], [], meaning, "repeated"))


def each[T](convert: Callable[[str], T]) -> Callable[[Tokens], T]:
    return lambda tokens: convert(tokens.take())


def listed[T](name: str, form: str, convert: Callable[[str], T], meaning: str) -> list[T]:
    def read(tokens: Tokens) -> list[T]:
        items: list[T] = []
        while tokens.peek().lower() != "end":
            if not tokens:
                raise ValueError("the list has no `end`")
            items += [convert(word) for word in tokens.take().replace(";", ",").split(",") if word]
        tokens.take()
        return items

    return cast(list[T], Key(name, f"{form}... end", read, [], meaning, "list"))
