"""One request, from its start to deciding what its reply or failure means."""

import time
from functools import partial

from larbin_py.engine import failures, robots
from larbin_py.engine.core import Global
from larbin_py.engine.pages import is_wanted, take_reply
from larbin_py.engine.requests import Fields, without_secrets
from larbin_py.engine.signed_in import SET_COOKIE, strip_cookies, without_cookies
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Errand, Origin, Site
from larbin_py.net.client import WITHDRAWN, Connection
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.outputs.result import Result
from larbin_py.web.challenges import challenge_in
from larbin_py.web.cookies import Jar
from larbin_py.web.robots import MAX_ROBOTS_SIZE
from larbin_py.web.urls import redirect_target

NEXT_ADDRESS_SECONDS = 3.0  # the wait for a connection when there is another address to try
MAX_ERROR_BODY = 1_000_000
# An unwanted body up to this size is read to its end, which keeps the connection.
MAX_UNWANTED_BODY = 32_768


class Visit:
    wanted = True
    challenge = ""  # the header that marks the reply as a firewall's

    def __init__(self, g: Global, site: Site, origin: Origin, entry: Entry, address: str) -> None:
        """`address` is the one whose socket the site has claimed, or "" through a proxy."""
        self.g, self.site, self.origin, self.entry, self.address = g, site, origin, entry, address
        self.is_page = not isinstance(entry, Errand)
        self.paced = self.is_page and bool(site.wait or site.address_wait)
        self.request, self._secrets = g.rules.requests.build(entry, origin, self._extra_headers())

    def _extra_headers(self) -> Fields:
        g, site, entry = self.g, self.site, self.entry
        fields = g.job.request_headers(g, entry) if self.is_page else []
        if entry.cookies:
            site.jar = site.jar or Jar()
            site.jar.adopt(entry.cookies, g.poller.now)
            entry.cookies = ()
        if (
            site.jar
            and g.settings.use_cookies
            and (cookies := site.jar.header_for(entry.target, g.poller.now))
        ):
            fields.append((b"Cookie", cookies))
        if entry.recheck and (before := g.store.ledger.capture(entry.id)) and before.url == entry.target:
            fields += before.conditions()
        return fields

    def start(self, endpoint: Endpoint) -> None:
        g = self.g
        if self.paced:
            g.store.waits.request_starts(self.site.host, self.address)
        hurry = min(NEXT_ADDRESS_SECONDS, g.settings.connect_timeout) if self.site.untried_addresses else 0
        try:
            g.pool.send(endpoint, self, hurry)
        except Failure as failure:
            self._not_connected(endpoint, failure)

    def on_head(self, reply: Reply) -> None:
        if challenge := challenge_in(reply.headers):
            self.challenge, self.wanted, reply.limit = challenge, False, MAX_UNWANTED_BODY
        elif not self.is_page:
            reply.limit = MAX_ROBOTS_SIZE + 1
        elif not 200 <= reply.status < 300:
            reply.limit = min(reply.limit or MAX_ERROR_BODY, MAX_ERROR_BODY)
        elif not is_wanted(self.g, self.entry, reply):
            self.wanted, reply.limit = False, MAX_UNWANTED_BODY
        else:
            self.g.job.on_head(self.g, self.entry, reply)

    def on_reply(self, reply: Reply, connection: Connection) -> None:
        g, site, entry = self.g, self.site, self.entry
        self._release(start_wait=self.is_page)
        site.received += connection.received
        g.store.counters.events["received"] += connection.received
        if connection.requests == 1:
            self.origin.answered = True
            site.untried_addresses = len(site.addresses) - 1 if site.addresses else 0
            g.network_watch.reached(connection.endpoint)
        if not reply.truncated:
            g.network_watch.worked()
        if b"set-cookie" in reply.headers and g.settings.use_cookies:
            site.jar = site.jar or Jar()
            if site.jar.receive(entry.target, reply.every(b"set-cookie"), g.poller.now):
                entry.cookies_changed = True
        request = without_secrets(self.request, self._secrets) if self._secrets else self.request
        if (g.rules.requests.sites_with_credentials or g.signed_in.sites) and self._is_signed_in(reply):
            if not reply.headers.keys().isdisjoint(SET_COOKIE):
                g.signed_in.remember(entry.target)
                strip_cookies(reply)
            request = without_cookies(request)
        failures.adjust_pace(g, site, reply, connection.latency, challenged=bool(self.challenge))
        if isinstance(entry, Errand):
            robots.take_robots(g, site, entry, reply, self.challenge)
        else:
            result = Result(
                entry, "challenge" if self.challenge else "success", self.challenge, time.time(), reply
            )
            result.request = request
            result.address, result.wanted = self.address, self.wanted
            if not g.dialer.tls.verify:
                result.unverified = connection.endpoint.secure
            take_reply(g, site, self.origin, result, connection)
        g.store.politeness.schedule(site)

    def _is_signed_in(self, reply: Reply) -> bool:
        entry = self.entry
        urls = [*entry.chain, entry.target]
        if onward := redirect_target(entry.target, reply.every(b"location")):
            urls.append(onward)
        return self.g.signed_in.covers(urls, self.g.rules.requests.sites_with_credentials)

    def on_failure(self, failure: Failure, connection: Connection) -> None:
        g, site = self.g, self.site
        if failure is WITHDRAWN:
            self._release(start_wait=self.is_page)
            g.store.queues.give_back(site, self.entry)
            site.hold_until = max(site.hold_until, g.poller.now + 1)
        elif not connection.requests:
            self._not_connected(connection.endpoint, failure)
        elif connection.stale and failure.outcome != "timeout":
            self._release(start_wait=False)
            g.pool.close_idle(site.host)  # so that the second try is on a new connection
            g.store.queues.give_back(site, self.entry)
        else:
            self._release(start_wait=self.is_page)
            blame = partial(failures.request_failed, g, site, self.entry, failure)
            failures.judge(g, site, self.entry, connection.endpoint, failure, blame)
        g.store.politeness.schedule(site)

    def _not_connected(self, endpoint: Endpoint, failure: Failure) -> None:
        g, site = self.g, self.site
        self._release(start_wait=False)
        self.origin.answered |= failure.outcome != "noConnection"
        if site.addresses and site.addresses[0] == endpoint.address:
            site.addresses.append(site.addresses.pop(0))
        if site.untried_addresses:
            site.untried_addresses -= 1
            site.newly_resolved = True
            g.store.queues.give_back(site, self.entry)
            return
        site.addresses_expire = 0  # it may have moved
        final = failure.outcome in ("tlsUnknownIssuer", "tlsLegacy", "tlsError", "proxyError")
        if failure.outcome == "earlyStop":
            failure = Failure("tlsError" if endpoint.secure else "noConnection", failure.detail)
        blame = partial(failures.origin_failed, g, site, self.entry, failure, final=final)
        failures.judge(g, site, self.entry, endpoint, failure, blame)

    def _release(self, *, start_wait: bool) -> None:
        store = self.g.store
        store.politeness.release(self.site, self.address, start_wait=start_wait)
        store.sites.changed.add(self.site)
        if start_wait and self.site.address_wait:
            store.waits.address_ended(self.address, self.g.poller.now)
