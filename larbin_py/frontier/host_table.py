"""Reads the table `sites` a page at a time, in any order, for the status page."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

COLUMNS = ("queued", "host", "pages", "failures", "received", "last_end")
FILTERS = {
    "all": "1",
    "queued": "queued",
    "failures": "failures",
    "resolving": "(line LIKE 'resolver%' OR host IN (SELECT value FROM json_each(:resolving)))",
}
_PAST_EVERY_HOST = "\U0010ffff"


class Cursor(NamedTuple):
    """The row that a page follows."""

    value: float  # in the sorted column
    host: str


class HostQuery(NamedTuple):
    search: str
    only: str  # a key of FILTERS
    column: str  # one of COLUMNS, by which the rows are sorted
    descending: bool
    after: Cursor | None
    resolving: Sequence[str] = ()  # the hosts in memory that wait for their addresses


class Run(NamedTuple):
    """What a query found among some hosts that follow each other by name."""

    total: int
    best: list[dict[str, Any]]
    last_host: str | None  # None if no host follows


def read_run(db: sqlite3.Connection, query: HostQuery, after_host: str, hosts: int, rows: int) -> Run:
    """An index on each column would be quicker, but would slow every checkpoint."""
    value, host = query.after or Cursor(0, "")
    names = {"search": query.search, "value": value, "host": host, "low": after_host}
    end = db.execute(
        f"SELECT host FROM sites WHERE host > :low ORDER BY host LIMIT 1 OFFSET {hosts - 1}", names
    )
    last_host = next((name for (name,) in end), None)
    names |= {"high": last_host or _PAST_EVERY_HOST, "resolving": json.dumps(query.resolving)}
    run = f"sites WHERE host > :low AND host <= :high AND {FILTERS[query.only]}"
    if query.search:
        run += " AND instr(host, :search)"
    (total,) = db.execute(f"SELECT count(*) FROM {run}", names).fetchone()
    order = f"{query.column} {'DESC' if query.descending else ''}, host"
    best = f"SELECT {', '.join(COLUMNS)} FROM {run} AND {_past_cursor(query)} ORDER BY {order} LIMIT {rows}"
    return Run(total, [dict(zip(COLUMNS, row, strict=True)) for row in db.execute(best, names)], last_host)


def _past_cursor(query: HostQuery) -> str:
    column, past = query.column, "<" if query.descending else ">"
    if not query.after:
        return "1"
    if column == "host":
        return f"host {past} :host"
    return f"({column} {past} :value OR {column} = :value AND host > :host)"
