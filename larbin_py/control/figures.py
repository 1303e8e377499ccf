"""The figures of a running crawl, as `status --json` and /status.json give them."""

import os
import resource
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from larbin_py.engine.core import Global
from larbin_py.outcomes import FINE
from larbin_py.version import __version__

_INPUTS_SHOWN = 200


def figures(g: Global) -> dict[str, Any]:
    """Of the whole crawl, which in a cluster is more than this node."""
    report = g.store.scheduler.backlog.report(own_figures(g))
    what, text, key = _limit(g, report["queued"])
    idle = g.poller.now - max(g.store.scheduler.last_ending, g.started)
    return report | {
        "limited_by": {"what": what, "text": text, "key": key},
        "stalled_s": round(idle, 1) if report["queued"] else 0,
        "inputs": _inputs(g),
    }


def own_figures(g: Global) -> dict[str, Any]:
    scheduler, statistics, settings = g.store.scheduler, g.store.statistics, g.settings
    pages_per_s, bytes_per_s, cpu = g.history.rates()
    return {
        "version": __version__,
        "job": g.name,
        "agent": settings.user_agent,
        "folder": str(g.folder.path),
        "pid": os.getpid(),
        "state": _state(g),
        "started": g.started,
        "uptime_s": round(g.poller.now - g.started, 1),
        "pages": scheduler.outcomes["success"],
        "failed": sum(count for outcome, count in scheduler.outcomes.items() if outcome not in FINE),
        "outcomes": dict(+scheduler.outcomes),
        "refused_links": dict(scheduler.refused),
        "changes": dict(statistics.changes),
        "totals": {name: statistics.events[name] for name in ("pages", "received", "retries", "repaired")},
        "pages_per_s": round(pages_per_s, 2),
        "bytes_per_s": round(bytes_per_s),
        "cpu": round(cpu, 3),
        "known_urls": len(scheduler.known.seen),
        "seen_set_bytes": scheduler.known.seen.memory,
        "hosts": {
            "known": scheduler.sites.known,
            "in_memory": len(scheduler.sites.loaded),
            "ready": len(scheduler.workbench.ready),
        },
        "sockets": {
            "active": len(g.pool.active),
            "idle": g.pool.idle,
            "limit": g.pool.limits.sockets,
            "opened": g.pool.opened,
        },
        "tls": {"handshakes": g.dialer.tls.handshakes, "resumed": g.dialer.tls.resumed},
        "dns": {
            "in_flight": g.resolver.in_flight,
            "waiting": scheduler.workbench.waiting_for_lookups(),
            "limit": settings.dns_connexions,
            "answered": g.resolver.answered,
            "failed": g.resolver.failed,
        },
        "memory_bytes": _memory(),
        "disk_free_bytes": g.folder.free_bytes(),
        "longest_turn_s": round(g.longest_turn, 3),
        "limits": {
            "pages": settings.limit_page,
            "minutes": settings.limit_time,
            "bytes": settings.limit_bytes,
        },
        "page_sizes": statistics.sizes,
    } | g.service_figures()


def _state(g: Global) -> str:
    if g.ending:
        return "finished" if g.finished else "stopping"
    if g.paused or g.disk_trouble:
        return "paused"
    if g.network_watch.down_since or g.resolver_watch.down_since or g.store.scheduler.backlog.trouble:
        return "waiting"
    return "idle" if g.job and g.store.scheduler.backlog.settled() and not g.feeder.expecting else "running"


def _limit(g: Global, queued: int) -> tuple[str, str, str]:
    """What holds the crawl back right now, in a word and a sentence, and the key that changes it."""
    store, settings = g.store, g.settings
    workbench, (_, bytes_per_s, cpu) = store.scheduler.workbench, g.history.rates()
    if g.disk_trouble:
        return "disk", f"Paused: {g.disk_trouble}.", "minFreeDisk"
    if g.ending:
        return "nothing to do", f"The crawl has ended: {g.ending}.", ""
    if g.paused:
        return "paused", "The operator paused the crawl.", ""
    if store.scheduler.backlog.trouble:
        return "cluster", f"Waiting: {store.scheduler.backlog.trouble}.", "cluster"
    for watch, key in ((g.network_watch, ""), (g.resolver_watch, "dnsServers")):
        if watch.down_since:
            return "network", f"Waiting: {watch.what} is down.", key
    if not g.job:
        return "nothing", "It takes what comes.", ""
    if not queued:
        return "nothing to do", "The queue is empty. Add URLs to go on.", ""
    if settings.bandwidth and (g.meter.held or bytes_per_s > 0.85 * settings.bandwidth):
        return "bandwidth", "The bandwidth limit is reached.", "bondWidth"
    if cpu > 0.85:
        return "CPU", "This process uses a whole core. More nodes would share the work.", "cluster"
    if len(g.pool.active) >= 0.9 * g.pool.limits.sockets:
        return "sockets", "Every socket is in use.", "pagesConnexions"
    if store.scheduler.awaits_lookups and g.resolver.in_flight + 2 >= 0.9 * settings.dns_connexions:
        return "DNS", "Hosts are waiting for their addresses.", "dnsConnexions"
    if not store.scheduler.sites.working and store.scheduler.queues.next_retry < float("inf"):
        return "retries", "All that is left is waiting for another try.", "retryWait"
    if workbench.waiting_at_addresses() * 2 > store.scheduler.sites.working:
        key = "ipWaitDuration" if settings.ip_wait_duration else "ipConnexions"
        return "politeness", "Most hosts are waiting for an address that they share.", key
    if settings.wait_duration:
        return (
            "politeness",
            f"Each host gets {settings.wait_duration:g} s of rest between pages.",
            "waitDuration",
        )
    return "politeness", "Each host with work has all the sockets it may have.", "siteConnexions"


def _inputs(g: Global) -> list[dict[str, Any]]:
    rows = []
    for name, report in list(g.feeder.reports.items())[-_INPUTS_SHOWN:]:
        source = g.feeder.sources.get(name)
        progress = (source.position, source.size, source.done) if source else (0, 0, True)
        rows.append(
            {"name": name, **dict(zip(("position", "size", "done"), progress, strict=True)), **asdict(report)}
        )
    return rows


def _memory() -> int:
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # the peak, in bytes on macOS
