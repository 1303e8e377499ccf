"""What follows a failure: another try, a slower pace, or an outcome.

A failure concerns either one URL (an error page, a cut transfer) or its whole origin (no address, no
connection, no robots.txt). The second kind is tried again for the origin, not for each of its URLs.
"""

import random
import time
from collections.abc import Callable

from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.engine.ending import end_unfetched
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Errand, Origin, Site, Trouble
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.web.dates import retry_after
from larbin_py.web.urls import origin_of

OVERLOADED = (429, 503)
_NO_ROBOTS = ("robotsUnreachable", "challenge")
GIVEN_UP_SECONDS = 300  # for this long, further URLs of an origin end with no new try
STALE_ROBOTS_SECONDS = 3600
MAX_RETRY_AFTER = 86400
MAX_REFUSALS = 10
# Up to this many entries in a row step aside for those of the host's other origins.
MAX_PASSED_OVER = 200
SLOW_SECONDS, MAX_SLOWNESS_WAIT = 1.0, 30.0


def judge(
    g: Global,
    site: Site,
    entry: Entry,
    endpoint: Endpoint,
    failure: Failure,
    blame: Callable[[], None],
    reply: Reply | None = None,
) -> None:
    """Call `blame`, unless it turns out that our own network is down. Then the entry just goes back."""

    def decided(peer_to_blame: bool) -> None:
        if peer_to_blame:
            blame()
        else:
            g.store.queues.give_back(site, entry)
            if reply:
                reply.discard()
        site.undecided -= 1
        g.store.politeness.schedule(site)

    site.undecided += 1
    g.network_watch.failed(endpoint, failure, g.unless_rolled_back(decided))


def _next_try(settings: Settings, attempts: int, since: float, now: float) -> float | None:
    if attempts > settings.retries or now - since > settings.retry_for:
        return None
    return now + settings.retry_wait * float(2 ** (attempts - 1)) * random.uniform(0.75, 1.1)


def retry(g: Global, site: Site, entry: Entry, failure: Failure) -> bool:
    """Put the entry off for another try, if it has one left."""
    now = g.poller.now
    entry.attempts, entry.failing_since = entry.attempts + 1, entry.failing_since or now
    if not (due := _next_try(g.settings, entry.attempts, entry.failing_since, now)):
        return False
    g.store.queues.postpone(site, entry, due, failure.outcome, failure.detail)
    g.store.counters.events["retries"] += 1
    return True


def request_failed(g: Global, site: Site, entry: Entry, failure: Failure) -> None:
    """The request went out, but no usable head came back."""
    passing = failure.outcome in ("timeout", "earlyStop")
    if isinstance(entry, Errand):
        errand_failed(g, entry, Failure("robotsUnreachable", f"robots.txt: {failure.detail}"))
    elif not (passing and retry(g, site, entry, failure)):
        site.requested += 1
        end_unfetched(g, site, entry, failure.outcome, failure.detail)


def origin_failed(g: Global, site: Site, entry: Entry, failure: Failure, *, final: bool) -> None:
    """The entry goes back to its queue, where `in_trouble` will meet it."""
    if isinstance(entry, Errand):
        errand_failed(g, entry, failure, final=final)
    else:
        g.store.queues.give_back(site, entry)
        _strike(g, site, site.origin(origin_of(entry.target)), failure, final=final)


def errand_failed(g: Global, errand: Errand, failure: Failure, *, final: bool = False) -> None:
    owner, origin = errand.owner, errand.origin
    if errand.chain and failure.outcome not in _NO_ROBOTS:
        failure = Failure(
            "robotsUnreachable", f"robots.txt redirects to {errand.target[:200]}: {failure.detail}"
        )
    if origin.robots and failure.outcome in _NO_ROBOTS:  # RFC 9309 lets the last copy stand
        origin.robots_expire = g.poller.now + STALE_ROBOTS_SECONDS
    else:
        _strike(g, owner, origin, failure, final=final)
    errand_done(g, errand)


def errand_done(g: Global, errand: Errand) -> None:
    errand.owner.waits_for_robots = False
    g.store.politeness.schedule(errand.owner)


def _strike(g: Global, site: Site, origin: Origin, failure: Failure, *, final: bool) -> None:
    now = g.poller.now
    trouble = origin.trouble = origin.trouble or Trouble(failure.outcome, failure.detail, now)
    if trouble.retry_at > now:  # several sockets failing at once are one failure
        return
    trouble.outcome, trouble.detail, trouble.attempts = failure.outcome, failure.detail, trouble.attempts + 1
    if not final and (due := _next_try(g.settings, trouble.attempts, trouble.since, now)):
        trouble.retry_at = due
    else:
        trouble.given_up_at, trouble.last_id = now, g.store.ledger.last_id
    g.store.sites.save_origin(site, origin)


def origin_works(g: Global, site: Site, origin: Origin) -> None:
    if origin.trouble:
        origin.trouble = None
        g.store.sites.save_origin(site, origin)


def _deserves_a_try(g: Global, trouble: Trouble, entry: Entry) -> bool:
    """Whether an origin that was given up on has had time, or the operator has since stepped in."""
    asked_for_since = entry.again > trouble.given_up_at or (not entry.via and entry.id > trouble.last_id)
    return asked_for_since or trouble.given_up_at < max(g.rules_since, g.poller.now - GIVEN_UP_SECONDS)


def in_trouble(g: Global, site: Site, origin: Origin, entry: Entry) -> bool:
    """Deal with the site's next entry, whose origin has been failing. False if it is time to try it."""
    trouble, now, queues = origin.trouble, g.poller.now, g.store.queues
    assert trouble
    if trouble.given_up_at:
        if _deserves_a_try(g, trouble, entry):
            origin_works(g, site, origin)
            return False
        queues.take(site)
        end_unfetched(g, site, entry, trouble.outcome, trouble.detail)
    elif trouble.retry_at <= now:
        site.passed_over = 0
        return False
    elif site.passed_over < MAX_PASSED_OVER:
        site.passed_over += 1
        queues.take(site)
        queues.postpone(site, entry, trouble.retry_at, trouble.outcome, trouble.detail)
    else:
        site.passed_over, site.hold_until = 0, max(site.hold_until, trouble.retry_at)
    return True


def adjust_pace(g: Global, site: Site, reply: Reply, latency: float, *, challenged: bool) -> None:
    """Slow down for a host that says it is overloaded, or shows it. Only a good reply speeds it up."""
    settings, now = g.settings, g.poller.now
    if challenged or reply.status in OVERLOADED:
        if site.penalty_raised + site.penalty <= now:  # once for all that were in flight together
            site.penalty = min(
                max(2 * site.penalty, 2 * site.base_wait, settings.retry_wait / 2),
                4 * max(settings.retry_wait, site.base_wait),
            )
            site.penalty_raised = now
    elif reply.status < 400:
        if latency > SLOW_SECONDS and latency > 4 * site.usual_latency > 0:
            site.penalty = max(site.penalty, min(latency, MAX_SLOWNESS_WAIT))
        elif site.penalty:
            site.penalty = site.penalty / 2 if site.penalty > 0.1 else 0
        if reply.status < 300 and site.last_end == now:  # robots.txt and redirects are cheap, so no measure
            usual = site.usual_latency
            site.usual_latency = max(0.01, usual + (latency - usual) / 8 if usual else latency)
    if reply.status >= 300 and b"retry-after" in reply.headers:
        wait = asked_wait(reply)
        if not too_long(settings, wait):
            site.hold_until = max(site.hold_until, now + min(wait, MAX_RETRY_AFTER))


def asked_wait(reply: Reply) -> float:
    return retry_after(reply.header(b"retry-after"), reply.header(b"date"), time.time())


def too_long(settings: Settings, wait: float) -> bool:
    return settings.exit_at_end and wait > settings.max_crawl_delay


def overloaded(
    g: Global, site: Site, origin: Origin, entry: Entry, reply: Reply, *, challenged: bool
) -> bool:
    """Note a 429, a 503 or a challenge. Returns whether the URL may be tried again."""
    if too_long(g.settings, wait := asked_wait(reply)):
        _strike(
            g, site, origin, Failure("hostParked", f"it asked us to come back in {wait:.0f} s"), final=True
        )
        return False
    origin.refusals += not entry.attempts
    if origin.refusals >= MAX_REFUSALS:
        answer = "a challenge" if challenged else reply.status
        detail = f"it answered {answer} to {origin.refusals} URLs in a row"
        _strike(g, site, origin, Failure("challenge" if challenged else "hostParked", detail), final=False)
    return True
