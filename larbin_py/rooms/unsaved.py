"""A file beside rooms.db for the records that it would not take before a run ended."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from larbin_py.errors import LarbinError
from larbin_py.rooms import writes
from larbin_py.rooms.database import FORMAT_VERSION, scalar
from larbin_py.rooms.terms import Record
from larbin_py.state.folder import sync

_KINDS = {kind.__name__: kind for kind in get_args(Record)}


def file_beside(database: Path) -> Path:
    return database.with_suffix(".unsaved.json")


def keep(database: Path, records: Iterable[Record], until: float) -> None:
    """Raises OSError."""
    file = file_beside(database)
    draft = file.with_suffix(".part")
    named = [(type(record).__name__, record._asdict()) for record in records]
    try:
        draft.write_text(json.dumps({"version": FORMAT_VERSION, "until": until, "records": named}))
        sync(draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    sync(file.parent)


def take_up(database: Path, db: sqlite3.Connection) -> None:
    """Store what the last run kept, once."""
    if not (file := file_beside(database)).exists():
        return
    try:
        kept = json.loads(file.read_bytes())
        if kept["version"] != FORMAT_VERSION:
            raise LarbinError(f"{file} has format version {kept['version']}; use the release that wrote it")
        records, until = [_KINDS[kind](**fields) for kind, fields in kept["records"]], kept["until"]
        # The times are equal if a run stored these records and was killed before it removed the file.
        if scalar(db, "SELECT stored_until FROM progress") != until:
            writes.store(db, records, until)
    except (ValueError, LookupError, TypeError, sqlite3.IntegrityError, sqlite3.ProgrammingError) as error:
        raise LarbinError(f"{file} is damaged ({error}); move it away to go on without its rows") from None
    file.unlink()
    sync(file.parent)
