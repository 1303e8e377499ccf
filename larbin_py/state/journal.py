"""Changes to files that must happen if, and only if, a checkpoint commits.

They are committed as rows, carried out after the commit, and carried out again on recovery. Both
kinds can be repeated with the same result. A row that the file system refuses for its name goes to
unplaced/, so that only a failing disk can hold the crawl up.
"""

import errno
import logging
import os
import sqlite3
import sys
import zlib
from pathlib import Path
from typing import NamedTuple
lazy import ctypes

from larbin_py.state.appending import append, end_of
from larbin_py.state.folder import CrawlFolder, overwrite, sync
from larbin_py.state.placing import place

log = logging.getLogger(__name__)
# Past this many files, one sync of the whole file system is cheaper than one for each.
SYNC_EACH_UP_TO = 16
# These are no fault of the row, and it may be carried out later.
_DISK_ERRORS = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.ESTALE),
    *(errno.EMFILE, errno.ENFILE, errno.ENOMEM),
}


class _Move(NamedTuple):
    source: Path
    root: Path
    name: str
    replace: bool


class Journal:
    def __init__(self, db: sqlite3.Connection, folder: CrawlFolder) -> None:
        self._db, self._folder = db, folder
        self.unplaced = 0  # rows that could not be carried out
        self.met_rotation = False  # whether a file was shorter than when its lines were committed
        self._appends: dict[str, list[str]] = {}
        self._moves: list[_Move] = []
        self._unsynced: set[str] = set()
        self._moved_by_earlier_run = False  # which may have been killed before it synced the new name
        self._owed = True  # whether the database may hold rows

    def lines_for(self, name: str) -> list[str]:
        """The list of text to add to a file in the crawl folder at the next checkpoint."""
        return self._appends.setdefault(name, [])

    def move(self, source: Path, root: Path, name: str, *, replace: bool = False) -> None:
        self._moves.append(_Move(source, root, name, replace))
        self._unsynced |= {str(source), os.path.dirname(source)}

    def prepare(self) -> None:
        """Sync what the last commit did and what this one will rely on; then write down what it owes."""
        self._sync()
        for move in self._moves:
            os.stat(move.source)  # A file that someone removed must fail the checkpoint, not be vouched for.
        if self._owed:
            self._db.execute("DELETE FROM owed_appends")
            self._db.execute("DELETE FROM owed_moves")
        appends = []
        for name, lines in self._appends.items():
            if lines:
                offset, line_end = end_of(self._folder.path / name)
                appends.append((os.fsencode(name), offset, line_end + "".join(lines).encode()))
        roots = {root: self._relative(root) for root in {move.root for move in self._moves}}
        moves = [
            (self._relative(source), roots[root], os.fsencode(name), replace)
            for source, root, name, replace in self._moves
        ]
        self._appends, self._moves = {}, []
        self._owed = bool(appends or moves)
        if self._owed:
            self._db.executemany("INSERT INTO owed_appends (path, offset, data) VALUES (?, ?, ?)", appends)
            self._db.executemany(
                "INSERT INTO owed_moves (source, root, name, replace) VALUES (?, ?, ?, ?)", moves
            )

    def carry_out(self) -> None:
        """After a commit, or on recovery."""
        if self._owed:
            self._carry_out_moves()
            self._carry_out_appends()

    def _carry_out_moves(self) -> None:
        folders: set[str] = set()
        rows = self._db.execute("SELECT source, root, name, replace FROM owed_moves").fetchall()
        for source, root, name, replace in rows:
            if not os.path.exists(file := self._absolute(source)):
                self._moved_by_earlier_run = True
                continue
            try:
                place(file, self._absolute(root), os.fsdecode(name), replace=replace, folders=folders)
            except (OSError, ValueError) as error:
                aside = self._set_aside(root + b"/" + name, error)
                place(file, aside.parent, aside.name, replace=False, folders=folders)
        # The top folder of a layout may be new too.
        self._unsynced.update(folders, map(os.path.dirname, folders))

    def _carry_out_appends(self) -> None:
        if not (rows := self._db.execute("SELECT path, offset, data FROM owed_appends").fetchall()):
            return
        # The files cannot tell that the lines were written once they have been rotated away.
        receipt = b"%08x" % zlib.crc32(b"".join(data for *_, data in rows))
        receipt_file = self._folder.appended
        written_before = receipt_file.exists() and receipt_file.read_bytes() == receipt
        began_a_file = False
        for name, offset, data in rows:
            path = Path(self._absolute(name))
            size = end_of(path).offset
            self.met_rotation |= size < offset
            began_a_file |= not size
            try:
                append(path, offset, data, written_before=written_before)
            except OSError as error:
                path = self._set_aside(name, error)
                # No offset in that file was committed, so one past its end is given.
                append(path, end_of(path).offset + 1, data, written_before=written_before)
            self._unsynced |= {str(path)} if offset and size else {str(path), str(path.parent)}
        if began_a_file:  # If a power cut left the receipt but emptied the file, it would look rotated.
            self._sync()
        overwrite(receipt_file, receipt)

    def _set_aside(self, name: bytes, error: OSError | ValueError) -> Path:
        """Where a row's bytes go if the error is its own."""
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            raise error
        path = self._folder.unplaced / self._folder.unplaced_name(os.fsdecode(name))
        cause = getattr(error, "strerror", None) or error
        log.error("cannot write %.300s (%s); it goes to %s", self._absolute(name), cause, path)
        self.unplaced += 1
        return path

    def _sync(self) -> None:
        if len(self._unsynced) > SYNC_EACH_UP_TO or self._moved_by_earlier_run:
            _sync_file_system(self._folder.path)
        else:
            for path in map(Path, sorted(self._unsynced)):  # a new folder's name before what it holds
                if path.exists():  # or the operator has taken it away
                    sync(path)
        self._unsynced.clear()
        self._moved_by_earlier_run = False

    def _relative(self, path: Path) -> bytes:
        """Relative, so that a crawl folder can be moved, even after a crash."""
        text, inside = str(path), f"{self._folder.path}/"
        return os.fsencode(text[len(inside) :] if text.startswith(inside) else os.path.relpath(text, inside))

    def _absolute(self, name: bytes) -> str:
        return os.path.normpath(f"{self._folder.path}/{os.fsdecode(name)}")


def _sync_file_system(folder: Path) -> None:
    if sys.platform != "linux":
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
