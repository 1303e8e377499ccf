"""A look, a few times a second, at what the scheduler and the loop are waiting for."""

import time
from pathlib import Path

from larbin_py.engine.core import Global
from larbin_py.frontier import causes, waiting
from larbin_py.frontier.causes import Cause
from larbin_py.frontier.site import Site
from larbin_py.net.resolver import QUERIES_A_NAME
from larbin_py.status.bottleneck import LoopTimes, Vote

_SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")


def sample_waits(g: Global) -> None:
    scheduler, now = g.store.scheduler, g.poller.tick()
    is_held = g.paused or g.ending or g.disk_trouble or scheduler.backlog.trouble
    sites = waiting.sample(scheduler.sites, now) if scheduler.backlog.queued and not is_held else []
    if not (sites or scheduler.backlog.unsorted):
        g.history.stood_still(now)
    g.bottleneck.longest_queue_seconds = max(
        (max(site.due - now, 0) + max(site.queued - 1, 0) * site.wait for site in sites), default=0
    )
    cpu, process_cpu = time.thread_time(), time.process_time()
    times = LoopTimes(now, g.poller.slept, cpu, process_cpu, _runnable_seconds(), g.checkpoint_seconds)
    g.bottleneck.add(times, _votes(g, sites) if sites else [])


def _votes(g: Global, sites: list[Site]) -> list[Vote]:
    if cause := _used_up(g):
        return [Vote(cause)]
    votes = [_vote(g, site) for site in sites]
    # A failing host keeps no other waiting.
    return [vote for vote in votes if vote.cause != causes.RETRIES] or votes


def _used_up(g: Global) -> Cause | None:
    """While sites queue for what all share, shorter waits for the others would gain nothing."""
    scheduler, settings = g.store.scheduler, g.settings
    if g.meter.held:
        return causes.BANDWIDTH
    if g.store.renderer and g.store.renderer.is_behind:
        return causes.BROWSER
    if scheduler.workbench.ready and len(g.pool.active) >= 0.9 * g.pool.limits.sockets:
        return causes.SOCKETS
    if scheduler.awaits_lookups and g.resolver.in_flight + QUERIES_A_NAME > 0.9 * settings.dns_connexions:
        return causes.LOOKUPS
    return None


def _vote(g: Global, site: Site) -> Vote:
    # One that waits for nothing has just had a reply, unless the loop is behind, which shows by itself.
    cause = waiting.cause_of(site, g.poller.now) or causes.SLOW_SERVERS
    if cause != causes.RETRIES and site.addresses and g.store.scheduler.workbench.has_line(site.addresses[0]):
        cause = waiting.cause_at_address(site)
    if cause == causes.ADDRESS_WAIT:
        return Vote(cause, site.host, site.address_wait)
    return Vote(cause, site.host, site.due - site.last_end if cause == causes.RETRY_AFTER else site.wait)


def _runnable_seconds() -> float:
    """How long this thread has waited for a core. Only Linux tells."""
    try:
        _, nanoseconds, _ = _SCHEDULER_STATISTICS.read_bytes().split()
    except OSError:
        return 0
    return int(nanoseconds) / 1e9
