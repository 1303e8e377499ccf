"""Files of URLs, read in slices from a position that survives a restart."""

import json
import os
import stat
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from larbin_py.inputs.reader import Bookmark, UrlReader
from larbin_py.inputs.seed import Batch

QUIET_SECONDS = 10  # after which nobody is taken to be writing to a file

_VERSION = 2
_CHUNK = 64 * 1024
_EDGE = 16 * 1024
_CHECKSUM_CHUNK = 2 * 1024 * 1024


@dataclass
class _Position:
    # The file when last looked at.
    inode: int = 0
    size: int = 0
    modified: int = 0
    finished: bool = False
    # How many bytes were ever read; the checksum of them all; that of the first and last few.
    seen: int = 0
    checksum: int = 0
    edges: int = 0
    # Where a new reader can start, and how much of what follows was returned already.
    offset: int = 0
    bookmark: Bookmark | None = None
    seeds: int = 0
    rejected: int = 0
    # The same for what only the end of the file brings out, which is read again if the file grows.
    last_seeds: int = 0
    last_rejected: int = 0
    version: int = _VERSION


def _position_from(saved: str) -> _Position:
    fields = json.loads(saved)
    if "version" not in fields:
        # The first reader counted other things. What is read twice is known the second time.
        fields |= {"offset": 0, "bookmark": None, "seeds": 0, "rejected": 0}
    return _Position(**fields)


class _Tally:
    """Counts what a reader gives, to leave out what was returned before a restart."""

    def __init__(self) -> None:
        self.seeds = self.rejected = 0

    def beyond(self, batch: Batch, seeds: int, rejected: int) -> Batch:
        new = Batch(
            batch.seeds[max(seeds - self.seeds, 0) :],
            batch.rejected[max(rejected - self.rejected, 0) :],
            batch.notes if self.seeds >= seeds else [],
        )
        self.seeds += len(batch.seeds)
        self.rejected += len(batch.rejected)
        return new


class InputFile:
    """With `follow`, the end of the file may still be being written. No descriptor is kept between calls."""

    def __init__(self, path: Path, saved: str | None, follow: bool) -> None:
        self.path = path
        self._follow = follow
        self._at = _position_from(saved) if saved else _Position()
        self._steps: Iterator[Batch | None] | None = None
        self._check: Iterator[Batch] | None = None
        self._is_closing = False
        self.rereads = 0  # how often a change has sent it back to the top
        self._changed_at = time.monotonic()
        self.position = self._at.size if self._at.finished else self._at.offset

    @property
    def size(self) -> int:
        return self._at.size

    @property
    def done(self) -> bool:
        return self._at.finished and self._check is None

    def saved(self) -> str:
        """The position after exactly the batches returned so far."""
        return json.dumps(vars(self._at))

    def close(self) -> None:
        """Frees the buffers. Reading may still go on afterwards."""
        self._steps = self._check = None

    def read(self) -> Batch | None:
        """The next slice, which may be empty, or None if there is no more for now. Raises OSError."""
        try:
            if self._check is None:
                self._check = self._check_for_change()
            if (batch := next(self._check, None)) is not None:
                return batch
            self._check = None
            if self._at.finished:
                return None
            if self._steps is None:
                self._steps = self._read_on()
            return next(self._steps, None)
        except OSError:
            self.close()
            raise

    def _check_for_change(self) -> Iterator[Batch]:
        """Goes back to the top unless what was read is still there. Yields while that takes time."""
        at, now = self._at, self.path.stat()
        if not stat.S_ISREG(now.st_mode):
            raise OSError(f"{self.path} is not a regular file")
        if (now.st_ino, now.st_size, now.st_mtime_ns) == (at.inode, at.size, at.modified):
            return
        intact = now.st_ino == at.inode and now.st_size >= at.size and self._edges(at.seen) == at.edges
        if intact and now.st_size == at.size:
            # Edited in place, or only touched: every write sets the time a moment before the size.
            checksum = 0
            for offset in range(0, at.seen, _CHECKSUM_CHUNK):
                if offset:
                    yield Batch()
                checksum = zlib.crc32(self._bytes(offset, min(_CHECKSUM_CHUNK, at.seen - offset)), checksum)
            intact = checksum == at.checksum
        if not intact:
            self.rereads += bool(at.seen)
            at = self._at = _Position()
            self._steps, self.position = None, 0
        if now.st_size != at.size:
            if at.finished or self._is_closing:
                at.finished, self._steps = False, None
            at.last_seeds = at.last_rejected = 0
        at.inode, at.size, at.modified = now.st_ino, now.st_size, now.st_mtime_ns
        self._changed_at = time.monotonic()

    def _read_on(self) -> Iterator[Batch | None]:
        at = self._at
        reader, tally = UrlReader(at.bookmark), _Tally()
        self.position, self._is_closing = at.offset, False

        def counted(batches: Iterator[Batch]) -> Iterator[Batch]:
            for batch in batches:
                new = tally.beyond(batch, at.seeds, at.rejected)
                at.seeds, at.rejected = max(at.seeds, tally.seeds), max(at.rejected, tally.rejected)
                yield new
            if bookmark := reader.bookmark():
                at.offset, at.bookmark = self.position, bookmark
                at.seeds, at.rejected = at.seeds - tally.seeds, at.rejected - tally.rejected
                tally.seeds = tally.rejected = 0

        is_flushed = False
        while not reader.stopped:
            if data := self._next_chunk():
                yield from counted(reader.feed(data))
                is_flushed = False
            elif self.position < at.size:
                yield None
            elif not is_flushed and (self._may_grow() or not reader.within_line):
                yield from counted(reader.flush())
                is_flushed = True
            elif reader.unfinished and self._may_grow():
                yield None
            else:
                break
        self._is_closing, last = True, _Tally()
        for batch in reader.close():
            batch = tally.beyond(batch, at.seeds, at.rejected)
            batch = last.beyond(batch, at.last_seeds, at.last_rejected)
            at.last_seeds, at.last_rejected = (
                max(at.last_seeds, last.seeds),
                max(at.last_rejected, last.rejected),
            )
            yield batch
        at.finished, self.position, self._steps = True, at.size, None

    def _may_grow(self) -> bool:
        return self._follow and not self._is_quiet()

    def _next_chunk(self) -> bytes:
        at = self._at
        data = self._bytes(self.position, min(_CHUNK, at.size - self.position))
        # A chunk that ends with a line lets the reader give a bookmark.
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1] or data
        start, self.position = self.position, self.position + len(data)
        if self.position > at.seen:
            edges = self._edges(self.position)
            at.checksum = zlib.crc32(data[at.seen - start :], at.checksum)
            at.seen, at.edges = self.position, edges
        return data

    def _is_quiet(self) -> bool:
        # The file's time may come from another machine's clock, and lie in the future.
        return (
            max(time.time() - self._at.modified / 1e9, time.monotonic() - self._changed_at) >= QUIET_SECONDS
        )

    def _edges(self, end: int) -> int:
        count = min(end, _EDGE)
        return zlib.crc32(self._bytes(0, count) + self._bytes(end - count, count))

    def _bytes(self, offset: int, count: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), count, offset)
