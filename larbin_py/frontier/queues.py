"""Each site's queue on disk. It owns the tables `blocks` and `queue`.

Most URLs are never fetched, so they cost as little as can be: their ids go into a host's `blocks`, in order.
An id there counts until the URL has ended or has a row in `queue`, so taking it out needs no write.
Only an entry with more to say has such a row: a priority, a redirect, a retry, a second visit.

Both stay as they are while an entry is in flight, so a crash puts the entry back.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from larbin_py.frontier.clock_steps import shift_column, shift_fields
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.site import Site
from larbin_py.net.failure import Failure
from larbin_py.outcomes import Outcome
from larbin_py.web.urls import host_of

_IDS_A_BLOCK = 64
_ROW_COLUMNS = "id, host, rank, progress, due, outcome, detail"


class QueueRow(NamedTuple):
    id: int
    host: str
    rank: int  # minus the priority
    progress: str
    due: float = 0  # when it is to be tried again; 0 while it is in its site's queue
    outcome: Outcome | Literal[""] = ""  # of the last try, as is the detail
    detail: str = ""


class Queues:
    def __init__(self, db: sqlite3.Connection, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger
        self._unsaved: dict[str, list[int]] = {}  # each host's newest ids, which a checkpoint makes blocks of
        self.next_retry = 0.0

    # ---- In and out ----

    def add_ids(self, ids_by_host: Mapping[str, list[int]]) -> None:
        unsaved = self._unsaved
        for host, ids in ids_by_host.items():
            if host in unsaved:
                unsaved[host] += ids
            else:
                unsaved[host] = ids

    def add_entries(self, entries: Sequence[Entry]) -> None:
        self._write([_row_of(entry) for entry in entries])
        for entry in entries:
            entry.has_queue_row = True

    def postpone(self, entry: Entry, due: float, failure: Failure) -> None:
        self._write([_row_of(entry)._replace(due=due, outcome=failure.outcome, detail=failure.detail)])
        self.next_retry = min(self.next_retry, due)

    def due_retries(self, now: float, limit: int) -> list[Entry]:
        """The caller adds them to their sites' queues at once."""
        query = f"SELECT {_ROW_COLUMNS} FROM queue WHERE due > 0 ORDER BY due LIMIT ?"
        rows = list(map(QueueRow._make, self._db.execute(query, (limit + 1,))))
        due = [row for row in rows[:limit] if row.due <= now]
        self.next_retry = next((row.due for row in rows[len(due) :]), float("inf"))
        return self._entries_of(due)

    def retry_now(self, host: str, now: float) -> int:
        """Returns how many of the host's entries were waiting for a try."""
        self.next_retry = min(self.next_retry, now)
        query = "UPDATE queue SET due = min(due, ?) WHERE host = ? AND due > 0"
        return self._db.execute(query, (now, host)).rowcount

    def remove(self, entry: Entry) -> None:
        if entry.has_queue_row:
            self._db.execute("DELETE FROM queue WHERE id = ?", (entry.id,))

    def drop_blocks(self, host: str) -> None:
        """The host's queue is empty, so no id in them counts."""
        self._unsaved.pop(host, None)
        self._db.execute("DELETE FROM blocks WHERE host = ?", (host,))

    def set_priority(self, entry: Entry) -> None:
        """Move a waiting entry to the place that its new priority gives it."""
        row = self.row(entry.id) or _row_of(entry)
        self._write([row._replace(rank=-entry.priority)])

    def clear(self) -> list[int]:
        """Forget every entry that has a row, and return their ids."""
        ids = [id for (id,) in self._db.execute("SELECT id FROM queue")]
        self._db.execute("DELETE FROM queue")
        return ids

    def shift_times(self, shift: float) -> None:
        shift_column(self._db, "queue", "due", shift)
        shift_fields(self._db, "queue", "progress", ("again", "failing_since", "not_before"), shift)

    def _write(self, rows: list[QueueRow]) -> None:
        self._db.executemany(f"REPLACE INTO queue ({_ROW_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def save(self) -> None:
        if self._unsaved:
            blocks = [
                (host, ids[at], str(ids[at : at + _IDS_A_BLOCK]))
                for host, ids in sorted(self._unsaved.items())
                for at in range(0, len(ids), _IDS_A_BLOCK)
            ]
            self._db.executemany("INSERT INTO blocks (host, first_id, ids) VALUES (?, ?, ?)", blocks)
            self._unsaved = {}

    # ---- Reading ----

    def row(self, id: int) -> QueueRow | None:
        found = self._db.execute(f"SELECT {_ROW_COLUMNS} FROM queue WHERE id = ?", (id,)).fetchone()
        return found and QueueRow._make(found)

    def next_tries(self, host: str, limit: int) -> list[tuple[Entry, QueueRow]]:
        query = f"SELECT {_ROW_COLUMNS} FROM queue WHERE host = ? AND due > 0 ORDER BY due LIMIT ?"
        rows = list(map(QueueRow._make, self._db.execute(query, (host, limit))))
        return list(zip(self._entries_of(rows), rows, strict=True))

    def next_try(self, host: str) -> float | None:
        query = "SELECT due FROM queue WHERE host = ? AND due > 0 ORDER BY due LIMIT 1"
        return next((due for (due,) in self._db.execute(query, (host,))), None)

    def first_entries(self, site: Site, count: int, *, prune: bool = False) -> list[Entry]:
        """The next entries that are not in flight. `prune` deletes the used-up blocks that it passes."""
        rows = {row.id: row for row in self._rows(site, count + len(site.in_flight))}
        ids = list(itertools.islice(self._in_order(site, list(rows.values()), prune=prune), count))
        entries = self._ledger.entries(ids)
        return [_resumed(entry, rows[entry.id]) if entry.id in rows else entry for entry in entries]

    def count_ahead(self, site: Site, id: int, most: int) -> int | None:
        """How many entries go before this one, up to `most`. None if it is not in the site's queue."""
        for ahead, other in enumerate(self._in_order(site, self._rows(site, most), prune=False)):
            if other == id or ahead == most:
                return min(ahead + len(site.in_flight), most)
        return None

    def _rows(self, site: Site, limit: int) -> list[QueueRow]:
        query = f"SELECT {_ROW_COLUMNS} FROM queue WHERE host = ? AND due = 0 ORDER BY rank, id LIMIT ?"
        rows = map(QueueRow._make, self._db.execute(query, (site.host, limit)))
        return [row for row in rows if row.id not in site.in_flight]

    def _in_order(self, site: Site, rows: list[QueueRow], *, prune: bool) -> Iterator[int]:
        yield from (row.id for row in rows if row.rank <= 0)
        for ids in self._blocks(site, prune=prune):
            yield from (id for id in ids if id not in site.in_flight)
        yield from (row.id for row in rows if row.rank > 0)

    def _blocks(self, site: Site, *, prune: bool) -> Iterator[list[int]]:
        """The ids that still count, a block at a time."""
        query = "SELECT first_id, ids FROM blocks WHERE host = ? AND first_id > ? ORDER BY first_id LIMIT 1"
        first_id = 0
        while block := self._db.execute(query, (site.host, first_id)).fetchone():
            first_id, ids = block
            if counting := self._counting(ids):
                yield counting
            elif prune:
                self._db.execute("DELETE FROM blocks WHERE host = ? AND first_id = ?", (site.host, first_id))
        unsaved = self._unsaved.get(site.host, [])
        for at in range(0, len(unsaved), _IDS_A_BLOCK):
            yield self._counting(str(unsaved[at : at + _IDS_A_BLOCK]))

    def _counting(self, ids: str) -> list[int]:
        query = "SELECT json_group_array(value) FROM json_each(?) WHERE value NOT IN (SELECT id FROM queue)"
        (without_rows,) = self._db.execute(query, (ids,)).fetchone()
        return self._ledger.not_ended(without_rows)

    def _entries_of(self, rows: list[QueueRow]) -> list[Entry]:
        return list(map(_resumed, self._ledger.entries([row.id for row in rows]), rows, strict=True))


def _row_of(entry: Entry) -> QueueRow:
    return QueueRow(entry.id, host_of(entry.target), -entry.priority, entry.progress())


def _resumed(entry: Entry, row: QueueRow) -> Entry:
    entry.has_queue_row = True
    entry.resume(row.progress)
    return entry
