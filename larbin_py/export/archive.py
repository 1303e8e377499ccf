"""From a capture to the page's bytes, wherever its file is at this moment."""

import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from isal import isal_zlib

from larbin_py.errors import LarbinError
from larbin_py.frontier.captures import Capture
from larbin_py.state.folder import CrawlFolder

_PIECE_SIZE = 1024 * 1024
_HEAD_PIECE_SIZE = 4096
_OPEN_FILES = 16
_CONTENT_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)\r\n")
_REMEDY = "`larbin recrawl --missing` fetches its pages again"
_OWED = "SELECT source FROM owed_moves WHERE CAST(root AS TEXT) || '/' || CAST(name AS TEXT) = ?"


class Unreadable(LarbinError):
    """The content is on record, but not to be had. All pages with one cause get the same message."""


class Archive:
    def __init__(self, folder: CrawlFolder, db: sqlite3.Connection | None = None) -> None:
        """With `db`, it also finds files that a checkpoint has yet to move into place."""
        self._folder, self.path, self._db = folder, folder.path, db
        self._open: dict[str, int] = {}  # a descriptor stays good when its file is renamed

    def close(self) -> None:
        while self._open:
            _, descriptor = self._open.popitem()
            os.close(descriptor)

    def stored(self, capture: Capture, piece_size: int = _PIECE_SIZE) -> Iterator[bytes]:
        """The HTTP reply in a WARC record, or all of a plain file. No piece is empty."""
        descriptor = self.descriptor(capture.file)
        if not capture.length:
            return _read(descriptor, 0, os.fstat(descriptor).st_size, piece_size)
        return self._block(capture, _read(descriptor, capture.offset, capture.length, piece_size), piece_size)

    def is_truncated(self, capture: Capture) -> bool:
        """Whether its WARC record says that the reply was cut off."""
        start = b""
        packed = _read(self.descriptor(capture.file), capture.offset, capture.length, _HEAD_PIECE_SIZE)
        for piece in self._inflate(capture, packed, _HEAD_PIECE_SIZE) if capture.length else ():
            if b"\r\n\r\n" in (start := start + piece):
                break
        return b"\r\nWARC-Truncated: " in start.partition(b"\r\n\r\n")[0]

    def _block(self, capture: Capture, packed: Iterator[bytes], piece_size: int) -> Iterator[bytes]:
        head, left, held = b"", -1, b""
        for piece in self._inflate(capture, packed, piece_size):
            if left < 0:
                head += piece
                if (end := head.find(b"\r\n\r\n")) < 0:
                    continue
                if not (length := _CONTENT_LENGTH.search(head, 0, end + 2)):
                    raise self._damaged(capture)
                piece, left = head[end + 4 :], int(length[1])
            if piece := piece[:left]:
                if held:
                    yield held
                held, left = piece, left - len(piece)
        if left or not held:
            raise self._damaged(capture)
        yield held  # only now, since its reader will not ask for more and the checksum comes after it

    def _inflate(self, capture: Capture, packed: Iterator[bytes], piece_size: int) -> Iterator[bytes]:
        """Unlike a server's gzip, ours gets no benefit of the doubt."""
        inflater = isal_zlib.decompressobj(31)
        try:
            for data in packed:
                while not inflater.eof and (piece := inflater.decompress(data, piece_size)):
                    yield piece
                    data = inflater.unconsumed_tail
        except isal_zlib.error:  # type: ignore[misc]  # its stub calls the class an instance
            raise self._damaged(capture) from None
        if not inflater.eof:
            raise self._damaged(capture)

    def _damaged(self, capture: Capture) -> Unreadable:
        return Unreadable(f"{self.path / capture.file} is damaged or cut short; {_REMEDY}")

    def descriptor(self, file: str) -> int:
        """It stays open until some other files have been asked for."""
        if (descriptor := self._open.get(file)) is None:
            if len(self._open) >= _OPEN_FILES:
                os.close(self._open.pop(next(iter(self._open))))
            descriptor = self._open[file] = self._find(file)
        return descriptor

    def _find(self, file: str) -> int:
        if not file:
            raise Unreadable(f"the outputMode of the crawl in {self.path} kept no content")
        for path in self._places(file):
            try:
                if not os.path.isdir(path):
                    return os.open(path, os.O_RDONLY)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise Unreadable(f"{path}: {error.strerror}") from None
        raise Unreadable(f"{self.path / file} is missing; put it back or link to it, or else {_REMEDY}")

    def _places(self, file: str) -> Iterator[Path]:
        """The usual place, then each name in the order that a file has them, so no rename is missed."""
        yield (path := self.path / file)
        from larbin_py.state.placing import placed_at

        if file.startswith("warc/"):
            yield Path(f"{path}.open")
        for (source,) in self._db.execute(_OWED, (file,)).fetchall() if self._db else ():
            yield self.path / os.fsdecode(source)
        yield path
        yield placed_at(path)
        yield self._folder.unplaced / self._folder.unplaced_name(file)


def _read(descriptor: int, offset: int, length: int, piece_size: int) -> Iterator[bytes]:
    end = offset + length
    while offset < end and (piece := os.pread(descriptor, min(piece_size, end - offset), offset)):
        offset += len(piece)
        yield piece
