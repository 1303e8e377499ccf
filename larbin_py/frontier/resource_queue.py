"""The turns of the browser's requests.

They pass the same checks and waits as a page, but are held only in memory: after a crash their page is
rendered again. A site's own pages wait while it has any, so that no page waits behind its host's queue.
"""

from collections import Counter, deque
from dataclasses import dataclass

from larbin_py.frontier.dispatch import with_socket
from larbin_py.frontier.entry import REQUISITE, Entry
from larbin_py.frontier.health import GIVEN_UP_SECONDS
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.frontier.site import AddressCheck, Origin, RobotsFetch, Site
from larbin_py.frontier.tickets import PageTicket, ResourceTicket, RobotsTicket, Ticket
from larbin_py.net.failure import Failure
from larbin_py.web.urls import host_of, origin_of

_PAGES_A_TAB = 2  # With so many of its pages fetched and not yet rendered, a site gets no more.


@dataclass(eq=False)
class Want:
    url: str
    page: str
    refusal_at: AddressCheck
    since: float
    may_lapse: bool  # whether it is given up after maxCrawlDelay, as another site's host may be ever so slow


Turn = ResourceTicket | RobotsTicket | Failure


class ResourceQueue:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._dispatch, self._workbench = scheduler, scheduler.dispatch, scheduler.workbench
        self._wants: dict[Site, deque[Want]] = {}
        self._refused: list[tuple[Want, Turn]] = []
        self._pages: Counter[Site] = Counter()
        scheduler.on_no_address = self._has_no_address

    def add(self, want: Want, now: float) -> None:
        site = self._scheduler.sites.get(host_of(want.url))
        if refusal := self._refusal(site, want, now):
            self._refused.append((want, refusal))
        else:
            self._wants.setdefault(site, deque()).append(want)
            site.waits_for_browser = True
            self._workbench.hurry(site, now)
        self._update(site, now)

    def count_page(self, site: Site, change: int, now: float) -> None:
        self._pages[site] += change
        if not self._pages[site]:
            del self._pages[site]
        self._update(site, now)

    def release(self, ticket: PageTicket, now: float, *, sent: bool) -> None:
        """For a ticket that got no answer."""
        self._dispatch.release(ticket, now, sent=sent)
        self._workbench.schedule(ticket.site, now)

    def turns(self, most: int, now: float) -> list[tuple[Want, Turn]]:
        """Up to so many tickets, and any refusals. A want that gets a ticket for robots.txt stays queued."""
        turns: list[tuple[Want, Turn]] = []
        for site, wants in list(self._wants.items()):
            while wants and len(turns) < most and (turn := self._turn(site, wants[0], now)):
                turns.append((wants[0] if isinstance(turn, RobotsTicket) else wants.popleft(), turn))
            if not wants:
                del self._wants[site]
                self._update(site, now)
        refused, self._refused = self._refused, []
        return refused + turns

    def robots_turns(self, now: float) -> list[Ticket]:
        """For any robots.txt that was redirected or given back, which else might wait for room for a page."""
        if not any(site.waits_for_robots or site.robots_fetches for site in self._wants):
            return []
        tickets = []
        for site in [site for site in self._scheduler.sites.loaded.values() if site.robots_fetches]:
            if self._workbench.take_out(site, now):
                tickets.append(self._dispatch.serve(site, self._scheduler.backlog, now))
                self._workbench.schedule(site, now)
        return list(filter(None, tickets))

    def _update(self, site: Site, now: float) -> None:
        most = _PAGES_A_TAB * self._dispatch.policy.settings.render_tabs
        site.waits_for_browser = site in self._wants or self._pages[site] >= most
        self._workbench.schedule(site, now)

    def _has_no_address(self, site: Site, failure: Failure) -> None:
        wants = self._wants.get(site, deque())
        self._refused += [(want, failure) for want in wants]
        wants.clear()

    def _turn(self, site: Site, want: Want, now: float) -> Turn | None:
        dispatch, settings = self._dispatch, self._dispatch.policy.settings
        if want.may_lapse and now - want.since > settings.max_crawl_delay:
            return Failure("hostParked", "its turn did not come within maxCrawlDelay")
        if site.waits_for_robots or site.robots_fetches or not self._workbench.take_out(site, now):
            return None
        if refusal := self._refusal(site, want, now):
            return refusal
        if (address := dispatch.address_of(site, now)) is None:
            return None
        if refusal := dispatch.policy.admission.blocked(address) or want.refusal_at(want.url, address):
            return refusal
        if not self._workbench.claim(site, address, now):
            return None
        origin = site.origin(origin_of(want.url))
        if origin.outage and origin.outage.given_up_at:
            self._scheduler.health.end_outage(site, origin)
        if origin.robots_expire < now and not settings.ignore_robots:
            site.waits_for_robots = True
            fetch = RobotsFetch(site, origin, f"{origin.name}/robots.txt", refusal_at=want.refusal_at)
            with_socket(robots := RobotsTicket(site, origin, fetch), address)
            return robots
        with_socket(ticket := ResourceTicket(site, origin, Entry(0, want.url, kind=REQUISITE)), address)
        ticket.for_host = host_of(want.page)
        if site.wait or site.address_wait:
            dispatch.note_start(ticket, address)
        return ticket

    def _refusal(self, site: Site, want: Want, now: float) -> Failure | None:
        admission, origin = self._dispatch.policy.admission, site.origin(origin_of(want.url))
        return (
            admission.host_refusal(site.host)
            or want.refusal_at(want.url, next(iter(site.addresses), ""))
            or admission.robots_refusal(origin, want.url, now)
            or _outage_of(origin, now)
        )


def _outage_of(origin: Origin, now: float) -> Failure | None:
    """No page is kept waiting for an origin's next try."""
    outage = origin.outage
    if outage and (outage.retry_at > now or outage.given_up_at > now - GIVEN_UP_SECONDS):
        return Failure(outage.outcome, outage.detail)
    return None
