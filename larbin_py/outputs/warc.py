"""WARC files: writing and rotation."""

import errno
import fcntl
import os
import time
from typing import BinaryIO, NamedTuple

from larbin_py.net.body import Body
from larbin_py.net.reply import Reply
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.result import Location, Output, Result, Staging
from larbin_py.outputs.warc_records import Records
from larbin_py.outputs.warc_recovery import Position, mark_file
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder, overwrite, sync
from larbin_py.state.journal import Journal
from larbin_py.text import timestamp

# A larger reply takes several turns to write, so it gets a file of its own and holds up no other.
OWN_FILE_SIZE = 16_000_000
# This bounds the time and memory that sorting a file's index takes.
MAX_RECORDS = 100_000
_WRITE_BACK_SIZE = 2_000_000


class _OwnFile(NamedTuple):
    body: Body
    name: str
    response: Location
    location: Location


class WarcOutput(Output):
    """Each run writes a new series of files. The state names the series before any file exists."""

    def __init__(self, folder: CrawlFolder, notes: Notes, journal: Journal, indexer: Indexer) -> None:
        self._notes, self._journal, self._indexer = notes, journal, indexer
        self._folder, self._spool = folder.warcs, folder.spool
        self._records = Records()
        self._series = f"larbin-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        self._serial = self._large_serial = 1
        self._name = self._path = ""
        self._file: BinaryIO | None = None
        self._size = self._synced = self._written_back = self._count = 0
        self._sealed: dict[str, int] = {}  # the sizes of files that await their final names
        self._committed = self._position
        self._mark_file = mark_file(folder, self._series)
        self._marked = self._mark_unsynced = False

    @property
    def _position(self) -> Position:
        return Position(self._series, self._serial, self._size)

    def stage(self, result: Result, reply: Reply) -> Staging | None:
        if reply.body.size > OWN_FILE_SIZE and result.wanted and not result.same_as:
            return self._write_own_file(result, reply)
        return None

    def _write_own_file(self, result: Result, reply: Reply) -> Staging:
        name, body = Position(f"{self._series}-large", self._large_serial, 0).name, Body(self._spool)
        self._large_serial += 1
        date, id = timestamp(result.time), self._records.new_id()
        with body.flush().open("wb") as file:
            offset = file.write(self._info(name, result.time))
            yield from self._records.write_response(file, result, reply, date, id)
            response = Location(f"{self._folder.name}/{name}", offset, file.tell() - offset)
            location = self._add_rendered(file, result, response, date, id)
            file.write(self._records.request(result, date, id))
        return _OwnFile(body, name, response, location)

    def keep(self, result: Result, staged: _OwnFile | None, location: Location) -> Location | None:
        reply = result.reply
        if not reply or not result.wanted:
            return None
        if staged:
            self._journal.move(staged.body.release(), self._folder, staged.name)
            self._indexer.add(staged.name, result, reply, staged.response)
            self._indexer.finish(staged.name)
            return staged.location
        file = self._file or self._open(result.time)
        date, id = timestamp(result.time), self._records.new_id()
        place = Location(self._path, self._size, file.write(self._records.response(result, reply, date, id)))
        self._indexer.add(self._name, result, reply, place)
        place = self._add_rendered(file, result, place, date, id)
        self._size += place.length + file.write(self._records.request(result, date, id))
        self._count += 1
        if 0 < self.settings.warc_size <= self._size or self._count >= MAX_RECORDS:
            self.seal()
        elif self._size - self._written_back > _WRITE_BACK_SIZE and hasattr(os, "posix_fadvise"):
            # This starts the disk writing, so that the checkpoint's sync has little to wait for. It also
            # frees the memory of what has been written, which is quicker to fill again than fresh memory.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._written_back = self._size
        return place

    def _add_rendered(self, file: BinaryIO, result: Result, place: Location, date: str, id: str) -> Location:
        if not result.rendered or result.same_as:
            return place
        record = self._records.conversion(result.entry.target, result.rendered, date, id)
        return place._replace(length=place.length + file.write(record))

    def _info(self, name: str, now: float) -> bytes:
        settings = self.settings
        fields = {"http-header-user-agent": settings.agent, "operator": settings.contact}
        return self._records.info(
            name, now, fields | {"robots": "ignore" if settings.ignore_robots else "obey"}
        )

    def _open(self, now: float) -> BinaryIO:
        self._name = self._position.name
        self._path = f"{self._folder.name}/{self._name}"
        self._folder.mkdir(exist_ok=True)
        if not self._marked:
            self._mark()
            sync(self._mark_file)
        # In append mode, its size shows if someone else cuts it.
        self._file = file = (self._folder / f"{self._name}.open").open("ab", buffering=256 * 1024)
        fcntl.flock(file, fcntl.LOCK_EX)
        sync(self._folder)
        sync(self._folder.parent)
        self._size = file.write(self._info(self._name, now))
        return file

    def seal(self) -> None:
        """The open file gets its final name at the next checkpoint."""
        if self._file:
            self._file.close()
            self._file = None
            self._sealed[self._name] = self._size
            self._journal.move(self._folder / f"{self._name}.open", self._folder, self._name)
            self._indexer.finish(self._name)
            self._serial += 1
            self._size = self._synced = self._written_back = self._count = 0

    def _check(self) -> None:
        """Raises OSError if a file is not as we wrote it. Recovery then has its pages fetched again."""
        sizes = self._sealed
        if self._file:
            self._file.flush()
            sizes = sizes | {self._name: self._size}
        for name, size in sizes.items():
            file = self._folder / f"{name}.open"
            if not file.exists() or file.stat().st_size != size:
                raise OSError(errno.ENOENT, "it was removed or cut while it was open", str(file))

    def sync(self) -> None:
        self._check()
        if self._file and self._size > self._synced:
            os.fsync(self._file.fileno())
            self._synced = self._size
        if self._mark_unsynced and self._mark_file.exists():
            sync(self._mark_file)
        self._mark_unsynced = False
        self._indexer.save()
        self._notes.set("warc", self._position)

    def committed(self) -> None:
        """Mark the commit beside the files. This comes before anything else that tells of it."""
        self._sealed = {}
        if self._committed != self._position:
            self._committed = self._position
            if self._file:
                self._mark()
            else:
                self._mark_file.unlink(missing_ok=True)
                self._marked = False

    def _mark(self) -> None:
        overwrite(self._mark_file, self._committed.mark)
        self._marked = self._mark_unsynced = True

    def abandon(self) -> None:
        file, self._file, self._sealed = self._file, None, {}
        if file:
            file.close()
