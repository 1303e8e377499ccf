"""The scope of `larbin crawl`: what lies beneath some start URLs."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from larbin_py.conf.settings import Settings
from larbin_py.conf.values import NO_LIMIT
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, Entry
from larbin_py.frontier.links import Links
from larbin_py.net.failure import Failure
from larbin_py.scope.rules import Rule
from larbin_py.scope.scope import Scope
from larbin_py.web.actions import is_tool
from larbin_py.web.domains import registrable_domain
from larbin_py.web.urls import fold_escapes, host_of, target_of

_FILE_NAME = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{1,4}(\.gz)?$")
_MAX_HOPS_OUTSIDE = 6


def place_of(url: str) -> str:
    """Host, port and path. The scheme and "www." are left out, as sites link to themselves by all four."""
    return fold_escapes(url.partition("//")[2].partition("?")[0].partition("#")[0]).removeprefix("www.")


def top_of(url: str) -> str:
    """The folder that a start URL stands for: its own if it names a file, else itself."""
    authority, _, path = place_of(url).partition("/")
    return f"{authority}/{_FILE_NAME.sub('', path)}".removesuffix("/") + "/"


def moved_top(start: str, landing: str) -> str:
    """The folder that is as broad where a start URL has led as its own was where it began."""
    _, *before = top_of(start)[:-1].split("/")
    authority, *after = top_of(landing)[:-1].split("/")
    if before and authority.startswith(f"{before[0]}."):  # from a.test/docs/ to docs.a.test/
        del before[0]
    # The same folder may now lie deeper, as beneath a language.
    deeper = next((at for at in range(len(after)) if after[at : at + len(before)] == before), 0)
    return "/".join([authority, *after[: deeper + len(before)], ""])


class NotBeneath(Rule):
    outcome = "outOfScope"
    kinds = (PAGE, FOUND_SITEMAP)
    takes_given = True  # whether 0 hops mark what the user gave: a start URL, or an item of their feed

    def __init__(self, urls: Sequence[str]) -> None:
        self.typed_tops = self.tops = tuple(map(top_of, urls))

    def refuses(self, url: str) -> bool:
        return not f"{place_of(url)}/".startswith(self.tops)

    def has_host(self, url: str) -> bool:
        root = place_of(url).partition("/")[0] + "/"
        return any(top.startswith(root) for top in self.tops)

    def refused(self, links: Links) -> Sequence[str]:
        if links.kind == FOUND_SITEMAP:  # It may lie anywhere, but must be this site's.
            return links.urls if links.via.endswith("/robots.txt") and not self.has_host(links.via) else ()
        return () if links.via and not links.hops and self.takes_given else super().refused(links)

    def may_come_back(self, entry: Entry, target: str) -> bool:
        """A site may send each visitor past a login server or a consent page, to be given cookies."""
        outside = [url for url in (*entry.chain, entry.target, target) if self.refuses(url)]
        own, other = host_of(entry.url), host_of(outside[0])
        is_sister = own != other and registrable_domain(own) == registrable_domain(other)
        query = unquote(outside[0].partition("?")[2])
        names_way_back = own in query or f"={unquote(target_of(entry.url))}" in query
        return len(set(outside)) <= _MAX_HOPS_OUTSIDE and (
            is_sister or names_way_back or entry.cookies_changed
        )


class BeneathScope(Scope):
    def __init__(self, settings: Settings, beneath: NotBeneath) -> None:
        super().__init__(settings, [beneath])
        self.beneath, self._anywhere = beneath, Scope(settings)
        beneath.takes_given = not settings.depth_by_site

    def takes_sitemaps(self) -> bool:
        # For one folder or a few levels, a site's whole map is far more than was asked for.
        whole_site = any(top.count("/") == 1 for top in self.beneath.tops)
        wanted = (
            whole_site and self.settings.depth_in_site == NO_LIMIT
        ) or "use_sitemaps" in self.settings.chosen
        return wanted and super().takes_sitemaps()

    def judge(self, links: Links) -> Iterator[Links]:
        """Content goes before the site's forms and tools."""
        for part in super().judge(links):
            is_plain = part.kind == PAGE and not (part.refusal or part.priority)
            if is_plain and (tools := list(filter(is_tool, part.urls))):
                yield part._replace(urls=tools, priority=-1)
                part = part.without(tools)
            if part.urls:
                yield part

    def redirect_refusal(self, entry: Entry, target: str) -> Failure | None:
        if self.beneath.refuses(target) and (not entry.via or self.beneath.may_come_back(entry, target)):
            return self._anywhere.redirect_refusal(entry, target)
        return super().redirect_refusal(entry, target)

    def has_strayed(self, entry: Entry) -> bool:
        return bool(entry.via and super().redirect_refusal(entry, entry.target))
