"""The table of hosts, as of the last checkpoint, and the particulars of one."""

import json
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from larbin_py.frontier.site import AT_ADDRESS, RESOLVING, Site
from larbin_py.status.why import Records

COLUMNS = ("queued", "host", "pages", "failures", "received", "last_end")
FILTERS = {
    "all": "1",
    "queued": "queued",
    "failures": "failures",
    "resolving": "host IN (SELECT value FROM json_each(:resolving))",
}
ROWS = 50
HOSTS_A_TURN = 120_000  # some 20 ms, like the slices of other long work
_SHOWN_ROBOTS = 20_000
_PAST_EVERY_HOST = "\U0010ffff"
Cursor = tuple[float, str]  # of the row that a page follows: its value in the sorted column, and its host


class Order(NamedTuple):
    column: str  # one of COLUMNS
    descending: bool

    @property
    def sql(self) -> str:
        return f"{self.column} {'DESC' * self.descending}, host"

    @property
    def past_cursor(self) -> str:
        past = "<" if self.descending else ">"
        if self.column == "host":
            return f"host {past} :host"
        return f"({self.column} {past} :value OR {self.column} = :value AND host > :host)"

    def cursor_of(self, row: dict[str, Any]) -> str:
        return f"{0 if self.column == 'host' else row[self.column]},{row['host']}"


def parse_cursor(text: str) -> Cursor:
    value, host = text.split(",", 1)
    return float(value), host


def host_table(
    records: Callable[[], Records], search: str, only: str, order: Order, after: Cursor | None
) -> Generator[float, None, dict[str, Any]]:
    """Reads a run of hosts each turn. An index on each column would slow every checkpoint instead."""
    search = search.strip().lower()
    value, host = after or (0, "")
    names = {"search": search, "value": value, "host": host, "low": ""}
    if only == "resolving":
        loaded = records().sites.loaded.values()
        names["resolving"] = json.dumps([site.host for site in loaded if site.place == RESOLVING])
    run = f"sites WHERE host > :low AND host <= :high AND {FILTERS[only]}"
    run += " AND instr(host, :search)" * bool(search)
    best = f"SELECT {', '.join(COLUMNS)} FROM {run} AND {order.past_cursor if after else 1}"
    total, rows = 0, []
    while True:
        db = records().db
        end = db.execute(
            f"SELECT host FROM sites WHERE host > :low ORDER BY host LIMIT 1 OFFSET {HOSTS_A_TURN - 1}", names
        ).fetchone()
        names["high"] = end[0] if end else _PAST_EVERY_HOST
        total += db.execute(f"SELECT count(*) FROM {run}", names).fetchone()[0]
        found = db.execute(f"{best} ORDER BY {order.sql} LIMIT {ROWS + 1}", names)
        rows += [dict(zip(COLUMNS, row, strict=True)) for row in found]
        rows.sort(key=lambda row: row[order.column], reverse=order.descending)  # ties stay in order of host
        del rows[ROWS + 1 :]
        if not end:
            break
        names["low"] = end[0]
        yield 0
    now = records()
    for row in rows:
        site = now.sites.loaded.get(row["host"])
        row["state"] = _state(site, now.now) if site else "waiting" if row["queued"] else "idle"
    following = order.cursor_of(rows[ROWS - 1]) if len(rows) > ROWS else None
    return {"total": total, "page_size": ROWS, "rows": rows[:ROWS], "next": following}


def _state(site: Site, now: float) -> str:
    if site.active:
        return "fetching"
    if any(origin.trouble for origin in site.origins.values()):
        return "failing"
    if not site.queued:
        return "idle"
    if site.place == RESOLVING:
        return "resolving"
    return "waiting" if site.due > now or site.place == AT_ADDRESS else "ready"


def host_page(records: Records, host: str) -> dict[str, Any] | None:
    if not (site := records.sites.peek(host)):
        return None
    origins = [
        {
            "origin": origin.name,
            "robots": origin.robots.text[:_SHOWN_ROBOTS] if origin.robots else None,
            "robots_expire": origin.robots_expire,
            "trouble": vars(origin.trouble) if origin.trouble else None,
        }
        for origin in site.origins.values()
    ]
    blocked = records.rule_against(f"http://{f'[{host}]' if ':' in host else host}/")
    return {name: getattr(site, name) for name in COLUMNS} | {
        "state": _state(site, records.now),
        "blocked": bool(blocked and blocked[0] == "blocked"),
        "addresses": site.addresses,
        "pace": {
            "wait": site.wait,
            "configured_wait": site.base_wait,
            "crawl_delay": site.crawl_delay,
            "penalty": site.penalty,
            "address_wait": site.address_wait,
            "sockets": 1 if site.wait else site.sockets,
            "next_request_in": max(site.due - records.now, 0),
        },
        "origins": origins,
        "next": [entry.target for entry in records.queues.peek(site, 20)[:20]],
        "errors": [
            dict(zip(("time", "url", "outcome", "status", "detail"), row, strict=True))
            for row in records.ledger.failures_of(host, 20)
        ],
    }
