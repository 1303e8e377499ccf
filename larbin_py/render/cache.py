"""What the browser has asked for, kept for the next page that needs it."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path

from larbin_py.fetcher.messages import Response
from larbin_py.net.body import Body
from larbin_py.net.failure import Failure
from larbin_py.net.http import read_stored
from larbin_py.net.reply import Reply
from larbin_py.outputs.warc_records import stored_head

_MAX_LOADS, _MAX_BYTES = 5000, 500_000_000
_KEPT_IN_MEMORY = 8192


class Load:
    """One request, and what came of it. Pages that ask for the same share it."""

    def __init__(self, url: str, now: float) -> None:
        self.url, self.began = url, now
        self.is_sent = False  # or else it waits for its turn
        self.ended = 0.0  # when its reply came
        self.is_done = False
        self.failure: Failure | None = None
        self.status = self.size = 0
        self._response: Response | None = None
        self._message = Body()
        self._listeners: list[Callable[[], object]] = []

    def when_done(self, action: Callable[[], object]) -> None:
        if self.is_done:
            action()
        else:
            self._listeners.append(action)

    def succeed(self, response: Response, spool: Path | None, now: float) -> None:
        self.ended = now
        reply, self._message = response.reply, Body(spool)
        self._message.append(stored_head(reply))
        for piece in reply.body.pieces():
            self._message.append(piece)
        if self._message.size > _KEPT_IN_MEMORY:
            self._message.flush()
            weakref.finalize(self, self._message.discard)
        self.status, self.size = reply.status, self._message.size
        self._response = replace(response, reply=Reply(reply.status, [], b"", Body(), 0))
        self._finish()

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self._finish()

    def _finish(self) -> None:
        self.is_done, listeners, self._listeners = True, self._listeners, []
        for action in listeners:
            action()

    def response(self) -> Response:
        """A new copy each time."""
        assert self._response
        return replace(self._response, reply=read_stored(self._message.whole()))


class Cache:
    def __init__(self) -> None:
        self._loads: OrderedDict[Hashable, Load] = OrderedDict()
        self._sizes: dict[Hashable, int] = {}
        self._size = 0

    def get(self, key: Hashable, since: float) -> Load | None:
        """One that is under way, or else ended no earlier than `since`."""
        load = self._loads.get(key)
        if not load or (load.is_done and load.ended < since):
            return None
        self._loads.move_to_end(key)
        return load

    def put(self, key: Hashable, load: Load) -> None:
        """Once more when it is done, so that its size counts."""
        self.drop(key)
        self._loads[key], self._sizes[key] = load, load.size
        self._size += load.size
        while len(self._loads) > _MAX_LOADS or self._size > _MAX_BYTES:
            self.drop(next(iter(self._loads)))

    def drop(self, key: Hashable) -> None:
        self._loads.pop(key, None)
        self._size -= self._sizes.pop(key, 0)
