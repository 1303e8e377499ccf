"""Changes to files that must happen if, and only if, a checkpoint commits.

They are committed as rows, carried out after the commit, and carried out again on recovery. Both
kinds can be repeated with the same result.
"""

import os
import sqlite3
import sys
from pathlib import Path

from larbin_py.state.folder import CrawlFolder, sync
from larbin_py.state.placing import place

# Past this many files, one sync of the whole file system is cheaper than one for each.
SYNC_EACH_UP_TO = 16


class Journal:
    def __init__(self, db: sqlite3.Connection, folder: CrawlFolder) -> None:
        self._db, self._folder = db, folder.path
        self._appends: dict[str, list[str]] = {}
        self._moves: list[tuple[Path, Path, str, bool]] = []
        self._unsynced: set[str] = set()
        self._owed = True  # whether the database may hold rows

    def lines_for(self, name: str) -> list[str]:
        """The list of text to add to a file in the crawl folder at the next checkpoint."""
        return self._appends.setdefault(name, [])

    def move(self, source: Path, root: Path, name: str, *, replace: bool = False) -> None:
        self._moves.append((source, root, name, replace))
        self._unsynced |= {str(source), os.path.dirname(source)}

    def prepare(self) -> None:
        """Sync what the last commit did and what this one will rely on; then write down what it owes."""
        self._sync()
        if self._owed:
            self._db.execute("DELETE FROM owed_appends")
            self._db.execute("DELETE FROM owed_moves")
        appends = [
            (os.fsencode(name), _size(self._folder / name), "".join(lines).encode())
            for name, lines in self._appends.items()
            if lines
        ]
        roots = {root: self._relative(root) for root in {move[1] for move in self._moves}}
        moves = [
            (self._relative(source), roots[root], os.fsencode(name), replace)
            for source, root, name, replace in self._moves
        ]
        self._appends, self._moves = {}, []
        self._owed = bool(appends or moves)
        if self._owed:
            self._db.executemany("INSERT INTO owed_appends VALUES (?, ?, ?)", appends)
            self._db.executemany("INSERT INTO owed_moves VALUES (?, ?, ?, ?)", moves)

    def carry_out(self) -> None:
        """After a commit, or on recovery."""
        if not self._owed:
            return
        folders: set[str] = set()
        for source, root, name, replace in self._db.execute("SELECT * FROM owed_moves").fetchall():
            source, root = self._absolute(source), self._absolute(root)
            if os.path.exists(source):
                place(source, root, os.fsdecode(name), replace=replace, folders=folders)
        self._unsynced.update(folders)
        for name, offset, data in self._db.execute("SELECT * FROM owed_appends").fetchall():
            path = Path(self._absolute(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as stream:
                if stream.tell() > offset:
                    stream.truncate(offset)
                stream.write(data)
            self._unsynced |= {str(path)} if offset else {str(path), str(path.parent)}

    def _sync(self) -> None:
        if len(self._unsynced) > SYNC_EACH_UP_TO:
            _sync_file_system(self._folder)
        else:
            for path in map(Path, self._unsynced):
                if path.exists():  # or the operator has taken it away
                    sync(path)
        self._unsynced.clear()

    def _relative(self, path: Path) -> bytes:
        """Relative, so that a crawl folder can be moved, even after a crash."""
        text, inside = str(path), f"{self._folder}/"
        return os.fsencode(text[len(inside) :] if text.startswith(inside) else os.path.relpath(text, inside))

    def _absolute(self, name: bytes) -> str:
        return os.path.normpath(f"{self._folder}/{os.fsdecode(name)}")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _sync_file_system(folder: Path) -> None:
    if sys.platform != "linux":
        os.sync()
        return
    import ctypes

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
