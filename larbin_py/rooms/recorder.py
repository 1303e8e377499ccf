"""Writes to rooms.db in small batches, and keeps them in memory while it cannot."""

import contextlib
import logging
import os
import sqlite3
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from larbin_py.errors import LarbinError
from larbin_py.net.poller import SLICE_SECONDS, Poller
from larbin_py.rooms import unsaved, writes
from larbin_py.rooms.database import IF_DAMAGED, open_for_writing
from larbin_py.rooms.terms import Joined, Left, Record
from larbin_py.state.database import errors_as_messages
from larbin_py.text import compact_timestamp, count_of

log = logging.getLogger(__name__)

MAX_BACKLOG = 50_000_000  # sizes are rough bytes of memory
_BATCH_SIZE = 1_000_000
_ROW_SIZE = 500
_WRITE_SECONDS = 0.25
_IDLE_SECONDS = 1  # how far `progress` may lag while rooms are connected but quiet
_LAST_WAIT_MS = 10_000


@dataclass
class _Batch:
    records: list[Record] = field(default_factory=list)
    size: int = 0
    until: float = 0.0


class Recorder:
    """Drops nothing. Once it is `full`, its user must stop adding."""

    def __init__(self, poller: Poller, file: Path) -> None:
        self._poller, self.file = poller, file
        self._db = open_for_writing(file)
        with errors_as_messages(file, IF_DAMAGED):
            unsaved.take_up(file, self._db)
            writes.open_crash_gaps(self._db)
        self._db.execute("PRAGMA busy_timeout = 0")
        self._opened = file.stat()
        self._batch = _Batch()
        self._sealed: deque[_Batch] = deque()
        self._sealed_at = 0.0
        self._read_until: dict[int, Callable[[], float]] = {}  # by each room that is connected
        self.write_error = ""
        self.full = False
        self._timer = poller.after(_WRITE_SECONDS, self._write_some)

    @property
    def displaced(self) -> bool:
        """Whether the file was deleted, moved or replaced. SQLite would go on writing to it unawares."""
        try:
            return not os.path.samestat(self.file.stat(), self._opened)
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def add(self, record: Record, characters: int = 0) -> None:
        batch = self._batch
        batch.records.append(record)
        batch.size += _ROW_SIZE + 2 * characters
        if batch.size > _BATCH_SIZE:
            self._seal()
            if not self.write_error:
                self._write_after(0)

    def joined(self, room: int, time: float, read_until: Callable[[], float]) -> None:
        """`read_until` gives a time before which all that the room sent has been added."""
        self._read_until[room] = read_until
        self.add(Joined(room, time))

    def left(self, room: int, time: float, reason: str) -> None:
        self.add(Left(room, time, reason))
        del self._read_until[room]

    def close(self) -> None:
        """Call it once all rooms are left. Raises LarbinError unless the file holds everything."""
        self._timer.cancel()
        self._seal()
        with contextlib.closing(self._db):
            self._db.execute(f"PRAGMA busy_timeout = {_LAST_WAIT_MS}")
            while self._sealed and self._write_oldest():
                pass
            failures = [self._rescue()] if self.displaced else []
        if self._sealed:
            failures.append(self._keep_unsaved())
        if failures:
            raise LarbinError("; ".join(failures))

    def _rescue(self) -> str:
        what = f"{self.file} was deleted, moved or replaced while in use"
        copy = self.file.with_stem(f"rooms-rescued-{compact_timestamp(int(self._poller.now))}")
        with contextlib.suppress(sqlite3.DatabaseError):
            # This makes a moved file whole, and leaves no log that another file could take for its own.
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            self._db.execute("VACUUM INTO ?", (str(copy),))
        except (OSError, sqlite3.DatabaseError) as error:
            return f"{what}, and no copy could be made: {error}"
        return f"{what}; all that it held is now in {copy}"

    def _keep_unsaved(self) -> str:
        records = [record for batch in self._sealed for record in batch.records]
        rows = count_of(sum(not isinstance(record, Joined | Left) for record in records), "row")
        try:
            unsaved.keep(self.file, records, self._poller.tick())
        except OSError:
            return f"{self.write_error}; {rows} could not be saved, which the next run records as a gap"
        return f"{self.write_error}; the next run adds {rows} from {unsaved.file_beside(self.file)}"

    def _seal(self) -> None:
        now = self._poller.now
        if self._batch.size or (self._read_until and now - self._sealed_at > _IDLE_SECONDS):
            self._batch.until = min((read_until() for read_until in self._read_until.values()), default=now)
            self._sealed.append(self._batch)
            self._batch, self._sealed_at = _Batch(), now
            self.full |= sum(batch.size for batch in self._sealed) > MAX_BACKLOG

    def _write_after(self, seconds: float) -> None:
        self._timer.cancel()
        self._timer = self._poller.after(seconds, self._write_some)

    def _write_some(self) -> None:
        if not self._sealed:
            self._seal()
        until = self._poller.now + SLICE_SECONDS
        while self._sealed and self._write_oldest() and self._poller.tick() < until:
            pass
        self.full &= bool(self._sealed)
        self._write_after(0 if self._sealed and not self.write_error else _WRITE_SECONDS)

    def _write_oldest(self) -> bool:
        batch = self._sealed[0]
        try:
            writes.store(self._db, batch.records, batch.until)
        except sqlite3.DatabaseError as error:
            if (problem := f"cannot write to {self.file}: {error}") != self.write_error:
                log.error("%s; what arrives is kept in memory meanwhile", problem)
            self.write_error = problem
            return False
        if self.write_error:
            log.warning("%s takes writes again", self.file)
        self.write_error = ""
        self._sealed.popleft()
        return True
