"""Tells our own network or resolver being down from a host being down.

A failure is held against a peer only once something else has answered since. If nothing does by
itself, a peer that should answer is asked.
"""

import errno
import logging
import os
from collections.abc import Callable
from functools import partial

from larbin_py.net.dialer import Dialer, Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.poller import Poller
from larbin_py.net.resolver import Resolver, is_address

log = logging.getLogger(__name__)
PROBE_EVERY = 2.0
PROBE_TIMEOUT = 5.0
GRACE = 0.25
WITNESSES = 4
_NO_ROUTE = (errno.ENETUNREACH, errno.ENETDOWN)

Verdict = Callable[[bool], None]  # told whether the peer is to blame for a failure


class Watch:
    """Whether one thing that we depend on works."""

    def __init__(self, poller: Poller, what: str) -> None:
        self._poller, self.what = poller, what
        self._probing = False
        self._undecided: list[Verdict] = []
        self._last_worked = 0.0
        self.down_since = 0.0  # 0 while it is up

    def worked(self) -> None:
        self._last_worked = self._poller.now
        if self._undecided:
            self._decide(peer_to_blame=True)
        if self.down_since:
            self.down_since = 0
            log.warning("%s is back", self.what)

    def _judge(self, verdict: Verdict) -> None:
        self._undecided.append(verdict)
        if self.down_since:
            self._decide(peer_to_blame=False)
        elif not self._probing:
            self._probing = True
            self._poller.after(GRACE, self._start_probe)

    def _decide(self, *, peer_to_blame: bool) -> None:
        for verdict in self._undecided:
            self._poller.after(0, partial(verdict, peer_to_blame))
        self._undecided.clear()

    def _start_probe(self) -> None:
        self._probing = bool(self._undecided or self.down_since)
        if self._probing:
            self._probe(partial(self._probed, self._poller.now))

    def _probe(self, done: Callable[[bool], None]) -> None:
        raise NotImplementedError

    def _probed(self, started: float, works: bool) -> None:
        if works or self._last_worked > started:
            self._probing = False
            self.worked()
            return
        if not self.down_since:
            self.down_since = started
            log.warning("%s is down; waiting for it, with nothing written off", self.what)
        self._decide(peer_to_blame=False)
        self._poller.after(PROBE_EVERY, self._start_probe)


class ResolverWatch(Watch):
    def __init__(self, poller: Poller, resolver: Resolver) -> None:
        super().__init__(poller, "the DNS resolver")
        self._resolver = resolver
        self._zone = ""

    def answered(self, name: str) -> None:
        if "." in name and not is_address(name):  # others are answered with no server
            self._zone = name.rpartition(".")[2]
            self.worked()

    def failed(self, name: str, verdict: Verdict) -> None:
        self._zone = self._zone or name.rpartition(".")[2]
        self._judge(verdict)

    def _probe(self, done: Callable[[bool], None]) -> None:
        if self.down_since:  # our sockets may be bound to an address that the machine has lost
            self._resolver.renew()
        # No cache holds a made-up name, so even "no such name" shows that the resolver gets through.
        self._resolver.resolve(f"probe-{os.urandom(6).hex()}.{self._zone}", lambda answer: done(answer.final))


class NetworkWatch(Watch):
    def __init__(self, poller: Poller, dialer: Dialer) -> None:
        super().__init__(poller, "the proxy" if dialer.proxy else "the network")
        self.dialer = dialer
        self._witnesses: dict[str, Endpoint] = {}  # addresses that answered, latest last
        self._suspect: Endpoint | None = None

    def reached(self, endpoint: Endpoint) -> None:
        if len(self._witnesses) >= WITNESSES and endpoint.address not in self._witnesses:
            del self._witnesses[next(iter(self._witnesses))]
        self._witnesses[endpoint.address] = endpoint

    def failed(self, endpoint: Endpoint, failure: Failure, verdict: Verdict) -> None:
        unanswered = failure.outcome in ("timeout", "noConnection") and not self._is_an_answer(failure)
        no_route = failure.errno in _NO_ROUTE and ":" not in endpoint.address
        if unanswered and (self._witnesses or no_route or self.dialer.proxy):
            self._suspect = endpoint
            self._judge(verdict)
        else:
            verdict(True)  # it answered, or there is nobody else to ask

    def _is_an_answer(self, failure: Failure) -> bool:
        return failure.errno == errno.ECONNREFUSED and not self.dialer.proxy

    def _probe(self, done: Callable[[bool], None]) -> None:
        assert self._suspect
        peers = [self._suspect] if self.dialer.proxy else list(self._witnesses.values()) or [self._suspect]
        results: list[bool] = []

        def knocked(failure: Failure | None) -> None:
            unrouted = failure is not None and failure.errno in _NO_ROUTE
            trusted = self._witnesses or self.dialer.proxy
            results.append(failure is None or (self._is_an_answer(failure) if trusted else not unrouted))
            if not any(results[:-1]) and (results[-1] or len(results) == len(peers)):
                done(results[-1])

        for peer in peers:
            _Knock(self._poller, self.dialer, peer, knocked)


class _Knock:
    """Opens a TCP connection, sends nothing and closes it."""

    def __init__(
        self, poller: Poller, dialer: Dialer, peer: Endpoint, done: Callable[[Failure | None], None]
    ) -> None:
        self._done = done
        try:
            self._stream = dialer.dial_bare(peer, self)
        except Failure as failure:
            done(failure)
            return
        self._timer = poller.after(PROBE_TIMEOUT, lambda: self.on_close(Failure("timeout", "no answer")))

    def on_open(self) -> None:
        self.on_close(None)

    def on_data(self, data: bytes) -> None:
        pass

    def on_close(self, failure: Failure | None) -> None:
        self._timer.cancel()
        self._stream.close()
        self._done(failure)
