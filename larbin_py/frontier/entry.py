"""A URL on its way through the crawl."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

# Kinds of row in the table of URLs. Those up to FOUND_SITEMAP are fetched.
BARE_NAME = -1  # a page that was given with no scheme or port
PAGE = 0
REQUISITE = 1  # an image, script or style that a page needs
SITEMAP = 2  # one that the operator gave, or a child of it
FOUND_SITEMAP = 3  # one that robots.txt names, or a child of it
ALIAS = 4  # a redirect's target, or a URL less its session id: the row in `via` stands for it
SUPERSEDED = 5  # a later job in this folder took the URL up again
ROBOTS = 6  # has a row only as the `via` of the sitemaps that it names

# url, via, hops, max_hops, priority, kind, tag, given, refusal: a row of `urls`.
# A plain tuple, because millions of them are made.
Candidate = tuple[str, int, int, int, int, int, str, str, str]

# What `Entry` is made from, given `urls` as u.
ENTRY_COLUMNS = """u.id, u.url, u.hops, u.max_hops, u.priority, u.kind, u.tag, u.given,
    CASE WHEN u.via > 0 THEN (SELECT url FROM urls WHERE id = u.via)
         WHEN u.via < 0 THEN (SELECT via FROM claims WHERE id = u.id) END"""
_PROGRESS = (
    "target",
    "hops",
    "chain",
    "link_id",
    "cookies",
    "cookies_changed",
    "attempts",
    "failing_since",
    "again",
    "recheck",
    "not_before",
)


class Entry:
    # Progress. Most entries never have any, so these defaults stay on the class.
    chain: Sequence[str] = ()  # the URLs that redirected, in order
    cookies: Sequence[Any] = ()  # those that came along from another host
    cookies_changed = False  # whether any hop set one
    attempts = 0
    failing_since = 0.0
    again = 0.0  # when it was queued again after it had ended
    not_before = 0.0  # when a redirect's Retry-After is over
    bare = False  # whether it may fall back to HTTP
    recheck = False  # whether an unchanged page need not be sent or stored again

    def __init__(
        self,
        id: int,
        url: str,
        hops: int = 0,
        max_hops: int = -1,
        priority: int = 0,
        kind: int = PAGE,
        tag: str = "",
        given: str = "",
        via: str | None = None,
        progress: str = "",
    ) -> None:
        self.id, self.url, self.hops, self.max_hops = id, url, hops, max_hops
        self.priority, self.kind, self.tag, self.given, self.via = priority, kind, tag, given, via
        if kind == BARE_NAME:
            self.kind, self.bare = PAGE, True
        self.target = url  # what to request next
        self.link_id = id  # the row of the target, which links found there name as their via
        if progress:
            vars(self).update(json.loads(progress))

    def progress(self) -> str:
        if not (self.chain or self.attempts or self.again):
            return ""
        return json.dumps({name: value for name in _PROGRESS if (value := vars(self).get(name)) is not None})


class Capture(NamedTuple):
    """A stored body, and what tells whether it has changed."""

    url: str
    time: float
    digest: str
    file: str
    offset: int
    length: int
    content_type: str
    size: int
    etag: str
    last_modified: str

    def conditions(self) -> list[tuple[bytes, bytes]]:
        """The headers that ask for the body only if it has changed."""
        validators = (b"If-None-Match", self.etag), (b"If-Modified-Since", self.last_modified)
        return [(name, value.encode("latin-1")) for name, value in validators if value]
