"""What is held in memory about one host."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from larbin_py.frontier.causes import Cause
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ramp import Ramp
from larbin_py.net.failure import Failure
from larbin_py.outcomes import Outcome
from larbin_py.web.robots import Robots
from larbin_py.web.urls import port_of

# Where a site is on the workbench. It is in one place at a time.
NOWHERE, SNOOZED, WARM, READY, RESOLVING, AT_ADDRESS, ON_DISK = range(7)
AddressCheck = Callable[[str, str], Failure | None]  # given a URL, and where its request would go


@dataclass
class Outage:
    """A run of failures that concern a whole origin."""

    outcome: Outcome
    detail: str
    since: float
    attempts: int = 0
    retry_at: float = 0
    given_up_at: float = 0
    last_id: int = 0  # of the URLs that were known when it was given up


class Origin:
    """One scheme and port of a host. Each has its own robots.txt, and can be down by itself."""

    __slots__ = ("answered", "name", "outage", "overloads", "port", "robots", "robots_expire", "secure")

    def __init__(self, name: str) -> None:
        self.name, self.port, self.secure = name, port_of(f"{name}/"), name.startswith("https")
        self.robots: Robots | None = None
        self.robots_expire = 0.0
        self.outage: Outage | None = None
        self.answered = False  # whether a connection was accepted, whatever came of it
        self.overloads = 0  # different URLs in a row that got 429 or 503


@dataclass
class RobotsFetch:
    """A site's wait for the robots.txt of one of its origins. Redirects may lead it to other sites."""

    site: Site
    origin: Origin
    url: str  # what to request next
    chain: list[str] = field(default_factory=list)  # the URLs that redirected, in order
    refusal_at: AddressCheck | None = None  # if a page's script is behind it


@dataclass(slots=True, eq=False, repr=False)
class Site:
    host: str
    origins: dict[str, Origin] = field(default_factory=dict)
    pages: int = 0  # this and the failures count URLs that are at their end
    failures: int = 0
    received: int = 0
    requested: int = 0

    # Its trouble.
    retrying: int = 0  # entries that are out of its queue until their next try
    failed_in_a_row: int = 0  # different URLs
    failing: int = 0  # 1 or 0, since a bool is slower to bind
    error_outcome: str = ""  # of the latest failure, as is the detail
    error_detail: str = ""

    # Its queue.
    queued: int = 0  # entries, those in flight too
    head: deque[Entry] = field(default_factory=deque)  # the first of those on disk
    in_flight: set[int] = field(default_factory=set)  # the ids of those that have a ticket
    passed_over: int = 0  # entries in a row that were put off because their origin is down
    robots_fetches: list[RobotsFetch] = field(default_factory=list)  # whose next request goes here
    waits_for_robots: bool = False
    waits_for_browser: bool = False  # Its pages wait, so that those being rendered can be finished.

    # Its addresses.
    addresses: list[str] = field(default_factory=list)  # those that the guard admits
    addresses_expire: float = 0.0
    untried_addresses: int = 0
    newly_resolved: bool = False

    # Its pace.
    blocked: bool = False  # It gets no request, so its queue need not wait to be refused.
    base_wait: float = 0.0
    own_pace: bool = False  # whether that is not waitDuration, but set for this host
    address_wait: float = 0.0
    crawl_delay: float = 0.0
    penalty: float = 0.0  # extra wait, because it said or showed that it is overloaded
    penalty_raised: float = 0.0
    usual_latency: float = 0.0
    last_end: float = 0.0
    hold_until: float = 0.0
    held_for: Cause | None = None
    sockets: int = 1
    ramp: Ramp | None = None  # if its sockets may grow

    # Its turn.
    place: int = NOWHERE
    line: str = ""  # the name of the line that it stands in
    active: int = 0  # sockets in use
    kept_open: bool = False  # whether the connection of its last reply was
    warm: int = 0  # sockets that it has just freed, and may take again ahead of other sites
    turn_left: int = 0  # requests it may still make before it loses that right
    turn_ends: float = 0.0
    freed_at: float = 0.0

    @property
    def wait(self) -> float:
        if self.crawl_delay or self.penalty:
            return max(self.base_wait, self.crawl_delay, self.penalty)
        return self.base_wait

    @property
    def due(self) -> float:
        return 0 if self.blocked else max(self.last_end + self.wait, self.hold_until)

    @property
    def pinned(self) -> bool:
        """Whether a ticket, a robots.txt fetch or the browser refers to it, so it must stay in memory."""
        return bool(self.active or self.in_flight or self.robots_fetches or self.pages_wait)

    @property
    def pages_wait(self) -> bool:
        return self.waits_for_robots or self.waits_for_browser

    @property
    def urgent(self) -> bool:
        """Whether it goes to the front of any line: for a priority, or to finish what was begun."""
        return bool(
            self.robots_fetches or self.waits_for_browser or (self.head and self.head[0].priority > 0)
        )

    def hold(self, until: float, cause: Cause) -> None:
        if until > self.hold_until:
            self.hold_until, self.held_for = until, cause

    def origin(self, name: str) -> Origin:
        return self.origins.get(name) or self.origins.setdefault(name, Origin(name))
