"""Files of URLs, read in slices from a position that survives a restart."""

import json
import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from larbin_py.inputs.reader import Bookmark, UrlReader
from larbin_py.inputs.seed import Batch

QUIET_SECONDS = 10  # after which nobody is taken to be writing to a file

_CHUNK = 64 * 1024
_EDGE = 16 * 1024
_CHECKSUM_CHUNK = 2 * 1024 * 1024
_PASSING_SUFFIXES = (
    *("~", ".bak", ".orig", ".swp", ".swo", ".lock", ".tmp", ".temp"),
    *(".part", ".partial", ".filepart", ".crdownload", ".download"),
)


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


class InputFile:
    """With `follow`, the end of the file may still be being written. No descriptor is kept between calls."""

    def __init__(self, path: Path, saved: str | None, follow: bool) -> None:
        self.path = path
        self._follow = follow
        self._at = _Position(**json.loads(saved)) if saved else _Position()
        self._steps: Iterator[Batch | None] | None = None
        self._check: Iterator[Batch] | None = None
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
            at = self._at = _Position()
            self._steps, self.position = None, 0
        if at.finished and now.st_size != at.size:
            at.finished, self._steps = False, None
        at.inode, at.size, at.modified = now.st_ino, now.st_size, now.st_mtime_ns
        self._changed_at = time.monotonic()

    def _read_on(self) -> Iterator[Batch | None]:
        at = self._at
        reader = UrlReader(at.bookmark)
        self.position = at.offset
        seeds = rejected = 0  # that the reader has given since the offset
        while not reader.stopped:
            if data := self._next_chunk():
                for batch in reader.feed(data):
                    new = Batch(batch.seeds[at.seeds - seeds :], batch.rejected[at.rejected - rejected :])
                    seeds, rejected = seeds + len(batch.seeds), rejected + len(batch.rejected)
                    at.seeds, at.rejected = max(at.seeds, seeds), max(at.rejected, rejected)
                    yield new
                if bookmark := reader.bookmark():
                    at.offset, at.bookmark = self.position, bookmark
                    at.seeds, at.rejected = at.seeds - seeds, at.rejected - rejected
                    seeds = rejected = 0
            elif self.position < at.size or (self._follow and reader.unfinished and not self._is_quiet()):
                yield None
            else:
                break
        # What only the end of the file brings out is not counted, so that it is read again if the file grows.
        last = Batch()
        for batch in reader.close():
            last.seeds += batch.seeds
            last.rejected += batch.rejected
        at.finished, self.position, self._steps = True, at.size, None
        if last.seeds or last.rejected:
            yield last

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


def watched_files(folder: Path) -> list[Path]:
    """The regular files in the folder, by name, less hidden files, backups and unfinished downloads."""
    names = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith((".", "#", "~$")) and not entry.name.lower().endswith(
                _PASSING_SUFFIXES
            ):
                with suppress(OSError):  # such as a link to itself
                    if entry.is_file():
                        names.append(entry.name)
    return [folder / name for name in sorted(names)]
