"""What is held in memory about one host."""

from collections import deque
from dataclasses import dataclass

from larbin_py.frontier.entry import Entry
from larbin_py.outcomes import Outcome
from larbin_py.web.cookies import Jar
from larbin_py.web.robots import Robots
from larbin_py.web.urls import port_of

# Where a site is waiting. It is in one place at a time.
NOWHERE, TIMED, WARM, READY, RESOLVING, AT_ADDRESS, GONE = range(7)


@dataclass
class Trouble:
    """A run of failures that concern a whole origin."""

    outcome: Outcome
    detail: str
    since: float
    attempts: int = 0
    retry_at: float = 0
    given_up_at: float = 0
    last_id: int = 0  # of the URLs that were known by then


class Origin:
    """One scheme and port of a host. Each has its own robots.txt, and can be down by itself."""

    __slots__ = (
        "answered",
        "headers",
        "headers_by",
        "name",
        "port",
        "refusals",
        "robots",
        "robots_expire",
        "secure",
        "trouble",
    )

    def __init__(self, name: str) -> None:
        self.name, self.port, self.secure = name, port_of(f"{name}/"), name.startswith("https")
        self.robots: Robots | None = None
        self.robots_expire = 0.0
        self.headers = b""  # what follows the target in a plain request
        self.headers_by: object = None  # who built that, and under what settings
        self.trouble: Trouble | None = None
        self.answered = False  # whether a connection was accepted, whatever came of it
        self.refusals = 0  # different URLs in a row that got 429 or 503


class Errand(Entry):
    """A request for robots.txt. It may be redirected to another site than the one that waits for it."""

    owner: "Site"
    origin: Origin


class Site:
    # Most sites never have these, so the defaults stay on the class.
    jar: Jar | None = None
    crawl_delay = 0.0
    penalty = 0.0  # extra wait, because it said or showed that it is overloaded
    usual_latency = 0.0
    hold_until = 0.0
    untried_addresses = 0
    passed_over = 0  # entries in a row that were put off because their origin is in trouble
    waits_for_robots = False
    undecided = 0  # failures that may yet turn out to be our own network's
    newly_resolved = False
    penalty_raised = 0.0

    def __init__(self, host: str) -> None:
        self.host = host
        self.entries: deque[Entry] = deque()  # the head of its queue on disk
        self.errands: list[Errand] = []
        self.taken: set[int] = set()  # ids of entries in flight
        self.queued = 0  # rows in its queue, those in flight too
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
    def in_use(self) -> bool:
        """Whether something other than its queue refers to it."""
        return bool(self.active or self.taken or self.errands or self.waits_for_robots or self.undecided)

    def origin(self, name: str) -> Origin:
        return self.origins.get(name) or self.origins.setdefault(name, Origin(name))
