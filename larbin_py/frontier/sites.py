"""The sites in memory, as a bounded cache of those on disk. It owns `sites` and `origins`.

A site on disk that has work is either asleep until its `wake` time, or stands in a named line, in the order
of that time.
"""

import json
import sqlite3
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Literal

from larbin_py.chores import Work
from larbin_py.frontier.clock_steps import shift_column, shift_fields
from larbin_py.frontier.host_table import HostQuery, Run, read_run
from larbin_py.frontier.site import ON_DISK, Origin, Outage, Site
from larbin_py.web.robots import Robots

MAX_IDLE_SITES = 2000
_IN_MEMORY = -1  # in place of a time to wake
_ROUNDING = 0.001
_HOSTS_A_STEP = 1000
_SHARED_ROBOTS_SIZE = 10_000
_shared_robots = lru_cache(maxsize=256)(Robots)
# The columns that hold a site's attributes of the same names.
_PLAIN_COLUMNS = (
    "queued",
    "pages",
    "failures",
    "received",
    "last_end",
    "hold_until",
    "penalty",
    "requested",
    "addresses_expire",
    "retrying",
    "failed_in_a_row",
    "failing",
    "error_outcome",
    "error_detail",
)
_plain_values = attrgetter(*_PLAIN_COLUMNS)
_READ = f"SELECT wake, line, addresses, {', '.join(_PLAIN_COLUMNS)} FROM sites WHERE host = ?"
_WRITE = f"""REPLACE INTO sites (host, wake, line, addresses, {", ".join(_PLAIN_COLUMNS)})
    VALUES (?, ?, ?, ?{", ?" * len(_PLAIN_COLUMNS)})"""
_CREATE = """INSERT OR IGNORE INTO sites (host, wake, queued, addresses,
    pages, failures, received, last_end, hold_until, penalty, requested, addresses_expire)
    VALUES (:host, :now, :count, '', 0, 0, 0, 0, 0, 0, 0, 0)"""


class Sites:
    def __init__(self, db: sqlite3.Connection, agent: str, on_load: Callable[[Site], None]) -> None:
        self._db, self._agent, self._on_load = db, agent, on_load
        self.loaded: dict[str, Site] = {}
        self._idle: OrderedDict[Site, None] = OrderedDict()
        self.changed: set[Site] = set()  # to be saved at the next checkpoint
        self.written = 0  # rows changed since the last checkpoint, each of which may cost it a page
        totals = db.execute("SELECT count(*), total(failing), total(retrying) FROM sites").fetchone()
        self.known, self.failing, self.retrying = map(int, totals)
        self.next_wake = 0.0  # no site on disk wakes earlier

    def recover(self) -> list[str]:
        """Wake those that were in memory at the last checkpoint. Returns the names of the lines on disk."""
        self._db.execute(f"UPDATE sites SET wake = 0 WHERE line = '' AND wake = {_IN_MEMORY}")
        query = "SELECT DISTINCT line FROM sites WHERE line > '' AND wake IS NOT NULL"
        return [line for (line,) in self._db.execute(query)]

    @property
    def working(self) -> int:
        """How many of the sites in memory have something to do."""
        return len(self.loaded) - len(self._idle)

    # ---- Into memory ----

    def get(self, host: str) -> Site:
        """The caller goes on to schedule it, since it gives up any place that it had on disk."""
        if site := self.loaded.get(host):
            self._idle.pop(site, None)
            return site
        if site := self._read(host):
            self._db.execute(f"UPDATE sites SET wake = {_IN_MEMORY}, line = '' WHERE host = ?", (host,))
        else:
            site = Site(host)
            self.known += 1
        self.loaded[host] = site
        self._on_load(site)
        self.changed.add(site)
        return site

    def has_queue(self, host: str) -> bool:
        return host in self.loaded and self.loaded[host].queued > 0

    def peek(self, host: str) -> Site | None:
        """A site to look at only."""
        if not (site := self.loaded.get(host)) and (site := self._read(host)):
            self._on_load(site)
        return site

    def glance(self, host: str, now: float) -> Site | None:
        """As `peek`, but one on disk comes without its origins, whose robots.txt may be slow to parse."""
        if host in self.loaded:
            return self.loaded[host]
        if not (found := self._read_row(host)):
            return None
        site, wake, line = found
        site.line = line
        self._on_load(site)
        if wake and not site.line and wake > max(site.due, now) + _ROUNDING:
            site.crawl_delay = round(wake - site.last_end, 3)  # Nothing else can have put it off for longer.
        return site

    def sleepers(self, limit: int) -> list[str]:
        """The first to wake of the hosts on disk."""
        return [host for host, _ in self._first_in("", limit)]

    def in_trouble(self) -> list[str]:
        self.flush()
        return [host for (host,) in self._db.execute("SELECT host FROM sites WHERE failing OR retrying")]

    def worst_failing(self, limit: int) -> list[str]:
        """As of the last checkpoint."""
        query = "SELECT host FROM sites WHERE failing ORDER BY queued + retrying + failures DESC LIMIT ?"
        return [host for (host,) in self._db.execute(query, (limit,))]

    def wake(self, now: float, limit: int) -> list[Site]:
        """Load sleeping sites whose time has come."""
        found = self._first_in("", limit + 1)
        hosts = [host for host, wake in found[:limit] if wake <= now]
        self.next_wake = next((wake for _, wake in found[len(hosts) :]), float("inf"))
        return [self.get(host) for host in hosts]

    def load_first(self, line: str) -> Site | None:
        return next((self.get(host) for host, _ in self._first_in(line, 1)), None)

    def read_run(self, query: HostQuery, after_host: str, hosts: int) -> Run:
        """As of the last checkpoint."""
        return read_run(self._db, query, after_host, hosts, self.known)

    def _first_in(self, line: str, limit: int) -> list[tuple[str, float]]:
        query = "SELECT host, wake FROM sites WHERE line = ? AND wake >= 0 ORDER BY wake LIMIT ?"
        return self._db.execute(query, (line, limit)).fetchall()

    def _read_row(self, host: str) -> tuple[Site, float | None, str] | None:
        """The site, its time to wake and its line."""
        if not (row := self._db.execute(_READ, (host,)).fetchone()):
            return None
        site, (wake, line, addresses, *values) = Site(host), row
        for column, value in zip(_PLAIN_COLUMNS, values, strict=True):
            setattr(site, column, value)
        site.addresses, site.untried_addresses = addresses.split(), addresses.count(" ")
        return site, wake, line

    def _read(self, host: str) -> Site | None:
        if not (found := self._read_row(host)):
            return None
        site, _, _ = found
        query = "SELECT origin, robots, robots_expire, outage FROM origins WHERE host = ?"
        for name, robots, expire, outage in self._db.execute(query, (host,)):
            origin = site.origin(name)
            origin.outage = Outage(**json.loads(outage)) if outage else None
            if expire:
                self.set_robots(origin, robots, expire)
        return site

    # ---- Changes ----

    def count_queued(self, counts: Mapping[str, int], now: float) -> list[Site]:
        """These hosts have got more entries. Returns those in memory; the rest keep their places on disk."""
        in_memory, rows = [], []
        for host, count in counts.items():
            if site := self.loaded.get(host):
                self._idle.pop(site, None)
                site.queued += count
                in_memory.append(site)
            else:
                rows.append({"host": host, "count": count, "now": now})
        self.changed.update(in_memory)
        if rows:
            update = (
                "UPDATE sites SET queued = queued + :count, wake = coalesce(wake, :now) WHERE host = :host"
            )
            if self._db.executemany(update, rows).rowcount < len(rows):
                self.known += self._db.executemany(_CREATE, rows).rowcount
            self.written += len(rows)
            self.next_wake = min(self.next_wake, now)
        return in_memory

    def count_down(self, column: Literal["pages", "failures", "retrying"], hosts: Iterable[str]) -> None:
        """Take one off for each time that a host is named."""
        rows = []
        for host, count in Counter(hosts).items():
            if site := self.loaded.get(host):
                setattr(site, column, getattr(site, column) - count)
                self.changed.add(site)
            else:
                rows.append((count, host))
            self.retrying -= count if column == "retrying" else 0
        if rows:
            self._db.executemany(f"UPDATE sites SET {column} = {column} - ? WHERE host = ?", rows)

    def set_failing(self, site: Site, failing: bool) -> None:
        self.failing += failing - site.failing
        site.failing = int(failing)
        self.changed.add(site)

    def set_robots(self, origin: Origin, text: str, expire: float) -> None:
        parse = _shared_robots if len(text) < _SHARED_ROBOTS_SIZE else Robots
        origin.robots, origin.robots_expire = parse(text, self._agent), expire

    def set_agent(self, agent: str) -> None:
        """Another name may have another group in each robots.txt."""
        if agent != self._agent:
            self._agent = agent
            for site in self.loaded.values():
                for origin in site.origins.values():
                    if origin.robots:
                        self.set_robots(origin, origin.robots.text, origin.robots_expire)

    def save_origin(self, site: Site, origin: Origin) -> None:
        robots = origin.robots.text if origin.robots else ""
        outage = json.dumps(vars(origin.outage)) if origin.outage else ""
        self._db.execute(
            "REPLACE INTO origins (host, origin, robots, robots_expire, outage) VALUES (?, ?, ?, ?, ?)",
            (site.host, origin.name, robots, origin.robots_expire, outage),
        )

    def shift_times(self, shift: float) -> None:
        """Before any site is loaded."""
        for column in ("last_end", "hold_until", "wake", "addresses_expire"):
            shift_column(self._db, "sites", column, shift)
        shift_column(self._db, "origins", "robots_expire", shift)
        shift_fields(self._db, "origins", "outage", ("since", "retry_at", "given_up_at"), shift)

    def wake_those(self, is_concerned: Callable[[str], object]) -> Work:
        """The waits that these hosts were given when they went to sleep may no longer hold."""
        query, last = "SELECT host FROM sites WHERE host > ? ORDER BY host LIMIT ?", ""
        update = "UPDATE sites SET wake = 0 WHERE host = ? AND line = '' AND wake > 0"
        while hosts := [host for (host,) in self._db.execute(query, (last, _HOSTS_A_STEP))]:
            self._db.executemany(update, zip(filter(is_concerned, hosts)))
            self.next_wake, last = 0, hosts[-1]
            yield

    def forget_queues(self) -> None:
        self._db.execute(
            "UPDATE sites SET queued = 0, retrying = 0, wake = NULL, line = '' WHERE wake NOTNULL OR retrying"
        )
        self.retrying = 0
        for site in self.loaded.values():
            site.queued = site.retrying = 0
            site.head.clear()

    def forget_addresses(self) -> None:
        """They were admitted by a guard that no longer holds."""
        self._db.execute("UPDATE sites SET addresses = '' WHERE addresses != ''")
        for site in self.loaded.values():
            site.addresses, site.untried_addresses = [], 0

    # ---- Out of memory ----

    def rest(self, site: Site) -> None:
        """It has nothing queued. It stays a while, as its pages' links may soon give it more."""
        self._idle[site] = None
        if len(self._idle) > MAX_IDLE_SITES:
            self.unload(next(iter(self._idle)), float("inf"))

    def unload(self, site: Site, wake: float, line: str = "") -> None:
        self._idle.pop(site, None)
        self.changed.discard(site)
        del self.loaded[site.host]
        site.place = ON_DISK
        self._write([site], wake, line)
        if not line:
            self.next_wake = min(self.next_wake, wake)

    def save(self) -> None:
        self.written = 0
        self.flush()

    def flush(self) -> None:
        if self.changed:
            self._write(sorted(self.changed, key=attrgetter("host")), _IN_MEMORY, "")
            self.changed.clear()

    def _write(self, sites: list[Site], wake: float, line: str) -> None:
        rows = [
            (site.host, wake if site.queued else None, line, " ".join(site.addresses), *_plain_values(site))
            for site in sites
        ]
        self._db.executemany(_WRITE, rows)


def forget_findings(db: sqlite3.Connection) -> None:
    """What one job found out about the sites, the next must find out for itself. Their waits still hold."""
    db.execute("DELETE FROM origins")
    db.execute(
        """UPDATE sites SET requested = 0, hold_until = 0, addresses = '',
        pages = 0, failures = 0, received = 0, failed_in_a_row = 0, failing = 0"""
    )
