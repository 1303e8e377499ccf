"""Reads from the scheduler's state what its sites are waiting for. Nothing is counted on a URL's way."""

import random

from larbin_py.frontier import causes
from larbin_py.frontier.causes import Cause
from larbin_py.frontier.site import RESOLVING, Site
from larbin_py.frontier.sites import Sites
from larbin_py.frontier.workbench import PROBES, RESOLVER, RESOLVER_AGAIN

_SAMPLED, _SLEEPERS = 64, 8
_FEW = 256  # With no more at work, a sample of all in memory might hold only idle ones.


def cause_of(site: Site, now: float) -> Cause | None:
    """None if it has nothing to do, or waits only for us to get to it."""
    if site.active:
        if site.wait or site.active < site.sockets or site.queued <= len(site.in_flight):
            return causes.SLOW_SERVERS
        return causes.PACED_SOCKETS if site.own_pace else causes.SITE_SOCKETS
    if not (site.queued or site.retrying):
        return None
    if site.hold_until > now:
        # A site that was on disk has forgotten why it is held.
        return site.held_for or (causes.RETRIES if site.failing else causes.RETRY_AFTER)
    if not site.queued or site.line == PROBES:
        return causes.RETRIES
    if site.line in (RESOLVER, RESOLVER_AGAIN):
        return causes.LOOKUPS
    if site.line:
        return cause_at_address(site)
    if site.place == RESOLVING:
        return causes.SLOW_RESOLVER
    return _cause_of_rest(site) if site.due > now else None


def cause_at_address(site: Site) -> Cause:
    return causes.ADDRESS_WAIT if site.address_wait else causes.ADDRESS_SOCKETS


def _cause_of_rest(site: Site) -> Cause:
    if site.crawl_delay == site.wait:
        return causes.CRAWL_DELAY
    if site.penalty > site.base_wait:
        return causes.OVERLOAD
    return causes.HOST_PACE if site.own_pace else causes.WAIT_DURATION


def sample(sites: Sites, now: float) -> list[Site]:
    """Some of the sites that have URLs left, or all of them if they are few."""
    found = list(sites.loaded.values())
    if sites.working > _FEW:
        found = random.sample(found, _SAMPLED)
    found = [site for site in found if site.queued]
    if not found and sites.next_wake < float("inf"):
        found = [site for host in sites.sleepers(_SLEEPERS) if (site := sites.glance(host, now))]
    found = found or [site for site in sites.loaded.values() if site.retrying]
    return random.sample(found, _SAMPLED) if len(found) > _SAMPLED else found
