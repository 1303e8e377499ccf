"""Runs the service's calls: one at a time, one paced HTTP request after another."""

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.net.body import Body
from larbin_py.net.client import Connection, Pool
from larbin_py.net.codings import ACCEPT_ENCODING, DecodedTooBig
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.http import encode_request
from larbin_py.net.reply import Reply
from larbin_py.rooms.pacing import REFUSING_STATUSES, Gate, Pacer, Pause
from larbin_py.rooms.routes import Routes
from larbin_py.rooms.terms import ApiCall, Distrusted, Refused, Request, ServiceError
from larbin_py.web.urls import host_of, origin_of, port_of, target_of

_MAX_BODY = 2_000_000


@dataclass
class QueuedCall:
    steps: ApiCall[Any]
    done: Callable[[Any], None]
    failed: Callable[[ServiceError], None]
    own_pause: Pause | None
    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True


class Caller:
    def __init__(self, pool: Pool, routes: Routes, gate: Gate, settings: Callable[[], Settings]) -> None:
        self._pool, self._routes, self._gate, self._settings = pool, routes, gate, settings
        self._pacer = Pacer(pool.poller, gate, lambda: settings().room_request_wait)
        self._calls: deque[QueuedCall] = deque()
        self._extras: deque[QueuedCall] = deque()
        self._busy = False

    def run[T](
        self,
        steps: ApiCall[T],
        done: Callable[[T], None],
        failed: Callable[[ServiceError], None],
        *,
        own_pause: Pause | None = None,
        extra: bool = False,
    ) -> QueuedCall:
        """One of the two is called in a later turn, unless the call is cancelled first.

        With its `own_pause`, a call that the service distrusts holds up only those that share that pause.
        An `extra` one waits until there are no others, so that it never makes a room's gap longer.
        """
        call = QueuedCall(steps, done, failed, own_pause)
        self._enqueue(call, self._extras if extra else self._calls)
        return call

    def _enqueue(self, call: QueuedCall, queue: deque[QueuedCall]) -> None:
        queue.append(call)
        self._take_next()

    def _take_next(self) -> None:
        while (queue := self._calls or self._extras) and not self._busy:
            if (call := queue.popleft()).cancelled:
                continue
            if call.own_pause and (wait := call.own_pause.seconds_left):
                self._pool.poller.after(wait, partial(self._enqueue, call, queue))
            else:
                self._busy = True
                self._pool.poller.after(0, partial(self._advance, call, None))

    def _advance(self, call: QueuedCall, result: bytes | ServiceError | None) -> None:
        """`result` is that of its last request."""
        try:
            if isinstance(result, ServiceError):
                raise result
            request = next(call.steps) if result is None else call.steps.send(result)
        except StopIteration as end:
            self._finish(call, partial(call.done, end.value))
        except ServiceError as error:
            if isinstance(error, Distrusted) and call.own_pause:
                call.own_pause.begin(error)
            elif isinstance(error, Refused):
                self._gate.pause.begin(error)
            self._finish(call, partial(call.failed, error))
        else:
            self._pacer.ask(partial(self._send, call, request))

    def _send(self, call: QueuedCall, request: Request) -> None:
        def answered(result: bytes | ServiceError) -> None:
            self._pacer.rest()
            self._advance(call, result)

        if call.cancelled:
            self._finish(call, lambda: None)
        else:
            _Exchange(self._pool, self._routes, request, answered).start(self._settings().connect_timeout)

    def _finish(self, call: QueuedCall, report: Callable[[], None]) -> None:
        self._busy = False
        if not call.cancelled:
            report()
        self._take_next()


class _Exchange:
    """One GET. Redirects are not followed, so its cookies go nowhere else."""

    request: bytes

    def __init__(
        self, pool: Pool, routes: Routes, asked: Request, done: Callable[[bytes | ServiceError], None]
    ) -> None:
        self._pool, self._routes, self._asked = pool, routes, asked
        self._done: Callable[[bytes | ServiceError], None] | None = done
        self._host = host_of(asked.url)

    def start(self, seconds: float) -> None:
        # Our own deadline, since all calls wait for this one and the engine may drop it without a word.
        self._deadline = self._pool.poller.after(seconds, partial(self._give_up, seconds))
        url = self._asked.url
        self._routes.find(self._host, port_of(url), url.startswith("https"), self._send)

    def _send(self, endpoint: Endpoint | str) -> None:
        if isinstance(endpoint, str):
            self._end(ServiceError(endpoint))
            return
        if not self._done:
            return
        (url, headers), dialer = self._asked, self._pool.dialer
        target, host = target_of(url), origin_of(url).partition("//")[2]
        headers = [(b"Host", host.encode()), (b"Accept-Encoding", ACCEPT_ENCODING), *headers]
        if dialer.proxy and dialer.forwards(endpoint.secure):
            target, headers = url, headers + dialer.proxy.headers()
        self.request = encode_request(target, headers)
        try:
            self._pool.send(endpoint, self)
        except Failure as failure:
            self._unreachable(failure.detail)

    def on_head(self, reply: Reply) -> None:
        reply.limit, reply.body = _MAX_BODY, Body()  # in memory, so that a full disk is not in its way

    def on_reply(self, reply: Reply, connection: Connection) -> None:
        result = self._content(reply)
        reply.discard()
        self._end(result)

    def _content(self, reply: Reply) -> bytes | ServiceError:
        if reply.status in REFUSING_STATUSES:
            return Refused(f"HTTP {reply.status}", reply.header(b"retry-after"))
        if reply.status != 200:
            return ServiceError(f"{self._host} answered HTTP {reply.status}")
        with contextlib.suppress(DecodedTooBig):
            if not reply.truncated:
                return b"".join(reply.decoded(_MAX_BODY))
        return ServiceError(f"the reply of {self._host} is cut short or too big")

    def on_failure(self, failure: Failure, connection: Connection) -> None:
        if connection.stale:
            self._send(connection.endpoint)
        else:
            self._unreachable(failure.detail)

    def _give_up(self, seconds: float) -> None:
        for connection, exchange in list(self._pool.active.items()):
            if exchange is self and (reply := connection.abandon()):
                reply.discard()
        self._unreachable(f"no reply in {seconds:g} s")

    def _unreachable(self, why: str) -> None:
        self._routes.unreachable(self._host)
        self._end(ServiceError(f"{self._host}: {why}"))

    def _end(self, result: bytes | ServiceError) -> None:
        done, self._done = self._done, None
        if done:
            self._deadline.cancel()
            done(result)
