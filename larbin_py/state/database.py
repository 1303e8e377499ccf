"""The crawl's SQLite database. One transaction is open from each checkpoint to the next."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from larbin_py.errors import LarbinError
from larbin_py.state.folder import CrawlFolder, sync
from larbin_py.web.urls import host_of

OLDEST_SQLITE = (3, 32)
_ADVICE = (
    "Put a copy of state/ in place of this one, or start over with --scratch. Stored pages stay either way."
)


def _connect(name: str | Path, **options: Any) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LarbinError(
            f"this Python uses SQLite {sqlite3.sqlite_version}, but larbin-py needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later"
        )
    db: sqlite3.Connection = sqlite3.connect(name, **options)
    return db


def _run_script(db: sqlite3.Connection, name: str) -> None:
    db.executescript(f"BEGIN; {Path(__file__).with_name(name).read_text()} COMMIT")


def _is_version_1(db: sqlite3.Connection) -> bool:
    """That version did not number its database."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    return not version


def open_in_memory() -> sqlite3.Connection:
    """An empty stand-in for a database that is ruined."""
    _run_script(db := _connect(":memory:"), "schema.sql")
    return db


def open_for_writing(folder: CrawlFolder) -> sqlite3.Connection:
    """The caller holds the folder's lock."""
    db = _connect(folder.database, timeout=2, cached_statements=512)
    try:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;"
            "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 64000000"
        )
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            _run_script(db, "schema.sql")
            sync(folder.state)
        elif _is_version_1(db):
            db.create_function("host_of", 1, host_of)
            _run_script(db, "from_version_1.sql")
    except sqlite3.Error:
        db.close()
        raise
    return db


def open_read_only(file: Path) -> sqlite3.Connection:
    uri = file.absolute().as_uri()
    has_log, has_log_index = (Path(f"{file}-{suffix}").exists() for suffix in ("wal", "shm"))
    if os.access(file.parent, os.W_OK) or (has_log and has_log_index):
        return _connect(f"{uri}?mode=ro", timeout=10, uri=True)
    # A writer has both files, so there is none, and SQLite must do without what it cannot create here.
    if not has_log:
        return _connect(f"{uri}?immutable=1", uri=True)
    db = _connect(f"{uri}?mode=ro&vfs=unix-none", uri=True)
    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # The log's index is then built in memory.
    return db


@contextlib.contextmanager
def reading(folder: CrawlFolder) -> Iterator[sqlite3.Connection]:
    """Each query sees the last checkpoint, also of a running crawl. Keep queries short: they pin its log."""
    if not folder.database.exists():
        raise LarbinError(f"{folder.database} is missing. {_ADVICE}")
    with as_messages(folder), contextlib.closing(open_read_only(folder.database)) as db:
        if _is_version_1(db):
            _run_script(db, "reading_version_1.sql")
        yield db


def as_messages(folder: CrawlFolder) -> contextlib.AbstractContextManager[None]:
    return errors_as_messages(folder.database, _ADVICE)


@contextlib.contextmanager
def errors_as_messages(file: Path, advice: str) -> Iterator[None]:
    """`advice` says what to do if the file is damaged."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise LarbinError(f"{file} is damaged ({error}). {advice}") from None
        if isinstance(error, sqlite3.OperationalError):
            raise LarbinError(f"{file}: {error}") from None
        raise


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """The subclasses of DatabaseError mean a failing disk or our own mistake, unless a table is gone."""
    return type(error) is sqlite3.DatabaseError or str(error).startswith("no such table")


class Notes:
    """Small named values that are committed with everything else."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._texts: dict[str, str] = dict(db.execute("SELECT name, value FROM notes"))

    def has(self, name: str) -> bool:
        return name in self._texts

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return json.loads(self._texts[name]) if name in self._texts else default
        except ValueError, TypeError:  # SQLite keeps no checksum of a value
            raise sqlite3.DatabaseError(f"the note {name} cannot be read") from None

    def set(self, name: str, value: object) -> None:
        """Writes nothing if nothing changed, so that an idle crawl leaves the disk alone."""
        if (text := json.dumps(value)) != self._texts.get(name):
            self._texts[name] = text
            self._db.execute("REPLACE INTO notes (name, value) VALUES (?, ?)", (name, text))

    def forget(self, *names: str) -> None:
        for name in self._texts.keys() & names:
            del self._texts[name]
            self._db.execute("DELETE FROM notes WHERE name = ?", (name,))
