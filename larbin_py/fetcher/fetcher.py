"""Sends requests. Each ends once, in a response or in a failure that says whose fault it is."""

import contextlib
from collections.abc import Callable

from larbin_py.fetcher.messages import NoResponse, Request, Response
from larbin_py.fetcher.requests import RequestWriter, without_secrets
from larbin_py.net.client import NOT_ACCEPTED, WITHDRAWN, Connection, Exchange, Pool
from larbin_py.net.failure import Failure
from larbin_py.net.outage import NetworkWatch
from larbin_py.net.reply import Reply
from larbin_py.net.tls import Issuer, MissingIssuer
from larbin_py.web.challenges import challenge_in

# The wait for a server to accept, when there is another address to try or the socket is needed. It covers
# one lost packet, which is sent again after a second.
HASTY_SECONDS = 2.0
# An unwanted body up to this size is read to its end, which keeps the connection.
MAX_UNWANTED_BODY = 32_768
_MAX_ISSUERS = 3  # that a server may leave out
_PERMANENT = ("tlsUnknownIssuer", "tlsLegacy", "tlsError", "proxyError")


class Fetcher:
    def __init__(self, pool: Pool, network: NetworkWatch, writer: RequestWriter) -> None:
        self.pool, self.network, self.writer = pool, network, writer
        self.era = 0  # a request of an earlier one has been abandoned
        self.get_issuer: Callable[[str, Request, Callable[[Issuer | str], None]], None] | None = None

    def prepare(
        self,
        request: Request,
        on_head: Callable[[Reply], object],
        on_end: Callable[[Response | NoResponse], object],
    ) -> Callable[[], None]:
        """Returns the call that sends it.

        `on_head` may set the reply's limit, or choose where its body goes. A challenge skips it.
        """
        return _Fetch(self, request, on_head, on_end).start

    def only_while(self, holds: Callable[[str], bool]) -> None:
        """Withdraw any request as soon as its host no longer passes this test."""

        def permit(exchange: Exchange) -> bool:
            return not isinstance(exchange, _Fetch) or holds(exchange.for_host)

        self.pool.permit = permit

    def cancel(self, request: Request) -> bool:
        """It will not call back. False if it has no connection at present, and so goes on."""
        for connection, exchange in self.pool.active.items():
            if isinstance(exchange, _Fetch) and exchange.asked is request:
                if reply := connection.abandon():
                    reply.discard()
                return True
        return False

    def abandon_all(self) -> None:
        """No request that is under way will call back."""
        self.era += 1
        for _, reply in self.pool.abandon_all():
            if reply:
                with contextlib.suppress(OSError):
                    reply.discard()


class _Fetch:
    _challenge = ""
    _issuers: tuple[Issuer, ...] = ()

    def __init__(
        self,
        fetcher: Fetcher,
        request: Request,
        on_head: Callable[[Reply], object],
        on_end: Callable[[Response | NoResponse], object],
    ) -> None:
        self._fetcher, self._on_head, self._on_end = fetcher, on_head, on_end
        self.asked, self._endpoint, self.for_host = request, request.endpoint, request.for_host
        self.request, self._secrets = fetcher.writer.write(request)

    def start(self) -> None:
        hasty = self.asked.has_fallback or self.asked.impatient
        try:
            self._fetcher.pool.send(self._endpoint, self, HASTY_SECONDS if hasty else 0)
        except Failure as failure:
            self._not_connected(failure)

    def on_head(self, reply: Reply) -> None:
        if challenge := challenge_in(reply.headers):
            self._challenge, reply.limit = challenge, MAX_UNWANTED_BODY
        else:
            self._on_head(reply)

    def on_reply(self, reply: Reply, connection: Connection) -> None:
        pool, network = self._fetcher.pool, self._fetcher.network
        if connection.requests == 1:
            network.reached(self._endpoint)
        if not reply.truncated:
            network.worked()
        stalled = reply.truncated == "time"
        response = Response(
            reply,
            without_secrets(self.request, self._secrets) if self._secrets else self.request,
            connection.latency,
            connection.received,
            self._challenge,
            kept_open=bool(pool.kept_for(self._endpoint.host)),
            unverified=self._endpoint.secure and not pool.dialer.tls.verify,
            out_of_time=stalled and 0 < pool.limits.total_timeout <= pool.poller.now - connection.started,
        )
        if stalled and not response.out_of_time:
            self._unless_we_are_down(response, Failure("timeout", "it stalled"), sent=True)
        else:
            self._on_end(response)

    def on_failure(self, failure: Failure, connection: Connection) -> None:
        if failure is WITHDRAWN:
            self._on_end(NoResponse(failure, "ours", sent=True))
        elif not connection.requests:
            self._not_connected(failure)
        elif connection.stale and failure.outcome != "timeout":
            self._fetcher.pool.close_idle(
                self._endpoint.host
            )  # so that the second try is on a new connection
            self.start()
        else:
            permanent = failure.outcome not in ("timeout", "earlyStop")
            self._unless_we_are_down(
                NoResponse(failure, "url", sent=True, permanent=permanent), failure, sent=True
            )

    def _seeks_issuer(self, failure: MissingIssuer) -> bool:
        """If it is to be had, the request is sent again."""
        url = self._issuers[-1].next_url if self._issuers else failure.url
        if not (url and self._fetcher.get_issuer) or len(self._issuers) >= _MAX_ISSUERS:
            return False

        def done(issuer: Issuer | str) -> None:
            if isinstance(issuer, str):
                self._not_connected(Failure(failure.outcome, f"{failure.detail}; {url[:200]}: {issuer}"))
                return
            self._issuers += (issuer,)
            peer = self._endpoint.host, self._endpoint.port
            self._fetcher.pool.dialer.tls.keep_issuers(peer, self._issuers)
            self.start()

        self._fetcher.get_issuer(url, self.asked, done)
        return True

    def _not_connected(self, failure: Failure) -> None:
        if isinstance(failure, MissingIssuer) and self._seeks_issuer(failure):
            return
        permanent = failure.outcome in _PERMANENT
        if failure.outcome == "earlyStop":
            failure = Failure(
                "tlsError" if self._endpoint.secure else "noConnection", failure.detail, failure.errno
            )
        ending = NoResponse(failure, "origin", sent=False, permanent=permanent)
        if failure is NOT_ACCEPTED or self.asked.has_fallback:
            self._on_end(ending._replace(in_haste=failure is NOT_ACCEPTED))
        else:
            self._unless_we_are_down(ending, failure, sent=False)

    def _unless_we_are_down(self, ending: Response | NoResponse, failure: Failure, *, sent: bool) -> None:
        """Silence is held against a server only once something else has answered."""
        era = self._fetcher.era

        def decided(peer_to_blame: bool) -> None:
            if era != self._fetcher.era:
                return
            if not peer_to_blame and isinstance(ending, Response):
                ending.reply.discard()
            self._on_end(ending if peer_to_blame else NoResponse(failure, "ours", sent))

        self._fetcher.network.failed(self._endpoint, failure, decided)
