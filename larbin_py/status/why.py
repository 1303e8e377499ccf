"""The story of any URL, from the records that the crawl keeps anyway."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from larbin_py.frontier.admission import blocked_by
from larbin_py.frontier.entry import PAGE, ROBOTS, Entry
from larbin_py.frontier.ledger import Ending, Ledger, UrlRow
from larbin_py.frontier.links import Links
from larbin_py.frontier.lookup import find_typed
from larbin_py.frontier.policy import Policy
from larbin_py.frontier.queues import QueueRow, Queues
from larbin_py.frontier.resources import Resource
from larbin_py.frontier.site import Origin, Site
from larbin_py.frontier.sites import Sites
from larbin_py.net.failure import Failure
from larbin_py.outcomes import FINE, MEANINGS, OUT_OF_SCOPE, Outcome
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.text import count_of, show_duration, show_size, timestamp
from larbin_py.web.traps import without_tracking
from larbin_py.web.urls import host_of, origin_of, target_of, without_login

MAX_CHAIN = 200
_MAX_REDIRECTS = 5  # from one story to the next
_COUNT_UP_TO = 20_000  # URLs ahead in a queue
_REFUSED = {"forbiddenRobots", "forbiddenAddress", "blocked", "hostBudget", "badType"} | OUT_OF_SCOPE
_STATES = ("fetched", "failed", "queued", "refused", "unknown")
_TO_ADD = "To crawl it, add it with `larbin feed`."
Story = dict[str, Any]
Answer = Callable[[Story], None]


@dataclass
class Records:
    ledger: Ledger
    sites: Sites
    queues: Queues
    now: float
    rule_against: Callable[[str], Failure | None]  # what would turn down a link to a URL
    scope_refusal: Callable[[Links], Failure | None]
    policy: Policy
    receipts: Receipts
    halted: str  # if no request goes out: why not, and what to do about it


def story(text: str, records: Records) -> Story:
    """`state` is fetched, queued, failed, refused or unknown. `chain` runs from the seed to the URL."""
    try:
        url, row = find_typed(records.ledger, text)
    except ValueError as error:
        summary = f"This cannot be crawled: {error}."
        return _story(without_login(text)[:2000], "unknown", summary, "Give an http or https URL.")
    row = row or records.ledger.find(without_tracking(url))
    if target_of(url) == "/robots.txt" and (not row or row.kind == ROBOTS):
        return _robots_txt(url, records)
    if (not row or row.refusal) and (resource := records.ledger.resources.get(url)):
        return _asked_for_by_script(url, resource, records)
    if not row:
        return _never_met(url, records)
    if row.refusal:
        told = _refused_link(row, row.refusal, records)
    elif ending := records.ledger.ending(row.entry_id):
        told = _ended(row.url, records.ledger.entry(row.entry_id), ending, records)
    else:
        told = _waiting(row.url, records.ledger.entry(row.entry_id), records)
    told["facts"] += [["Depth", str(row.hops)], *([["Tag", row.tag]] if row.tag else [])]
    return told | {"chain": _chain(row, records)}


def best_of(stories: list[Story]) -> Story:
    """Of what several nodes know about one URL, the part that got furthest."""
    return min(stories, key=lambda told: (_STATES.index(told["state"]), not told["chain"]))


def follow(why: Callable[[str, Answer], None], text: str, answer: Answer, hops: int = 0) -> None:
    """A redirect that was not followed goes on with its target's story, which may be another node's."""

    def heard(told: Story) -> None:
        def join(target: Story) -> None:
            summary = f"{told['summary']} At that URL: {target['summary']}"
            facts = told["facts"] + [fact for fact in target["facts"] if fact[0] in ("Rule", "Cause")]
            state = told["state"] if target["state"] == "unknown" else target["state"]
            answer(told | {"state": state, "summary": summary, "advice": target["advice"], "facts": facts})

        if told.get("target_has_story") and hops < _MAX_REDIRECTS:
            follow(why, told["target"], join, hops + 1)
        else:
            answer(told)

    why(text, heard)


def _story(url: str, state: str, summary: str, advice: str, **more: object) -> Story:
    """`target` is where the URL redirects to."""
    told = {"url": url, "state": state, "summary": summary, "advice": advice}
    return told | {"outcome": None, "target": None, "facts": [], "chain": []} | more


def _by_rule(url: str, rule: Failure, lead: str = "") -> Story:
    meaning, advice = MEANINGS[rule.outcome]
    facts = [["Rule", rule.detail]] if rule.detail else []
    return _story(url, "refused", f"{lead} {meaning}".strip(), advice, outcome=rule.outcome, facts=facts)


def _redirected(told: Story, entry: Entry, target: str) -> Story:
    """What was told is not the fault or merit of the URL itself, if it led elsewhere."""
    if target in ("", told["url"]):
        return told
    is_fallback = entry.bare and target == entry.url.replace("https://", "http://", 1)
    lead = f"It has no HTTPS, and so became {target}." if is_fallback else f"It redirects to {target}."
    return told | {"summary": f"{lead} At that URL: {told['summary']}", "target": target}


# ---- What the settings in force say ----


def _site_of(url: str, records: Records) -> tuple[Site, Origin]:
    site = records.sites.peek(host_of(url)) or Site(host_of(url))
    return site, site.origins.get(origin_of(url)) or Origin(origin_of(url))


def _block_on(site: Site, records: Records) -> Failure | None:
    return blocked_by(entry) if (entry := records.policy.admission.block_on(site)) else None


def _robots_refusal(url: str, origin: Origin, records: Records) -> Failure | None:
    if origin.robots and not records.policy.settings.ignore_robots and not origin.robots.allows(url):
        return Failure("forbiddenRobots", origin.robots.rule_for(url) or "")
    return None


def _is_lifted(entry: Entry, ending: Ending, records: Records) -> bool:
    """Whether what turned the URL down would not do so now."""
    url, settings = ending.final_url or entry.url, records.policy.settings
    site, origin = _site_of(url, records)
    match ending.outcome:
        case "blocked":
            return not _block_on(site, records)
        case "forbiddenRobots":
            return settings.ignore_robots or bool(origin.robots and origin.robots.allows(url))
        case "forbiddenAddress":
            return bool(site.addresses)  # It keeps only those that the guard admits.
        case "hostBudget":
            return not 0 < settings.pages_per_host <= site.requested
        case "badType":
            return settings.any_type and not settings.specific_search
    is_link = ending.outcome in OUT_OF_SCOPE and not ending.final_url
    return is_link and not records.scope_refusal(Links.of(entry))


def _advice(ending: Ending, records: Records) -> str:
    """The usual advice, but for a setting that is already in force."""
    settings, outcome = records.policy.settings, ending.outcome
    if outcome in ("tlsError", "tlsUnknownIssuer") and not settings.tls_verify:
        return "`tlsVerify no` is already set. Run `larbin retry`; if it fails again, the server is at fault."
    if outcome == "tlsLegacy" and settings.tls_legacy:
        return "`tlsLegacy` is already set. Run `larbin retry`; if it fails again, the server is at fault."
    if outcome == "err40X" and ending.status in (401, 403):
        return "If it needs a login, set `cookieFile` or `header`. Then run `larbin retry`."
    if outcome == "err40X" and ending.status == 429:
        return "Slow the host down with `larbin pace`. Then run `larbin retry`."
    return MEANINGS[outcome][1]


# ---- The stories ----


def _robots_txt(url: str, records: Records) -> Story:
    """It is asked for on its host's behalf, and has no outcome of its own."""
    _, origin = _site_of(url, records)
    if records.policy.settings.ignore_robots:
        return _story(url, "unknown", "With `ignoreRobots`, no robots.txt is read.", _TO_ADD)
    if origin.robots:
        summary = "It was asked for as the host's rules, which are obeyed and not stored as a page."
        return _story(url, "fetched", summary, "Nothing. The host's page on the status page shows the rules.")
    if outage := origin.outage:
        meaning, advice = MEANINGS[outage.outcome]
        facts = [["Cause", outage.detail]]
        return _story(url, "failed", meaning, advice, outcome=outage.outcome, facts=facts)
    return _never_met(url, records)


def _never_met(url: str, records: Records) -> Story:
    site, origin = _site_of(url, records)
    if rule := records.rule_against(url) or _block_on(site, records) or _robots_refusal(url, origin, records):
        return _by_rule(url, rule, "It has not been met, and a link to it would be refused.")
    summary = "No input has named it, and no page whose links were followed leads to it."
    return _story(url, "unknown", summary, _TO_ADD)


def _asked_for_by_script(url: str, resource: Resource, records: Records) -> Story:
    outcome, capture = resource.outcome, resource.capture
    state = "fetched" if outcome in FINE else "refused" if outcome in _REFUSED else "failed"
    summary = "It is no page of the crawl, but was asked for when one was rendered."
    advice = "Nothing."
    if state != "fetched":
        summary += f" It ended as `{outcome}`."
        advice = "If the page needs it, remove the cause. Then run `larbin retry`, or `larbin recrawl`."
    facts = {
        "Asked for by": resource.page,
        "When": timestamp(resource.time),
        "Status": resource.status,
        "Rule" if state == "refused" else "Detail": resource.detail,
        "Stored in": capture and records.receipts.place_of(capture.file),
    }
    shown = [[name, str(value)] for name, value in facts.items() if value]
    page = records.ledger.find(resource.page)
    chain = [*(_chain(page, records) if page else [resource.page]), url]
    return _story(url, state, summary, advice, outcome=outcome, facts=shown, chain=chain)


def _refused_link(row: UrlRow, outcome: Outcome, records: Records) -> Story:
    # Other refusals rest on more than the link and the settings.
    is_by_settings = outcome in OUT_OF_SCOPE - {"logsOut"}
    rule = records.scope_refusal(row.as_links()) if is_by_settings else Failure(outcome, "")
    if not rule:
        summary = "Earlier settings refused it, and those in force do not."
        advice = f"Nothing: it is queued once the crawl has judged its links again. {records.halted}"
        return _story(row.url, "refused", summary, advice.strip(), outcome=outcome)
    if rule.outcome != "tooDeep":
        return _by_rule(row.url, rule)
    if row.kind != PAGE:
        return _by_rule(row.url, rule) | {"summary": "Its sitemaps are nested too deep.", "advice": _TO_ADD}
    if row.max_hops >= 0:
        summary = "More links from its seed than the seed's own depth allows."
        told = _by_rule(row.url, Failure("tooDeep", f"its seed was given depth {row.max_hops}"))
        return told | {"summary": summary, "advice": _TO_ADD}
    told = _by_rule(row.url, Failure("tooDeep", f"depthInSite {records.policy.settings.depth_in_site}"))
    return told | {"advice": f"Raise `depthInSite` (`--depth`) to {row.hops} or more."}


def _ended(url: str, entry: Entry, ending: Ending, records: Records) -> Story:
    outcome, target = ending.outcome, ending.final_url
    state = "fetched" if outcome in FINE else "refused" if outcome in _REFUSED else "failed"
    told = _story(url, state, MEANINGS[outcome][0], _advice(ending, records), outcome=outcome)
    has_stopped_short = 300 <= ending.status < 400 and (outcome == "err30X" or outcome in OUT_OF_SCOPE)
    if has_stopped_short and target not in ("", url):
        told |= {"summary": f"It redirects to {target}.", "target": target, "target_has_story": True}
    else:
        if _is_lifted(entry, ending, records):
            told["summary"] = f"It ended as `{outcome}`, but nothing in force refuses it now."
            told["advice"] = f"`larbin retry --outcome {outcome}` queues it again."
        told = _redirected(told, entry, target)
    capture = records.ledger.captures.get(entry.id)
    facts = {
        "When": timestamp(ending.time),
        "Status there" if told["target"] and not 300 <= ending.status < 400 else "Status": ending.status,
        "Rule" if state == "refused" and not has_stopped_short else "Detail": ending.detail,
        "Type": capture and capture.content_type,
        "Size": capture and show_size(capture.size),
        "Stored in": records.receipts.place_of(ending.file),
        "Content in": capture and capture.file != ending.file and records.receipts.place_of(capture.file),
        "Offset": capture and capture.length and capture.offset,
    }
    return told | {
        "facts": [[name, str(value)] for name, value in facts.items() if value],
        "stored": bool(capture and capture.file),
    }


def _waiting(url: str, entry: Entry, records: Records) -> Story:
    if row := records.queues.row(entry.id):
        entry.resume(row.progress)
    site, origin = _site_of(entry.target, records)
    admission = records.policy.admission
    if entry.id in site.in_flight:
        told = _story(url, "queued", "It is being fetched right now.", "Nothing.")
    elif rule := _block_on(site, records) or admission.entry_refusal(site, origin, entry, records.now):
        told = _by_rule(url, rule, "It is queued, but will be refused when its turn comes.")
        told["state"] = "queued"
    elif row and row.outcome:
        told = _awaiting_retry(url, entry, row, records)
    else:
        told = _in_line(url, entry, site, records)
    return _redirected(told, entry, entry.target) if entry.chain else told


def _awaiting_retry(url: str, entry: Entry, row: QueueRow, records: Records) -> Story:
    assert row.outcome
    wait = show_duration(max(row.due - records.now, 0))
    summary = f"{MEANINGS[row.outcome][0]} It will be tried again in {wait}."
    advice = records.halted or f"Wait, or try it now with `larbin retry --host {row.host}`."
    facts = [["Cause", row.detail], ["Next try", timestamp(row.due)]]
    facts += [["Tries so far", str(entry.attempts)]] if entry.attempts else []
    return _story(url, "failed", summary, advice, outcome=row.outcome, facts=facts)


def _in_line(url: str, entry: Entry, site: Site, records: Records) -> Story:
    advice = records.halted or "Wait, or move it forward with `larbin feed --priority 1`."
    if (ahead := records.queues.count_ahead(site, entry.id, _COUNT_UP_TO)) is None:
        summary = "It is accepted, and waits behind earlier URLs to join its host's queue."
        return _story(url, "queued", summary, advice)
    behind = (
        f"behind {'over ' * (ahead == _COUNT_UP_TO)}{count_of(ahead, 'URL')}" if ahead else "first in line"
    )
    facts = [["Wait between pages", show_duration(site.wait)]]
    if wait := max(site.due - records.now, 0) + ahead * site.wait:
        facts.append(["Not before", f"{timestamp(records.now + wait)} (in {show_duration(wait)})"])
    facts += [["Next on this host", first.target] for first in records.queues.first_entries(site, 1) if ahead]
    advice = advice if ahead else records.halted or "Wait for its host's turn."
    return _story(url, "queued", f"It is queued, {behind} on {site.host}.", advice, facts=facts)


def _chain(row: UrlRow, records: Records) -> list[str]:
    chain = [row.url]
    while row.via > 0 and len(chain) < MAX_CHAIN and (parent := records.ledger.row(row.via)):
        chain.append(parent.url)
        row = parent
    if row.via < 0 and row.via_url:  # It was found by another node, which knows the rest.
        chain.append(row.via_url)
    return chain[::-1]
