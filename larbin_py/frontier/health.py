"""What replies and failures show of a host, and how long to leave it alone for that.

A failure concerns either one URL (an error page, a cut transfer) or its whole origin (no address, no
connection, no robots.txt). The second kind is an outage, and is tried again for the origin, not for each URL.
"""

import random

from larbin_py.frontier import causes
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.policy import Policy
from larbin_py.frontier.site import Origin, Outage, RobotsFetch, Site
from larbin_py.frontier.sites import Sites
from larbin_py.frontier.tickets import Answer, PageTicket, RobotsTicket, Ticket
from larbin_py.net.failure import Failure

OVERLOADED = (429, 503)
MAX_OVERLOADS = 10  # different URLs in a row, after which the whole origin counts as failing
FAILING_AFTER = 3  # different URLs in a row, after which the operator is told of the host
MISSING = (404, 410)  # These are no fault of the host.
MAX_RETRY_AFTER = 86400
GIVEN_UP_SECONDS = 300  # for this long, further URLs of an origin end with no new try
SLOW_SECONDS, MAX_SLOWNESS_WAIT = 1.0, 30.0
ROBOTS_SECONDS, STALE_ROBOTS_SECONDS = 86400, 3600
_NO_ROBOTS = ("robotsUnreachable", "challenge")


class Health:
    def __init__(self, sites: Sites, ledger: Ledger, policy: Policy, now: float) -> None:
        self._sites, self._ledger = sites, ledger
        self.configure(policy, now)

    def configure(self, policy: Policy, now: float) -> None:
        self._settings, self._pace, self._configured = policy.settings, policy.pace, now

    def next_try(self, attempts: int, failing_since: float, now: float) -> float | None:
        """None once the tries or the time for them have run out."""
        settings = self._settings
        if attempts > settings.retries or now - failing_since > settings.retry_for:
            return None
        return now + settings.retry_wait * float(2 ** (attempts - 1)) * random.uniform(0.75, 1.1)

    def is_too_long(self, wait: float) -> bool:
        """A job that ends by itself does not hold for as long as a daemon does."""
        return self._settings.exit_at_end and wait > self._settings.max_crawl_delay

    # ---- Replies ----

    def answered(self, ticket: Ticket, answer: Answer, now: float) -> bool:
        """Returns whether the host said that it is overloaded, and the URL is worth another try for that."""
        site, origin, is_page = ticket.site, ticket.origin, isinstance(ticket, PageTicket)
        site.received += answer.received
        site.kept_open, origin.answered = answer.kept_open, True
        site.untried_addresses = max(len(site.addresses) - 1, 0)
        too_long = self.is_too_long(answer.retry_after)
        if answer.challenged or answer.retry_after or answer.status == 429 or answer.status >= 500:
            self.strained(site, now)
        if answer.retry_after and not too_long:
            site.hold(now + min(answer.retry_after, MAX_RETRY_AFTER), causes.RETRY_AFTER)
        if answer.challenged or answer.status in OVERLOADED:
            self._penalise(site, now)
            if isinstance(ticket, PageTicket):
                self._count_overload(ticket, answer, now)
            return not too_long
        if answer.status < 400:  # robots.txt and redirects are cheap, so they are no measure of the usual.
            _note_good_reply(site, answer.latency, typical=is_page and answer.status < 300)
        if site.ramp and is_page and answer.status < 300:
            site.ramp.replied(answer.latency, site.usual_latency, now)
            site.sockets = site.ramp.sockets
        if is_page and (origin.outage or origin.overloads):
            origin.overloads = 0
            self.end_outage(site, origin)
        if site.failed_in_a_row and is_page and (answer.status < 400 or answer.status in MISSING):
            self.recovered(site)
        return False

    def strained(self, site: Site, now: float) -> None:
        if site.ramp:
            site.ramp.strained(now)
            site.sockets = site.ramp.sockets

    def _penalise(self, site: Site, now: float) -> None:
        """Double the wait of a host that is overloaded, once for all that were in flight together."""
        if site.penalty_raised + site.penalty <= now:
            retry_wait = self._settings.retry_wait
            doubled = max(2 * site.penalty, 2 * site.base_wait, retry_wait / 2)
            site.penalty, site.penalty_raised = min(doubled, 4 * max(retry_wait, site.base_wait)), now

    def _count_overload(self, ticket: PageTicket, answer: Answer, now: float) -> None:
        site, origin = ticket.site, ticket.origin
        origin.overloads += not ticket.entry.attempts
        if self.is_too_long(answer.retry_after):
            failure = Failure("hostParked", f"it asked us to come back in {answer.retry_after:.0f} s")
            self.failed(site, origin, failure, now, permanent=True)
        elif origin.overloads >= MAX_OVERLOADS:
            what = "a challenge" if answer.challenged else answer.status
            detail = f"it answered {what} to {origin.overloads} URLs in a row"
            self.failed(
                site, origin, Failure("challenge" if answer.challenged else "hostParked", detail), now
            )

    # ---- What the operator is told ----

    def url_failed(self, site: Site, entry: Entry, failure: Failure) -> None:
        """A few bad URLs among good ones do not make their host a failing one, however often they fail."""
        site.failed_in_a_row += not (entry.attempts and site.failed_in_a_row)
        site.error_outcome, site.error_detail = failure.outcome, failure.detail
        if site.failed_in_a_row >= FAILING_AFTER or not site.pages:
            self._sites.set_failing(site, True)

    def recovered(self, site: Site) -> None:
        site.failed_in_a_row = 0
        self._sites.set_failing(site, False)

    # ---- Outages ----

    def failed(
        self, site: Site, origin: Origin, failure: Failure, now: float, *, permanent: bool = False
    ) -> None:
        """Set the origin's next try, or give it up."""
        if not (origin.outage and origin.outage.attempts):
            origin.outage = Outage(failure.outcome, failure.detail, now)
        outage = origin.outage
        if outage.retry_at > now:  # Several sockets failing at once are one failure.
            return
        outage.outcome, outage.detail, outage.attempts = failure.outcome, failure.detail, outage.attempts + 1
        if not permanent and (due := self.next_try(outage.attempts, outage.since, now)):
            outage.retry_at = due
        else:
            outage.given_up_at, outage.last_id = now, self._ledger.last_id
        self._sites.save_origin(site, origin)
        site.failed_in_a_row += 1
        site.error_outcome, site.error_detail = failure.outcome, failure.detail
        self._sites.set_failing(site, True)

    def suspect(self, site: Site, origin: Origin, failure: Failure, now: float) -> None:
        """It was given too little time to be blamed. It loses no try, but goes on among failing origins."""
        origin.outage = origin.outage or Outage(failure.outcome, failure.detail, now)
        self._sites.save_origin(site, origin)

    def end_outage(self, site: Site, origin: Origin) -> None:
        if origin.outage:
            origin.outage = None
            self._sites.save_origin(site, origin)

    def deserves_a_try(self, outage: Outage, entry: Entry, now: float) -> bool:
        """Whether an origin that was given up on has had time, or the operator has since stepped in."""
        asked_for_since = entry.again > outage.given_up_at or (not entry.via and entry.id > outage.last_id)
        return asked_for_since or outage.given_up_at < max(self._configured, now - GIVEN_UP_SECONDS)

    # ---- robots.txt ----

    def robots_read(self, ticket: RobotsTicket, text: str, now: float) -> list[Origin]:
        """Returns the origins that it holds for."""
        site, origins, last = ticket.fetch.site, [ticket.fetch.origin], ticket.origin
        if ticket.site is site and last not in origins and ticket.url == f"{last.name}/robots.txt":
            origins.append(last)  # As from http to https, it is that origin's file too.
        for origin in origins:
            if origin.outage:
                self.recovered(site)
            origin.outage = None
            self._sites.set_robots(origin, text, now + ROBOTS_SECONDS)
            self._sites.save_origin(site, origin)
        self._pace.apply(site)
        return origins

    def robots_failed(self, fetch: RobotsFetch, failure: Failure, now: float, *, permanent: bool) -> None:
        if fetch.chain and failure.outcome not in _NO_ROBOTS:
            failure = Failure(
                "robotsUnreachable", f"robots.txt redirects to {fetch.url[:200]}: {failure.detail}"
            )
        if fetch.origin.robots and failure.outcome in _NO_ROBOTS:  # RFC 9309 lets the last copy stand.
            fetch.origin.robots_expire = now + STALE_ROBOTS_SECONDS
        else:
            self.failed(fetch.site, fetch.origin, failure, now, permanent=permanent)


def _note_good_reply(site: Site, latency: float, *, typical: bool) -> None:
    """A reply far slower than usual earns the host a rest, and any other halves its penalty."""
    usual = site.usual_latency
    if latency > SLOW_SECONDS and latency > 4 * usual > 0:
        site.penalty = max(site.penalty, min(latency, MAX_SLOWNESS_WAIT))
    elif site.penalty:
        site.penalty = site.penalty / 2 if site.penalty > 0.1 else 0
    if typical:
        site.usual_latency = max(0.01, usual + (latency - usual) / 8 if usual else latency)
