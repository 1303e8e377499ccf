"""The phase that finds addresses for sites whose turn has come."""

import random
from functools import partial

from larbin_py.engine.core import Global
from larbin_py.engine.failures import origin_failed
from larbin_py.frontier.site import Site
from larbin_py.net.failure import Failure
from larbin_py.net.resolver import QUERIES_A_NAME, Answer


def fetch_dns(g: Global) -> None:
    if g.paused or g.resolver_watch.down_since:
        return
    if g.settings.proxy and g.proxy_expires < g.poller.now:
        g.proxy_expires = float("inf")
        g.resolver.resolve(g.settings.proxy.host, partial(_proxy_resolved, g, g.settings.proxy.host))
    politeness, resolver, most = g.store.politeness, g.resolver, g.settings.dns_connexions - QUERIES_A_NAME
    # No further ahead of the sockets than they need, or the answers would expire unused.
    while (
        politeness.unresolved
        and resolver.in_flight <= max(most, 0)
        and len(politeness.ready) < g.pool.limits.sockets
    ):
        site = politeness.unresolved.popleft()
        resolver.resolve(site.host, g.unless_rolled_back(partial(_resolved, g, site)))


def _resolved(g: Global, site: Site, answer: Answer) -> None:
    if not answer.final:
        g.resolver_watch.failed(site.host, g.unless_rolled_back(partial(_unanswered, g, site, answer)))
        return
    g.resolver_watch.answered(site.host)
    admitted = [address for address in answer.addresses if g.rules.guard.admits(site.host, address)]
    if admitted:
        site.addresses, site.untried_addresses = admitted, len(admitted) - 1
        site.addresses_expire, site.newly_resolved = g.poller.now + answer.ttl * random.uniform(0.9, 1), True
    elif answer.addresses:
        advice = g.rules.guard.advice(answer.addresses[0])
        g.warn_once(f"{site.host}: {advice}")
        _fail(g, site, Failure("forbiddenAddress", advice), final=True)
    else:
        _fail(g, site, Failure("noDNS", answer.error), final=True)
    g.store.politeness.resolved(site)


def _unanswered(g: Global, site: Site, answer: Answer, host_to_blame: bool) -> None:
    if host_to_blame:
        _fail(g, site, Failure("noDNS", answer.error), final=False)
    g.store.politeness.resolved(site)


def _fail(g: Global, site: Site, failure: Failure, *, final: bool) -> None:
    if entry := g.store.queues.head(site):
        g.store.queues.take(site)
        origin_failed(g, site, entry, failure, final=final)


def _proxy_resolved(g: Global, host: str, answer: Answer) -> None:
    g.proxy_expires = g.poller.now + max(answer.ttl, 5)
    if answer.addresses:
        g.proxy_address = answer.addresses[0]
    elif not answer.final:
        g.resolver_watch.failed(host, lambda _: None)
    elif not g.proxy_address:
        g.stop(f"the proxy {host} cannot be resolved: {answer.error}", error=True)
