"""Reads the table `sites` a page at a time, in any order, for the status page."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from ada_url import idna_to_unicode

# The value by which each sort goes. Hosts with the same value are in order of name.
SORTS = {
    "queued": "queued + retrying",
    "trouble": """CASE WHEN failing THEN 2e12 + queued + retrying + failures
        WHEN retrying THEN 1e12 + retrying ELSE queued END""",
    "host": "0",
} | {column: column for column in ("retrying", "pages", "failures", "received", "last_end")}
FILTERS = {
    "all": "1",
    "queued": "(queued OR retrying)",
    "retrying": "retrying",
    "failing": "failing",
    "failures": "failures",
    "resolving": "(line GLOB 'resolver*' OR wake < 0 AND host IN (SELECT value FROM json_each(:resolving)))",
}
FAILING_HOSTS_SHOWN = 5
_PAST_EVERY_HOST = "\U0010ffff"


class Cursor(NamedTuple):
    """The row that a page follows."""

    value: float  # in the sorted column
    host: str


class HostQuery(NamedTuple):
    search: str
    only: str  # a key of FILTERS
    column: str  # a key of SORTS
    descending: bool
    after: Cursor | None
    rows: int
    resolving: Sequence[str] = ()  # the hosts in memory that wait for their addresses


class Run(NamedTuple):
    """What a query found among some hosts that follow each other by name."""

    total: int
    best: list[dict[str, Any]]
    last_host: str | None  # None if no host follows


def unicode_name(host: str) -> str:
    name: str = idna_to_unicode(host) if "xn--" in host else host
    return name


def read_run(db: sqlite3.Connection, query: HostQuery, after_host: str, hosts: int, known: int) -> Run:
    """With one row more than a page. An index on each column would slow every checkpoint.

    Each pass over the hosts costs much the same, so none is made whose answer is known.
    """
    value, host = query.after or Cursor(0, "")
    names = {"search": query.search, "value": value, "host": host, "resolving": json.dumps(query.resolving)}
    conditions, last_host = [FILTERS[query.only]], None
    if known > hosts:
        end = "SELECT host FROM sites WHERE host > ? ORDER BY host LIMIT 1 OFFSET ?"
        last_host = next((name for (name,) in db.execute(end, (after_host, hosts - 1))), None)
        names |= {"low": after_host, "high": last_host or _PAST_EVERY_HOST}
        conditions.append("host > :low AND host <= :high")
    if (name := unicode_name(query.search)) != query.search:  # Part of a label is encoded unlike the whole.
        db.create_function("unicode_name", 1, unicode_name)
        names["search"] = name
        conditions.append("instr(host, 'xn--') AND instr(unicode_name(host), :search)")
    elif query.search:
        conditions.append("instr(host, :search)")
    run, direction = f"sites WHERE {' AND '.join(conditions)}", "DESC" if query.descending else "ASC"
    order = f"host {direction}" if query.column == "host" else f"sorted_by {direction}, host"
    first = f"""SELECT host, {SORTS[query.column]} AS sorted_by FROM {run} AND {_past_cursor(query)}
        ORDER BY {order} LIMIT {query.rows + 1}"""
    best = [{"host": host, "sorted_by": by} for host, by in db.execute(first, names)]
    if len(best) <= query.rows and not query.after:
        total = len(best)
    elif conditions == [FILTERS["all"]]:
        total = known
    else:
        (total,) = db.execute(f"SELECT count(*) FROM {run}", names).fetchone()
    return Run(total, best, last_host)


def _past_cursor(query: HostQuery) -> str:
    past = "<" if query.descending else ">"
    if not query.after:
        return "1"
    if query.column == "host":
        return f"host {past} :host"
    return f"(sorted_by {past} :value OR sorted_by = :value AND host > :host)"
