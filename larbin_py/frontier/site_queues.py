"""Keeps each site's count, the head of its queue and its place on the workbench in step with its rows."""

from collections import Counter
from collections.abc import Mapping, Sequence

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.site import Site
from larbin_py.frontier.sites import Sites
from larbin_py.frontier.workbench import Workbench
from larbin_py.net.failure import Failure
from larbin_py.web.urls import host_of

ENTRIES_IN_MEMORY = 80_000
_SHORTEST_HEAD, _LONGEST_HEAD = 4, 64


class SiteQueues:
    def __init__(self, queues: Queues, sites: Sites, workbench: Workbench) -> None:
        self._queues, self._sites, self._workbench = queues, sites, workbench

    # ---- In ----

    def add_ids(self, ids_by_host: Mapping[str, list[int]], now: float) -> None:
        counts = {host: len(ids) for host, ids in ids_by_host.items()}
        self._queues.add_ids(ids_by_host)
        for site in self._sites.count_queued(counts, now):
            if site.head and site.head[-1].priority < 0:
                site.head.clear()  # It is loaded again, in the new order.
            self._workbench.schedule(site, now)

    def add(self, entries: Sequence[Entry], now: float) -> None:
        if not entries:
            return
        hosts = [host_of(entry.target) for entry in entries]
        self._queues.add_entries(entries)
        self._sites.count_queued(Counter(hosts), now)
        for host, entry in zip(hosts, entries, strict=True):
            if (site := self._sites.loaded.get(host)) and (head := site.head):
                if entry.priority > head[-1].priority:
                    head.clear()
                elif entry.chain and entry.priority >= head[0].priority:
                    head.appendleft(entry)  # What was begun is finished first.
            self._schedule(host, entry.priority, now)

    def add_retries(self, entries: Sequence[Entry], now: float) -> None:
        self._sites.count_down("retrying", (host_of(entry.target) for entry in entries))
        self.add(entries, now)

    def move_forward(self, host: str, entry: Entry, now: float) -> None:
        """A waiting entry has got a higher priority."""
        self._queues.set_priority(entry)
        if site := self._sites.loaded.get(host):
            site.head.clear()
        self._schedule(host, entry.priority, now)

    def _schedule(self, host: str, priority: int, now: float) -> None:
        if priority > 0 and self._workbench.takes_urgent:
            self._workbench.hurry(self._sites.get(host), now)
        elif site := self._sites.loaded.get(host):
            self._workbench.schedule(site, now)

    # ---- Out. The caller goes on to schedule the site ----

    def first(self, site: Site) -> Entry | None:
        if site.waits_for_robots:
            return None
        if not site.head and site.queued > len(site.in_flight):
            count = max(_SHORTEST_HEAD, min(_LONGEST_HEAD, ENTRIES_IN_MEMORY // (self._sites.working + 1)))
            site.head.extend(self._queues.first_entries(site, count, prune=True))
        return site.head[0] if site.head else None

    def take(self, site: Site) -> Entry:
        """The first entry is now in flight."""
        entry = site.head.popleft()
        site.in_flight.add(entry.id)
        return entry

    def put_back(self, site: Site, entry: Entry) -> None:
        site.in_flight.remove(entry.id)
        site.head.appendleft(entry)

    def remove(self, site: Site, entry: Entry) -> None:
        self._queues.remove(entry)
        site.in_flight.remove(entry.id)
        site.queued -= 1
        self._sites.changed.add(site)
        if not site.queued:
            self._queues.drop_blocks(site.host)

    def postpone(self, site: Site, entry: Entry, due: float, failure: Failure) -> None:
        self.remove(site, entry)
        self._queues.postpone(entry, due, failure)
        site.retrying += 1
        self._sites.retrying += 1
        site.error_outcome, site.error_detail = failure.outcome, failure.detail
