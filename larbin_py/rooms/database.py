"""Opening rooms.db."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from larbin_py.errors import LarbinError
from larbin_py.state.database import errors_as_messages, open_read_only

FILE_NAME = "rooms.db"
FORMAT_VERSION = 2
IF_DAMAGED = "Put a copy in its place, or move it away to start a new one."
_APPLICATION_ID = int.from_bytes(b"Lrms")
_LOCK_SECONDS = 5

# By the version that each starts from. Whether an old comment was for a lottery is not known.
_MIGRATIONS = {
    1: """
        ALTER TABLE comments ADD COLUMN lottery INTEGER;
        ALTER TABLE comments ADD COLUMN mirrored INTEGER NOT NULL DEFAULT 0;
    """
}


def open_for_writing(file: Path) -> sqlite3.Connection:
    """The caller holds the folder's lock."""
    with errors_as_messages(file, IF_DAMAGED), contextlib.ExitStack() as undo:
        db = undo.enter_context(contextlib.closing(sqlite3.connect(file, timeout=_LOCK_SECONDS)))
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            script = "".join(_MIGRATIONS[old] for old in range(format_version(db, file), FORMAT_VERSION))
        else:
            script = Path(__file__).with_name("schema.sql").read_text()
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16000000"
        )
        if script:  # one transaction, so a kill leaves the old version or the new one
            db.executescript(
                f"BEGIN IMMEDIATE; {script}"
                f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        undo.pop_all()
    return db


@contextlib.contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """Changes nothing, so the file may be of any version up to ours."""
    if not file.is_file():
        raise LarbinError(f"there is no {file}; name the crawl folder with -d")
    with errors_as_messages(file, IF_DAMAGED), contextlib.closing(open_read_only(file)) as db:
        format_version(db, file)
        yield db


def scalar(db: sqlite3.Connection, query: str, *parameters: object) -> Any:
    """The one value of a query's first row, or None if it has no rows."""
    [value] = db.execute(query, parameters).fetchone() or [None]
    return value


def format_version(db: sqlite3.Connection, file: Path) -> int:
    """Raises LarbinError for a file that this release cannot read."""
    if scalar(db, "PRAGMA application_id") != _APPLICATION_ID:
        raise LarbinError(f"{file} was not made by `larbin rooms`; move it, or choose another folder with -d")
    if not 1 <= (version := int(scalar(db, "PRAGMA user_version"))) <= FORMAT_VERSION:
        raise LarbinError(
            f"{file} has format version {version}, but this larbin-py reads up to version {FORMAT_VERSION}. "
            "Use a newer release. The file was left untouched."
        )
    return version
