"""From conf text to Settings."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
lazy from difflib import get_close_matches

from larbin_py.conf.settings import KEYS, Settings
from larbin_py.conf.tokens import Tokens
from larbin_py.conf.user_file import read_user_file
from larbin_py.errors import UsageError
from larbin_py.web.urls import without_login

_ATTRIBUTES = {key.name.lower(): attribute for attribute, key in KEYS.items()}


def load(job: str, file: Path | None = None, pieces: Iterable[str] = ()) -> Settings:
    """The settings in a file, with those in `pieces` of conf text replacing the file's."""
    chosen: dict[str, Any] = {}
    if file:
        parse(Tokens(read_user_file(file, 16, "so put its URLs in an inputFile"), str(file)), chosen)
    replacing: dict[str, Any] = {}
    for piece in pieces:
        parse(Tokens(piece, "-s", numbered=False), replacing)
    return Settings(job, chosen | replacing)


def parse(tokens: Tokens, chosen: dict[str, Any]) -> None:
    while tokens:
        try:
            name = tokens.take_key()
        except ValueError as error:
            raise UsageError(f"{tokens.place()}: {error}") from None
        attribute = _ATTRIBUTES.get(name.lower())
        if attribute is None:
            name = without_login(name)[:60]
            raise UsageError(f"{tokens.place()}: unknown key '{name}'; the nearest is '{_nearest(name)}'")
        key, line = KEYS[attribute], tokens.line
        try:
            value = key.read(tokens)
        except ValueError as error:
            place = tokens.place(tokens.line if tokens and key.shape == "list" else line)
            raise UsageError(f"{place}: {key.name}: {error}") from None
        if key.shape == "single":
            chosen[attribute] = value
        else:
            chosen.setdefault(attribute, []).extend(value)


def quote(value: object) -> str:
    """A value as one word of conf text."""
    if '"' in (text := str(value)):
        raise UsageError(f"a setting cannot hold a double quote: {text}")
    return f'"{text}"'


def _nearest(name: str) -> str:
    return KEYS[_ATTRIBUTES[get_close_matches(name.lower(), _ATTRIBUTES, 1, 0)[0]]].name
