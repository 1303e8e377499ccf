"""The record of every URL: how it arrived and how it ended.

It owns the tables `urls`, `remote_vias`, `ended` and `failures`. Endings reach SQLite in batches, and every
read of them flushes first.
"""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from larbin_py.frontier.captures import Captures
from larbin_py.frontier.entry import ALIAS, FOUND_SITEMAP, SUPERSEDED, Entry
from larbin_py.frontier.links import Links
from larbin_py.frontier.resources import Resources
from larbin_py.frontier.seen import KEY_SIZE, Fingerprints, fingerprints
from larbin_py.outcomes import FINE, Outcome
from larbin_py.state.database import Notes
from larbin_py.web.urls import fold_escapes, host_of

_RUN_BITS = 15  # as in the index urls_by_fingerprint
_ROWS_A_STATEMENT = 64
_REMOTE = -1  # as a via: the page is another node's, and its URL is in remote_vias
_ACCEPTED = f"u.kind <= {FOUND_SITEMAP} AND u.refusal = ''"
_VIA_URL = """CASE WHEN u.via > 0 THEN (SELECT url FROM urls WHERE id = u.via)
    WHEN u.via < 0 THEN (SELECT url FROM remote_vias WHERE id = u.id) END"""
# The arguments of `Entry`, given `urls` as u.
ENTRY_COLUMNS = f"u.id, u.url, u.hops, u.max_hops, u.priority, u.kind, u.tag, u.given, {_VIA_URL}"


class UrlRow(NamedTuple):
    id: int
    url: str
    via: int
    hops: int
    max_hops: int
    priority: int
    kind: int
    tag: str
    given: str
    refusal: Outcome | Literal[""]
    via_url: str | None

    @property
    def entry_id(self) -> int:
        """Of the row that has its outcome."""
        return self.via if self.kind == ALIAS else self.id

    def as_links(self) -> Links:
        """To be judged and offered again."""
        shared = self.via_url or "", max(self.via, 0), self.hops, self.max_hops, self.kind, self.priority
        return Links([self.url], *shared, self.refusal or None, tags=[self.tag], given=[self.given])


class Ending(NamedTuple):
    outcome: Outcome
    status: int  # 0 with no reply
    time: float
    final_url: str = ""  # if it was redirected
    detail: str = ""
    file: str = ""  # what holds the reply


class Ended(NamedTuple):
    entry: Entry
    ending: Ending


_ROW_COLUMNS = ", ".join(_VIA_URL if name == "via_url" else f"u.{name}" for name in UrlRow._fields)
_ENDING_COLUMNS = ", ".join(Ending._fields)
_ENDED = f"SELECT {_ENDING_COLUMNS}, {ENTRY_COLUMNS} FROM ended e CROSS JOIN urls u ON u.id = e.id"
_FIND = f"""
    WITH RECURSIVE runs(run) AS (SELECT 0 UNION ALL SELECT run + 1 FROM runs WHERE run < ? >> {_RUN_BITS})
    SELECT {_ROW_COLUMNS} FROM runs CROSS JOIN urls u INDEXED BY urls_by_fingerprint
    ON u.id >> {_RUN_BITS} = +run AND fingerprint = ? WHERE kind != {SUPERSEDED}"""


def keys_of(urls: Sequence[str]) -> Sequence[str]:
    """What is fingerprinted for each URL."""
    return fold_escapes(joined).split("\n") if "%" in (joined := "\n".join(urls)) else urls


@cache
def _insert(rows: int, *, labelled: bool) -> str:
    """One statement for many rows, which binds what they share once. That more than halves their cost.

    Its parameters are the six shared values, and then each column that differs, whole.
    """

    def values(row: int) -> str:
        fingerprint, url, tag, given = (f"?{7 + column * rows + row}" for column in range(4))
        labels = f"{tag}, {given}" if labelled else "'', ''"
        return f"(?1, ?2, ?3, ?4, ?5, ?6, {fingerprint}, {url}, {labels})"

    # With OR FAIL, SQLite keeps no journal to undo half a statement. We would undo the whole transaction.
    columns = "via, hops, max_hops, priority, kind, refusal, fingerprint, url, tag, given"
    return f"INSERT OR FAIL INTO urls ({columns}) VALUES {', '.join(map(values, range(rows)))}"


class Ledger:
    def __init__(self, db: sqlite3.Connection, notes: Notes) -> None:
        self._db, self._notes = db, notes
        if not notes.get("key"):
            notes.set("key", os.urandom(KEY_SIZE).hex())
        self.key = bytes.fromhex(notes.get("key"))
        self.captures = Captures(db)
        self.resources = Resources(db)
        self.last_id: int
        (self.last_id,) = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()
        # Rows up to here belong to earlier jobs in this folder.
        self.earlier_ids: int = notes.get("earlier_ids", 0)
        self._endings: dict[int, Ending] = {}
        self._failures: list[tuple[str, int]] = []

    def fingerprints(self, urls: Sequence[str]) -> Fingerprints:
        return fingerprints(self.key, keys_of(urls))

    def _fingerprint(self, url: str) -> int:
        (fingerprint,) = self.fingerprints([url])
        return fingerprint

    # ---- Writing ----

    def append(self, links: Links, prints: Sequence[int] = ()) -> range:
        """Returns their ids. `prints` saves working out the fingerprints of their URLs again."""
        urls, prints = links.urls, prints or self.fingerprints(links.urls)
        via = links.via_id or (_REMOTE if links.via else 0)
        shared = via, links.hops, links.max_hops, links.priority, links.kind, links.refusal or ""
        labelled = bool(links.tags or links.given)
        columns: list[Sequence[Any]] = [prints, urls]
        if labelled:
            columns += [links.tags or [""] * len(urls), links.given or [""] * len(urls)]
        for start in range(0, len(urls), _ROWS_A_STATEMENT):
            end, values = min(start + _ROWS_A_STATEMENT, len(urls)), [*shared]
            for column in columns:
                values += column[start:end]
            self._db.execute(_insert(end - start, labelled=labelled), values)
        ids = range(self.last_id + 1, self.last_id + 1 + len(urls))
        self.last_id += len(urls)
        if via == _REMOTE:
            self._db.executemany(
                "INSERT INTO remote_vias (id, url) VALUES (?, ?)", [(id, links.via) for id in ids]
            )
        if self.earlier_ids and links.kind <= FOUND_SITEMAP and not links.refusal:
            for id, fingerprint in zip(ids, prints, strict=True):
                self._supersede(id, fingerprint, self.earlier_ids)
        return ids

    def set_priority(self, id: int, priority: int) -> None:
        self._db.execute("UPDATE urls SET priority = ? WHERE id = ?", (priority, id))

    def end(self, id: int, host: str, ending: Ending) -> None:
        self._endings[id] = ending
        if ending.outcome not in FINE:
            self._failures.append((host, id))

    def reopen(self, ids: list[int]) -> list[str]:
        """They are about to be queued again. Returns the host at which each of the failures had ended."""
        self.flush()
        among = "WHERE id IN (SELECT value FROM json_each(?))"
        hosts = [host for (host,) in self._db.execute(f"SELECT host FROM failures {among}", (str(ids),))]
        for table in ("ended", "failures"):
            self._db.execute(f"DELETE FROM {table} {among}", (str(ids),))
        return hosts

    def withdraw(self, ids: Sequence[int]) -> None:
        """They are another node's to fetch, so their rows no longer count."""
        self._db.executemany(f"UPDATE urls SET kind = {SUPERSEDED} WHERE id = ?", zip(ids))

    def supersede(self, id: int, url: str) -> None:
        """A new row takes the place of the URL's older ones, and takes over their stored content."""
        self.flush()
        self._supersede(id, self._fingerprint(url), up_to=id - 1)

    def _supersede(self, id: int, fingerprint: int, up_to: int) -> None:
        for old in self._rows_with(fingerprint, up_to):
            self.withdraw([old.id])
            self.captures.hand_over(old.id, id)
            self._db.execute("DELETE FROM ended WHERE id = ?", (old.id,))

    def none_later_than(self, time: float) -> None:
        """After the clock was set back, since `retry` and `recrawl` would pass over what is yet to come."""
        self._db.execute("UPDATE ended SET time = :time WHERE time > :time", {"time": time})

    def begin_job(self) -> None:
        """All rows so far are an earlier job's. Their stored content stays on record."""
        self.earlier_ids = self.last_id
        self._notes.set("earlier_ids", self.last_id)
        self.captures.forget_originals()
        self._db.execute("DELETE FROM failures")

    def flush(self) -> None:
        self.captures.flush()
        if self._endings:
            self._db.executemany(
                f"REPLACE INTO ended (id, {_ENDING_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(id, *ending) for id, ending in self._endings.items()],
            )
            self._db.executemany("REPLACE INTO failures (host, id) VALUES (?, ?)", self._failures)
            self._endings, self._failures = {}, []

    # ---- Reading one URL ----

    def find(self, url: str) -> UrlRow | None:
        """The latest row for the URL, an accepted one before a refusal."""
        rows = self._rows_with(self._fingerprint(url), up_to=self.last_id)
        return max(rows, key=lambda row: (not row.refusal, row.id), default=None)

    def _rows_with(self, fingerprint: int, up_to: int) -> list[UrlRow]:
        rows = map(UrlRow._make, self._db.execute(_FIND, (up_to, fingerprint)))
        return [row for row in rows if row.id <= up_to]

    def row(self, id: int) -> UrlRow | None:
        found = self._db.execute(f"SELECT {_ROW_COLUMNS} FROM urls u WHERE id = ?", (id,)).fetchone()
        return found and UrlRow._make(found)

    def entry(self, id: int) -> Entry:
        (entry,) = self.entries([id])
        return entry

    def ending(self, id: int) -> Ending | None:
        self.flush()
        found = self._db.execute(f"SELECT {_ENDING_COLUMNS} FROM ended WHERE id = ?", (id,)).fetchone()
        return found and Ending._make(found)

    # ---- Reading many ----

    def entries(self, ids: list[int]) -> list[Entry]:
        """In the same order."""
        query = f"SELECT {ENTRY_COLUMNS} FROM json_each(?) CROSS JOIN urls u ON u.id = value"
        return [Entry(*row) for row in self._db.execute(query, (str(ids),))] if ids else []

    def not_ended(self, ids: str) -> list[int]:
        """Of the ids in a JSON array."""
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM ended)"
        return [id for (id,) in self._db.execute(query, (ids,)) if id not in self._endings]

    def ids_by_host(self, after: int, up_to: int) -> dict[str, list[int]]:
        """The accepted URLs in a range of ids that have no priority."""
        query = f"SELECT id, url FROM urls u WHERE id > ? AND id <= ? AND {_ACCEPTED} AND priority = 0"
        ids_by_host: dict[str, list[int]] = {}
        ids: list[int] = []
        start = "-"
        for id, url in self._db.execute(query, (after, up_to)):
            if not url.startswith(start):  # Most links follow one to the same site.
                start = url[: url.index("/", 8) + 1]
                ids = ids_by_host.setdefault(host_of(start), [])
            ids.append(id)
        return ids_by_host

    def put_last(self, after: int, up_to: int) -> list[Entry]:
        """Those whose priority is below 0."""
        query = (
            f"SELECT {ENTRY_COLUMNS} FROM urls u WHERE id > ? AND id <= ? AND {_ACCEPTED} AND priority < 0"
        )
        return [Entry(*row) for row in self._db.execute(query, (after, up_to))]

    def refusals(self, after: int, up_to: int, outcomes: Collection[str]) -> Iterator[UrlRow]:
        """The URLs in a range of ids that were refused with one of the outcomes."""
        query = f"""SELECT {_ROW_COLUMNS} FROM urls u
            WHERE id > ? AND id <= ? AND refusal != '' AND refusal IN (SELECT value FROM json_each(?))"""
        return map(UrlRow._make, self._db.execute(query, (after, up_to, json.dumps(list(outcomes)))))

    def ended(self, after: int, up_to: int, outcomes: Collection[str], before: float) -> list[Ended]:
        """The URLs in a range of ids that ended before a time with one of the outcomes."""
        condition = f"""WHERE e.id > ? AND e.id <= ? AND time < ? AND {_ACCEPTED}
            AND outcome IN (SELECT value FROM json_each(?))"""
        return self._ended(condition, after, up_to, before, json.dumps(list(outcomes)))

    def ended_in(self, file: str) -> list[int]:
        """The ids of this job's URLs whose last reply is in the file."""
        return [entry.id for entry, _ in self._ended("WHERE e.id > ? AND file = ?", self.earlier_ids, file)]

    def examples_of(self, outcome: str, limit: int) -> list[Ended]:
        """This job's first URLs with the outcome."""
        return self._ended("WHERE e.id > ? AND outcome = ? LIMIT ?", self.earlier_ids, outcome, limit)

    def failures_of(self, host: str, limit: int) -> list[Ended]:
        """The host's newest URLs that failed."""
        newest = "SELECT id FROM failures WHERE host = ? ORDER BY id DESC LIMIT ?"
        return self._ended(f"WHERE e.id IN ({newest}) ORDER BY e.id DESC", host, limit)

    def _ended(self, condition: str, *values: object) -> list[Ended]:
        self.flush()
        split = len(Ending._fields)
        rows = self._db.execute(f"{_ENDED} {condition}", values)
        return [Ended(Entry(*row[split:]), Ending._make(row[:split])) for row in rows]
