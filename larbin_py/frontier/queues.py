"""Each site's queue, and the entries that wait for another try.

The rows on disk are the truth; a site holds only the head of its queue in memory. A row stays while
its entry is in flight, so a crash puts the entry back.
"""

import sqlite3
from collections.abc import Sequence

from larbin_py.frontier.entry import ENTRY_COLUMNS, Entry
from larbin_py.frontier.site import Errand, Site
from larbin_py.frontier.sites import Sites
from larbin_py.web.urls import host_of

ENTRIES_IN_MEMORY = 80_000


class Queues:
    def __init__(self, db: sqlite3.Connection, sites: Sites) -> None:
        self._db, self._sites = db, sites
        self._removed: list[tuple[str, int, int]] = []
        self.next_retry = 0.0

    def _head_size(self) -> int:
        return max(4, min(128, ENTRIES_IN_MEMORY // (self._sites.working + 1)))

    def add(self, entries: Sequence[Entry]) -> list[Site]:
        """Returns the sites that got entries."""
        self.flush()
        rows, head_size = [], self._head_size()
        touched: dict[str, Site] = {}
        for entry in entries:
            host = host_of(entry.target)
            site = touched.get(host) or touched.setdefault(host, self._sites.get(host))
            head = site.entries
            if head and entry.priority > head[-1].priority:
                head.clear()  # it is loaded again, in the new order
            elif entry.chain and (not head or entry.priority >= head[0].priority):
                head.appendleft(entry)  # finish what was begun
            elif len(head) < head_size and site.queued == len(head) + len(site.taken):
                head.append(entry)
            site.queued += 1
            rows.append((host, -entry.priority, entry.id, entry.progress()))
        self._db.executemany("INSERT INTO queue VALUES (?, ?, ?, ?)", rows)
        self._sites.changed.update(touched.values())
        return list(touched.values())

    def head(self, site: Site) -> Entry | None:
        """What the site should fetch next."""
        if site.errands:
            return site.errands[0]
        if site.waits_for_robots:
            return None
        if not site.entries and site.queued > len(site.taken):
            site.entries.extend(self.peek(site, self._head_size()))
        return site.entries[0] if site.entries else None

    def peek(self, site: Site, count: int) -> list[Entry]:
        """The first entries in the site's queue that are not in flight."""
        self.flush()
        rows = self._db.execute(
            f"""SELECT {ENTRY_COLUMNS}, progress FROM queue q CROSS JOIN urls u ON u.id = q.id
            WHERE host = ? ORDER BY rank, q.id LIMIT ?""",
            (site.host, count + len(site.taken)),
        )
        return [Entry(*row) for row in rows if row[0] not in site.taken]

    def take(self, site: Site) -> None:
        """The head is now in flight."""
        if site.errands:
            del site.errands[0]
        else:
            site.taken.add(site.entries.popleft().id)

    def give_back(self, site: Site, entry: Entry) -> None:
        if isinstance(entry, Errand):
            site.errands.insert(0, entry)
        else:
            site.taken.remove(entry.id)
            site.entries.appendleft(entry)

    def remove(self, site: Site, entry: Entry) -> None:
        """An entry in flight leaves this site's queue."""
        site.taken.remove(entry.id)
        site.queued -= 1
        self._removed.append((site.host, -entry.priority, entry.id))
        self._sites.changed.add(site)

    def postpone(self, site: Site, entry: Entry, due: float, outcome: str, detail: str) -> None:
        self.remove(site, entry)
        row = (entry.id, due, entry.progress(), outcome, detail)
        self._db.execute("INSERT INTO retries VALUES (?, ?, ?, ?, ?)", row)
        self.next_retry = min(self.next_retry, due)

    def take_due_retries(self, now: float, limit: int) -> list[Entry]:
        """The caller adds them to the queues in the same turn."""
        query = f"""SELECT {ENTRY_COLUMNS}, progress FROM retries r CROSS JOIN urls u ON u.id = r.id
            WHERE due <= ? ORDER BY due LIMIT ?"""
        entries = [Entry(*row) for row in self._db.execute(query, (now, limit))]
        self._db.executemany("DELETE FROM retries WHERE id = ?", [(entry.id,) for entry in entries])
        self.next_retry = self._db.execute("SELECT min(due) FROM retries").fetchone()[0] or float("inf")
        return entries

    def flush(self) -> None:
        if self._removed:
            self._db.executemany("DELETE FROM queue WHERE host = ? AND rank = ? AND id = ?", self._removed)
            self._removed = []
