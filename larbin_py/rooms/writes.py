"""All the statements that change the rows of rooms.db."""

import itertools
import sqlite3
from collections.abc import Iterable

from larbin_py.rooms.terms import Comment, Count, Details, Event, Joined, Left, Record


def _insert(table: str, columns: tuple[str, ...]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


# These rows are many, so each is bound as the tuple that it is.
_INSERTS: dict[type[Record], str] = {
    Comment: _insert("comments", Comment._fields),
    Count: _insert("counts", Count._fields),
    Event: _insert("events", Event._fields),
}
_NEWS = ", ".join(f"{name} = coalesce(:{name}, {name})" for name in Details._fields if name != "id")
_CHANGES: dict[type[Record], list[str]] = {
    Details: ["INSERT OR IGNORE INTO rooms (id) VALUES (:id)", f"UPDATE rooms SET {_NEWS} WHERE id = :id"],
    Joined: [
        "UPDATE rooms SET joined = :time WHERE id = :room AND joined IS NULL",
        "UPDATE gaps SET ended = :time WHERE room = :room AND ended IS NULL",
    ],
    Left: ["INSERT OR IGNORE INTO gaps (room, started, reason) VALUES (:room, :time, :reason)"],
}

# Rooms that were left properly have an open gap already, which makes this ignore them.
_OPEN_CRASH_GAPS = """
    INSERT OR IGNORE INTO gaps (room, started, reason)
    SELECT id, max(stored_until, coalesce(rejoined, joined)), 'the collector ended without saving'
    FROM progress, rooms
    LEFT JOIN (SELECT room, max(ended) AS rejoined FROM gaps GROUP BY room) ON room = id
    WHERE joined IS NOT NULL
"""


def store(db: sqlite3.Connection, records: Iterable[Record], until: float) -> None:
    """One transaction, after which all that arrived before `until` is stored."""
    with db:
        for kind, run in itertools.groupby(records, type):
            if kind in _INSERTS:
                db.executemany(_INSERTS[kind], run)
            else:
                for record, statement in itertools.product(run, _CHANGES[kind]):
                    db.execute(statement, record._asdict())
        db.execute("UPDATE progress SET stored_until = ?", (until,))


def open_crash_gaps(db: sqlite3.Connection) -> None:
    with db:
        db.execute(_OPEN_CRASH_GAPS)
