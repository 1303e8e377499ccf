"""A table of rooms.db as lines of CSV or JSON."""

import csv
import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from larbin_py.errors import UsageError
from larbin_py.rooms.database import scalar
from larbin_py.rooms.terms import Comment, Count, Details, Event
from larbin_py.text import spreadsheet_safe, timestamp

_COLUMNS = {
    "comments": ("id", *Comment._fields),
    "counts": ("id", *Count._fields),
    "events": ("id", *Event._fields),
    "gaps": ("id", "room", "started", "ended", "reason"),
    "rooms": (*Details._fields, "joined"),
}
_NOT_IN_VERSION_1 = {"lottery": "NULL", "mirrored": "0"}  # with the values that its migration gives them
_TIMES = {"time", "sent", "joined", "started", "ended"}
_ROWS_A_QUERY = 5000  # a long query would keep the collector from reusing its log

Row = dict[str, Any]


def lines(db: sqlite3.Connection, table: str, rooms: Sequence[int], *, as_csv: bool) -> Iterator[str]:
    """The rows that are there now, of these rooms or of all. Lines come without their ends."""
    rows = _rows(db, table, [_real_id(db, room) for room in rooms])
    return _csv_lines(_COLUMNS[table], rows) if as_csv else map(_json_line, rows)


def _real_id(db: sqlite3.Connection, room: int) -> int:
    if not (real := scalar(db, "SELECT id FROM rooms WHERE ? IN (id, short_id)", room)):
        raise UsageError(f"room {room} was never collected here; `--export rooms` lists those that were")
    return int(real)


def _rows(db: sqlite3.Connection, table: str, rooms: list[int]) -> Iterator[Row]:
    columns = _COLUMNS[table]
    # The version is read last, so that no row of a file that is migrated meanwhile counts as an old one.
    after, last = 0, scalar(db, f"SELECT max(id) FROM {table}")
    absent = _NOT_IN_VERSION_1 if scalar(db, "PRAGMA user_version") == 1 else {}
    selected = ", ".join(absent.get(column, column) for column in columns)
    chosen = f"AND {'id' if table == 'rooms' else 'room'} IN ({','.join(map(str, rooms))})" if rooms else ""
    query = f"SELECT {selected} FROM {table} WHERE id > ? AND id <= ? {chosen} ORDER BY id LIMIT ?"
    times = _TIMES.intersection(columns)
    while found := db.execute(query, (after, last, _ROWS_A_QUERY)).fetchall():
        for values in found:
            row = dict(zip(columns, values, strict=True))
            after = row["id"]
            # Half a millisecond more, or a time of .123 that is stored as .12299 would be cut to .122.
            yield row | {column: timestamp(row[column] + 0.0005) for column in times if row[column]}


def _csv_lines(columns: Sequence[str], rows: Iterator[Row]) -> Iterator[str]:
    yield ",".join(columns)
    writer = csv.writer(line := io.StringIO())
    for row in rows:
        writer.writerow([spreadsheet_safe(cell) if type(cell) is str else cell for cell in row.values()])
        yield line.getvalue().removesuffix("\r\n")
        line.seek(0)
        line.truncate()


def _json_line(row: Row) -> str:
    data = row.pop("data", None)
    line = json.dumps(row, ensure_ascii=False)
    # An event is JSON already, where a line break can only be spacing.
    return line if data is None else f'{line[:-1]}, "data": {data.translate({10: 32, 13: 32})}}}'
