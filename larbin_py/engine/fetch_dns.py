"""The phase that finds addresses for sites whose turn has come."""

import random
from functools import partial

from larbin_py.engine.core import Global
from larbin_py.frontier.site import Site
from larbin_py.net.failure import Failure
from larbin_py.net.resolver import QUERIES_A_NAME, Answer


def fetch_dns(g: Global) -> None:
    if g.paused or g.resolver_watch.down_since:
        return
    if g.settings.proxy and g.proxy_expires < g.poller.now:
        g.proxy_expires = float("inf")
        g.resolver.resolve(g.settings.proxy.host, partial(_proxy_resolved, g, g.settings.proxy.host))
    scheduler, resolver, most = (
        g.store.scheduler,
        g.resolver,
        max(g.settings.dns_connexions - QUERIES_A_NAME, 0),
    )
    while scheduler.awaits_lookups and resolver.in_flight <= most and (site := scheduler.next_lookup()):
        resolver.resolve(site.host, g.unless_rolled_back(partial(_resolved, g, site)))


def _resolved(g: Global, site: Site, answer: Answer) -> None:
    if not answer.final:
        g.resolver_watch.failed(site.host, g.unless_rolled_back(partial(_unanswered, g, site, answer)))
        return
    g.resolver_watch.answered(site.host)
    scheduler, now = g.store.scheduler, g.poller.now
    if admitted := [address for address in answer.addresses if g.rules.guard.admits(site.host, address)]:
        scheduler.resolved(site, admitted, now + answer.ttl * random.uniform(0.9, 1), now)
    elif answer.addresses:
        advice = g.rules.guard.advice(answer.addresses[0])
        g.warn_once(f"{site.host}: {advice}")
        scheduler.not_resolved(site, Failure("forbiddenAddress", advice), now, permanent=True)
    else:
        scheduler.not_resolved(site, Failure("noDNS", answer.error), now, permanent=True)


def _unanswered(g: Global, site: Site, answer: Answer, host_to_blame: bool) -> None:
    g.store.scheduler.not_resolved(
        site, Failure("noDNS", answer.error) if host_to_blame else None, g.poller.now
    )


def _proxy_resolved(g: Global, host: str, answer: Answer) -> None:
    g.proxy_expires = g.poller.now + max(answer.ttl, 5)
    if answer.addresses:
        g.proxy_address = answer.addresses[0]
    elif not answer.final:
        g.resolver_watch.failed(host, lambda _: None)
    elif not g.proxy_address:
        g.stop(f"the proxy {host} cannot be resolved: {answer.error}", error=True)
