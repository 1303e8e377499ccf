"""The figures of a running crawl, as `status --json` and /status.json give them."""

import itertools
import os
import resource
import sys
from pathlib import Path
from typing import Any

from larbin_py.control.limits import limit
from larbin_py.control.records import records_of
from larbin_py.engine.core import Global
from larbin_py.frontier.causes import RESTS
from larbin_py.frontier.host_table import FAILING_HOSTS_SHOWN
from larbin_py.outcomes import FINE
from larbin_py.status.hosts import host_row
from larbin_py.status.input_table import input_row
from larbin_py.version import __version__

_INPUTS_SHOWN = 200


def figures(g: Global) -> dict[str, Any]:
    """Of the whole crawl, which in a cluster is more than this node."""
    report = g.store.scheduler.backlog.report(own_figures(g))
    idle = g.poller.now - max(report.pop("last_ending"), g.started)
    latest_inputs = list(itertools.islice(reversed(g.feeder.reports), _INPUTS_SHOWN))
    return report | {
        "time_left_s": _time_left(report),
        "stalled_s": round(max(idle, 0), 1) if report["queued"] else 0,
        "inputs": [input_row(g.feeder, name) for name in reversed(latest_inputs)],
    }


def own_figures(g: Global) -> dict[str, Any]:
    scheduler, statistics, settings = g.store.scheduler, g.store.statistics, g.settings
    verdict = limit(g)
    rates = g.history.rates(verdict.wait if verdict.cause in RESTS else 0)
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
        "queued": scheduler.backlog.queued,
        "retrying": scheduler.sites.retrying,
        "outcomes": dict(+scheduler.outcomes),
        "refused_links": dict(+scheduler.refused),
        "changes": dict(statistics.changes),
        "totals": {name: statistics.events[name] for name in ("pages", "received", "retries", "repaired")},
        "pages_per_s": _rounded(rates.pages),
        "bytes_per_s": round(rates.received),
        "ended_per_s": _rounded(rates.ended),
        "longest_queue_s": round(g.bottleneck.longest_queue_seconds, 1),
        "last_ending": scheduler.last_ending,
        "limited_by": verdict.as_figures(),
        "failing_hosts": _failing_hosts(g),
        "inputs_total": len(g.feeder.reports),
        "cpu": round(g.bottleneck.loop_shares.process_cpu, 3),
        "known_urls": len(scheduler.known.seen),
        "seen_set_bytes": scheduler.known.seen.memory,
        "hosts": {
            "known": scheduler.sites.known,
            "in_memory": len(scheduler.sites.loaded),
            "ready": len(scheduler.workbench.ready),
            "working": scheduler.sites.working,
            "failing": scheduler.sites.failing,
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
        "archive": g.store.archiver.figures(),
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


def _failing_hosts(g: Global) -> list[dict[str, Any]]:
    scheduler = g.store.scheduler
    if not scheduler.sites.failing:
        return []
    records = records_of(g)
    rows = (host_row(records, host) for host in scheduler.sites.worst_failing(FAILING_HOSTS_SHOWN))
    return [row for row in rows if row["state"] == "failing"]


def _time_left(report: dict[str, Any]) -> float | None:
    """For the URLs that are queued now. No rate can shorten the waits of the host that has most of them."""
    if not report["queued"]:
        return 0
    if report["queued"] == report["retrying"] or report["state"] != "running":
        return None
    by_rate = report["queued"] / report["ended_per_s"] if report["ended_per_s"] else 0
    return round(max(by_rate, report["longest_queue_s"]), 1) or None


def _rounded(rate: float) -> float:
    return round(rate, 2 if rate >= 1 else 5)


def _memory() -> int:
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # the peak, in bytes on macOS
