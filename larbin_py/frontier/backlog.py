"""Where accepted URLs wait until they are sorted into their sites' queues: here, or on a cluster's server."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.links import Links
from larbin_py.frontier.site import Site


class Unsorted(NamedTuple):
    """Accepted URLs that are in no site's queue yet."""

    ids_by_host: dict[str, list[int]]  # those that need no more than their place in the order
    entries: list[Entry]


class Denial(NamedTuple):
    """Why this node may not fetch an entry now."""

    for_good: bool = False  # it is another node's
    hold_until: float = 0
    last_request: float = 0  # when another node may last have fetched from its host


class Backlog(Protocol):
    """Each accepted URL comes out of `take` or `take_urgent` once, and is owed until `done` is committed."""

    #: Why nothing can be fetched at present, or "".
    trouble: str
    trouble_since: float
    #: Successes on other nodes.
    pages_elsewhere: int
    #: How many nodes share the wait for an address.
    nodes: int

    def unknown(self, urls: list[str]) -> list[str]:
        """Leaves out URLs that `offer` is sure to drop."""

    def offer(self, links: Links) -> Links:
        """Accept those that are new, and return them."""

    def offer_again(self, entries: Sequence[Entry]) -> None:
        """Hand out entries once more although they ended."""

    def offer_known(self, url: str) -> bool:
        """Queue a known URL that this node has no record of, if there can be such a thing."""

    @property
    def queued(self) -> int:
        """How many URLs of the whole crawl are accepted and have not ended."""

    @property
    def unsorted(self) -> int:
        """How many rows `take` has yet to look at."""

    def holds_back(self, id: int) -> bool:
        """Whether `take` has yet to look at this row of the ledger."""

    def take(self, limit: int) -> Unsorted:
        """The oldest URLs, looking at no more than `limit` rows."""

    def take_urgent(self) -> list[Entry]:
        """Entries that must not wait behind the others."""

    def follow(self, entry: Entry, target: str, *, even_if_known: bool) -> bool:
        """Whether this entry may go on to its redirect's target. If not, the target has its own entry."""

    def add_alias(self, entry: Entry, url: str) -> None:
        """The entry stands for this URL too, if this backlog can tell that the URL is new."""

    def raise_elsewhere(self, urls: Sequence[str], priority: int) -> None:
        """Have any other node that holds these URLs raise their priority."""

    def done(self, entry: Entry) -> None: ...

    def denial(self, site: Site, id: int, now: float) -> Denial | None:
        """Asked before each request for a page."""

    def wants_robots(self, host: str) -> bool:
        """Whether the host's robots.txt is still of use to this node."""

    def tend(self) -> None:
        """Called every turn."""

    def prepare_commit(self) -> None: ...

    def committed(self) -> None: ...

    def settled(self) -> bool:
        """Whether every URL of the crawl has ended."""

    def report(self, figures: dict[str, Any]) -> dict[str, Any]:
        """Given this node's figures, those of the whole crawl."""

    def close(self) -> None: ...
