"""Runs the service's errands: one at a time, one paced HTTP request after another."""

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
from larbin_py.rooms.terms import Distrusted, Errand, Refused, Request, T, Trouble
from larbin_py.web.urls import host_of, origin_of, port_of, target_of

_MAX_BODY = 2_000_000


@dataclass
class Order:
    errand: Errand[Any]
    done: Callable[[Any], None]
    failed: Callable[[Trouble], None]
    own_pause: Pause | None
    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True


class Caller:
    def __init__(self, pool: Pool, routes: Routes, gate: Gate, settings: Callable[[], Settings]) -> None:
        self._pool, self._routes, self._gate, self._settings = pool, routes, gate, settings
        self._pacer = Pacer(pool.poller, gate, lambda: settings().room_request_wait)
        self._orders: deque[Order] = deque()
        self._extras: deque[Order] = deque()
        self._busy = False

    def run(
        self,
        errand: Errand[T],
        done: Callable[[T], None],
        failed: Callable[[Trouble], None],
        *,
        own_pause: Pause | None = None,
        extra: bool = False,
    ) -> Order:
        """One of the two is called in a later turn, unless the order is cancelled first.

        With its `own_pause`, an errand that the service distrusts holds up only those that share that pause.
        An `extra` one waits until there are no others, so that it never makes a room's gap longer.
        """
        order = Order(errand, done, failed, own_pause)
        self._line_up(order, self._extras if extra else self._orders)
        return order

    def _line_up(self, order: Order, line: deque[Order]) -> None:
        line.append(order)
        self._take_next()

    def _take_next(self) -> None:
        while (line := self._orders or self._extras) and not self._busy:
            if (order := line.popleft()).cancelled:
                continue
            if order.own_pause and (wait := order.own_pause.seconds_left):
                self._pool.poller.after(wait, partial(self._line_up, order, line))
            else:
                self._busy = True
                self._pool.poller.after(0, partial(self._advance, order, None))

    def _advance(self, order: Order, result: bytes | Trouble | None) -> None:
        """`result` is that of its last request."""
        try:
            if isinstance(result, Trouble):
                raise result
            request = next(order.errand) if result is None else order.errand.send(result)
        except StopIteration as end:
            self._finish(order, partial(order.done, end.value))
        except Trouble as trouble:
            if isinstance(trouble, Distrusted) and order.own_pause:
                order.own_pause.begin(trouble)
            elif isinstance(trouble, Refused):
                self._gate.pause.begin(trouble)
            self._finish(order, partial(order.failed, trouble))
        else:
            self._pacer.ask(partial(self._send, order, request))

    def _send(self, order: Order, request: Request) -> None:
        def answered(result: bytes | Trouble) -> None:
            self._pacer.rest()
            self._advance(order, result)

        if order.cancelled:
            self._finish(order, lambda: None)
        else:
            _Exchange(self._pool, self._routes, request, answered).start(self._settings().connect_timeout)

    def _finish(self, order: Order, report: Callable[[], None]) -> None:
        self._busy = False
        if not order.cancelled:
            report()
        self._take_next()


class _Exchange:
    """One GET. Redirects are not followed, so its cookies go nowhere else."""

    request: bytes

    def __init__(
        self, pool: Pool, routes: Routes, asked: Request, done: Callable[[bytes | Trouble], None]
    ) -> None:
        self._pool, self._routes, self._asked = pool, routes, asked
        self._done: Callable[[bytes | Trouble], None] | None = done
        self._host = host_of(asked.url)

    def start(self, seconds: float) -> None:
        # Our own deadline, since all errands wait for this one and the engine may drop it without a word.
        self._deadline = self._pool.poller.after(seconds, partial(self._give_up, seconds))
        url = self._asked.url
        self._routes.find(self._host, port_of(url), url.startswith("https"), self._send)

    def _send(self, endpoint: Endpoint | str) -> None:
        if isinstance(endpoint, str):
            self._end(Trouble(endpoint))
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

    def _content(self, reply: Reply) -> bytes | Trouble:
        if reply.status in REFUSING_STATUSES:
            return Refused(f"HTTP {reply.status}", reply.header(b"retry-after"))
        if reply.status != 200:
            return Trouble(f"{self._host} answered HTTP {reply.status}")
        with contextlib.suppress(DecodedTooBig):
            if not reply.truncated:
                return b"".join(reply.decoded(_MAX_BODY))
        return Trouble(f"the reply of {self._host} is cut short or too big")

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
        self._end(Trouble(f"{self._host}: {why}"))

    def _end(self, result: bytes | Trouble) -> None:
        done, self._done = self._done, None
        if done:
            self._deadline.cancel()
            done(result)
