"""Opening rooms.db."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from larbin_py.errors import LarbinError
from larbin_py.state.database import open_read_only

FILE_NAME = "rooms.db"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Lrms")
_LOCK_SECONDS = 5

_CLOSE_CRASHED_RUN = """
    INSERT OR IGNORE INTO gaps (room, started, reason)
    SELECT id, max(stored_until, joined), 'the collector ended without saving' FROM rooms, progress
    WHERE joined IS NOT NULL
"""


def open_for_writing(file: Path) -> sqlite3.Connection:
    """The caller holds the folder's lock."""
    with _as_messages(file), contextlib.ExitStack() as undo:
        db = undo.enter_context(contextlib.closing(sqlite3.connect(file, timeout=_LOCK_SECONDS)))
        if not (new := not db.execute("SELECT 1 FROM sqlite_master").fetchone()):
            _check_format(db, file)
        # A commit survives the death of the process without waiting for the disk.
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16000000"
        )
        if new:
            db.executescript(
                f"BEGIN; {Path(__file__).with_name('schema.sql').read_text()}"
                f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        with db:
            db.execute(_CLOSE_CRASHED_RUN)
        undo.pop_all()
    return db


@contextlib.contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    if not file.is_file():
        raise LarbinError(f"there is no {file}; name the crawl folder with -d")
    with _as_messages(file), contextlib.closing(open_read_only(file)) as db:
        _check_format(db, file)
        yield db


def _check_format(db: sqlite3.Connection, file: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise LarbinError(f"{file} was not made by `larbin rooms`; move it, or choose another folder with -d")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
        raise LarbinError(
            f"{file} has format version {version}, but this larbin-py reads version {FORMAT_VERSION}. "
            "Use a newer release. The file was left untouched."
        )


@contextlib.contextmanager
def _as_messages(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise LarbinError(f"{file}: {error}") from None
