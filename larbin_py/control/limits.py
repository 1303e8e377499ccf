"""What holds this node back: first what stops it outright, and then what it was seen to wait for."""

from larbin_py.engine.core import Global
from larbin_py.frontier import causes
from larbin_py.frontier.causes import Cause
from larbin_py.status.bottleneck import Verdict

NOTHING_QUEUED = Cause("nothing to do", "The queue is empty. Add URLs to go on.")
_STARTING = Cause("nothing", "URLs are on their way to their hosts' queues.")


def limit(g: Global) -> Verdict:
    if not (cause := _standstill(g)):
        settings = g.settings
        blocking = causes.SLOW_CLUSTER if settings.cluster else causes.SLOW_DISK
        if verdict := g.bottleneck.verdict(causes.CALLBACKS if settings.callbacks else blocking):
            return verdict
        cause = causes.RETRIES if g.store.scheduler.sites.retrying else _STARTING
    return Verdict(cause, 0, [], {cause.what: 1})


def _standstill(g: Global) -> Cause | None:
    backlog = g.store.scheduler.backlog
    if g.disk_trouble:
        return Cause("disk", f"Paused: {g.disk_trouble}.", "minFreeDisk")
    if g.ending:
        return Cause(NOTHING_QUEUED.what, f"The crawl has ended: {g.ending}.")
    if g.paused:
        return Cause("paused", "The operator paused the crawl.")
    if backlog.trouble:
        return Cause("cluster", f"Waiting: {backlog.trouble}.", "cluster")
    for watch, key in ((g.network_watch, ""), (g.resolver_watch, "dnsServers")):
        if watch.down_since:
            return Cause("network", f"Waiting: {watch.what} is down.", key)
    if not g.job:
        return Cause("nothing", "It takes what comes.")
    return None if backlog.queued else NOTHING_QUEUED
