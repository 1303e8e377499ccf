"""The DevTools pipe: messages of JSON, each ended by a NUL."""

import itertools
import json
import socket
from collections import deque
from collections.abc import Callable
from typing import Any

from larbin_py.net.poller import READ, WRITE, Poller

Json = dict[str, Any]
# A larger message would hold up the loop, and is dropped. A page can make one, as with a huge request.
MAX_MESSAGE = 40_000_000
_READ_SIZE, _MAX_UNSENT = 256 * 1024, 16_000_000


class DevTools:
    def __init__(
        self,
        poller: Poller,
        sock: socket.socket,
        on_event: Callable[[str, Json, str], None],
        on_close: Callable[[], None],
    ) -> None:
        """`on_event` is given the method, its parameters and the session."""
        self._poller, self._socket, self._on_event, self._on_close = poller, sock, on_event, on_close
        self._ids = itertools.count(1)
        self._awaited: dict[int, tuple[str, Callable[[Json], object]]] = {}
        self._received = bytearray()
        self._is_dropping = self._is_closed = False
        self._unsent: deque[memoryview] = deque()
        sock.setblocking(False)
        poller.watch(sock.fileno(), READ, self._on_ready)

    @property
    def is_behind(self) -> bool:
        return sum(map(len, self._unsent)) > _MAX_UNSENT

    def call(
        self,
        method: str,
        params: Json | None = None,
        session: str = "",
        then: Callable[[Json], object] | None = None,
    ) -> None:
        """`then` is given the result, which is empty if the command failed."""
        message = {"id": (id := next(self._ids)), "method": method, "params": params or {}}
        if session:
            message["sessionId"] = session
        if then:
            self._awaited[id] = session, then
        self._unsent.append(memoryview(json.dumps(message).encode() + b"\0"))
        if len(self._unsent) == 1:
            self._write()

    def forget(self, session: str) -> None:
        """It has ended, so its commands will get no answer."""
        self._awaited = {id: awaited for id, awaited in self._awaited.items() if awaited[0] != session}

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._poller.watch(self._socket.fileno(), 0, self._on_ready)

    def _on_ready(self, events: int) -> None:
        if events & WRITE:
            self._write()
        if events & READ and not self._is_closed:
            self._read()

    def _write(self) -> None:
        if self._is_closed:
            return
        try:
            while self._unsent:
                self._unsent[0] = self._unsent[0][self._socket.send(self._unsent[0]) :]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            pass
        except OSError:  # Reading will show that it has gone.
            self._unsent.clear()
        self._poller.watch(self._socket.fileno(), READ | WRITE if self._unsent else READ, self._on_ready)

    def _read(self) -> None:
        try:
            data = self._socket.recv(_READ_SIZE)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            self._on_close()
            return
        *ends, rest = data.split(b"\0")
        if ends:
            ends[:1] = [] if self._is_dropping else [bytes(self._received) + ends[0]]
            self._received, self._is_dropping = bytearray(), False
        self._received += rest
        if len(self._received) > MAX_MESSAGE:
            self._received, self._is_dropping = bytearray(), True
        for message in ends:
            if not self._is_closed:
                self._deliver(json.loads(message.decode(errors="replace")))

    def _deliver(self, message: Json) -> None:
        if "method" in message:
            self._on_event(message["method"], message.get("params", {}), message.get("sessionId", ""))
        elif awaited := self._awaited.pop(message.get("id", 0), None):
            _, then = awaited
            then(message.get("result", {}))
