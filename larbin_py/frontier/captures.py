"""Where each URL's latest content is stored. It owns `captures`, `changes` and `digests`."""

import json
import sqlite3
from typing import NamedTuple

RENDERED_TYPE = "text/html; charset=utf-8"
_LOST = "lost "  # goes before the digest of a capture that can no longer be read


class Capture(NamedTuple):
    """A stored body, and what tells whether it has changed."""

    url: str
    time: float
    digest: str
    file: str
    offset: int
    length: int
    content_type: str
    size: int
    etag: str
    last_modified: str
    rendered_digest: str = ""  # If there is one, `content_type` and `size` are the rendered document's too.

    @property
    def content_key(self) -> str:
        """Duplicates share it. All shells of an app have one digest, though their pages differ."""
        return self.digest + self.rendered_digest

    @property
    def is_lost(self) -> bool:
        return self.digest.startswith(_LOST)

    @property
    def payload_digest(self) -> str:
        return self.digest.removeprefix(_LOST)

    def conditions(self) -> list[tuple[bytes, bytes]]:
        """The headers that ask for the body only if it has changed."""
        if self.rendered_digest:  # An unchanged shell may render differently.
            return []
        validators = (b"If-None-Match", self.etag), (b"If-Modified-Since", self.last_modified)
        return [(name, value.encode("latin-1")) for name, value in validators if value]


_COLUMNS = ", ".join(Capture._fields)
_WRITE = f"REPLACE INTO captures (id, {_COLUMNS}) VALUES (?{', ?' * len(Capture._fields)})"


class Captures:
    """Each is filed under the id that its URL has in the ledger."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._unsaved: dict[int, Capture] = {}

    def get(self, id: int) -> Capture | None:
        if id in self._unsaved:
            return self._unsaved[id]
        found = self._db.execute(f"SELECT {_COLUMNS} FROM captures WHERE id = ?", (id,)).fetchone()
        return found and Capture._make(found)

    def ids_in(self, file: str, after: int) -> list[int]:
        self.flush()
        query = "SELECT id FROM captures WHERE id > ? AND file = ?"
        return [id for (id,) in self._db.execute(query, (after, file))]

    def keep(self, id: int, capture: Capture) -> None:
        self._unsaved[id] = capture

    def note_change(self, id: int, changed: float, before: Capture | None) -> None:
        """Call it before the capture is replaced or forgotten. A first crawl need not."""
        self._db.execute(
            """INSERT INTO changes (id, appeared, changed) VALUES (:id, :appeared, :changed)
            ON CONFLICT (id) DO UPDATE SET changed = :changed, appeared = iif(:new, :changed, appeared)""",
            {"id": id, "appeared": before.time if before else changed, "changed": changed, "new": not before},
        )

    def note_no_change(self, id: int, before: Capture) -> None:
        """A later capture is about to take this one's place, though it says the same."""
        query = "INSERT OR IGNORE INTO changes (id, appeared, changed) VALUES (?, ?, ?)"
        self._db.execute(query, (id, before.time, before.time))

    def forget(self, id: int) -> None:
        self.flush()
        self._db.execute("DELETE FROM captures WHERE id = ?", (id,))

    def lose(self, id: int) -> None:
        """No reply will count as the same any more. Its place stays on record, as its file may come back."""
        if (capture := self.get(id)) and not capture.is_lost:
            self._db.execute("DELETE FROM digests WHERE digest = ?", (capture.content_key,))
            self.keep(id, capture._replace(digest=_LOST + capture.digest, etag="", last_modified=""))

    def hand_over(self, old_id: int, new_id: int) -> None:
        self.flush()
        for table in ("captures", "changes"):
            self._db.execute(f"UPDATE OR REPLACE {table} SET id = ? WHERE id = ?", (new_id, old_id))

    def original_of(self, content_key: str) -> Capture | None:
        """The first capture of this job that has the key."""
        found = self._db.execute("SELECT capture FROM digests WHERE digest = ?", (content_key,)).fetchone()
        return found and Capture(*json.loads(*found))

    def keep_original(self, capture: Capture) -> None:
        query = "INSERT OR IGNORE INTO digests (digest, capture) VALUES (?, ?)"
        self._db.execute(query, (capture.content_key, json.dumps(capture)))

    def forget_originals(self) -> None:
        self._db.execute("DELETE FROM digests")

    def flush(self) -> None:
        if self._unsaved:
            self._db.executemany(_WRITE, [(id, *capture) for id, capture in self._unsaved.items()])
            self._unsaved = {}
