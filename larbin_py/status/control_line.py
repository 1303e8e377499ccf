"""Both ends of the control socket's connection. It imports little, so that commands start quickly."""

import contextlib
import json
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from larbin_py.errors import LarbinError, UsageError

_MAX_SOCKET_PATH = 100
_TIMEOUT = 600


def _at(path: Path, action: Callable[[str], object]) -> None:
    """A socket's path has to be short, and a crawl folder's need not be."""
    if len(bytes(path)) <= _MAX_SOCKET_PATH:
        action(str(path))
    else:
        with contextlib.chdir(path.parent):
            action(path.name)


def listen(path: Path) -> socket.socket:
    """The caller holds the folder's lock, so a socket that is already there is a dead one."""
    path.unlink(missing_ok=True)
    sock = socket.socket(socket.AF_UNIX)
    _at(path, sock.bind)
    path.chmod(0o600)
    sock.listen()
    return sock


class NotRunning(LarbinError):
    pass


class ControlLine:
    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(_TIMEOUT)
        try:
            _at(path, self._socket.connect)
        except FileNotFoundError, ConnectionRefusedError:
            self._socket.close()
            raise NotRunning(f"no crawl is running in {path.parent.parent}") from None
        self._lines = self._socket.makefile("rb")

    def send(self, action: str, **arguments: object) -> None:
        with contextlib.suppress(ConnectionError):  # the answer will be missing, and say so
            self._socket.sendall(json.dumps({"action": action, **arguments}).encode() + b"\n")

    def answer(self) -> Any:
        try:
            message = json.loads(self._lines.readline())
        except ValueError, ConnectionError:
            raise LarbinError("the crawl ended before it answered") from None
        if "error" in message:
            raise (UsageError if message["exit_status"] == UsageError.exit_status else LarbinError)(
                message["error"]
            )
        return message["result"]

    def ask(self, action: str, **arguments: object) -> Any:
        self.send(action, **arguments)
        return self.answer()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()
