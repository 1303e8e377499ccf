"""The sites in memory, as a bounded cache of those on disk."""

import json
import sqlite3
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache

from larbin_py.frontier.site import GONE, Origin, Site, Trouble
from larbin_py.web.cookies import Jar
from larbin_py.web.robots import Robots

MAX_IDLE_SITES = 2000
_IN_MEMORY = -1
_SHARED_ROBOTS_SIZE = 10_000
_shared_robots = lru_cache(maxsize=256)(Robots)


class Sites:
    def __init__(self, db: sqlite3.Connection, agent: str, on_load: Callable[[Site], None]) -> None:
        self._db, self.agent, self._on_load = db, agent, on_load
        self.loaded: dict[str, Site] = {}
        self._idle: OrderedDict[Site, None] = OrderedDict()
        self.changed: set[Site] = set()  # to be saved at the next checkpoint
        self.known: int = db.execute("SELECT count(*) FROM sites").fetchone()[0]
        self._next_wake = 0.0

    def recover(self) -> None:
        """Those that were in memory at the last checkpoint are due to be loaded again."""
        self._db.execute(f"UPDATE sites SET wake = 0 WHERE wake = {_IN_MEMORY}")

    @property
    def working(self) -> int:
        """How many of the sites in memory have something to do."""
        return len(self.loaded) - len(self._idle)

    def get(self, host: str) -> Site:
        """The caller goes on to schedule it, or it stays in memory."""
        if site := self.loaded.get(host):
            self._idle.pop(site, None)
            return site
        self.loaded[host] = site = self.read(host) or self._create(host)
        self._on_load(site)
        self.changed.add(site)
        return site

    def has_queue(self, host: str) -> bool:
        return host in self.loaded and self.loaded[host].queued > 0

    def peek(self, host: str) -> Site | None:
        """A site to look at only."""
        if not (site := self.loaded.get(host)) and (site := self.read(host)):
            self._on_load(site)
        return site

    def _create(self, host: str) -> Site:
        self.known += 1
        return Site(host)

    def read(self, host: str) -> Site | None:
        if not (row := self._db.execute("SELECT * FROM sites WHERE host = ?", (host,)).fetchone()):
            return None
        site = Site(host)
        site.queued, site.pages, site.failures, site.received, site.last_end = row[2:7]
        site.hold_until, site.penalty, site.requested, addresses, site.addresses_expire = row[7:]
        site.addresses, site.untried_addresses = addresses.split(), addresses.count(" ")
        for _, name, robots, expire, trouble in self._db.execute(
            "SELECT * FROM origins WHERE host = ?", (host,)
        ):
            origin = site.origin(name)
            origin.trouble = Trouble(**json.loads(trouble)) if trouble else None
            if expire:
                self.set_robots(site, origin, robots, expire)
        if jar := self._db.execute("SELECT jar FROM cookies WHERE host = ?", (host,)).fetchone():
            site.jar = Jar(json.loads(jar[0]))
        return site

    def set_robots(self, site: Site, origin: Origin, text: str, expire: float) -> None:
        parse = _shared_robots if len(text) < _SHARED_ROBOTS_SIZE else Robots
        origin.robots, origin.robots_expire = parse(text, self.agent), expire

    def set_agent(self, agent: str) -> None:
        """Another name may have another group in each robots.txt."""
        if agent != self.agent:
            self.agent = agent
            for site in self.loaded.values():
                for origin in site.origins.values():
                    if origin.robots:
                        self.set_robots(site, origin, origin.robots.text, origin.robots_expire)

    def save_origin(self, site: Site, origin: Origin) -> None:
        robots = origin.robots.text if origin.robots else ""
        trouble = json.dumps(vars(origin.trouble)) if origin.trouble else ""
        row = (site.host, origin.name, robots, origin.robots_expire, trouble)
        self._db.execute("REPLACE INTO origins VALUES (?, ?, ?, ?, ?)", row)

    def rest(self, site: Site) -> None:
        """It has nothing queued. It stays a while, as its pages' links may soon give it more."""
        self._idle[site] = None
        if len(self._idle) > MAX_IDLE_SITES:
            self.unload(next(iter(self._idle)), None)

    def unload(self, site: Site, wake: float | None) -> None:
        self._idle.pop(site, None)
        self.changed.discard(site)
        del self.loaded[site.host]
        site.place = GONE
        self._write([site], wake)
        if wake is not None:
            self._next_wake = min(self._next_wake, wake)

    def any_due(self, now: float) -> bool:
        return self._next_wake <= now

    def wake(self, now: float, limit: int) -> list[Site]:
        """Load sites on disk whose time has come."""
        found = self._db.execute(
            "SELECT host, wake FROM sites WHERE wake >= 0 ORDER BY wake LIMIT ?", (limit + 1,)
        ).fetchall()
        hosts = [host for host, wake in found[:limit] if wake <= now]
        self._next_wake = found[len(hosts)][1] if len(found) > len(hosts) else float("inf")
        self._db.executemany(f"UPDATE sites SET wake = {_IN_MEMORY} WHERE host = ?", zip(hosts))
        return [self.get(host) for host in hosts]

    def wake_all(self) -> None:
        """The waits that sites on disk were given may no longer hold."""
        self._db.execute("UPDATE sites SET wake = 0 WHERE wake > 0")
        self._next_wake = 0

    def forget_queues(self) -> None:
        self._db.execute("UPDATE sites SET queued = 0, wake = NULL WHERE wake IS NOT NULL")
        for site in self.loaded.values():
            site.queued = 0
            site.entries.clear()

    def forget_addresses(self) -> None:
        """They were admitted by a guard that no longer holds."""
        self._db.execute("UPDATE sites SET addresses = '' WHERE addresses != ''")
        for site in self.loaded.values():
            site.addresses, site.untried_addresses = [], 0

    def save(self) -> None:
        if self.changed:
            self._write(sorted(self.changed, key=lambda site: site.host), _IN_MEMORY)
            self.changed.clear()

    def _write(self, sites: list[Site], wake: float | None) -> None:
        rows = [
            (
                *(site.host, wake if site.queued else None, site.queued, site.pages, site.failures),
                *(site.received, site.last_end, site.hold_until, site.penalty, site.requested),
                *(" ".join(site.addresses), site.addresses_expire),
            )
            for site in sites
        ]
        self._db.executemany("REPLACE INTO sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        for site in sites:
            if site.jar and site.jar.changed:
                site.jar.changed = False
                self._db.execute(
                    "REPLACE INTO cookies VALUES (?, ?)", (site.host, json.dumps(site.jar.cookies))
                )
