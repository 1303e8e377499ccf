"""Reads a reply as a listing, whose entries it queues, or as a file, which it makes ready for the copy."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Generator
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from larbin_py.frontier.links import Links
from larbin_py.frontier.sites import Sites
from larbin_py.jobs.mirror.local_copy import LocalCopy, file_name, local_name
from larbin_py.jobs.mirror.partial import PartialBody, Partials
from larbin_py.jobs.mirror.scope import CONTENT_STATUSES, MirrorScope, is_left_out, is_listing, may_be_listing
from larbin_py.jobs.mirror.stand_ins import stand_in_page
from larbin_py.outputs.digests import digest_in_slices
from larbin_py.outputs.statistics import Statistics
from larbin_py.readers.reader import Document, Findings, Judged
from larbin_py.web import buckets, html, listings
from larbin_py.web.listings import Listing
from larbin_py.web.urls import host_of, origin_of

_ENTRIES_A_STEP = 500


class MirrorReader:
    def __init__(
        self,
        copy: LocalCopy,
        partials: Partials,
        sites: Sites,
        statistics: Statistics,
        would_fetch: Callable[[str, Path], None] | None,
    ) -> None:
        self._copy, self._partials, self._sites = copy, partials, sites
        self._changes, self._would_fetch = statistics.changes, would_fetch
        self._has_left_out = False

    @property
    def took_none_of_some(self) -> bool:
        return self._has_left_out and not self._changes.total()

    def accepts(self, document: Document) -> bool:
        return True

    def read(self, document: Document) -> Findings:
        entry, reply, is_whole = document.entry, document.reply, document.outcome == "success"
        if self._copy.shares_body:
            document.digest = yield from digest_in_slices(reply.body.pieces())
        if reply.status in CONTENT_STATUSES:
            yield from self._take_content(document)
        elif is_whole and reply.status == 304 and self._copy.record_of(entry):
            document.change, document.wanted = "unchanged", False
        elif is_whole:
            document.end_as("badResponse", "a reply with this status is not the file")
        if is_whole:
            if isinstance(reply.body, PartialBody):
                reply.body.give_up()
            self._partials.forget(entry.url)

    def _take_content(self, document: Document) -> Findings:
        entry, listing, is_whole = document.entry, None, document.outcome == "success"
        if is_whole and (is_listing(entry) or may_be_listing(document)):
            listing = yield from _read_listing(document)
        if is_listing(entry) or (listing and _shows_a_folder(document, listing)):
            if is_whole:
                yield from self._take_folder(document, listing)
        elif is_left_out(document):
            document.end_as("excluded")
            document.wanted, self._has_left_out = False, True
        elif self._would_fetch:
            document.end_as("success")
            self._announce(entry.url, file_name(entry))
        elif is_whole:
            name, reply = file_name(entry), document.reply
            is_page = reply.media_type in html.HTML_TYPES
            if is_page and (objection := stand_in_page(entry, reply, self._copy.record_of(entry, name))):
                document.end_as("badType", objection)
            else:
                yield from self._copy.make_ready(document, name)

    def _announce(self, url: str, name: str) -> None:
        assert self._would_fetch
        self._changes["new"] += 1
        self._would_fetch(url, self._copy.top / name)

    def _take_folder(self, document: Document, listing: Listing | None) -> Findings:
        entry, scope = document.entry, document.scope
        assert isinstance(scope, MirrorScope)
        if entry.via and listings.last_segment(entry.target) != listings.last_segment(entry.url):
            document.end_as("outOfScope", "it redirects to another folder")
            return
        if not listing:
            document.end_as("badListing", f"it is {document.reply.media_type[:100]}")
            return
        folder = f"{entry.tag.removesuffix('/')}/".removeprefix("/")
        renamed = listings.unclash(listing.entries) if self._copy.folds_case else {}
        paths = list(listing.entries)
        for at in range(0, len(paths), _ENTRIES_A_STEP):
            names = {path: folder + renamed.get(path, path) for path in paths[at : at + _ENTRIES_A_STEP]}
            yield from self._entries(document, listing, names)
            yield
        if listing.next_page:
            yield Judged(_next_page(document, listing, folder))

        is_file = _is_stored_page(document, listing)
        # A site's own index.html may link to nothing beneath it. But that cannot be all that was asked for.
        is_leaf = is_file and entry.via and not listing.entries
        understood = listing.entries or listing.bare_folders or listing.next_page or listing.empty
        if not is_leaf and (listing.missed or not understood):
            document.end_as("badListing", listing.missed or "none of its links leads beneath it")
        if self._would_fetch:
            return
        for path in ("", *listing.bare_folders):
            if not path or not scope.left_out(listing.top + path):
                self._copy.make_folder(local_name(folder + path))
        wants_index = (
            is_file and "index.html" not in listing.entries and not scope.lacks_extension("index.html")
        )
        if wants_index and document.outcome == "success":
            yield from self._copy.make_ready(document, local_name(f"{folder}index.html"))

    def _entries(self, document: Document, listing: Listing, names: dict[str, str]) -> Findings:
        """`names` gives, for some of the listing's paths, the path in the copy."""
        page = document.entry
        alike: dict[Links, dict[str, str]] = defaultdict(dict)  # by all but their URLs and names
        for path, name in names.items():
            url, may_be_folder = listing.entries[path], listing.may_be_folder(path)
            hops = page.hops + 1 + path.removesuffix("/").count("/")
            scoped_url = f"{listing.top}{path.removesuffix('/')}/" if may_be_folder else url
            refusal = document.scope.refusal(Links([scoped_url], page.target, hops=hops))
            self._has_left_out |= bool(refusal)
            if not refusal and self._would_fetch and not may_be_folder and self._robots_allow(document, url):
                self._announce(url, local_name(name))
                continue
            # Listings go first, so that the progress bar soon knows the whole.
            outcome = refusal.outcome if refusal else None
            alike[Links((), page.target, page.link_id, hops, priority=int(may_be_folder), refusal=outcome)][
                name
            ] = url
        for links, urls in alike.items():
            # They are known by where they go, so that trees which overlap are each copied whole.
            keys = [quote(unquote(name, "latin-1")) for name in urls]
            yield Judged(links._replace(urls=list(urls.values()), tags=list(urls), keys=keys))

    def _robots_allow(self, document: Document, url: str) -> bool:
        """For a URL on the host of the listing that is being read."""
        robots = self._sites.loaded[host_of(url)].origin(origin_of(url)).robots
        return not robots or document.settings.ignore_robots or robots.allows(url)


def _is_stored_page(document: Document, listing: Listing) -> bool:
    return b"last-modified" in document.reply.headers and not listing.generated


def _shows_a_folder(document: Document, listing: Listing) -> bool:
    """For a URL that has no final slash, and so may as well be a file."""
    if listing.names_itself:
        return True
    if document.entry.via:
        return bool(listing.entries) and not _is_stored_page(document, listing)
    return bool(listing.entries) or "." not in listings.last_segment(document.entry.target)


def _read_listing(document: Document) -> Generator[Any, None, Listing | None]:
    """None if it is in no form that we read."""
    url, reply, pieces = document.entry.target, document.reply, document.pieces()
    start = next(filter(None, pieces), b"")
    pieces = itertools.chain([start], pieces)
    if buckets.is_bucket(start):
        listing = yield from buckets.read_bucket(pieces, url)
    elif html.looks_like_html(start) or (is_listing(document.entry) and reply.media_type in html.HTML_TYPES):
        charset, xhtml = html.charset_of(reply.header(b"content-type")), reply.media_type == html.XHTML_TYPE
        listing = yield from listings.read_html(
            pieces, charset, url, document.settings.max_links, xhtml=xhtml
        )
    else:
        return None
    listing.missed = document.detail or listing.missed
    return listing


def _next_page(document: Document, listing: Listing, folder: str) -> Links:
    page = document.entry
    # It is known by what came before it, so that a server which repeats a page cannot lead us on for ever.
    before = sha256(" ".join(listing.entries or [listing.next_page]).encode()).hexdigest()
    link = Links([listing.next_page], page.target, page.link_id, page.hops, priority=1)
    return link._replace(tags=[folder or "/"], keys=[f"{folder}?{before}"])
