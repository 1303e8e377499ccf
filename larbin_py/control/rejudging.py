"""After a start or a reload: gives another chance to what other settings turned down."""

import hashlib
import logging
from functools import partial

from larbin_py.chores import Work
from larbin_py.control.requeue import id_ranges, requeue
from larbin_py.engine.core import Global
from larbin_py.frontier.ledger import Ended, UrlRow
from larbin_py.outcomes import OUT_OF_SCOPE
from larbin_py.scope.scope import Scope
from larbin_py.text import count_of
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)
JUDGED_BY = "judged_by"  # the note that holds a digest of the settings behind each topic
_SCOPE_KEYS = (
    "depth_in_site no_external_links lock_site domains forbidden_extensions include exclude get_cgi "
    "specific_search specific_set max_url_length max_repeats is_logged_in"
)
# The settings that can lift each outcome.
_LIFTED_BY = {
    "forbiddenAddress": "allow_addresses",
    "forbiddenRobots": "ignore_robots user_agent",
    "hostParked": "ignore_robots max_crawl_delay user_agent",
    "hostBudget": "pages_per_host",
    "badType": "any_type get_image get_requisites specific_search specific_set",
    "blocked": "",
}
_TOPICS = _LIFTED_BY | {
    "links": _SCOPE_KEYS,
    "pace": "wait_duration ip_wait_duration paces ignore_robots max_crawl_delay user_agent",
}


def judge_again(g: Global, *also: str) -> None:
    """`also` names topics that have changed though their settings have not."""
    store, digests = g.store, _digests(g)
    store.pipeline.forget_hrefs()
    before = store.notes.get(JUDGED_BY, digests)
    changed = {topic for topic in _TOPICS if digests[topic] != before.get(topic) or topic in also}
    if g.settings.max_queries > int(before.get("max_queries", g.settings.max_queries)):
        changed.add("queries")
    if "forbiddenAddress" in changed:
        store.scheduler.sites.forget_addresses()
    if changed:
        store.chores.add(_judge_again(g, changed, digests))
    else:
        store.notes.set(JUDGED_BY, digests)


def _digests(g: Global) -> dict[str, str]:
    extras = {"forbiddenAddress": g.rules.typed_hosts, "blocked": g.rules.block_list.entries()}
    digests = {"max_queries": str(g.settings.max_queries)}
    for topic, keys in _TOPICS.items():
        values = [extras.get(topic), *(getattr(g.settings, key) for key in keys.split())]
        digests[topic] = hashlib.sha256(repr(values).encode()).hexdigest()[:16]
    return digests


def _judge_again(g: Global, changed: set[str], digests: dict[str, str]) -> Work:
    scheduler, count = g.store.scheduler, 0
    if "pace" in changed:
        yield from scheduler.sites.wake_those(lambda host: True)
    if outcomes := changed & _LIFTED_BY.keys():
        count += yield from requeue(g, outcomes, partial(_is_unblocked, g))
    if "links" in changed:
        count += yield from requeue(g, OUT_OF_SCOPE, lambda ended: _is_back_in_scope(g.rules.scope, ended))
    refusals = OUT_OF_SCOPE | {"trapQuery"} if "queries" in changed else OUT_OF_SCOPE
    for after, up_to in id_ranges(scheduler.ledger) if changed & {"links", "queries"} else ():
        for row in list(scheduler.ledger.refusals(after, up_to, refusals)):
            if _is_lifted(g.rules.scope, row):
                count += scheduler.lift(row.as_links(), g.poller.now)
        yield
    g.store.notes.set(JUDGED_BY, digests)
    if count:
        log.info("the new settings admit %s that had been refused", count_of(count, "URL"))


def _is_unblocked(g: Global, ended: Ended) -> bool:
    host = host_of(ended.entry.url)
    site = g.store.scheduler.sites.peek(host) if g.rules.block_list.any else None
    return not site or not any(map(g.rules.admission.blocked, [host, *site.addresses[:1]]))


def _is_back_in_scope(scope: Scope, ended: Ended) -> bool:
    """For one that was refused in the queue. A refused redirect has a status, and a row of its own."""
    entry, ending = ended
    if ending.status or not (entry.via or ending.final_url):
        return False
    return not (
        scope.queued_refusal(entry) or (ending.final_url and scope.redirect_refusal(entry, ending.final_url))
    )


def _is_lifted(scope: Scope, row: UrlRow) -> bool:
    link = row.as_links()
    if scope.refusal(link):
        return False
    return link.refusal != "trapQuery" or not scope.query_traps.refuses(row.url, link.via, row.hops)
