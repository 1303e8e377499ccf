"""The record of every URL: how it arrived, how it ended, and where its content is.

Writes are gathered and reach SQLite in batches; every read flushes them first.
"""

import json
import os
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from larbin_py.frontier.entry import (
    ALIAS,
    ENTRY_COLUMNS,
    FOUND_SITEMAP,
    SUPERSEDED,
    Candidate,
    Capture,
    Entry,
)
from larbin_py.frontier.seen import KEY_SIZE, fingerprints
from larbin_py.state.database import Notes
from larbin_py.web.urls import fold_escapes

_RUN_BITS = 15  # as in the index urls_by_fingerprint
_FIND = f"""
    WITH RECURSIVE runs(run) AS (SELECT 0 UNION ALL SELECT run + 1 FROM runs WHERE run < ? >> {_RUN_BITS})
    SELECT u.id, url, via, hops, max_hops, priority, kind, tag, given, refusal
    FROM runs CROSS JOIN urls u INDEXED BY urls_by_fingerprint
    ON u.id >> {_RUN_BITS} = +run AND fingerprint = ? WHERE kind != {SUPERSEDED}"""
ACCEPTED = f"u.kind <= {FOUND_SITEMAP} AND u.refusal = ''"

_LOST = "lost "  # before the digest of a capture that can no longer be read


class Row(NamedTuple):
    id: int
    url: str
    via: int
    hops: int
    max_hops: int
    priority: int
    kind: int
    tag: str
    given: str
    refusal: str

    @property
    def entry_id(self) -> int:
        """Of the row that has its outcome."""
        return self.via if self.kind == ALIAS else self.id


class Ending(NamedTuple):
    outcome: str
    status: int
    time: float
    final_url: str
    detail: str
    file: str


def keys_of(urls: Sequence[str]) -> Sequence[str]:
    """What is fingerprinted for each URL."""
    return fold_escapes(joined).split("\n") if "%" in (joined := "\n".join(urls)) else urls


class Ledger:
    def __init__(self, db: sqlite3.Connection, notes: Notes) -> None:
        self._db = db
        if not notes.get("key"):
            notes.set("key", os.urandom(KEY_SIZE).hex())
        self.key = bytes.fromhex(notes.get("key"))
        self.last_id: int = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()[0]
        # Rows up to here belong to earlier jobs in this folder.
        self.earlier_ids: int = notes.get("earlier_ids", 0)
        self._new: list[Candidate] = []
        self._endings: list[tuple[int, str, int, float, str, str, str]] = []
        self._failures: list[tuple[str, int]] = []
        self._captures: list[tuple[object, ...]] = []

    def append(self, rows: Sequence[Candidate]) -> int:
        """Returns the id of the last row."""
        self._new += rows
        self.last_id += len(rows)
        return self.last_id

    def end(
        self, id: int, outcome: str, status: int, time: float, final_url: str, detail: str, file: str
    ) -> None:
        self._endings.append((id, outcome, status, time, final_url, detail, file))

    def failed(self, host: str, id: int) -> None:
        self._failures.append((host, id))

    def keep(self, id: int, capture: Sequence[object]) -> None:
        self._captures.append((id, *capture))

    def forget_capture(self, id: int) -> None:
        self.flush()
        self._db.execute("DELETE FROM captures WHERE id = ?", (id,))

    def lose_capture(self, id: int) -> None:
        """No reply will count as the same any more. Its place stays on record, as its file may come back."""
        if (capture := self.capture(id)) and not self.is_lost(id):
            self._db.execute("DELETE FROM digests WHERE digest = ?", (capture.digest,))
            self._db.execute(
                "UPDATE captures SET digest = ?, etag = '', last_modified = '' WHERE id = ?",
                (_LOST + capture.digest, id),
            )

    def is_lost(self, id: int) -> bool:
        return bool((capture := self.capture(id)) and capture.digest.startswith(_LOST))

    def held_in(self, file: str) -> tuple[list[int], list[int]]:
        """The ids of this job's URLs whose last reply is in the file, and those whose content is."""
        self.flush()
        query = "SELECT id FROM {} WHERE id > ? AND file = ?"
        replies, contents = (
            [id for (id,) in self._db.execute(query.format(table), (self.earlier_ids, file))]
            for table in ("ended", "captures")
        )
        return replies, contents

    def flush_urls(self) -> None:
        if rows := self._new:
            self._new = []
            prints = fingerprints(self.key, keys_of([row[0] for row in rows]))
            ids = range(self.last_id - len(rows) + 1, self.last_id + 1)
            self._db.executemany(
                "INSERT INTO urls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                zip(ids, prints, *zip(*rows, strict=True), strict=True),
            )
            if self.earlier_ids:
                for id, fingerprint, row in zip(ids, prints, rows, strict=True):
                    if row[5] <= FOUND_SITEMAP and not row[8]:
                        self._supersede(id, fingerprint, self.earlier_ids)

    def flush(self) -> None:
        self.flush_urls()
        if self._endings:
            self._db.executemany("REPLACE INTO ended VALUES (?, ?, ?, ?, ?, ?, ?)", self._endings)
            self._db.executemany(
                "REPLACE INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self._captures
            )
            self._db.executemany("REPLACE INTO failures VALUES (?, ?)", self._failures)
            self._endings, self._captures, self._failures = [], [], []

    def supersede(self, id: int, url: str) -> None:
        """A new row takes the place of the URL's older ones, and takes over their stored content."""
        self.flush()
        self._supersede(id, fingerprints(self.key, keys_of([url]))[0], id - 1)

    def _supersede(self, id: int, fingerprint: int, up_to: int) -> None:
        for old, *_ in self._db.execute(_FIND, (up_to, fingerprint)).fetchall():
            if old <= up_to:
                self._db.execute(f"UPDATE urls SET kind = {SUPERSEDED} WHERE id = ?", (old,))
                self._db.execute("UPDATE OR REPLACE captures SET id = ? WHERE id = ?", (id, old))
                self._db.execute("DELETE FROM ended WHERE id = ?", (old,))

    def find(self, url: str) -> Row | None:
        """The latest row for the URL, an accepted one before a refusal."""
        self.flush()
        found = self._db.execute(_FIND, (self.last_id, fingerprints(self.key, keys_of([url]))[0]))
        return max(map(Row._make, found), key=lambda row: (not row.refusal, row.id), default=None)

    def row(self, id: int) -> Row | None:
        self.flush()
        found = self._db.execute(f"SELECT {', '.join(Row._fields)} FROM urls WHERE id = ?", (id,)).fetchone()
        return found and Row._make(found)

    def ending(self, id: int) -> Ending | None:
        self.flush()
        found = self._db.execute("SELECT * FROM ended WHERE id = ?", (id,)).fetchone()
        return found and Ending._make(found[1:])

    def capture(self, id: int) -> Capture | None:
        self.flush()
        found = self._db.execute("SELECT * FROM captures WHERE id = ?", (id,)).fetchone()
        return found and Capture._make(found[1:])

    def entries(self, after: int, up_to: int) -> list[Entry]:
        """The accepted URLs in a range of ids, less those with a priority, which never wait here."""
        self.flush_urls()
        query = (
            f"SELECT {ENTRY_COLUMNS} FROM urls u WHERE id > ? AND id <= ? AND {ACCEPTED} AND priority <= 0"
        )
        return [Entry(*row) for row in self._db.execute(query, (after, up_to))]

    def entry(self, id: int) -> Entry:
        self.flush_urls()
        return Entry(*self._db.execute(f"SELECT {ENTRY_COLUMNS} FROM urls u WHERE id = ?", (id,)).fetchone())

    def refusals(self, after: int, up_to: int) -> list[tuple[Row, str]]:
        """The refused URLs in a range of ids, each with the URL that led to it."""
        self.flush_urls()
        query = f"""SELECT {", ".join(f"u.{name}" for name in Row._fields)}, coalesce(v.url, '')
            FROM urls u LEFT JOIN urls v ON v.id = u.via WHERE u.id > ? AND u.id <= ? AND u.refusal != ''"""
        return [(Row._make(row[:-1]), row[-1]) for row in self._db.execute(query, (after, up_to))]

    def ended(
        self, after: int, up_to: int, outcomes: Sequence[str], before: float
    ) -> list[tuple[Entry, str]]:
        """The URLs in a range of ids that ended before a time with one of the outcomes."""
        self.flush()
        query = f"""SELECT {ENTRY_COLUMNS}, outcome FROM ended e JOIN urls u ON u.id = e.id
            WHERE e.id > ? AND e.id <= ? AND time < ? AND outcome IN (SELECT value FROM json_each(?))
            AND {ACCEPTED}"""
        found = self._db.execute(query, (after, up_to, before, json.dumps(list(outcomes))))
        return [(Entry(*row[:-1]), row[-1]) for row in found]

    def failures_of(self, host: str, limit: int) -> list[tuple[float, str, str, int, str]]:
        """Time, URL, outcome, status and detail of the host's newest URLs that failed."""
        self.flush()
        query = """SELECT time, url, outcome, status, detail
            FROM failures f CROSS JOIN ended e ON e.id = f.id CROSS JOIN urls u ON u.id = f.id
            WHERE host = ? AND outcome != 'success' ORDER BY f.id DESC LIMIT ?"""
        return self._db.execute(query, (host, limit)).fetchall()

    def examples_of(self, outcome: str, limit: int) -> list[tuple[str, int, str]]:
        """URL, status and detail of this job's first URLs with the outcome."""
        self.flush()
        query = """SELECT iif(given = '', url, given), status, detail
            FROM ended e CROSS JOIN urls u ON u.id = e.id WHERE e.id > ? AND outcome = ? LIMIT ?"""
        return self._db.execute(query, (self.earlier_ids, outcome, limit)).fetchall()

    def reopen(self, ids: Sequence[int]) -> None:
        """They are about to be queued again."""
        self.flush()
        self._db.executemany("DELETE FROM ended WHERE id = ?", zip(ids))

    def original_of(self, digest: str) -> Capture | None:
        found = self._db.execute("SELECT capture FROM digests WHERE digest = ?", (digest,)).fetchone()
        return found and Capture._make(json.loads(found[0]))

    def keep_original(self, capture: Capture) -> None:
        self._db.execute("INSERT OR IGNORE INTO digests VALUES (?, ?)", (capture.digest, json.dumps(capture)))
