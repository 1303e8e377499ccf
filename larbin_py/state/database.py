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


def open_for_writing(folder: CrawlFolder) -> sqlite3.Connection:
    """The caller holds the folder's lock."""
    db = sqlite3.connect(folder.database, timeout=2)
    try:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;"
            "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 64000000"
        )
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(f"BEGIN; {Path(__file__).with_name('schema.sql').read_text()} COMMIT")
            sync(folder.state)
    except sqlite3.Error:
        db.close()
        raise
    return db


def open_read_only(file: Path) -> sqlite3.Connection:
    # With no log file nothing is writing, and a folder that we may not write to can still be read.
    frozen = not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists()
    return sqlite3.connect(
        f"{file.absolute().as_uri()}?{'immutable=1' if frozen else 'mode=ro'}", 10, uri=True
    )


@contextlib.contextmanager
def reading(folder: CrawlFolder) -> Iterator[sqlite3.Connection]:
    """Each query sees the last checkpoint, also of a running crawl. Keep queries short: they pin its log."""
    with as_messages(folder), contextlib.closing(open_read_only(folder.database)) as db:
        yield db


@contextlib.contextmanager
def as_messages(folder: CrawlFolder) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise LarbinError(f"{folder.database}: {error}") from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # its subclasses are our own mistakes
            raise
        raise LarbinError(
            f"{folder.database} is damaged ({error}). Restore it from a copy, or delete it to start over; "
            "stored pages are not affected."
        ) from None


class Notes:
    """Small named values that are committed with everything else."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._texts: dict[str, str] = dict(db.execute("SELECT name, value FROM notes"))

    def get(self, name: str, default: Any = None) -> Any:
        return json.loads(self._texts[name]) if name in self._texts else default

    def set(self, name: str, value: object) -> None:
        """Writes nothing if nothing changed, so that an idle crawl leaves the disk alone."""
        if (text := json.dumps(value)) != self._texts.get(name):
            self._texts[name] = text
            self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, text))
