"""The story of any URL, from the records that the crawl keeps anyway."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import Ending, Ledger, Row
from larbin_py.frontier.lookup import find_typed
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.sites import Sites
from larbin_py.outcomes import FINE, MEANINGS, Outcome
from larbin_py.text import count_of, show_duration, show_size, timestamp
from larbin_py.web.urls import host_of, origin_of, without_login

MAX_CHAIN = 200
_COUNT_UP_TO = 200_000  # URLs ahead in a queue
_REFUSED = {"forbiddenRobots", "forbiddenAddress", "blocked", "hostBudget", "badType"}
_STATES = ("fetched", "failed", "queued", "refused", "unknown")
Story = dict[str, Any]


@dataclass
class Records:
    db: sqlite3.Connection
    ledger: Ledger
    sites: Sites
    queues: Queues
    now: float
    # The rule that would turn a link down, and its particulars.
    rule_against: Callable[[str], tuple[Outcome, str] | None]


def story(text: str, records: Records) -> Story:
    """`state` is fetched, queued, failed, refused or unknown. `chain` runs from the seed to the URL."""
    try:
        url, row = find_typed(records.ledger, text)
    except ValueError as error:
        return _story(without_login(text)[:2000], "unknown", f"This cannot be crawled: {error}.")
    if not row:
        return _never_met(url, records)
    if row.refusal:
        told = _by_outcome(row.url, "refused", cast(Outcome, row.refusal))
        if (rule := records.rule_against(row.url)) and rule[0] == row.refusal and rule[1]:
            told["facts"].append(["Rule", rule[1]])
    else:
        id = row.entry_id
        ending = records.ledger.ending(id)
        told = (
            _ended(row.url, id, ending, records)
            if ending
            else _waiting(row.url, records.ledger.entry(id), records)
        )
    told["facts"] += [["Depth", str(row.hops)], *([["Tag", row.tag]] if row.tag else [])]
    return told | {"chain": _chain(row, records)}


def best_of(stories: list[Story]) -> Story:
    """Of what several nodes know about one URL, the part that got furthest."""
    return min(stories, key=lambda told: (_STATES.index(told["state"]), not told["chain"]))


def _story(url: str, state: str, summary: str, **more: object) -> Story:
    return {"url": url, "state": state, "summary": summary, "outcome": None, "facts": [], "chain": []} | more


def _by_outcome(url: str, state: str, outcome: Outcome) -> Story:
    meaning, advice = MEANINGS[outcome]
    return _story(url, state, f"{meaning} {advice}".strip(), outcome=outcome)


def _never_met(url: str, records: Records) -> Story:
    if not (rule := records.rule_against(url)):
        site = records.sites.peek(host_of(url))
        origin = site.origins.get(origin_of(url)) if site else None
        if origin and origin.robots and not origin.robots.allows(url):
            rule = "forbiddenRobots", origin.robots.rule_for(url) or ""
    if not rule:
        return _story(
            url, "unknown", "No input has named it, and no page whose links were followed leads to it."
        )
    told = _by_outcome(url, "refused", rule[0])
    told["summary"] = f"It has not been met, and a link to it would be refused. {told['summary']}"
    told["facts"] += [["Rule", rule[1]]] if rule[1] else []
    return told


def _ended(url: str, id: int, ending: Ending, records: Records) -> Story:
    outcome = cast(Outcome, ending.outcome)
    refused = outcome in _REFUSED or (300 <= ending.status < 400 and outcome not in (*FINE, "redirectLoop"))
    told = _by_outcome(url, "fetched" if outcome in FINE else "refused" if refused else "failed", outcome)
    capture = records.ledger.capture(id)
    facts = {
        "When": timestamp(ending.time),
        "Status": ending.status,
        "Redirected to": ending.final_url if ending.final_url != url else "",
        "Rule" if refused else "Detail": ending.detail,
        "Type": capture and capture.content_type,
        "Size": capture and show_size(capture.size),
        "Stored in": ending.file,
        "Content in": capture and capture.file != ending.file and capture.file,
        "Offset": capture and capture.length and capture.offset,
    }
    return told | {
        "facts": [[name, str(value)] for name, value in facts.items() if value],
        "stored": bool(capture and capture.file),
    }


def _waiting(url: str, entry: Entry, records: Records) -> Story:
    db = records.db
    if retry := db.execute(
        "SELECT due, progress, outcome, detail FROM retries WHERE id = ?", (entry.id,)
    ).fetchone():
        due, progress, outcome, detail = retry
        summary = (
            f"{MEANINGS[outcome][0]} It will be tried again in {show_duration(max(due - records.now, 0))}."
        )
        tries = json.loads(progress or "{}").get("attempts")
        facts = [
            ["Cause", detail],
            ["Next try", timestamp(due)],
            *([["Tries so far", str(tries)]] if tries else []),
        ]
        return _story(url, "failed", summary, outcome=outcome, facts=facts)
    records.queues.flush()
    host = host_of(url)
    site, place = records.sites.peek(host), (host, -entry.priority, entry.id)
    if site and entry.id in site.taken:
        return _story(url, "queued", "It is being fetched right now.")
    if (
        not site
        or not db.execute("SELECT 1 FROM queue WHERE host = ? AND rank = ? AND id = ?", place).fetchone()
    ):
        return _story(
            url, "queued", "It is accepted, and waits behind earlier URLs to join its host's queue."
        )
    (ahead,) = db.execute(
        "SELECT count(*) FROM (SELECT 1 FROM queue WHERE host = ? AND (rank, id) < (?, ?) LIMIT ?)",
        (*place, _COUNT_UP_TO),
    ).fetchone()
    behind = (
        f"behind {'over ' * (ahead == _COUNT_UP_TO)}{count_of(ahead, 'URL')}" if ahead else "first in line"
    )
    facts = [["Wait between pages", show_duration(site.wait)]]
    if wait := max(site.due - records.now, 0) + ahead * site.wait:
        facts.append(["Not before", f"{timestamp(records.now + wait)} (in {show_duration(wait)})"])
    facts += [["Next on this host", first.target] for first in records.queues.peek(site, 1)[:1] if ahead]
    return _story(url, "queued", f"It is queued, {behind} on {host}.", facts=facts)


def _chain(row: Row, records: Records) -> list[str]:
    chain = [row.url]
    while row.via > 0 and len(chain) < MAX_CHAIN and (parent := records.ledger.row(row.via)):
        chain.append(parent.url)
        row = parent
    if row.via < 0:  # it was found by another node, which knows the rest
        chain += [url for (url,) in records.db.execute("SELECT via FROM claims WHERE id = ?", (row.id,))]
    return chain[::-1]
