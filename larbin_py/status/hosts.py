"""The table of hosts, as of the last checkpoint, and the particulars of one."""

from typing import Any

from larbin_py.frontier.site import AT_ADDRESS, RESOLVING, Site
from larbin_py.status.why import Records

COLUMNS = ("host", "queued", "pages", "failures", "received", "last_end")
MAX_ROWS = 200
_SHOWN_ROBOTS = 20_000


def host_table(
    records: Records, search: str, sort: str, descending: bool, offset: int, limit: int
) -> dict[str, Any]:
    if sort not in COLUMNS:
        raise ValueError(f"hosts can be sorted by {', '.join(COLUMNS)}")
    db, search = records.db, search.strip().lower()
    where, arguments = ("WHERE instr(host, ?)", [search]) if search else ("", [])
    found = db.execute(
        f"SELECT {', '.join(COLUMNS)} FROM sites {where} ORDER BY {sort} {'DESC' * descending}, host LIMIT ? OFFSET ?",
        (*arguments, max(0, min(limit, MAX_ROWS)), max(0, min(offset, 100_000))),
    )
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in found.fetchall()]
    for row in rows:
        site = records.sites.loaded.get(row["host"])
        row["state"] = _state(site, records.now) if site else "waiting" if row["queued"] else "idle"
    return {"total": db.execute(f"SELECT count(*) FROM sites {where}", arguments).fetchone()[0], "rows": rows}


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
