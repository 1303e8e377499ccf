"""Whose turn it is.

A site comes out of `next` only when its wait is over and it has a socket to spare, and `claim` lets
it through only when the same holds for its address. So no caller has to remember to be polite.

Sites are served in rotation. One that need not wait keeps its connection for a turn of several
requests, and then goes to the back. A site gets a further connection only when no other wants a first
and the loop has time to spare, since a handshake would otherwise cost more than it gains.
"""

import heapq
import itertools
from collections import OrderedDict, deque

from larbin_py.frontier.pace import Pace
from larbin_py.frontier.site import AT_ADDRESS, NOWHERE, READY, RESOLVING, TIMED, WARM, Site
from larbin_py.frontier.sites import Sites
from larbin_py.net.poller import Poller

TURN_REQUESTS, TURN_SECONDS = 64, 30.0
WARM_SECONDS = 1.0  # a site whose queue ran dry keeps its turn this long, as its last page may refill it
MIN_SITES_IN_MEMORY = 10_000
# One address may serve any number of hosts. Those past this many wait on disk.
MAX_SITES_AT_ADDRESS = 200


class Address:
    __slots__ = ("active", "last_end", "name", "sockets", "timed", "wait", "waiting", "woken_by")

    def __init__(self, name: str) -> None:
        self.name = name
        self.active = 0
        self.sockets = 1  # these two are those of the site that last asked
        self.wait = 0.0
        self.last_end = 0.0
        self.timed = False
        self.waiting: list[Site] = []
        self.woken_by = 0.0  # when the last of the sites sent to disk comes back

    def free(self, now: float) -> bool:
        return self.active < self.sockets and self.last_end + self.wait <= now


class Politeness:
    def __init__(self, poller: Poller, sites: Sites, pace: Pace, sockets: int) -> None:
        self._poller, self._sites, self.pace = poller, sites, pace
        self.capacity = max(MIN_SITES_IN_MEMORY, 2 * sockets)
        self.crowded = False  # whether sites are waiting on disk for room in memory
        self.nodes = 1
        self._timed: list[tuple[float, int, Site | Address]] = []
        self._order = itertools.count()
        self._warm: deque[Site] = deque()  # in the middle of a turn
        self.ready: OrderedDict[Site, None] = OrderedDict()
        self._wanting_more: OrderedDict[Site, None] = OrderedDict()  # those that have a socket already
        self.unresolved: deque[Site] = deque()
        self.addresses: dict[str, Address] = {}
        self._open_addresses: OrderedDict[Address, None] = (
            OrderedDict()
        )  # those that may have room for a waiter
        self._invited: Site | None = None

    @property
    def next_due(self) -> float:
        """When `next` may have a site."""
        if self._warm or self.ready or self._open_addresses or self._wanting_more:
            return 0
        return self._timed[0][0] if self._timed else float("inf")

    def schedule(self, site: Site) -> None:
        """Put the site where it belongs. Call it after anything that may give it work or room."""
        place = site.place
        if place not in (NOWHERE, READY):
            return
        if not site.errands and (site.waits_for_robots or site.queued <= len(site.taken)):
            if place == NOWHERE and not site.queued and not site.in_use:
                self._sites.rest(site)
            return
        wait, now = site.wait, self._poller.now
        if site.active + site.undecided >= (1 if wait else site.sockets):
            return
        due = max(site.last_end + wait, site.hold_until)
        if site.warm and now > site.freed_at + WARM_SECONDS:
            site.warm = site.turn_left = 0
        if due <= now and site.warm:
            if place == READY:
                self._unready(site)
            site.place = WARM
            self._warm.append(site)
        elif place == READY:
            if not site.active and site in self._wanting_more:
                del self._wanting_more[site]
                self.ready[site] = None
        elif site.taken and not site.active and self.crowded and self._sites.working >= self.capacity:
            return  # it may have to make room, which is decided once its last page is stored
        elif self._should_unload(site, due):
            self._sites.unload(site, max(due, now))
        elif due > now:
            site.place, site.warm, site.turn_left = TIMED, 0, 0
            heapq.heappush(self._timed, (due, next(self._order), site))
        else:
            site.place = READY
            (self._wanting_more if site.active else self.ready)[site] = None

    def _unready(self, site: Site) -> None:
        del (self.ready if site in self.ready else self._wanting_more)[site]

    def hurry(self, site: Site) -> None:
        """Let it go before the other sites that are ready."""
        if site in self.ready:
            self.ready.move_to_end(site, last=False)

    def call_now(self, site: Site) -> None:
        """For a site that will get no request, whose queue has only to be refused."""
        site.last_end = site.hold_until = 0
        if site.place == TIMED:
            site.place = NOWHERE
        self.schedule(site)

    def _should_unload(self, site: Site, due: float) -> bool:
        if self._sites.working < self.capacity or site.in_use:
            return False
        if self._sites.working > 2 * self.capacity:
            return True
        had_its_turn = site.turn_ends > 0
        return self.crowded and (had_its_turn or due > self._poller.now + 2)

    def next(self) -> Site | None:
        """A site whose turn has come. The caller schedules it again when done with it."""
        now = self._poller.now
        if self._timed and self._timed[0][0] <= now:
            self._release_timed(now)
        self._invited = None
        while site := self._warm.popleft() if self._warm else self._next_cold(now):
            site.place = NOWHERE
            if site.due <= now and site.active < (1 if site.wait else site.sockets):
                return site
            self.schedule(site)
        return None

    def _next_cold(self, now: float) -> Site | None:
        while self._open_addresses:
            address = next(iter(self._open_addresses))
            if address.waiting and address.free(now):
                self._open_addresses.move_to_end(address)
                self._invited = address.waiting.pop(0)
                return self._invited
            del self._open_addresses[address]
            self._tend(address)
        if self.ready:
            return self.ready.popitem(last=False)[0]
        return (
            self._wanting_more.popitem(last=False)[0]
            if self._wanting_more and self._poller.at_leisure
            else None
        )

    def _release_timed(self, now: float) -> None:
        for _ in range(1000):
            if not self._timed or self._timed[0][0] > now:
                break
            waiter = heapq.heappop(self._timed)[2]
            if isinstance(waiter, Address):
                waiter.timed = False
                self._tend(waiter)
            elif waiter.place == TIMED:
                waiter.place = READY
                self.ready[waiter] = None

    def needs_address(self, site: Site) -> None:
        site.place = RESOLVING
        if site.entries and site.entries[0].priority > 0:
            self.unresolved.appendleft(site)
        else:
            self.unresolved.append(site)

    def resolved(self, site: Site) -> None:
        site.place = NOWHERE
        self.schedule(site)

    def claim(self, site: Site, name: str) -> bool:
        """Take a socket to the site's address ("" through a proxy), or else join the line for it."""
        now = self._poller.now
        if name:
            address = self.address(name)
            address.wait = site.address_wait * self.nodes
            address.sockets = 1 if address.wait else max(self.pace.address_sockets, site.sockets)
            first_in_line = not address.waiting or site.warm or site is self._invited
            if not (first_in_line and address.free(now)):
                self._wait_at(address, site)
                return False
            address.active += 1
        site.active += 1
        if site.warm:
            site.warm -= 1
        elif not site.turn_left:
            site.turn_left, site.turn_ends = TURN_REQUESTS, now + TURN_SECONDS
        return True

    def _wait_at(self, address: Address, site: Site) -> None:
        site.warm = 0
        if len(address.waiting) >= MAX_SITES_AT_ADDRESS and not site.in_use:
            address.woken_by = max(address.woken_by, self._poller.now + 1) + (address.wait or 0.01)
            self._sites.unload(site, address.woken_by)
        else:
            site.place = AT_ADDRESS
            address.waiting.append(site)
        self._tend(address)

    def release(self, site: Site, name: str, *, start_wait: bool) -> None:
        """The request is over. The caller schedules the site once it has dealt with the reply."""
        now = self._poller.now
        site.active -= 1
        site.freed_at = now
        if start_wait:
            site.last_end = now
        site.turn_left = max(site.turn_left - 1, 0) if now < site.turn_ends else 0
        site.warm = site.warm + 1 if site.turn_left else 0
        if name:
            address = self.addresses[name]
            address.active -= 1
            if start_wait:
                address.last_end = now
            self._tend(address)

    def address(self, name: str) -> Address:
        return self.addresses.get(name) or self.addresses.setdefault(name, Address(name))

    def restore_address(self, name: str, last_end: float, wait: float) -> None:
        address = self.address(name)
        address.last_end, address.wait = max(address.last_end, last_end), wait
        self._tend(address)

    def _tend(self, address: Address) -> None:
        due = address.last_end + address.wait
        if due > self._poller.now:
            if not address.timed:
                address.timed = True
                heapq.heappush(self._timed, (due, next(self._order), address))
        elif address.waiting:
            if address.active < address.sockets:
                self._open_addresses[address] = None
        elif not address.active and self.addresses.get(address.name) is address:
            del self.addresses[address.name]

    def repace(self, pace: Pace) -> None:
        """Apply new settings to every site and address in memory."""
        self.pace = pace
        self._timed.clear()
        for address in list(self.addresses.values()):
            address.timed = False
            address.wait = min(address.wait, pace.address_wait * self.nodes)
            self._tend(address)
        for site in list(self._sites.loaded.values()):
            pace.apply(site)
            if site.place == TIMED:
                site.place = NOWHERE
                self.schedule(site)

    def waiting_at_addresses(self) -> int:
        return sum(len(address.waiting) for address in self.addresses.values())
