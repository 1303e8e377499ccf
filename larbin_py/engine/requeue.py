"""Queueing URLs that have ended or were refused: retry, recrawl, and changed settings."""

import contextlib
import hashlib
import logging
import re
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from larbin_py.chores import Work
from larbin_py.engine.checkpoint import checkpoint
from larbin_py.engine.core import Global
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import Row
from larbin_py.frontier.seen import HrefCache
from larbin_py.outcomes import OUT_OF_SCOPE, RETRYABLE, TRAPS
from larbin_py.outputs.warc_recovery import LOST_FILES
from larbin_py.text import count_of
from larbin_py.web.domains import in_domains
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)
_IDS_A_STEP = 1000
RECRAWLED = sorted({"success", "duplicate", "err30X", "forbiddenRobots", "hostBudget"} | RETRYABLE)
_SCOPE_KEYS = (
    "depth_in_site no_external_links lock_site domains forbidden_extensions include exclude get_cgi "
    "specific_search specific_set max_url_length max_repeats"
)
# The settings that can lift each outcome. "links" stands for all that were refused before being queued.
_LIFTED_BY = {
    "links": _SCOPE_KEYS,
    "forbiddenAddress": "allow_addresses",
    "forbiddenRobots": "ignore_robots user_agent",
    "hostParked": "ignore_robots max_crawl_delay user_agent",
    "hostBudget": "pages_per_host",
    "badType": "any_type get_image get_requisites specific_search specific_set",
    "blocked": "",
    "pace": "wait_duration ip_wait_duration paces ignore_robots max_crawl_delay user_agent",
}


def requeue(
    g: Global,
    outcomes: Collection[str],
    *,
    before: float,
    recheck: bool = False,
    wanted: Callable[[Entry], bool] = lambda entry: True,
    done: Callable[[int], object] = lambda count: None,
) -> Work:
    """Queue this job's URLs that ended before a time with one of the outcomes."""
    count = 0
    for after in _id_ranges(g):
        found = g.store.ledger.ended(after, after + _IDS_A_STEP, list(outcomes), before)
        count += _queue(g, [(entry, outcome) for entry, outcome in found if wanted(entry)], recheck=recheck)
        yield
    done(count)


def _latest(g: Global) -> float:
    """Endings go by the system clock, which may have been set back since."""
    return max(time.time(), g.poller.now)


def _id_ranges(g: Global) -> Iterator[int]:
    return iter(range(g.store.ledger.earlier_ids, g.store.ledger.last_id, _IDS_A_STEP))


def _queue(g: Global, ended: list[tuple[Entry, str]], *, recheck: bool) -> int:
    for entry, outcome in ended:
        entry.again, entry.recheck = g.poller.now, recheck
        g.store.counters.outcomes[outcome] -= 1
    if ended:
        g.store.ledger.reopen([entry.id for entry, _ in ended])
        g.store.frontier.offer_again([entry for entry, _ in ended])
    return len(ended)


def queue_again(g: Global, url: str) -> bool:
    """Returns False if the URL is queued already."""
    ledger = g.store.ledger
    if not (row := ledger.find(url)):
        return g.store.frontier.offer_known(url)
    ending = ledger.ending(row.entry_id)
    return bool(ending and _queue(g, [(ledger.entry(row.entry_id), ending.outcome)], recheck=False))


def fetch_lost_pages(g: Global) -> None:
    """Queue what recovery found to be gone with an open WARC file."""
    ledger, notes = g.store.ledger, g.store.notes
    for file in notes.get(LOST_FILES, []):
        replies, contents = ledger.held_in(file)
        for id in contents:
            ledger.lose_capture(id)
        endings = ((id, ledger.ending(id)) for id in sorted({*replies, *contents}))
        _queue(g, [(ledger.entry(id), ending.outcome) for id, ending in endings if ending], recheck=True)
        notes.set(LOST_FILES, [])


def _requeue_missing(
    g: Global, before: float, wanted: Callable[[Entry], bool], done: Callable[[int], object]
) -> Work:
    """Read each stored page, and queue those that cannot be read, to be fetched in full."""
    from larbin_py.export.archive import Archive, Unreadable

    ledger, count = g.store.ledger, 0
    checkpoint(g)  # so that all that has ended is in its file
    with contextlib.closing(Archive(g.folder)) as archive:
        for after in _id_ranges(g):
            for entry, _ in ledger.ended(after, after + _IDS_A_STEP, RECRAWLED, before):
                if not wanted(entry) or not (capture := ledger.capture(entry.id)) or not capture.file:
                    continue
                try:
                    yield from (None for _ in archive.stored(capture))
                except Unreadable:
                    if ending := ledger.ending(entry.id):  # or it has been queued since
                        ledger.lose_capture(entry.id)
                        count += _queue(g, [(entry, ending.outcome)], recheck=True)
            yield
    done(count)


def carry_out_order(g: Global, order: dict[str, Any], done: Callable[[int], object]) -> None:
    """An order from `retry` or `recrawl`: `outcomes`, `hosts`, `pattern`, `age`, `recheck`, `missing`."""
    hosts, pattern = set(order["hosts"]), re.compile(order["pattern"])

    def wanted(entry: Entry) -> bool:
        return (not hosts or in_domains(host_of(entry.url), hosts)) and bool(pattern.search(entry.url))

    if order["recheck"]:
        g.store.counters.changes.clear()
        g.store.start_recrawling()
    outcomes = order["outcomes"] or (RECRAWLED if order["recheck"] else RETRYABLE)
    before = _latest(g) - order["age"]
    g.store.chores.add(
        _requeue_missing(g, before, wanted, done)
        if order.get("missing")
        else requeue(g, outcomes, before=before, recheck=order["recheck"], wanted=wanted, done=done)
    )


def recrawl_by_age(g: Global) -> None:
    age, store, now = g.settings.recrawl_after, g.store, g.poller.now
    if age and now >= store.next_age_check and not g.disk_trouble and not g.ending:

        def done(count: int) -> None:
            store.next_age_check = g.poller.now + min(age / 20, 3600)
            if count:
                store.start_recrawling()

        store.next_age_check = float("inf")
        store.chores.add(requeue(g, RECRAWLED, before=time.time() - age, recheck=True, done=done))


def judge_again(g: Global, *also: str) -> None:
    """After a start or a reload: give another chance to what other settings turned down."""
    store = g.store
    store.hrefs = HrefCache(store.ledger.key)
    extras = {"forbiddenAddress": g.rules.typed_hosts, "blocked": g.rules.block_list.entries()}
    now = {
        topic: hashlib.sha256(
            repr([extras.get(topic), *(getattr(g.settings, key) for key in keys.split())]).encode()
        ).hexdigest()[:16]
        for topic, keys in _LIFTED_BY.items()
    }
    before = store.notes.get("judged_by", now)
    changed = {topic for topic in now if now[topic] != before.get(topic) or topic in also}
    if "links" in changed:
        store.notes.set("scope_changed_at", store.ledger.last_id)
    g.scope_changed_at = store.notes.get("scope_changed_at", 0)
    now["max_queries"] = str(g.settings.max_queries)
    if g.settings.max_queries > int(before.get("max_queries", 0)):
        changed.add("queries")
    if "pace" in changed:
        store.sites.wake_all()
    if "forbiddenAddress" in changed:
        store.sites.forget_addresses()
    if changed - {"pace"}:
        store.chores.add(_judge_again(g, changed, now))
    else:
        store.notes.set("judged_by", now)


def _judge_again(g: Global, changed: set[str], digests: dict[str, str]) -> Work:
    store, counts = g.store, [0]

    def unblocked(entry: Entry) -> bool:
        site = store.sites.peek(host := host_of(entry.url)) if g.rules.block_list.any else None
        return not site or not any(map(g.rules.block_list.rule_for, [host, *site.addresses[:1]]))

    if outcomes := changed - {"links", "queries", "pace"}:
        yield from requeue(g, outcomes, before=_latest(g), wanted=unblocked, done=counts.append)
    if "links" in changed:
        in_scope = partial(_is_back_in_scope, g)
        yield from requeue(g, OUT_OF_SCOPE, before=_latest(g), wanted=in_scope, done=counts.append)
    for after in _id_ranges(g) if changed & {"links", "queries"} else ():
        lifted = {
            row.url: row
            for row, via in store.ledger.refusals(after, after + _IDS_A_STEP)
            if _is_lifted(g, row, via, more_queries="queries" in changed)
        }
        if lifted:
            admitted = store.frontier.offer([(*row[1:9], "") for row in lifted.values()])
            store.counters.outcomes.subtract(
                refusal for url, *_ in admitted if (refusal := lifted[url].refusal) in TRAPS
            )
            counts.append(len(admitted))
        yield
    store.notes.set("judged_by", digests)
    if sum(counts):
        log.info("the new settings admit %s that had been refused", count_of(sum(counts), "URL"))


def _is_lifted(g: Global, row: Row, via: str, *, more_queries: bool) -> bool:
    scope = g.rules.scope
    if row.refusal in ("badUrl", "trapSession") or scope.refusal(
        row.url, via, row.hops, row.max_hops, row.kind
    ):
        return False
    return row.refusal != "trapQuery" or (
        more_queries and not scope.query_traps.refuses(row.url, via, row.hops)
    )


def _is_back_in_scope(g: Global, entry: Entry) -> bool:
    """For one that was refused in the queue. A refused redirect has a status, and a row of its own."""
    ending = g.store.ledger.ending(entry.id)
    if not ending or ending.status or not (entry.via or ending.final_url):
        return False
    scope = g.rules.scope
    return not (
        scope.queued_refusal(entry) or (ending.final_url and scope.redirect_refusal(entry, ending.final_url))
    )
