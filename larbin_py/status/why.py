"""The story of any URL, from the records that the crawl keeps anyway."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import Ending, Ledger, UrlRow
from larbin_py.frontier.lookup import find_typed
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.sites import Sites
from larbin_py.net.failure import Failure
from larbin_py.outcomes import FINE, MEANINGS, Outcome
from larbin_py.text import count_of, show_duration, show_size, timestamp
from larbin_py.web.traps import without_tracking
from larbin_py.web.urls import host_of, origin_of, without_login

MAX_CHAIN = 200
_COUNT_UP_TO = 20_000  # URLs ahead in a queue
_REFUSED = {"forbiddenRobots", "forbiddenAddress", "blocked", "hostBudget", "badType"}
_STATES = ("fetched", "failed", "queued", "refused", "unknown")
Story = dict[str, Any]


@dataclass
class Records:
    ledger: Ledger
    sites: Sites
    queues: Queues
    now: float
    rule_against: Callable[[str], Failure | None]  # what would turn down a link to a URL


def story(text: str, records: Records) -> Story:
    """`state` is fetched, queued, failed, refused or unknown. `chain` runs from the seed to the URL."""
    try:
        url, row = find_typed(records.ledger, text)
    except ValueError as error:
        return _story(without_login(text)[:2000], "unknown", f"This cannot be crawled: {error}.")
    if not (row := row or records.ledger.find(without_tracking(url))):
        return _never_met(url, records)
    if row.refusal:
        told = _by_outcome(row.url, "refused", row.refusal)
        if (rule := records.rule_against(row.url)) and rule.outcome == row.refusal and rule.detail:
            told["facts"].append(["Rule", rule.detail])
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
            rule = Failure("forbiddenRobots", origin.robots.rule_for(url) or "")
    if not rule:
        return _story(
            url, "unknown", "No input has named it, and no page whose links were followed leads to it."
        )
    told = _by_outcome(url, "refused", rule.outcome)
    told["summary"] = f"It has not been met, and a link to it would be refused. {told['summary']}"
    told["facts"] += [["Rule", rule.detail]] if rule.detail else []
    return told


def _ended(url: str, id: int, ending: Ending, records: Records) -> Story:
    outcome = ending.outcome
    refused = outcome in _REFUSED or (300 <= ending.status < 400 and outcome not in (*FINE, "redirectLoop"))
    told = _by_outcome(url, "fetched" if outcome in FINE else "refused" if refused else "failed", outcome)
    capture = records.ledger.captures.get(id)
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
    row = records.queues.row(entry.id)
    if row and row.outcome:
        entry.resume(row.progress)
        meaning, _ = MEANINGS[row.outcome]
        summary = f"{meaning} It will be tried again in {show_duration(max(row.due - records.now, 0))}."
        facts = [["Cause", row.detail], ["Next try", timestamp(row.due)]]
        facts += [["Tries so far", str(entry.attempts)]] if entry.attempts else []
        return _story(url, "failed", summary, outcome=row.outcome, facts=facts)
    host = row.host if row else host_of(entry.url)
    site = records.sites.peek(host)
    if site and entry.id in site.in_flight:
        return _story(url, "queued", "It is being fetched right now.")
    if not site or (ahead := records.queues.count_ahead(site, entry.id, _COUNT_UP_TO)) is None:
        return _story(
            url, "queued", "It is accepted, and waits behind earlier URLs to join its host's queue."
        )
    behind = (
        f"behind {'over ' * (ahead == _COUNT_UP_TO)}{count_of(ahead, 'URL')}" if ahead else "first in line"
    )
    facts = [["Wait between pages", show_duration(site.wait)]]
    if wait := max(site.due - records.now, 0) + ahead * site.wait:
        facts.append(["Not before", f"{timestamp(records.now + wait)} (in {show_duration(wait)})"])
    facts += [["Next on this host", first.target] for first in records.queues.first_entries(site, 1) if ahead]
    return _story(url, "queued", f"It is queued, {behind} on {host}.", facts=facts)


def _chain(row: UrlRow, records: Records) -> list[str]:
    chain = [row.url]
    while row.via > 0 and len(chain) < MAX_CHAIN and (parent := records.ledger.row(row.via)):
        chain.append(parent.url)
        row = parent
    if row.via < 0 and row.via_url:  # It was found by another node, which knows the rest.
        chain.append(row.via_url)
    return chain[::-1]
