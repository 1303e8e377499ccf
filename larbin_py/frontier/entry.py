"""A URL on its way through the crawl."""

import json
from collections.abc import Sequence
from typing import Any

# Kinds of row in the table of URLs. Those up to FOUND_SITEMAP are fetched.
BARE_NAME = -1  # a page that was given with no scheme or port
PAGE = 0
REQUISITE = 1  # an image, script or style that a page needs
SITEMAP = 2  # one that the operator gave, or a child of it
FOUND_SITEMAP = 3  # one that robots.txt names or that was guessed, or a child of it
ALIAS = 4  # a redirect's target, or a URL less its session id: the row in `via` stands for it
SUPERSEDED = 5  # a later row has taken the URL up again
ROBOTS = 6  # has a row only as the `via` of the sitemaps that it names

_PROGRESS = (
    "target",
    "hops",
    "kind",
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
    # Most entries never make any such progress, so these defaults stay on the class.
    chain: Sequence[str] = ()  # the URLs that redirected, in order
    cookies: Sequence[Any] = ()  # those that came along from another host
    cookies_changed = False  # whether any hop set one
    attempts = 0
    failing_since = 0.0
    again = 0.0  # when it was queued again after it had ended
    not_before = 0.0  # when a redirect's Retry-After is over
    bare = False  # whether it may fall back to HTTP
    recheck = False  # whether an unchanged page need not be sent or stored again
    has_queue_row = False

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
    ) -> None:
        self.id, self.url, self.hops, self.max_hops = id, url, hops, max_hops
        self.priority, self.kind, self.tag, self.given, self.via = priority, kind, tag, given, via
        if kind == BARE_NAME:
            self.kind, self.bare = PAGE, True
        self.target = url  # what to request next
        self.link_id = id  # the row of the target, which links found there name as their via

    @property
    def is_guess(self) -> bool:
        """Whether it is a sitemap that nobody named. If it is not there, nothing has gone wrong."""
        return self.kind == FOUND_SITEMAP and self.priority < 0

    def progress(self) -> str:
        """What has happened to it since it was accepted, as text for `resume`."""
        if not (self.chain or self.attempts or self.again):
            return ""
        return json.dumps({name: value for name in _PROGRESS if (value := vars(self).get(name)) is not None})

    def resume(self, progress: str) -> None:
        if progress:
            vars(self).update(json.loads(progress))
