"""What every source of URLs produces."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Seed(NamedTuple):
    """A URL from the operator."""

    url: str  # in normal form
    given: str  # as it was written, less any credentials
    priority: int = 0  # higher goes first
    depth: int | None = None  # levels of links to follow; None leaves it to depthInSite
    tag: str | None = None
    sitemap: bool = False  # a sitemap to fetch and read for more URLs
    login: str | None = None  # "user:password", if the URL held one
    again: bool = False  # fetch it even if it is known


class Rejected(NamedTuple):
    line: int
    text: str  # less any credentials, and cut to a length fit to show
    reason: str


@dataclass
class Batch:
    """A slice of one source, small enough for one turn of the loop."""

    seeds: list[Seed] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how it was read, where another reading was possible
