"""HTTP over streams: connections, their deadlines, and the pool that keeps them alive."""

from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from larbin_py.net.dialer import Dialer, Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.http import HttpReader
from larbin_py.net.meter import READ_SIZE
from larbin_py.net.poller import Poller
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome

IDLE_SECONDS = 10
BULK_READ_SIZE = 512 * 1024
WITHDRAWN = Failure("earlyStop", "it is no longer ours to fetch")
NOT_ACCEPTED = Failure("noConnection", "it was slow to accept a connection")
_NO_READER = HttpReader()  # between exchanges; it is never fed


class Limits(NamedTuple):
    sockets: int
    connect_timeout: float
    read_timeout: float
    min_speed: int
    total_timeout: float  # this and the sizes: 0 is no limit
    max_head: int
    max_body: int


class Exchange(Protocol):
    """One request, and who wants its reply. Exactly one of `on_reply` and `on_failure` is called."""

    request: bytes

    def on_head(self, reply: Reply) -> None: ...

    def on_reply(self, reply: Reply, connection: Connection) -> None:
        """The reply is whole, or marked as truncated."""

    def on_failure(self, failure: Failure, connection: Connection) -> None: ...


class Connection:
    def __init__(self, pool: Pool, endpoint: Endpoint) -> None:
        self._pool, self._poller, self.endpoint = pool, pool.poller, endpoint
        self._reader = _NO_READER
        self._exchange: Exchange | None = None
        self._ended = False
        self.requests = 0
        self.received = 0  # for the present request, as are the rest
        self.latency = 0.0
        self.started = self._deadline = self._accept_by = 0.0
        self._received_by_last_check = 0
        self.stream = pool.dialer.dial(endpoint, self, http=True)

    @property
    def stale(self) -> bool:
        """The server dropped a kept connection just as we used it, which says nothing about the URL."""
        return self.requests > 1 and not self.received

    def start(self, exchange: Exchange, accept_timeout: float) -> None:
        self._exchange = exchange
        if self.stream.stage == "open":
            self.on_open()
        else:
            self._deadline = self._poller.now + self._pool.limits.connect_timeout
            self._accept_by = accept_timeout and self._poller.now + accept_timeout

    def on_open(self) -> None:
        assert self._exchange
        if self._withdrawn():
            return
        self.requests += 1
        self.stream.read_size = READ_SIZE
        self.received = self._received_by_last_check = 0
        self.started = self._poller.now
        limits = self._pool.limits
        self._deadline = self.started + limits.read_timeout
        self._reader = HttpReader(limits.max_head, limits.max_body, self._pool.spool, self._exchange.on_head)
        self.stream.send(self._exchange.request)

    def on_data(self, data: bytes) -> None:
        if self._exchange is None:  # nothing was asked, so the stream is out of step
            self._pool.close(self)
            return
        if not self.received and data:
            self.latency = self._poller.caught_up - self.started
            self._deadline = self._poller.now + self._pool.limits.read_timeout
        self.received += len(data)
        try:
            done = self._reader.feed(data)
        except Failure as failure:
            self._fail(failure)
            return
        if done:
            self._deliver()
        elif self.received > READ_SIZE and (reply := self._reader.reply) and not reply.chunks:
            self.stream.read_size = BULK_READ_SIZE  # not for chunks, of which a read may hold thousands

    def on_close(self, failure: Failure | None) -> None:
        self._ended = True
        if failure and self._exchange:
            self._cut_short("disconnect", failure)
        else:
            self.on_data(b"")

    def check_deadline(self, elapsed: float) -> None:
        limits, now = self._pool.limits, self._poller.caught_up
        if self._withdrawn():
            return
        if self.stream.held:  # by our own bandwidth limit
            self.started += elapsed
            self._deadline = max(self._deadline, now + limits.read_timeout)
        elif self.stream.stage != "open":
            if now > self._deadline:
                outcome: Outcome = "noConnection" if self.stream.stage == "connect" else "timeout"
                self._fail(Failure(outcome, f"timed out in the {self.stream.stage} stage"))
            elif self.stream.stage == "connect" and 0 < self._accept_by < now:
                self._fail(NOT_ACCEPTED)
        elif limits.total_timeout and now > self.started + limits.total_timeout:
            self._cut_short("time", Failure("timeout", f"no whole head in {limits.total_timeout:g} s"))
        elif now > self._deadline:
            if self.received - self._received_by_last_check <= limits.min_speed * limits.read_timeout:
                self._cut_short("time", Failure("timeout", f"no reply in {limits.read_timeout:g} s"))
            self._received_by_last_check = self.received
            self._deadline = now + limits.read_timeout

    def retire(self) -> None:
        """Close it after the present exchange."""
        self._ended = True

    def abandon(self) -> Reply | None:
        """End the exchange with no callback, and return what it had received."""
        reply = self._reader.reply if self._exchange else None
        self._exchange = None
        self._pool.close(self)
        return reply

    def _withdrawn(self) -> bool:
        if not self._pool.permit or not self._exchange or self._pool.permit(self._exchange):
            return False
        if self._reader.reply:
            self._reader.reply.discard()
        self._fail(WITHDRAWN)
        return True

    def _cut_short(self, why: str, failure: Failure) -> None:
        if self._reader.reply:
            self._reader.reply.truncated = why
            self._deliver()
        else:
            self._fail(failure)

    def _deliver(self) -> None:
        exchange, reply = self._exchange, self._reader.reply
        assert exchange and reply
        reusable, self._exchange, self._reader = self._reader.reusable, None, _NO_READER
        if reusable and not self._ended:
            self._pool.keep(self)
        else:
            self._pool.close(self)
        exchange.on_reply(reply, self)

    def _fail(self, failure: Failure) -> None:
        exchange = self._exchange
        assert exchange
        self._exchange = None
        self._pool.close(self)
        exchange.on_failure(failure, self)


class Pool:
    def __init__(self, poller: Poller, dialer: Dialer, limits: Limits, spool: Path | None) -> None:
        self.poller, self.dialer, self.limits, self.spool = poller, dialer, limits, spool
        self.active: dict[Connection, Exchange] = {}
        self._idle: OrderedDict[Connection, float] = OrderedDict()  # since when, oldest first
        self._idle_by_host: dict[str, list[Connection]] = {}
        self._swept = poller.now
        self.opened = 0
        self.will_return: Callable[[str], bool] = lambda host: True  # whether to keep its TLS session
        # Asked just before each request goes out, and then at each sweep.
        self.permit: Callable[[Exchange], bool] | None = None

    @property
    def idle(self) -> int:
        return len(self._idle)

    def reconfigure(self, dialer: Dialer, limits: Limits) -> None:
        """No connection that was made the old way is used again."""
        self.close_idle()
        for connection in self.active:
            connection.retire()
        self.dialer, self.limits = dialer, limits

    def kept_for(self, host: str) -> list[Connection]:
        return self._idle_by_host.get(host) or []

    def send(self, endpoint: Endpoint, exchange: Exchange, accept_timeout: float = 0) -> None:
        """Start an exchange. Raises Failure, with no callback, if no connection can be begun.

        Given `accept_timeout`, it fails with NOT_ACCEPTED if TCP's own handshake takes longer.
        """
        for connection in self._idle_by_host.get(endpoint.host, ()):
            if connection.endpoint == endpoint:
                self._forget_idle(connection)
                break
        else:
            # One to the host's other port or address goes first, so that its sockets stay within bounds.
            if kept := self.kept_for(endpoint.host):
                self.close(kept[0])
            while self._idle and len(self.active) + len(self._idle) >= self.limits.sockets:
                self.close(next(iter(self._idle)))
            connection = Connection(self, endpoint)
            self.opened += 1
        self.active[connection] = exchange
        connection.start(exchange, accept_timeout)

    def keep(self, connection: Connection) -> None:
        del self.active[connection]
        self._idle[connection] = self.poller.now
        self._idle_by_host.setdefault(connection.endpoint.host, []).append(connection)

    def close(self, connection: Connection) -> None:
        if connection in self._idle:
            self._forget_idle(connection)
        elif self.active.pop(connection, None) is None:
            return
        if self.will_return(connection.endpoint.host):
            connection.stream.keep_session()
        connection.stream.close()

    def close_idle(self, host: str | None = None) -> None:
        for connection in list(self._idle if host is None else self.kept_for(host)):
            self.close(connection)

    def sweep(self) -> None:
        """Enforce deadlines. Call it a few times a second."""
        now = self.poller.now
        elapsed, self._swept = now - self._swept, now
        for connection in list(self.active):
            if connection in self.active:
                connection.check_deadline(elapsed)
        for _ in range(200):
            if not self._idle or next(iter(self._idle.values())) > now - IDLE_SECONDS:
                break
            self.close(next(iter(self._idle)))

    def abandon_all(self) -> list[tuple[Exchange, Reply | None]]:
        """Close every connection with no callback; return the exchanges that were under way."""
        will_return, self.will_return = self.will_return, lambda host: False
        self.close_idle()
        abandoned = [(exchange, connection.abandon()) for connection, exchange in list(self.active.items())]
        self.will_return = will_return
        return abandoned

    def _forget_idle(self, connection: Connection) -> None:
        del self._idle[connection]
        kept = self._idle_by_host[connection.endpoint.host]
        kept.remove(connection)
        if not kept:
            del self._idle_by_host[connection.endpoint.host]
