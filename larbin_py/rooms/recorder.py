"""Writes to rooms.db in small batches, and keeps them in memory while it cannot."""

import logging
import sqlite3
from collections import defaultdict, deque
from pathlib import Path

from larbin_py.errors import LarbinError
from larbin_py.net.poller import SLICE_SECONDS, Poller
from larbin_py.rooms.database import open_for_writing
from larbin_py.rooms.terms import Comment, Count, Details, Event
from larbin_py.text import count_of

log = logging.getLogger(__name__)

MAX_BACKLOG = 50_000_000  # sizes are rough bytes of memory
_BATCH_SIZE = 1_000_000
_ROW_SIZE = 500
_WRITE_SECONDS = 0.25
_IDLE_SECONDS = 1  # how far `progress` may lag while rooms are connected but quiet
_LAST_WAIT_MS = 10_000

Row = tuple[object, ...]


def _insert(table: str, fields: tuple[str, ...]) -> str:
    return f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"


_INSERTS = {
    Comment: _insert("comments", Comment._fields),
    Count: _insert("counts", Count._fields),
    Event: _insert("events", Event._fields),
}
_DESCRIBE = f"{_insert('rooms', Details._fields)} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{field} = coalesce(excluded.{field}, {field})" for field in Details._fields[1:]
)


class _Batch:
    def __init__(self) -> None:
        self.changes: list[tuple[str, Row]] = []  # to rooms and gaps, where order matters
        self.rows: defaultdict[type, list[Row]] = defaultdict(list)
        self.size = 0
        self.until = 0.0


class Recorder:
    """Drops nothing. Once it is `full`, its user must stop adding."""

    def __init__(self, poller: Poller, file: Path) -> None:
        self._poller, self.file = poller, file
        self._db = open_for_writing(file)
        self._db.execute("PRAGMA busy_timeout = 0")
        self._batch = _Batch()
        self._sealed: deque[_Batch] = deque()
        self._rooms_joined = 0
        self._stored_until = 0.0
        self.trouble = ""
        self.full = False
        self._timer = poller.after(_WRITE_SECONDS, self._write_some)

    def add(self, row: Comment | Count | Event, characters: int = 0) -> None:
        batch = self._batch
        batch.rows[type(row)].append(row)
        batch.size += _ROW_SIZE + 2 * characters
        if batch.size > _BATCH_SIZE:
            self._seal()
            if not self.trouble:
                self._write_after(0)

    def describe(self, details: Details) -> None:
        self._change(_DESCRIBE, *details)

    def joined(self, room: int, time: float) -> None:
        self._rooms_joined += 1
        self._change("UPDATE rooms SET joined = ? WHERE id = ? AND joined IS NULL", time, room)
        self._change("UPDATE gaps SET ended = ? WHERE room = ? AND ended IS NULL", time, room)

    def left(self, room: int, time: float, reason: str) -> None:
        self._rooms_joined -= 1
        self._change(
            "INSERT OR IGNORE INTO gaps (room, started, reason) VALUES (?, ?, ?)", room, time, reason
        )

    def close(self) -> None:
        """Raises LarbinError if anything is lost."""
        self._timer.cancel()
        self._seal()
        self._db.execute(f"PRAGMA busy_timeout = {_LAST_WAIT_MS}")
        while self._sealed and self._write_oldest():
            pass
        self._db.close()
        if self._sealed:
            lost = count_of(sum(len(rows) for batch in self._sealed for rows in batch.rows.values()), "row")
            raise LarbinError(
                f"{self.trouble}; {lost} could not be saved, which the next run records as a gap"
            )

    def _change(self, statement: str, *values: object) -> None:
        self._batch.changes.append((statement, values))
        self._batch.size += _ROW_SIZE

    def _seal(self) -> None:
        if self._batch.size or (self._rooms_joined and self._poller.now - self._stored_until > _IDLE_SECONDS):
            self._batch.until = self._poller.now
            self._sealed.append(self._batch)
            self._batch = _Batch()
            self.full |= sum(batch.size for batch in self._sealed) > MAX_BACKLOG

    def _write_after(self, seconds: float) -> None:
        self._timer.cancel()
        self._timer = self._poller.after(seconds, self._write_some)

    def _write_some(self) -> None:
        if not self._sealed or self._batch.size > _BATCH_SIZE:
            self._seal()
        until = self._poller.now + SLICE_SECONDS
        while self._sealed and self._write_oldest() and self._poller.tick() < until:
            pass
        self.full &= bool(self._sealed)
        self._write_after(0 if self._sealed and not self.trouble else _WRITE_SECONDS)

    def _write_oldest(self) -> bool:
        db, batch = self._db, self._sealed[0]
        try:
            with db:
                for statement, values in batch.changes:
                    db.execute(statement, values)
                for kind, rows in batch.rows.items():
                    db.executemany(_INSERTS[kind], rows)
                db.execute("UPDATE progress SET stored_until = ?", (batch.until,))
        except sqlite3.DatabaseError as error:
            if (trouble := f"cannot write to {self.file}: {error}") != self.trouble:
                log.error("%s; what arrives is kept in memory meanwhile", trouble)
            self.trouble = trouble
            return False
        if self.trouble:
            log.warning("%s takes writes again", self.file)
        self.trouble, self._stored_until = "", batch.until
        self._sealed.popleft()
        return True
