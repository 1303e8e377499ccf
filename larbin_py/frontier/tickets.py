"""What the scheduler hands out. Each ticket goes back to it once: finished, retried, moved or given back."""

from dataclasses import dataclass

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Origin, RobotsFetch, Site
from larbin_py.net.failure import Failure


class _Leave:
    address = ""  # where to connect; "" through a proxy
    holds_socket = False  # until the request is over
    is_probe = False  # whether it tries an origin that has been silent
    impatient = False  # whether other sites need its socket too much for a long wait to connect


class PageTicket(_Leave):
    """Leave to send one request for an entry now."""

    refusal: Failure | None = None  # If this is set, nothing may be sent, and the entry is to end with it.

    def __init__(self, site: Site, origin: Origin, entry: Entry) -> None:
        self.site, self.origin, self.entry = site, origin, entry
        self.url, self.chain, self.for_host = entry.target, entry.chain, site.host


class ResourceTicket(PageTicket):
    """The same for a request of the browser's, whose entry is in no queue and gets no ending."""


class RobotsTicket(_Leave):
    """The same for a robots.txt, which a redirect may have led to another site than the one that waits."""

    def __init__(self, site: Site, origin: Origin, fetch: RobotsFetch) -> None:
        self.site, self.origin, self.fetch = site, origin, fetch
        self.url, self.chain, self.for_host = fetch.url, fetch.chain, fetch.site.host


Ticket = PageTicket | RobotsTicket


@dataclass(slots=True)
class Answer:
    """What a reply shows of its host."""

    status: int
    latency: float = 0
    received: int = 0  # bytes
    retry_after: float = 0  # seconds
    challenged: bool = False
    kept_open: bool = False  # whether its connection can be used again
