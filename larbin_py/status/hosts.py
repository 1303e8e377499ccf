"""The table of hosts, which may be a checkpoint behind, and the particulars of one."""

import contextlib
from collections.abc import Callable, Generator, Mapping
from typing import Any

from larbin_py.conf.values import domain
from larbin_py.errors import UsageError
from larbin_py.frontier import causes
from larbin_py.frontier.causes import Cause
from larbin_py.frontier.host_table import FILTERS, SORTS, Cursor, HostQuery, unicode_name
from larbin_py.frontier.site import RESOLVING, Site
from larbin_py.frontier.waiting import cause_of
from larbin_py.status.arguments import choice, is_descending, whole_number
from larbin_py.status.why import Records

ROWS, MOST_ROWS = 50, 1000
HOSTS_A_TURN = 120_000  # some 20 ms, like the slices of other long work
_SHOWN_ROBOTS, _SHOWN_URLS = 20_000, 20
_COUNTS = ("pages", "failures", "received")
Row = dict[str, Any]


def host_in(text: str) -> str:
    """The host in a name of any script, a `host:port` or a URL. Other text stays as it is."""
    text = text.strip().lower()
    with contextlib.suppress(ValueError):
        return domain(text)
    return text


def parse_query(arguments: Mapping[str, str]) -> HostQuery:
    search = arguments.get("search", "").strip().lower()
    if ":" in search or "/" in search or not search.isascii():  # Alone, "99" would pass for an address.
        search = host_in(search)
    after = None
    if "after" in arguments:
        try:
            value, host = arguments["after"].split(",", 1)
            after = Cursor(float(value), host)
        except ValueError:
            raise UsageError("`after` is the `next` of an earlier answer") from None
    only, sort = choice(arguments, "only", FILTERS), choice(arguments, "sort", SORTS)
    rows = whole_number(arguments, "rows", ROWS, range(1, MOST_ROWS + 1))
    return HostQuery(search, only, sort, is_descending(arguments), after, rows)


def host_table(records: Callable[[], Records], query: HostQuery) -> Generator[float, None, Row]:
    """Reads a run of hosts each turn."""
    if query.only == "resolving":
        loaded = records().sites.loaded.values()
        query = query._replace(resolving=[site.host for site in loaded if site.place == RESOLVING])
    rows: list[Row] = []
    total, after_host = 0, ""
    while True:
        run = records().sites.read_run(query, after_host, HOSTS_A_TURN)
        total += run.total
        rows = _in_order(rows + run.best, query)[: query.rows + 1]
        if not run.last_host:
            break
        after_host = run.last_host
        yield 0
    table, now = _table(rows[: query.rows], total, query, has_more=len(rows) > query.rows), records()
    return table | {"rows": [host_row(now, row["host"]) for row in table["rows"]]}


def _in_order(rows: list[Row], query: HostQuery) -> list[Row]:
    rows.sort(key=lambda row: row["host"], reverse=query.descending and query.column == "host")
    return sorted(rows, key=lambda row: row["sorted_by"], reverse=query.descending)


def _table(rows: list[Row], total: int, query: HostQuery, *, has_more: bool) -> Row:
    following = f"{rows[-1]['sorted_by']},{rows[-1]['host']}" if has_more else None
    sorted_by = [row["sorted_by"] for row in rows]  # by which the pages of several nodes are merged
    return {"total": total, "page_size": query.rows, "rows": rows, "next": following, "sorted_by": sorted_by}


def merged_table(tables: list[Row], query: HostQuery) -> Row:
    """From a page of each node. A host that has moved between nodes has a row on each."""
    parts: dict[str, list[Row]] = {}
    places = []
    for table in tables:
        for row, sorted_by in zip(table["rows"], table["sorted_by"], strict=True):
            parts.setdefault(row["host"], []).append(row)
            places.append({"host": row["host"], "sorted_by": sorted_by})
    total = sum(table["total"] for table in tables) - len(places) + len(parts)
    has_more = len(places) > query.rows or any(table["next"] for table in tables)
    page = _table(_in_order(places, query)[: query.rows], total, query, has_more=has_more)
    shown = dict.fromkeys(place["host"] for place in page["rows"])
    return page | {"rows": [merged_host(parts[host]) for host in shown]}


def merged_host(parts: list[Row]) -> Row:
    """The counts of all nodes that have had it, and the rest from the one that had it last."""
    latest = max(parts, key=lambda part: (part["queued"] > 0, part["last_end"]))
    return latest | {name: sum(part[name] for part in parts) for name in _COUNTS}


def host_row(records: Records, host: str) -> Row:
    site = records.sites.glance(host, records.now) or Site(host)
    blocked_by = records.policy.admission.block_on(site)
    cause = None if blocked_by else cause_of(site, records.now)
    has_error = site.failing or site.retrying or site.failed_in_a_row
    return {name: getattr(site, name) for name in ("host", "retrying", *_COUNTS, "last_end")} | {
        "name": unicode_name(site.host),
        "queued": site.queued + site.retrying,
        "state": "blocked" if blocked_by else _state(site, cause),
        "blocked_by": blocked_by,
        "waits_for": cause.what if cause and not site.active else "",
        "error": {"outcome": site.error_outcome, "detail": site.error_detail} if has_error else None,
        "next_try": _next_try(records, site),
    }


def _next_try(records: Records, site: Site) -> float | None:
    if site.retrying:
        return max(records.queues.next_try(site.host) or 0, site.due)
    return max(site.due, records.now) if site.failing and site.queued else None


def _state(site: Site, cause: Cause | None) -> str:
    if site.failing:
        return "failing"
    if site.active:
        return "fetching"
    if not site.queued:
        return "retrying" if site.retrying else "idle"
    if cause in (causes.LOOKUPS, causes.SLOW_RESOLVER):
        return "resolving"
    return "waiting" if cause else "ready"


def host_page(records: Records, host: str) -> Row | None:
    if not (site := records.sites.peek(host)):
        return None
    origins = [
        {
            "origin": origin.name,
            "robots": origin.robots.text[:_SHOWN_ROBOTS] if origin.robots else None,
            "robots_cut": bool(origin.robots and len(origin.robots.text) > _SHOWN_ROBOTS),
            "robots_expire": origin.robots_expire,
            "trouble": vars(origin.outage) if origin.outage else None,
        }
        for origin in site.origins.values()
    ]
    summary = host_row(records, host)
    return summary | {
        "blocked": summary["state"] == "blocked",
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
        "next": [entry.target for entry in records.queues.first_entries(site, _SHOWN_URLS)],
        "retries": [
            {"url": entry.target, "attempts": entry.attempts, "next_try": max(row.due, site.due)}
            | {"outcome": row.outcome, "detail": row.detail}
            for entry, row in records.queues.next_tries(host, _SHOWN_URLS)
        ],
        "errors": [
            {"url": entry.url}
            | {name: getattr(ending, name) for name in ("time", "outcome", "status", "detail")}
            for entry, ending in records.ledger.failures_of(host, _SHOWN_URLS)
        ],
    }
