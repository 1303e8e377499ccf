"""From a site whose turn has come to a ticket. Every request passes these checks."""

from collections.abc import Callable

from larbin_py.frontier import bare_names, causes
from larbin_py.frontier.backlog import Backlog
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.health import Health
from larbin_py.frontier.policy import Policy
from larbin_py.frontier.site import Origin, Outage, RobotsFetch, Site
from larbin_py.frontier.site_queues import SiteQueues
from larbin_py.frontier.sites import Sites
from larbin_py.frontier.tickets import PageTicket, RobotsTicket, Ticket
from larbin_py.frontier.waits import Waits
from larbin_py.frontier.workbench import Workbench
from larbin_py.net.failure import Failure
from larbin_py.web.urls import origin_of

# Up to this many entries in a row step aside for those of the host's other origins.
MAX_PASSED_OVER = 200


class Dispatch:
    def __init__(
        self,
        sites: Sites,
        queues: SiteQueues,
        workbench: Workbench,
        health: Health,
        waits: Waits,
        policy: Policy,
    ) -> None:
        self._sites, self._queues, self._workbench = sites, queues, workbench
        self._health, self._waits, self.policy = health, waits, policy
        self.paced: set[Ticket] = set()  # those whose request is out, and will start a wait
        # Where pages are rendered, any link may be a script's. It is given the address, or "".
        self.against_link: Callable[[Entry, str], Failure | None] | None = None

    def serve(self, site: Site, backlog: Backlog, now: float) -> Ticket | None:
        """One step: refuse the site's next entry, or put it off, or get what it needs, or let it go out."""
        if site.robots_fetches:
            return self._serve_robots(site, backlog, now)
        entry = None if site.waits_for_browser else self._queues.first(site)
        if not entry or not self._is_due_here(site, entry, backlog, now):
            return None
        if entry.bare and not entry.chain and self.policy.falls_back_to_http:
            _choose_scheme(site, entry, backlog, now)
        admission, origin = self.policy.admission, site.origin(origin_of(entry.target))
        if refusal := admission.host_refusal(site.host) or admission.entry_refusal(site, origin, entry, now):
            return self._refused(site, origin, refusal)
        if outage := origin.outage:
            if outage.given_up_at and not self._health.deserves_a_try(outage, entry, now):
                return self._refused(site, origin, Failure(outage.outcome, outage.detail))
            if not self._is_time_to_try(site, origin, outage, now):
                return None
        if (address := self.address_of(site, now, failing=bool(origin.outage))) is None:
            return None
        if refusal := admission.blocked(address) or (self.against_link and self.against_link(entry, address)):
            return self._refused(site, origin, refusal)
        # A server that says it is overloaded answers at once. One that does not answer holds a socket long.
        is_probe = bool(origin.outage) and not origin.answered
        if not self._workbench.claim(site, address, now, probe=is_probe):
            return None
        if origin.robots_expire < now and not self.policy.settings.ignore_robots:
            site.waits_for_robots = True
            ticket: Ticket = RobotsTicket(
                site, origin, RobotsFetch(site, origin, f"{origin.name}/robots.txt")
            )
        else:
            ticket = PageTicket(site, origin, self._queues.take(site))
            if site.wait or site.address_wait:
                self.note_start(ticket, address)
        ticket.is_probe = is_probe
        ticket.impatient = (
            not (origin.answered or origin.outage) and self._sites.working > self.policy.sockets
        )
        return with_socket(ticket, address)

    def note_start(self, ticket: Ticket, address: str) -> None:
        """Of a request that will start a wait."""
        self.paced.add(ticket)
        self._waits.request_starts(ticket.site.host, address)

    def release(self, ticket: Ticket, now: float, *, sent: bool) -> None:
        """A request for a page starts the waits of its host and its address. One for robots.txt does not."""
        if ticket.holds_socket:
            ticket.holds_socket = False
            site, start_wait = ticket.site, sent and isinstance(ticket, PageTicket)
            self._workbench.release(site, ticket.address, now, start_wait=start_wait, probe=ticket.is_probe)
            self._sites.changed.add(site)
            self.paced.discard(ticket)
            if start_wait and site.address_wait:
                self._waits.address_ended(ticket.address, now)

    def _refused(self, site: Site, origin: Origin, refusal: Failure) -> PageTicket:
        ticket = PageTicket(site, origin, self._queues.take(site))
        ticket.refusal = refusal
        return ticket

    def _is_due_here(self, site: Site, entry: Entry, backlog: Backlog, now: float) -> bool:
        # In a cluster, a host's entries may be fetched only under the lease of its partition.
        if denial := backlog.denial(site, entry.id, now):
            if denial.for_good:
                self._queues.remove(site, self._queues.take(site))
            site.hold(denial.hold_until, causes.LEASE)
            site.last_end = max(site.last_end, denial.last_request)
            return False
        if entry.not_before > now:
            failure = Failure("err30X", "the redirect came with Retry-After")
            self._queues.postpone(site, self._queues.take(site), entry.not_before, failure)
            return False
        return True

    def _is_time_to_try(self, site: Site, origin: Origin, outage: Outage, now: float) -> bool:
        """For a failing origin. If it is not, its entry or its whole site is put off."""
        if outage.given_up_at:
            self._health.end_outage(site, origin)
        elif outage.retry_at <= now:
            site.passed_over = 0
        elif site.passed_over < MAX_PASSED_OVER:
            site.passed_over += 1
            failure = Failure(outage.outcome, outage.detail)
            self._queues.postpone(site, self._queues.take(site), outage.retry_at, failure)
            return False
        else:
            site.passed_over = 0
            site.hold(outage.retry_at, causes.RETRIES)
            return False
        return True

    def address_of(self, site: Site, now: float, *, failing: bool = False) -> str | None:
        """It is empty through a proxy, and None if the site has gone to wait for the resolver."""
        if self.policy.settings.proxy:
            return ""
        # An open connection needs no fresh answer, and an answer is good for the turn that waited on it.
        connected = site.active or (site.warm and site.kept_open)
        waited = site.newly_resolved or site is self._workbench.invited
        if site.addresses and (site.addresses_expire >= now or connected or waited):
            return site.addresses[0]
        self._workbench.needs_address(site, now, failing=failing and not site.addresses)
        return None

    # ---- A request for robots.txt that was redirected here, or given back ----

    def _serve_robots(self, site: Site, backlog: Backlog, now: float) -> Ticket | None:
        admission, fetch = self.policy.admission, site.robots_fetches[0]
        if not backlog.wants_robots(fetch.site.host):
            self.end_robots_wait(site.robots_fetches.pop(0), now)
        elif refusal := admission.host_refusal(site.host):
            self.robots_failed(site.robots_fetches.pop(0), refusal, now, permanent=True)
        elif (address := self.address_of(site, now)) is None:
            pass
        elif refusal := admission.blocked(address) or (
            fetch.refusal_at and fetch.refusal_at(fetch.url, address)
        ):
            self.robots_failed(site.robots_fetches.pop(0), refusal, now, permanent=True)
        elif self._workbench.claim(site, address, now):
            origin = site.origin(origin_of(fetch.url))
            return with_socket(RobotsTicket(site, origin, site.robots_fetches.pop(0)), address)
        return None

    def robots_failed(self, fetch: RobotsFetch, failure: Failure, now: float, *, permanent: bool) -> None:
        self._health.robots_failed(fetch, failure, now, permanent=permanent)
        self.end_robots_wait(fetch, now)

    def end_robots_wait(self, fetch: RobotsFetch, now: float) -> None:
        fetch.site.waits_for_robots = False
        self._workbench.schedule(fetch.site, now)


def _choose_scheme(site: Site, entry: Entry, backlog: Backlog, now: float) -> None:
    entry.target = bare_names.target_for(entry.url, site, now)
    # Links to it are then known. Where inputs are known by their spelling, that would swallow another.
    if entry.target != entry.url and not entry.given:
        backlog.add_alias(entry, entry.target)


def with_socket(ticket: Ticket, address: str) -> Ticket:
    ticket.address, ticket.holds_socket = address, True
    ticket.site.newly_resolved = False
    return ticket
