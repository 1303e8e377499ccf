"""DNS in the loop, on c-ares: the hosts file first, then the name servers."""

import os
import socket
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

lazy import pycares

from larbin_py.net.poller import READ, WRITE, Poller, Timer

MIN_TTL, MAX_TTL = 2, 6 * 3600
# c-ares caches every answer with no bound, so a channel is replaced after this many names.
NAMES_PER_CHANNEL = 10_000
QUERIES_A_NAME = 2
# c-ares cuts its timeout to 250 ms for a server that is usually quick, and doubles it with each try.
# An answer counts only during its own try, and the fifth lasts 2 to 4 seconds.
_FIRST_TIMEOUT, _TRIES = 0.25, 5
_NO_SORT = 1 << 7  # ARES_AI_NOSORT: its sorting opens a socket for each address


class Answer(NamedTuple):
    addresses: list[str]  # IPv4 first
    ttl: float = 0
    error: str = ""
    final: bool = True  # False if no server said yes or no, so that asking again may help


def is_address(host: str) -> bool:
    """For a host in a URL's normal form, where only an IPv4 address ends in a number."""
    return ":" in host or host.rpartition(".")[2].isdigit()


def _resolv_conf_version() -> tuple[int, int, int] | None:
    try:
        status = os.stat("/etc/resolv.conf")
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Resolver:
    def __init__(self, poller: Poller, servers: Sequence[str] = (), source: str = "") -> None:
        self._poller = poller
        self._channels: list[_Channel] = []
        self._waiting: dict[str, list[Callable[[Answer], None]]] = {}
        self._conf_version = _resolv_conf_version()
        self.answered = self.failed = 0
        self.configure(servers, source)

    def configure(self, servers: Sequence[str], source: str) -> None:
        self._servers, self._source = servers, source
        self.renew()

    def renew(self) -> None:
        """Give the next name new sockets, an empty cache and the system's name servers as they are then."""
        self._names_left = 0

    @property
    def in_flight(self) -> int:
        """Queries: each name takes two, for IPv4 and IPv6."""
        return QUERIES_A_NAME * len(self._waiting)

    def resolve(self, name: str, done: Callable[[Answer], None]) -> None:
        """Call `done` in a later turn. Callers of one name share a query."""
        if name in self._waiting:
            self._waiting[name].append(done)
            return
        self._waiting[name] = [done]
        if is_address(name):
            self._deliver_later(name, Answer([name], MAX_TTL))
            return
        if not self._servers and (version := _resolv_conf_version()) != self._conf_version:
            self._conf_version = version
            self.renew()
        if not self._names_left:
            self._names_left = NAMES_PER_CHANNEL
            for channel in self._channels:
                channel.close_if_idle()
            self._channels = [channel for channel in self._channels if not channel.closed]
            self._channels.append(_Channel(self._poller, self._servers, self._source))
        self._names_left -= 1
        self._channels[-1].ask(name, partial(self._deliver_later, name))

    def _deliver_later(self, name: str, answer: Answer) -> None:
        # Never from inside c-ares, which would swallow an exception.
        self._poller.after(0, partial(self._deliver, name, answer))

    def _deliver(self, name: str, answer: Answer) -> None:
        self.answered += answer.final
        self.failed += not answer.final
        for done in self._waiting.pop(name, ()):
            done(answer)

    def close(self) -> None:
        self._waiting.clear()
        for channel in self._channels:
            channel.close()


def _answer_from(result: Any) -> Answer:
    found = dict.fromkeys(node.addr[0].decode() for node in result.nodes)
    addresses = sorted(found, key=lambda address: ":" in address)[:8]
    if ":" in addresses[0]:  # the IPv4 query may have failed, so it is soon asked again
        return Answer(addresses, MIN_TTL)
    ttl = min(record.ttl for record in (*result.nodes, *result.cnames))
    return Answer(addresses, min(max(ttl, MIN_TTL), MAX_TTL))


class _Channel:
    def __init__(self, poller: Poller, servers: Sequence[str], source: str) -> None:
        self._poller = poller
        self._sockets: set[int] = set()
        self._timer: Timer | None = None
        self._pending = 0
        self.closed = False
        self._ares = pycares.Channel(
            # A name from the web must not be completed into one of the local network's.
            flags=pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_NOALIASES | pycares.ARES_FLAG_STAYOPEN,
            timeout=_FIRST_TIMEOUT,
            tries=_TRIES,
            servers=servers or None,
            sock_state_cb=self._on_socket,
            socket_receive_buffer_size=1 << 20,
            local_ip=source or None,
        )

    def ask(
        self, name: str, done: Callable[[Answer], None], family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> None:
        self._pending += 1
        callback = partial(self._on_answer, name, done, family)
        self._ares.getaddrinfo(
            name, None, family=family, type=socket.SOCK_STREAM, flags=_NO_SORT, callback=callback
        )
        self._timer = self._timer or self._poller.after(0.25, self._on_timer)

    def _on_answer(
        self, name: str, done: Callable[[Answer], None], family: int, result: Any, code: int | None
    ) -> None:
        self._pending -= 1
        if self.closed:
            return
        errors = pycares.errno
        if code is None and result.nodes:
            done(_answer_from(result))
        elif code not in (None, errors.ARES_ENOTFOUND, errors.ARES_ENODATA, errors.ARES_EBADNAME):
            done(Answer([], error=str(errors.strerror(code)).lower(), final=False))
        elif family == socket.AF_UNSPEC:
            # This is the status of whichever query ended last, and the other may have failed.
            # So each is asked alone. What a server really denied comes from the cache.
            self.ask(name, done, socket.AF_INET)
        elif family == socket.AF_INET and code != errors.ARES_ENOTFOUND:
            self.ask(name, done, socket.AF_INET6)
        else:
            done(Answer([], error="no such host name"))

    def _on_socket(self, descriptor: int, readable: bool, writable: bool) -> None:
        if not self.closed:
            events = READ * readable | WRITE * writable
            (self._sockets.add if events else self._sockets.discard)(descriptor)
            self._poller.watch(descriptor, events, partial(self._on_ready, descriptor), urgent=True)

    def _on_ready(self, descriptor: int, events: int) -> None:
        if descriptor in self._sockets:
            self._ares.process_fd(descriptor if events & READ else -1, descriptor if events & WRITE else -1)

    def _on_timer(self) -> None:
        self._timer = None
        if self._pending and not self.closed:
            for descriptor in list(self._sockets):  # an answer that we have yet to read is not late
                self._on_ready(descriptor, READ)
            self._ares.process_fd(-1, -1)
            self._timer = self._poller.after(0.25, self._on_timer)

    def close_if_idle(self) -> None:
        if not self._pending:
            self.close()

    def close(self) -> None:
        if not self.closed:
            for descriptor in list(self._sockets):
                self._on_socket(descriptor, False, False)
            self.closed = True
            self._ares.cancel()
            self._ares.close()
