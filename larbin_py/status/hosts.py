"""The table of hosts, as of the last checkpoint, and the particulars of one."""

from collections.abc import Callable, Generator
from typing import Any

from larbin_py.frontier.host_table import COLUMNS, Cursor, HostQuery
from larbin_py.frontier.site import AT_ADDRESS, RESOLVING, Site
from larbin_py.status.why import Records

ROWS = 50
HOSTS_A_TURN = 120_000  # some 20 ms, like the slices of other long work
_SHOWN_ROBOTS = 20_000


def parse_cursor(text: str) -> Cursor:
    value, host = text.split(",", 1)
    return Cursor(float(value), host)


def _cursor_text(row: dict[str, Any], column: str) -> str:
    return f"{0 if column == 'host' else row[column]},{row['host']}"


def host_table(records: Callable[[], Records], query: HostQuery) -> Generator[float, None, dict[str, Any]]:
    """Reads a run of hosts each turn."""
    query = query._replace(search=query.search.strip().lower())
    if query.only == "resolving":
        loaded = records().sites.loaded.values()
        query = query._replace(resolving=[site.host for site in loaded if site.place == RESOLVING])
    total, rows, after_host = 0, [], ""
    while True:
        run = records().sites.read_run(query, after_host, HOSTS_A_TURN, ROWS + 1)
        total += run.total
        rows += run.best
        rows.sort(key=lambda row: row[query.column], reverse=query.descending)  # ties stay in order of host
        del rows[ROWS + 1 :]
        if not run.last_host:
            break
        after_host = run.last_host
        yield 0
    now = records()
    for row in rows:
        site = now.sites.loaded.get(row["host"])
        row["state"] = _state(site, now.now) if site else "waiting" if row["queued"] else "idle"
    following = _cursor_text(rows[ROWS - 1], query.column) if len(rows) > ROWS else None
    return {"total": total, "page_size": ROWS, "rows": rows[:ROWS], "next": following}


def _state(site: Site, now: float) -> str:
    if site.active:
        return "fetching"
    if any(origin.outage for origin in site.origins.values()):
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
            "trouble": vars(origin.outage) if origin.outage else None,
        }
        for origin in site.origins.values()
    ]
    blocked = records.rule_against(f"http://{f'[{host}]' if ':' in host else host}/")
    return {name: getattr(site, name) for name in COLUMNS} | {
        "state": _state(site, records.now),
        "blocked": bool(blocked and blocked.outcome == "blocked"),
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
        "next": [entry.target for entry in records.queues.first_entries(site, 20)],
        "errors": [
            {"url": entry.url}
            | {name: getattr(ending, name) for name in ("time", "outcome", "status", "detail")}
            for entry, ending in records.ledger.failures_of(host, 20)
        ],
    }
