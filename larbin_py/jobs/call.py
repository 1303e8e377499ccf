"""How a job was called. The folder records it, so that a call can resume and `retry` can run it."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from larbin_py.conf import parser
from larbin_py.conf.settings import KEYS, Settings
from larbin_py.conf.tokens import Tokens
from larbin_py.errors import as_bad_settings
from larbin_py.web.urls import without_login

_URL_KEYS = ("proxy", "cluster", "start_urls")  # their values may hold credentials


@dataclass
class Call:
    job: str
    arguments: list[str] = field(
        default_factory=list
    )  # what it works on; two calls with the same are one job
    options: dict[str, Any] = field(default_factory=dict)  # its own flags, where no key stands for them
    conf: str | None = None
    pieces: list[str] = field(default_factory=list)  # conf text from -s, -d and flags
    directory: str = field(default_factory=os.getcwd)
    withheld: list[str] = field(default_factory=list)  # keys that held secrets, and so were not recorded
    first_node: bool = True  # of those on one machine, only the first reads the conf's input

    @as_bad_settings()
    def settings(self, *, ending: bool = False) -> Settings:
        """`ending` makes even a daemon end when it has nothing left."""
        pieces = [*self.pieces, *["exitAtEnd highLevelWebServer no"] * ending]
        settings = parser.load(self.job, Path(self.conf) if self.conf else None, pieces)
        if not self.first_node:
            settings.input_files, settings.input_dir, settings.input_port = [], None, 0
        return settings

    def replace_keys(self, pieces: Sequence[str]) -> None:
        """Later conf text takes the place of what was given for the same keys."""
        for piece in pieces:
            self.withheld = [name for name in self.withheld if name not in _key_names(_parsed(piece))]
        keys = {key for piece in pieces for key in _parsed(piece)}
        self.pieces = [old for old in self.pieces if not _parsed(old).keys() <= keys] + list(pieces)

    def is_same_job(self, other: Call) -> bool:
        return self.job == other.job and list(map(_public, self.arguments)) == other.arguments

    def record(self) -> dict[str, Any]:
        pieces, withheld = [], set(self.withheld)
        for piece in self.pieces:
            secret = _secret_keys(piece)
            withheld.update(secret)
            pieces += [] if secret else [piece]
        arguments = list(map(_public, self.arguments))
        if arguments != self.arguments:
            withheld.add("basicAuth")
        return asdict(self) | {"arguments": arguments, "pieces": pieces, "withheld": sorted(withheld)}

    def in_its_directory(self) -> contextlib.AbstractContextManager[object]:
        """Its paths are relative to where it was made."""
        return contextlib.chdir(self.directory) if os.path.isdir(self.directory) else contextlib.nullcontext()


def _parsed(piece: str) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    parser.parse(Tokens(piece, "-s", numbered=False), chosen)
    return chosen


def _key_names(chosen: dict[str, Any]) -> list[str]:
    return [KEYS[attribute].name for attribute in chosen]


def _secret_keys(piece: str) -> list[str]:
    """All the keys in a piece of conf text, if any of them has a secret written into it."""
    chosen = _parsed(piece)
    secrets = [
        *(header.value for header in chosen.get("headers", ())),
        *filter(None, [chosen.get("room_login")]),
        *(login.credentials for login in chosen.get("logins", ())),
    ]
    in_url = "@" in piece and any(key in chosen for key in _URL_KEYS)
    written = in_url or any(secret in piece for secret in secrets) or "password=" in piece
    return _key_names(chosen) if written else []


def _public(argument: str) -> str:
    """A URL, or NAME=URL, less its credentials."""
    name, url = split_name(argument)
    return f"{name}={without_login(url)}" if name else without_login(url)


def split_name(argument: str) -> tuple[str, str]:
    """NAME=URL in two. The name is "" for a plain URL, which may well hold an equals sign."""
    name, _, url = argument.partition("=")
    return (name, url) if "://" in url and not {":", "?"} & set(name) else ("", argument)
