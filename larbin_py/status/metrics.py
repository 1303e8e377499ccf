"""The figures in Prometheus's text format."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_STATES = ("running", "idle", "waiting", "paused", "stopping", "finished")

# The name, the path to its figure, and its help. Those that a job does not have are left out.
_COUNTERS = (
    ("pages", "totals.pages", "Pages fetched, again or for the first time."),
    ("received_bytes", "totals.received", "Bytes received."),
    ("retries", "totals.retries", "Further tries after a passing failure."),
    ("repaired_replies", "totals.repaired", "Malformed replies that were read all the same."),
    ("sockets_opened", "sockets.opened", "Connections opened by this process."),
    ("tls_handshakes", "tls.handshakes", "TLS handshakes."),
    ("tls_resumed", "tls.resumed", "TLS handshakes that resumed a session."),
    ("dns_answered", "dns.answered", "DNS queries that were answered."),
    ("dns_failed", "dns.failed", "DNS queries that got no answer."),
    ("comments", "comments", "Comments collected from rooms."),
)
_GAUGES = (
    ("stalled_seconds", "stalled_s", "Time since a URL last ended, while there are URLs queued."),
    ("queued_urls", "queued", "URLs accepted and not yet ended."),
    ("retrying_urls", "retrying", "Queued URLs that wait for another try."),
    ("failing_hosts", "hosts.failing", "Hosts whose latest tries have all failed."),
    ("time_left_seconds", "time_left_s", "How long the URLs that are queued now will take."),
    ("known_urls", "known_urls", "URLs in the seen set."),
    ("known_hosts", "hosts.known", "Hosts met."),
    ("ready_hosts", "hosts.ready", "Hosts that only wait for a socket."),
    ("sockets_active", "sockets.active", "Sockets with a request under way."),
    ("sockets_idle", "sockets.idle", "Sockets kept open for another request."),
    ("sockets_limit", "sockets.limit", "Sockets allowed."),
    ("dns_in_flight", "dns.in_flight", "Names being resolved."),
    ("dns_waiting", "dns.waiting", "Hosts waiting to be resolved."),
    ("cpu_ratio", "cpu", "Share of one core used over the last seconds."),
    ("memory_bytes", "memory_bytes", "Resident memory."),
    ("disk_free_bytes", "disk_free_bytes", "Room left where the crawl folder is."),
    ("archive_moved_files", "archive.moved_files", "WARC files that are in the archive."),
    ("archive_waiting_files", "archive.waiting_files", "Finished WARC files that have yet to move."),
    ("archive_waiting_bytes", "archive.waiting_bytes", "The size of those."),
    ("archive_waiting_seconds", "archive.waiting_s", "The age of the oldest of those."),
    ("archive_failing_seconds", "archive.failing_s", "How long moving has been failing, or 0."),
    ("longest_turn_seconds", "longest_turn_s", "The longest turn of the loop so far."),
    ("start_time_seconds", "started", "When this process started, in Unix time."),
)


def exposition(figures: dict[str, Any]) -> bytes:
    return generate_latest(_Figures(figures))


class _Figures(Collector):
    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        figures = self._figures
        for family, rows in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, path, text in rows:
                group, _, key = path.rpartition(".")
                if (value := ((figures[group] or {}) if group else figures).get(key)) is not None:
                    yield family(f"larbin_{name}", text, value)
        states = dict.fromkeys(_STATES, 0) | {figures["state"]: 1}
        yield _labelled("state", "1 for the present state.", "state", states)
        yield _labelled(
            "limited_by", "What holds the crawl back.", "what", {figures["limited_by"]["what"]: 1}
        )
        # Gauges, since `retry` and `recrawl` take URLs out of these counts.
        yield _labelled("ended_urls", "URLs at their end.", "outcome", figures["outcomes"])
        yield _labelled("refused_links", "Distinct links turned down.", "outcome", figures["refused_links"])
        if "rooms" in figures:
            yield _labelled("rooms", "Rooms.", "state", Counter(room["state"] for room in figures["rooms"]))
        if "nodes" in figures:
            yield _labelled("nodes", "Nodes.", "state", Counter(node["state"] for node in figures["nodes"]))


def _labelled(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"larbin_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
