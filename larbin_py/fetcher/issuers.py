"""Fetches the intermediate certificate that a server has left out, from where its own says that it is."""

import contextlib
from collections.abc import Callable
from functools import partial

from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.fetcher.messages import NoResponse, Request, Response
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.net.resolver import Answer, Resolver
from larbin_py.net.tls import Issuer, issuer_in
from larbin_py.web.urls import host_of, normalize, port_of, redirect_target

_MAX_SIZE, _MAX_REDIRECTS, _MAX_KEPT = 65_536, 3, 500
Done = Callable[[Issuer | str], None]  # It is given the certificate, or else the reason.


class Issuers:
    def __init__(
        self, fetcher: Fetcher, resolver: Resolver, refusal: Callable[[str, str], Failure | None]
    ) -> None:
        """`refusal` puts a host and its address, which is "" through a proxy, to the guard and block list."""
        self._fetcher, self._resolver, self._refusal = fetcher, resolver, refusal
        self._kept: dict[str, Issuer] = {}

    def __call__(self, url: str, needed_for: Request, done: Done) -> None:
        try:
            url = normalize(url)
        except ValueError as error:
            done(str(error))
            return
        if url in self._kept:
            done(self._kept[url])
        else:
            self._look_up([url], needed_for, partial(self._keep, url, done))

    def _keep(self, url: str, done: Done, issuer: Issuer | str) -> None:
        if isinstance(issuer, Issuer):
            if len(self._kept) >= _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[url] = issuer
        done(issuer)

    def _look_up(self, chain: list[str], needed_for: Request, done: Done) -> None:
        host, era = host_of(url := chain[-1]), self._fetcher.era

        def resolved(answer: Answer) -> None:
            if era != self._fetcher.era:
                return
            refusals = {address: self._refusal(host, address) for address in answer.addresses}
            if admitted := [address for address, refusal in refusals.items() if not refusal]:
                self._send(chain, min(admitted, key=lambda address: ":" in address), needed_for, done)
            else:
                done(next((each.detail for each in refusals.values() if each), answer.error))

        if url.startswith("https"):  # It could be left waiting for an issuer of its own.
            done("only http is used for that")
        elif refusal := self._refusal(host, ""):
            done(refusal.detail)
        elif self._fetcher.pool.dialer.proxy:
            self._send(chain, needed_for.endpoint.address, needed_for, done)
        else:
            self._resolver.resolve(host, resolved)

    def _send(self, chain: list[str], address: str, needed_for: Request, done: Done) -> None:
        def ended(response: Response | NoResponse) -> None:
            if isinstance(response, NoResponse):
                done(response.failure.detail)
                return
            reply, body = response.reply, b""
            with contextlib.suppress(DecodedTooBig):
                body = b"".join(reply.decoded(_MAX_SIZE))
            reply.discard()
            target = redirect_target(url, reply.every(b"location")) if reply.status // 100 == 3 else None
            if target and len(chain) <= _MAX_REDIRECTS:
                self._look_up([*chain, target], needed_for, done)
            elif reply.status != 200:
                done(f"it answered {reply.status}")
            else:
                done(issuer_in(body) or "it is not an authority's certificate")

        url = chain[-1]
        endpoint = Endpoint(host_of(url), port_of(url), False, address)
        request = Request(url, endpoint, needed_for.url, needed_for.for_host)
        self._fetcher.prepare(request, _limit_size, ended)()


def _limit_size(reply: Reply) -> None:
    reply.limit = _MAX_SIZE
