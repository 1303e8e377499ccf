"""What the engine asks of a frontier, whether it is its own or shared with other nodes."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from larbin_py.frontier.entry import Candidate, Entry
from larbin_py.frontier.site import Site

Permit = Literal["go", "wait", "drop"]


class Frontier(Protocol):
    """Each accepted URL comes out of `take` once, and stays owed until `done` is committed."""

    #: Why nothing can be fetched at present, or "".
    trouble: str
    trouble_since: float
    #: Successes on other nodes.
    pages_elsewhere: int
    #: How many nodes share the wait for an address.
    nodes: int

    def unknown(self, urls: list[str]) -> list[str]:
        """Leaves out URLs that `offer` is sure to drop, so that they need not be judged."""

    def offer(
        self, candidates: Sequence[Candidate], keys: Sequence[str] | None = None, via: str = ""
    ) -> Sequence[Candidate]:
        """Accept those whose key (by default, their URL) is new, and return them.

        `via` saves looking up the URL of the page that led to them all.
        """

    def offer_again(self, entries: Sequence[Entry]) -> None:
        """Hand out entries once more although they ended."""

    def offer_known(self, url: str) -> bool:
        """Queue a known URL that this node has no record of, if there can be such a thing."""

    def take(self, limit: int) -> list[Entry]:
        """Entries for the site queues, oldest first, looking at no more than `limit` rows."""

    def take_urgent(self) -> list[Entry]:
        """Entries that must not wait behind the others."""

    def follow(self, entry: Entry, target: str, *, even_if_known: bool) -> bool:
        """Whether this entry may go on to its redirect's target. If not, the target is someone else's."""

    def done(self, entry: Entry) -> None: ...

    def permit(self, site: Site, entry: Entry) -> Permit:
        """Asked before each request. "wait": the site's due time has moved. "drop": it is not ours."""

    @property
    def backlog(self) -> bool:
        """Whether `take` has more to look at right now."""

    def tend(self) -> None:
        """Called every turn."""

    def prepare_commit(self) -> None: ...

    def committed(self) -> None: ...

    def settled(self) -> bool:
        """Whether no URL is left outside this node's site queues."""

    def report(self, figures: dict[str, Any]) -> dict[str, Any]:
        """Given this node's figures, those of the whole crawl."""

    def close(self) -> None: ...
