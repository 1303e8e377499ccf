"""The mirror's policy. An entry's tag is its path in the copy, percent-encoded as in a URL."""

import itertools
import logging
import os
from collections.abc import Callable, Generator, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from larbin_py.chores import Work
from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.engine.discover import decoded, record_refusals
from larbin_py.engine.job import Job
from larbin_py.errors import UsageError
from larbin_py.frontier.entry import PAGE, Candidate, Entry
from larbin_py.inputs.arguments import TYPED, typed_url
from larbin_py.inputs.reader import parse_seed
from larbin_py.inputs.seed import Batch, Seed
from larbin_py.jobs.call import Call, split_name
from larbin_py.jobs.mirror.local_copy import LocalCopy, local_name
from larbin_py.jobs.mirror.partial import PartialBody, Partials
from larbin_py.jobs.mirror.stand_ins import stand_in_page
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome
from larbin_py.outputs.digests import digest_in_slices
from larbin_py.outputs.result import Output, Result
from larbin_py.web import buckets, html, listings
from larbin_py.web.listings import Listing
from larbin_py.web.urls import host_of, origin_of

log = logging.getLogger(__name__)
_CONTENT_STATUSES = (200, 203, 206)
_ENTRIES_A_STEP = 500


def roots_of(arguments: list[str]) -> list[Seed]:
    """From URL and NAME=URL arguments."""
    roots = []
    for argument in arguments:
        name, text = split_name(argument)
        url = typed_url(text)
        if name.startswith("/") or ".." in name.split("/"):
            raise UsageError(f"the name {name} would lead out of the mirror's folder")
        if name:
            path = "/".join(part for part in quote(os.fsencode(name)).split("/") if part not in ("", "."))
        else:
            path = url.partition("//")[2].partition("?")[0].removesuffix("/") if len(arguments) > 1 else ""
        roots.append(parse_seed(text)._replace(tag=path))
    if len({root.url for root in roots}) < len(roots) or len({root.tag for root in roots}) < len(roots):
        raise UsageError("a URL or a name is given twice")
    return roots


class MirrorJob(Job):
    name = "mirror"
    follows_every_redirect = repeats = True
    reads_pages = accept_encoding = False

    def __init__(self, call: Call, would_fetch: Callable[[str, Path], None] | None = None) -> None:
        """With `would_fetch`, only listings are fetched and nothing is written."""
        self._roots, self._would_fetch = roots_of(call.arguments), would_fetch
        self._top = Path(call.options["into"]).absolute()
        self._extensions = tuple(f".{extension}" for extension in call.options["extensions"])
        self._has_left_out = False

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        return [*super().typed_hosts(settings), *(host_of(root.url) for root in self._roots)]

    def outputs(self, g: Global) -> list[Output]:
        self._partials = Partials(g.folder.state / "partial", g.folder.spool)
        self._folds_case = (g.folder.path / "STATE").exists()
        self._copy = LocalCopy(self._top, g.folder, g.store.journal, g.store.ledger)
        return [self._copy]

    def start(self, g: Global) -> None:
        g.feeder.push(TYPED, Batch(self._roots))

    def stop(self, g: Global) -> None:
        if g.finished and self._has_left_out and not g.store.counters.changes.total():
            log.warning(
                "no file was taken; check --ext, --include, --exclude and --depth, which left some out"
            )

    def is_folder(self, url: str) -> bool:
        return url.partition("?")[0].endswith("/")

    def refusal(self, url: str) -> Outcome | None:
        if not self._extensions or self.is_folder(url):
            return None
        return None if url.partition("?")[0].lower().endswith(self._extensions) else "excluded"

    def _file_name(self, entry: Entry) -> str:
        leaf = entry.url.partition("?")[0].rpartition("/")[2]
        in_place = entry.via or entry.tag == entry.url.partition("//")[2].partition("?")[0]
        return local_name(entry.tag if in_place else f"{entry.tag}/{leaf}".removeprefix("/"))

    def _is_listing(self, entry: Entry) -> bool:
        return entry.tag.endswith("/") or self.is_folder(entry.target) or self.is_folder(entry.url)

    def _may_be_listing(self, entry: Entry, reply: Reply) -> bool:
        """A URL may name a folder with no final slash, and get no redirect. Then only the body tells."""
        if reply.status not in _CONTENT_STATUSES:
            return False
        if reply.media_type in buckets.XML_TYPES:
            return not entry.via and not entry.target.lower().endswith(".xml")
        return reply.media_type in html.HTML_TYPES and not listings.has_page_extension(entry.target)

    def _is_left_out(self, g: Global, entry: Entry) -> bool:
        """Whether the filters let this file through only because it might have been a folder."""
        return bool(entry.via and (self.refusal(entry.url) or g.rules.scope.left_out(entry.url)))

    def request_headers(self, g: Global, entry: Entry) -> list[tuple[bytes, bytes]]:
        if self._is_listing(entry):
            return []
        if not self._has_other_outputs(g) and (resume := self._partials.range_headers(entry.url)):
            return resume
        record = self._copy.record_of(entry, self._file_name(entry))
        return record.conditions() if record else []

    def _has_other_outputs(self, g: Global) -> bool:
        """Those, such as WARC, need each file as one whole reply."""
        return len(g.store.outputs) > 1

    def on_head(self, g: Global, entry: Entry, reply: Reply) -> None:
        if self._is_listing(entry):
            reply.limit = html.MAX_PARSED_SIZE
        elif self._would_fetch or self._is_left_out(g, entry):
            reply.limit = html.MAX_PARSED_SIZE if self._may_be_listing(entry, reply) else 1
        elif not self._has_other_outputs(g) and (body := self._partials.body_for(entry.url, reply)):
            reply.body = body
        elif reply.status == 206:
            reply.limit = 1

    def retries(self, entry: Entry, reply: Reply) -> bool:
        body = reply.body
        if reply.status == 416 or (reply.status == 206 and not isinstance(body, PartialBody)):
            self._partials.forget(entry.url)
            return True
        if not isinstance(body, PartialBody):
            return False
        if body.size > body.resumed_at > 0:  # it is getting somewhere, however often it is cut
            entry.attempts, entry.failing_since = 0, 0
        return not reply.truncated and body.version.total not in (0, body.size)

    def read_page(self, g: Global, result: Result) -> Work:
        reply = result.reply
        assert reply
        if self._has_other_outputs(g):
            result.digest = yield from digest_in_slices(reply.body.pieces())
        is_whole = result.outcome == "success"
        if reply.status in _CONTENT_STATUSES:
            yield from self._take_content(g, result, reply)
        elif is_whole:
            self._take_no_content(result, reply)
        if is_whole:
            if isinstance(reply.body, PartialBody):
                reply.body.give_up()
            self._partials.forget(result.entry.url)

    def _take_content(self, g: Global, result: Result, reply: Reply) -> Work:
        entry, listing = result.entry, None
        is_listing = self._is_listing(entry)
        if result.outcome == "success" and (is_listing or self._may_be_listing(entry, reply)):
            listing = yield from _read_listing(g, result, reply, is_certain=is_listing)
        if is_listing or (listing and _shows_a_folder(entry, reply, listing)):
            if result.outcome == "success":
                yield from self._take_folder(g, result, reply, listing)
        elif self._is_left_out(g, entry):
            result.outcome, result.detail, result.wanted = "excluded", "", False
            self._has_left_out = True
        elif self._would_fetch:
            result.outcome, result.detail = "success", ""
            self._announce(g, entry.url, self._file_name(entry))
        elif result.outcome == "success":
            yield from self._take_file(g, result, reply, self._file_name(entry))

    def _take_no_content(self, result: Result, reply: Reply) -> None:
        if reply.status == 304 and self._copy.record_of(result.entry, self._file_name(result.entry)):
            result.change, result.wanted = "unchanged", False
        else:
            result.outcome, result.detail = "badResponse", "a reply with this status is not the file"

    def _announce(self, g: Global, url: str, name: str) -> None:
        assert self._would_fetch
        g.store.counters.changes["new"] += 1
        self._would_fetch(url, self._top / name)

    def _take_file(self, g: Global, result: Result, reply: Reply, name: str) -> Work:
        if objection := stand_in_page(result.entry, reply, self._copy.record_of(result.entry, name)):
            result.outcome, result.detail = "badType", objection
        else:
            yield from self._stage(g, result, reply, name)

    def _stage(self, g: Global, result: Result, reply: Reply, name: str) -> Work:
        limit, shared = g.settings.max_decoded_size, self._has_other_outputs(g)
        return self._copy.stage(result, reply, name, limit, leave_body=shared)

    def _take_folder(self, g: Global, result: Result, reply: Reply, listing: Listing | None) -> Work:
        entry = result.entry
        if entry.via and listings.last_segment(entry.target) != listings.last_segment(entry.url):
            result.outcome, result.detail = "outOfScope", "it redirects to another folder"
            return
        if not listing:
            result.outcome, result.detail = "badListing", f"it is {reply.media_type[:100]}"
            return
        folder = f"{entry.tag.removesuffix('/')}/".removeprefix("/")
        renamed = listings.unclash(listing.entries) if self._folds_case else {}
        paths = list(listing.entries)
        for at in range(0, len(paths), _ENTRIES_A_STEP):
            names = {path: folder + renamed.get(path, path) for path in paths[at : at + _ENTRIES_A_STEP]}
            self._offer(g, entry, listing, names)
            yield
        if listing.next_page:
            _offer_next_page(g, entry, listing, folder)

        is_file = _is_stored_page(reply, listing)
        # A site's own index.html may link to nothing beneath it. But that cannot be all that was asked for.
        is_leaf = is_file and entry.via and not listing.entries
        understood = listing.entries or listing.bare_folders or listing.next_page or listing.empty
        if not is_leaf and (listing.missed or not understood):
            result.outcome = "badListing"
            result.detail = listing.missed or "none of its links leads beneath it"
        if self._would_fetch:
            return
        for path in ("", *listing.bare_folders):
            if not path or not g.rules.scope.left_out(listing.top + path):
                self._copy.make_folder(local_name(folder + path))
        wants_index = is_file and "index.html" not in listing.entries and not self.refusal("index.html")
        if wants_index and result.outcome == "success":
            yield from self._stage(g, result, reply, local_name(f"{folder}index.html"))

    def _offer(self, g: Global, page: Entry, listing: Listing, names: dict[str, str]) -> None:
        """`names` gives, for some of the listing's paths, the path in the copy."""
        rows: list[Candidate] = []
        for path, name in names.items():
            url, hops = listing.entries[path], page.hops + 1 + path.removesuffix("/").count("/")
            may_be_folder = listing.may_be_folder(path)
            scoped_url = f"{listing.top}{path.removesuffix('/')}/" if may_be_folder else url
            refusal = g.rules.scope.refusal(scoped_url, page.target, hops, -1, PAGE)
            # Listings go first, so that the progress bar soon knows the whole.
            row = (url, page.link_id, hops, -1, int(may_be_folder), PAGE, name, "", refusal or "")
            if refusal:
                record_refusals(g, [row], page.target)
                self._has_left_out = True
            elif self._would_fetch and not may_be_folder and _robots_allow(g, url):
                self._announce(g, url, local_name(name))
            else:
                rows.append(row)
        if rows:  # known by where they go, so that trees which overlap are each copied whole
            g.store.frontier.offer(rows, [quote(unquote(row[6], "latin-1")) for row in rows])


def _robots_allow(g: Global, url: str) -> bool:
    """For a URL on the host of the listing that is being read."""
    robots = g.store.sites.loaded[host_of(url)].origin(origin_of(url)).robots
    return not robots or g.settings.ignore_robots or robots.allows(url)


def _is_stored_page(reply: Reply, listing: Listing) -> bool:
    return b"last-modified" in reply.headers and not listing.generated


def _shows_a_folder(entry: Entry, reply: Reply, listing: Listing) -> bool:
    """For a URL that has no final slash, and so may as well be a file."""
    if listing.names_itself:
        return True
    if entry.via:
        return bool(listing.entries) and not _is_stored_page(reply, listing)
    return bool(listing.entries) or "." not in listings.last_segment(entry.target)


def _read_listing(
    g: Global, result: Result, reply: Reply, *, is_certain: bool
) -> Generator[Any, None, Listing | None]:
    """None if it is in no form that we read."""
    url, pieces = result.entry.target, decoded(g, result, reply)
    start = next(filter(None, pieces), b"")
    pieces = itertools.chain([start], pieces)
    if buckets.is_bucket(start):
        listing = yield from buckets.read_bucket(pieces, url)
    elif html.looks_like_html(start) or (is_certain and reply.media_type in html.HTML_TYPES):
        charset = html.charset_of(reply.header(b"content-type"))
        xhtml = reply.media_type == html.XHTML_TYPE
        listing = yield from listings.read_html(pieces, charset, url, g.settings.max_links, xhtml=xhtml)
    else:
        return None
    listing.missed = result.detail or listing.missed
    return listing


def _offer_next_page(g: Global, page: Entry, listing: Listing, folder: str) -> None:
    # Known by what came before it, so that a server which repeats a page cannot lead us on for ever.
    before = sha256(" ".join(listing.entries or [listing.next_page]).encode()).hexdigest()
    row = (listing.next_page, page.link_id, page.hops, -1, 1, PAGE, folder or "/", "", "")
    g.store.frontier.offer([row], [f"{folder}?{before}"])
