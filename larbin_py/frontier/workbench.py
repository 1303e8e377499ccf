"""Whose turn it is.

Two promises follow from the structure, so that no caller has to remember them.

Politeness: a site comes out of `next` only when its wait is over and it has a socket to spare, and `claim`
lets it through only when the same holds for its address.

Fairness: a site that may be fetched now is never kept waiting by sites that may not. Once memory is full, a
site that has to wait does so on disk, and due sites are loaded whenever few are ready, however full it is.
Sites that have been silent share half of the sockets and of the lookups, since each try holds one for long.

Sites are served in rotation. One that need not wait keeps its connection for a turn of several requests, and
then goes to the back. A site gets a further connection only when no other wants a first and the loop has
time to spare, since a handshake would otherwise cost more than it gains.
"""

import heapq
import itertools
from collections import OrderedDict
from typing import NamedTuple

from larbin_py.frontier.policy import Policy
from larbin_py.frontier.site import AT_ADDRESS, NOWHERE, READY, RESOLVING, SNOOZED, WARM, Site
from larbin_py.frontier.sites import Sites
from larbin_py.net.resolver import QUERIES_A_NAME

TURN_REQUESTS, TURN_SECONDS = 128, 30.0
WARM_SECONDS = 1.0  # a site whose queue ran dry keeps its turn this long, as its last page may refill it
MIN_SITES_IN_MEMORY = 10_000
SITES_A_LOAD = 100  # so many are loaded at a time, and no fewer are kept ready
# The names of the lines that are not an address's.
RESOLVER, RESOLVER_AGAIN, PROBES = "resolver", "resolver again", "probes"
_ALARMS_A_CALL = 1000


class Line:
    """Sites that wait for one thing, first come first served. Its end may be on disk."""

    __slots__ = ("goes_on_on_disk", "name", "sites")

    def __init__(self, name: str) -> None:
        self.name = name
        self.sites: list[Site] = []
        self.goes_on_on_disk = False

    @property
    def occupied(self) -> bool:
        return bool(self.sites) or self.goes_on_on_disk


class Address(Line):
    __slots__ = ("active", "last_end", "snoozed", "sockets", "wait")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.active = 0
        self.sockets = 1  # this and the wait are those of the site that last asked
        self.wait = 0.0
        self.last_end = 0.0
        self.snoozed = False

    def free(self, now: float) -> bool:
        return self.active < self.sockets and self.last_end + self.wait <= now


class _Alarm(NamedTuple):
    due: float
    order: int
    sleeper: Site | Address


class Workbench:
    def __init__(self, sites: Sites, policy: Policy) -> None:
        self._sites = sites
        self._take_limits(policy)
        self.nodes = 1  # how many share the wait for an address
        self._alarms: list[_Alarm] = []
        self._order = itertools.count()
        # Sites in the middle of a turn. The last goes first, as its connection is the likeliest to be open.
        self._warm: list[Site] = []
        self.ready: OrderedDict[Site, None] = OrderedDict()
        self._wanting_more: OrderedDict[Site, None] = OrderedDict()  # those that have a socket already
        self._lookups = {name: Line(name) for name in (RESOLVER_AGAIN, RESOLVER)}
        self._looked_up_again: set[Site] = set()
        self._addresses: dict[str, Address] = {}
        self._open_addresses: OrderedDict[Address, None] = OrderedDict()  # may have room for their line
        self.invited: Site | None = None  # the site from `next`, if it came from the front of such a line

    def _take_limits(self, policy: Policy) -> None:
        self.pace, self._capacity = policy.pace, max(MIN_SITES_IN_MEMORY, 2 * policy.sockets)
        self._most_probes = max(policy.sockets // 2, 1)
        self._most_lookups_again = max(policy.settings.dns_connexions // QUERIES_A_NAME // 2, 1)

    def recover(self, now: float) -> None:
        for name in self._sites.recover():
            if name in self._lookups:
                self._lookups[name].goes_on_on_disk = True
            else:
                self._address(name).goes_on_on_disk = True
                self.restore_address(name, 0, self.pace.address_wait, now)

    # ---- Finding each site its place ----

    def schedule(self, site: Site, now: float) -> None:
        """Put the site where it belongs, after anything that may have given it work or room."""
        place = site.place
        if place != NOWHERE and place != READY:
            return
        if not site.robots_fetches and (
            site.waits_for_robots or site.waits_for_browser or site.queued <= len(site.in_flight)
        ):
            if place == NOWHERE and not site.queued and not site.pinned:
                self._sites.rest(site)
            return
        wait = site.wait
        if site.active >= (1 if wait else site.sockets):
            return
        due = 0 if site.blocked else max(site.last_end + wait, site.hold_until)
        if site.warm and now > site.freed_at + WARM_SECONDS:
            site.warm = site.turn_left = 0
        if due <= now and site.warm:
            if place == READY:
                del (self.ready if site in self.ready else self._wanting_more)[site]
            site.place = WARM
            self._warm.append(site)
        elif place == READY:
            if not site.active and site in self._wanting_more:
                del self._wanting_more[site]
                self.ready[site] = None
        elif not (self._is_full and (due > now or site.turn_ends) and self._makes_room(site, max(due, now))):
            self._keep(site, due, now)

    @property
    def _is_full(self) -> bool:
        return self._sites.working >= self._capacity

    @property
    def takes_urgent(self) -> bool:
        """Sites with a priority stay in memory even when it is full, but not without bound."""
        return self._sites.working < 2 * self._capacity

    def _makes_room(self, site: Site, wake: float) -> bool:
        """Send it to disk if it can go. One whose last page is being stored is scheduled again after that."""
        if not site.pinned:
            self._sites.unload(site, wake)
            return True
        return bool(site.in_flight) and not (site.active or site.robots_fetches)

    def _keep(self, site: Site, due: float, now: float) -> None:
        if due > now:
            site.place, site.warm, site.turn_left = SNOOZED, 0, 0
            heapq.heappush(self._alarms, _Alarm(due, next(self._order), site))
        else:
            site.place = READY
            (self._wanting_more if site.active else self.ready)[site] = None

    def hurry(self, site: Site, now: float) -> None:
        """It has got an entry with a priority, so it goes to the front of wherever it stands."""
        self._leave_line(site)
        self.schedule(site, now)
        if site in self.ready:
            self.ready.move_to_end(site, last=False)

    def wake(self, site: Site, now: float) -> None:
        """Its wait has become shorter."""
        if site.place == SNOOZED:
            site.place = NOWHERE
        self.hurry(site, now)

    def load_due(self, now: float) -> None:
        """Bring in a few of the sites on disk whose time has come."""
        if self._sites.next_wake <= now and (len(self.ready) < SITES_A_LOAD or not self._is_full):
            for site in self._sites.wake(now, SITES_A_LOAD):
                self.schedule(site, now)

    # ---- Turns ----

    @property
    def next_due(self) -> float:
        """When `load_due` and `next` may have a site."""
        if self._warm or self.ready or self._open_addresses or self._wanting_more:
            return 0
        return min(self._alarms[0].due if self._alarms else float("inf"), self._sites.next_wake)

    def next(self, now: float, at_leisure: bool) -> Site | None:
        """A site whose turn has come. The caller schedules it again when done with it."""
        if self._alarms and self._alarms[0].due <= now:
            self._ring_alarms(now)
        while True:
            self.invited = None
            if not (site := self._warm.pop() if self._warm else self._next_cold(now, at_leisure)):
                return None
            site.place = NOWHERE
            if site.due <= now and site.active < (1 if site.wait else site.sockets):
                return site
            self.schedule(site, now)

    def take_out(self, site: Site, now: float) -> bool:
        """As `next`, for one site that does not wait for its turn. False if it may not be asked now."""
        if site.place == RESOLVING or site.due > now or site.active >= (1 if site.wait else site.sockets):
            return False
        self._leave_line(site)
        if site.place == READY:
            del (self.ready if site in self.ready else self._wanting_more)[site]
        elif site.place == WARM:
            self._warm.remove(site)
        site.place, self.invited = NOWHERE, None
        return True

    def _next_cold(self, now: float, at_leisure: bool) -> Site | None:
        while self._open_addresses:
            address = next(iter(self._open_addresses))
            if address.free(now) and (site := self._first_of(address)):
                self._open_addresses.move_to_end(address)
                self.invited = site
                return site
            del self._open_addresses[address]
            self._tend(address, now)
        waiting = self.ready or (at_leisure and self._wanting_more)
        if not waiting:
            return None
        site, _ = waiting.popitem(last=False)
        return site

    def _ring_alarms(self, now: float) -> None:
        for _ in range(_ALARMS_A_CALL):
            if not self._alarms or self._alarms[0].due > now:
                break
            sleeper = heapq.heappop(self._alarms).sleeper
            if isinstance(sleeper, Address):
                sleeper.snoozed = False
                self._tend(sleeper, now)
            elif sleeper.place == SNOOZED:
                sleeper.place = READY
                self.ready[sleeper] = None

    # ---- Lines ----

    def _join(self, line: Line, site: Site, place: int, now: float) -> None:
        site.warm = 0
        if site.pinned or (site.urgent and self.takes_urgent) or not (line.goes_on_on_disk or self._is_full):
            site.place, site.line = place, line.name
            line.sites.insert(0 if site.urgent else len(line.sites), site)
        else:
            line.goes_on_on_disk = True
            self._sites.unload(site, now, line.name)

    def _first_of(self, line: Line) -> Site | None:
        if line.sites:
            site = line.sites.pop(0)
            site.line = ""
            return site
        first = self._sites.load_first(line.name) if line.goes_on_on_disk else None
        line.goes_on_on_disk = first is not None
        return first

    def _leave_line(self, site: Site) -> None:
        if site.line:
            (self._lookups.get(site.line) or self._addresses[site.line]).sites.remove(site)
            site.place, site.line = NOWHERE, ""

    def needs_address(self, site: Site, now: float, *, failing: bool) -> None:
        self._join(self._lookups[RESOLVER_AGAIN if failing else RESOLVER], site, RESOLVING, now)

    @property
    def awaits_lookups(self) -> bool:
        return self._lookups[RESOLVER].occupied or self._may_look_up_again

    @property
    def browser_awaits_lookup(self) -> bool:
        return any(
            site.waits_for_browser or site.robots_fetches for site in self._lookups[RESOLVER].sites[:1]
        )

    @property
    def _may_look_up_again(self) -> bool:
        return (
            self._lookups[RESOLVER_AGAIN].occupied and len(self._looked_up_again) < self._most_lookups_again
        )

    def next_to_resolve(self) -> Site | None:
        """It stays in memory, and out of turn, until `resolved`."""
        if self._may_look_up_again and (site := self._first_of(self._lookups[RESOLVER_AGAIN])):
            self._looked_up_again.add(site)
        elif not (site := self._first_of(self._lookups[RESOLVER])):
            return None
        site.place = RESOLVING
        return site

    def resolved(self, site: Site, now: float) -> None:
        """It does not go to disk now, where the answer might expire unused."""
        self._looked_up_again.discard(site)
        site.place, site.turn_ends = NOWHERE, 0
        self.schedule(site, now)

    # ---- Sockets and addresses ----

    def claim(self, site: Site, name: str, now: float, *, probe: bool = False) -> bool:
        """Take a socket to the site's address ("" through a proxy), or else join the line for it."""
        if probe:
            probes = self._address(PROBES)
            probes.wait, probes.sockets = 0, self._most_probes
            # One that has waited in either line goes on, or the two might send it to and fro for ever.
            if site is not self.invited and not self._is_let_in(probes, site, now):
                return False
        if name:
            address = self._address(name)
            address.wait = site.address_wait * self.nodes
            address.sockets = 1 if address.wait else max(self.pace.address_sockets, site.sockets)
            if not self._is_let_in(address, site, now):
                return False
            address.active += 1
        if probe:
            probes.active += 1
        site.active += 1
        if site.warm:
            site.warm -= 1
        elif not site.turn_left:
            site.turn_left, site.turn_ends = TURN_REQUESTS, now + TURN_SECONDS
        return True

    def _is_let_in(self, address: Address, site: Site, now: float) -> bool:
        first_in_line = site.warm or site is self.invited or site.urgent or not address.occupied
        if first_in_line and address.free(now):
            return True
        self._join(address, site, AT_ADDRESS, now)
        self._tend(address, now)
        return False

    def release(self, site: Site, name: str, now: float, *, start_wait: bool, probe: bool) -> None:
        """The request that `claim` let through is over. The caller goes on to schedule the site."""
        site.active -= 1
        site.freed_at = now
        if start_wait:
            site.last_end = now
        site.turn_left = max(site.turn_left - 1, 0) if now < site.turn_ends else 0
        site.warm = site.warm + 1 if site.turn_left else 0
        if name:
            address = self._addresses[name]
            address.active -= 1
            if start_wait:
                address.last_end = now
            self._tend(address, now)
        if probe:
            self._addresses[PROBES].active -= 1
            self._tend(self._addresses[PROBES], now)

    def restore_address(self, name: str, last_end: float, wait: float, now: float) -> None:
        address = self._address(name)
        address.last_end, address.wait = max(address.last_end, last_end), wait
        self._tend(address, now)

    def _address(self, name: str) -> Address:
        return self._addresses.get(name) or self._addresses.setdefault(name, Address(name))

    def _tend(self, address: Address, now: float) -> None:
        """Set its alarm, or open it to its line, or forget it."""
        due = address.last_end + address.wait
        if due > now:
            if not address.snoozed:
                address.snoozed = True
                heapq.heappush(self._alarms, _Alarm(due, next(self._order), address))
        elif address.sites or address.goes_on_on_disk:
            if address.active < address.sockets:
                self._open_addresses[address] = None
        elif not address.active and self._addresses.get(address.name) is address:
            del self._addresses[address.name]

    def configure(self, policy: Policy, now: float) -> None:
        """Apply new settings to every site and address in memory."""
        self._take_limits(policy)
        pace = policy.pace
        self._alarms.clear()
        for address in list(self._addresses.values()):
            address.snoozed = False
            address.wait = min(address.wait, pace.address_wait * self.nodes)
            self._tend(address, now)
        for site in list(self._sites.loaded.values()):
            pace.apply(site)
            if site.place == SNOOZED:
                site.place = NOWHERE
            self.schedule(site, now)

    # ---- How many of the sites in memory wait for what ----

    def has_line(self, address: str) -> bool:
        return address in self._addresses and self._addresses[address].occupied

    def waiting_for_lookups(self) -> int:
        return sum(len(line.sites) for line in self._lookups.values())
