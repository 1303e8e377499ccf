"""What is held in memory about one host."""

from collections import deque
from dataclasses import dataclass, field

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ramp import Ramp
from larbin_py.outcomes import Outcome
from larbin_py.web.cookies import Jar
from larbin_py.web.robots import Robots
from larbin_py.web.urls import port_of

# Where a site is on the workbench. It is in one place at a time.
NOWHERE, SNOOZED, WARM, READY, RESOLVING, AT_ADDRESS, ON_DISK = range(7)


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

    site: "Site"
    origin: Origin
    url: str  # what to request next
    chain: list[str] = field(default_factory=list)  # the URLs that redirected, in order


class Site:
    # Most sites never have these, so the defaults stay on the class.
    jar: Jar | None = None
    ramp: Ramp | None = None  # if its sockets may grow
    crawl_delay = 0.0
    penalty = 0.0  # extra wait, because it said or showed that it is overloaded
    penalty_raised = 0.0
    usual_latency = 0.0
    hold_until = 0.0
    untried_addresses = 0
    passed_over = 0  # entries in a row that were put off because their origin is down
    waits_for_robots = False
    newly_resolved = False
    kept_open = False  # whether the connection of its last reply was
    line = ""  # the name of the line that it stands in

    def __init__(self, host: str) -> None:
        self.host = host
        self.head: deque[Entry] = deque()  # the first entries of its queue on disk
        self.robots_fetches: list[RobotsFetch] = []  # those whose next request goes to this site
        self.in_flight: set[int] = set()  # the ids of the entries that have a ticket
        self.queued = 0  # entries in its queue, those in flight too
        self.origins: dict[str, Origin] = {}
        self.addresses: list[str] = []  # those that the guard admits
        self.addresses_expire = 0.0
        self.pages = self.failures = self.received = self.requested = 0
        self.place = NOWHERE
        self.active = 0  # sockets in use
        self.base_wait = self.address_wait = 0.0
        self.sockets = 1
        self.last_end = 0.0
        self.warm = 0  # sockets that it has just freed, and may take again ahead of other sites
        self.turn_left = 0  # requests it may still make before it loses that right
        self.turn_ends = self.freed_at = 0.0

    @property
    def wait(self) -> float:
        if self.crawl_delay or self.penalty:
            return max(self.base_wait, self.crawl_delay, self.penalty)
        return self.base_wait

    @property
    def due(self) -> float:
        return max(self.last_end + self.wait, self.hold_until)

    @property
    def pinned(self) -> bool:
        """Whether a ticket or a robots.txt fetch refers to it, so that it must stay in memory."""
        return bool(self.active or self.in_flight or self.robots_fetches or self.waits_for_robots)

    @property
    def urgent(self) -> bool:
        """Whether it goes to the front of any line: for a priority, or to finish what was begun."""
        return bool(self.robots_fetches or (self.head and self.head[0].priority > 0))

    def origin(self, name: str) -> Origin:
        return self.origins.get(name) or self.origins.setdefault(name, Origin(name))
