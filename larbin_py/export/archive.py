"""From a capture to the page's bytes, wherever its file is at this moment."""

import os
import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from larbin_py.chores import Work
from larbin_py.errors import LarbinError
from larbin_py.frontier.captures import RENDERED_TYPE, Capture
from larbin_py.outputs.archiving.archived_file import ArchivedFile
from larbin_py.outputs.archiving.archiver import Archiver
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.outputs.warc_members import DamagedMember, members_in
from larbin_py.state.folder import CrawlFolder
lazy from larbin_py.state.placing import placed_at

_PIECE_SIZE = 1024 * 1024
_HEAD_PIECE_SIZE = 4096
_OPEN_FILES = 16
_CONTENT_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)\r\n")
# The headers that tell of the server's bytes, and so not of a rendered document.
_BODY_HEADERS = re.compile(rb"\r\ncontent-(?:type|length|encoding):[^\r]*(?:\r\n[ \t][^\r]*)*", re.IGNORECASE)
_REMEDY = "`larbin recrawl --missing` fetches its pages again"
_OWED = "SELECT source FROM owed_moves WHERE CAST(root AS TEXT) || '/' || CAST(name AS TEXT) = ?"


class Unreadable(LarbinError):
    """The content is on record, but not to be had. All pages with one cause get the same message."""


class _LocalFile(NamedTuple):
    descriptor: int  # It stays good when its file is renamed or removed.
    start: int = 0  # where it lies in the whole file, if it is a copy of one part

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self.descriptor, length, offset - self.start)

    def close(self) -> None:
        os.close(self.descriptor)


class Archive:
    """Reading a file that `archiveTo` has moved blocks, and may raise ArchiveError. See `recall`."""

    def __init__(self, folder: CrawlFolder, db: sqlite3.Connection | None = None) -> None:
        """With `db`, it also finds files that a checkpoint has yet to move into place."""
        self._folder, self.path, self._db = folder, folder.path, db
        self._open: dict[str, _LocalFile | ArchivedFile] = {}
        self._recalled = ""

    def close(self) -> None:
        while self._open:
            _, opened = self._open.popitem()
            opened.close()

    def recall(self, capture: Capture, archiver: Archiver, most: int = 0) -> Work:
        """On the loop, this comes before reading a capture. It brings an archived record, or its start."""
        if earlier := self._open.pop(self._recalled, None):
            earlier.close()
        self._recalled = ""
        if isinstance(file := self._opened(capture.file), ArchivedFile):
            length = min(capture.length, most or capture.length)
            try:
                descriptor = yield from archiver.recall(file.name, file.receipt, capture.offset, length)
            except FileNotFoundError:
                raise _missing(file.url) from None
            self._open[capture.file], self._recalled = _LocalFile(descriptor, capture.offset), capture.file

    def stored(self, capture: Capture, piece_size: int = _PIECE_SIZE) -> Iterator[bytes]:
        """The HTTP reply in a WARC record, or all of a plain file. No piece is empty.

        The body of a rendered page's reply is its rendered document.
        """
        if isinstance(file := self._opened(capture.file), _LocalFile) and not capture.length:
            return self.pieces(capture.file, 0, os.fstat(file.descriptor).st_size, piece_size)
        return (self._rendered if capture.rendered_digest else self._block)(capture, piece_size)

    def _rendered(self, capture: Capture, piece_size: int) -> Iterator[bytes]:
        try:
            response = next(members_in(partial(self.read, capture.file), capture.offset, capture.file))
        except DamagedMember, StopIteration:
            raise self._damaged(capture) from None
        _record_head, reply_head, _ = response.start.split(b"\r\n\r\n", 2)
        body_headers = f"\r\nContent-Type: {RENDERED_TYPE}\r\nContent-Length: {capture.size}\r\n\r\n"
        yield _BODY_HEADERS.sub(b"", reply_head) + body_headers.encode()
        length = capture.offset + capture.length - response.end
        yield from self._block(capture._replace(offset=response.end, length=length), piece_size)

    def is_truncated(self, capture: Capture) -> bool:
        """Whether its WARC record says that the reply was cut off."""
        start = b""
        packed = self.pieces(capture.file, capture.offset, capture.length, _HEAD_PIECE_SIZE)
        for piece in self._inflate(capture, packed, _HEAD_PIECE_SIZE) if capture.length else ():
            if b"\r\n\r\n" in (start := start + piece):
                break
        return b"\r\nWARC-Truncated: " in start.partition(b"\r\n\r\n")[0]

    def _block(self, capture: Capture, piece_size: int) -> Iterator[bytes]:
        packed = self.pieces(capture.file, capture.offset, capture.length, piece_size)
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
        file = self._opened(capture.file)
        where = file.url if isinstance(file, ArchivedFile) else self.path / capture.file
        return Unreadable(f"{where} is damaged or cut short; {_REMEDY}")

    def pieces(self, file: str, offset: int, length: int, piece_size: int = _PIECE_SIZE) -> Iterator[bytes]:
        end = offset + length
        while offset < end and (piece := self.read(file, offset, min(piece_size, end - offset))):
            offset += len(piece)
            yield piece

    def read(self, file: str, offset: int, length: int) -> bytes:
        if isinstance(opened := self._opened(file), _LocalFile):
            return opened.read(offset, length)
        try:
            return opened.read(offset, length)
        except FileNotFoundError:
            raise _missing(opened.url) from None

    def _opened(self, file: str) -> _LocalFile | ArchivedFile:
        """It stays open until some other files have been asked for."""
        if (opened := self._open.get(file)) is None:
            if len(self._open) >= _OPEN_FILES:
                self._open.pop(next(iter(self._open))).close()
            opened = self._open[file] = self._find(file)
        return opened

    def _find(self, file: str) -> _LocalFile | ArchivedFile:
        if not file:
            raise Unreadable(f"the outputMode of the crawl in {self.path} kept no content")
        for path in self._places(file):
            try:
                if not os.path.isdir(path):
                    return _LocalFile(os.open(path, os.O_RDONLY))
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError as error:
                raise Unreadable(f"{path}: {error.strerror}") from None
        receipts, name = Receipts(self._folder.warcs), file.removeprefix("warc/")
        if name != file and receipts.has(name):
            return ArchivedFile(name, receipts.get(name))
        raise _missing(self.path / file)

    def _places(self, file: str) -> Iterator[Path]:
        """The usual place, then each name in the order that a file has them, so no rename is missed."""
        yield (path := self.path / file)
        if file.startswith("warc/"):
            yield Path(f"{path}.open")
        for (source,) in self._db.execute(_OWED, (file,)).fetchall() if self._db else ():
            yield self.path / os.fsdecode(source)
        yield path
        yield placed_at(path)
        yield self._folder.unplaced / self._folder.unplaced_name(file)


def _missing(place: Path | str) -> Unreadable:
    return Unreadable(f"{place} is missing; put it back or link to it, or else {_REMEDY}")
