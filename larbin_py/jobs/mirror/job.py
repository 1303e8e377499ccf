"""The mirror's policy. An entry's tag is its path in the copy, percent-encoded as in a URL."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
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
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome
from larbin_py.outputs.result import Output, Result
from larbin_py.state.placing import make_folders
from larbin_py.web import html, listings
from larbin_py.web.urls import host_of, origin_of, resolve

_PAGE_NAME = re.compile(r"(/[^./]*|\.(x?html?|php|aspx?|jsp))$", re.IGNORECASE)
_LINKS_A_STEP = 500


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

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        return [*super().typed_hosts(settings), *(host_of(root.url) for root in self._roots)]

    def outputs(self, g: Global) -> list[Output]:
        self._partials = Partials(g.folder.state / "partial", g.folder.spool)
        self._folds_case = (g.folder.path / "STATE").exists()
        self._copy = LocalCopy(self._top, g.folder, g.store.journal, g.store.ledger)
        return [self._copy]

    def start(self, g: Global) -> None:
        g.feeder.push(TYPED, Batch(self._roots))

    def is_folder(self, url: str) -> bool:
        return url.endswith("/")

    def refusal(self, url: str) -> Outcome | None:
        wanted = not self._extensions or self.is_folder(url) or url.lower().endswith(self._extensions)
        return None if wanted else "excluded"

    def _file_name(self, entry: Entry) -> str:
        leaf = entry.url.partition("?")[0].rpartition("/")[2]
        in_place = entry.via or entry.tag == entry.url.partition("//")[2].partition("?")[0]
        return local_name(entry.tag if in_place else f"{entry.tag}/{leaf}".removeprefix("/"))

    def _is_listing(self, entry: Entry, reply: Reply | None = None) -> bool:
        address = entry.target.partition("?")[0]
        if address.endswith("/") or entry.url.partition("?")[0].endswith("/"):
            return True
        # A start URL may name its folder with no final slash, and get no redirect.
        is_page = reply is not None and reply.media_type in html.HTML_TYPES
        return not entry.via and is_page and "." not in address.rpartition("/")[2]

    def request_headers(self, g: Global, entry: Entry) -> list[tuple[bytes, bytes]]:
        if self._is_listing(entry):
            return []
        if resume := self._partials.range_headers(entry.url):
            return resume
        record = self._copy.record_of(entry, self._file_name(entry))
        return record.conditions() if record else []

    def on_head(self, g: Global, entry: Entry, reply: Reply) -> None:
        if self._is_listing(entry, reply):
            reply.limit = html.MAX_PARSED_SIZE
        elif self._would_fetch:
            reply.limit = 1
        elif body := self._partials.body_for(entry.url, reply):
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
        entry, reply = result.entry, result.reply
        assert reply
        if self._would_fetch and reply.status < 300 and not self._is_listing(entry, reply):
            result.outcome = "success"
            self._would_fetch(entry.url, self._top / self._file_name(entry))
        elif result.outcome != "success":
            return
        elif self._is_listing(entry, reply):
            yield from self._read_listing(g, result, reply)
        elif reply.status == 304:
            result.change = "unchanged"
        elif entry.chain and reply.media_type in html.HTML_TYPES and not _PAGE_NAME.search(entry.url):
            result.outcome, result.detail = (
                "badType",
                "it redirects to a web page, such as a login or an error",
            )
        else:
            yield from self._copy.stage(result, reply, self._file_name(entry), g.settings.max_decoded_size)
            self._partials.forget(entry.url)

    def _read_listing(self, g: Global, result: Result, reply: Reply) -> Work:
        entry = result.entry
        if entry.via and _last_segment(entry.target) != _last_segment(entry.url):
            result.outcome, result.detail = "outOfScope", "it redirects to another folder"
            return
        charset = html.charset_of(reply.header(b"content-type"))
        document, encoding, whole = yield from html.parse(decoded(g, result, reply), charset)
        links = html.Links(document, entry.target)
        del document
        if not whole or result.detail or len(links.pages) > g.settings.max_links:
            result.outcome, result.detail = "truncated", "the listing is too large to be read whole"
        found: dict[str, str] = {}
        for at in range(0, min(len(links.pages), g.settings.max_links), _LINKS_A_STEP):
            found |= listings.entries_beneath(
                entry.target, resolve(links.base, links.pages[at : at + _LINKS_A_STEP], encoding)
            )
            yield
        folder = f"{entry.tag.removesuffix('/')}/".removeprefix("/")
        renamed = listings.unclash(found) if self._folds_case else {}
        children = [(folder + renamed.get(path, path), url) for path, url in found.items()]
        for at in range(0, len(children), _LINKS_A_STEP):
            self._offer(g, entry, children[at : at + _LINKS_A_STEP])
            yield
        if self._would_fetch:
            return
        make_folders(self._top, local_name(folder), set())
        is_file = b"last-modified" in reply.headers and not listings.is_generated(_title(reply), links.pages)
        if (
            is_file
            and result.outcome == "success"
            and "index.html" not in found
            and not self.refusal("index.html")
        ):
            yield from self._copy.stage(
                result, reply, local_name(f"{folder}index.html"), g.settings.max_decoded_size
            )

    def _offer(self, g: Global, listing: Entry, children: list[tuple[str, str]]) -> None:
        hops, rows = listing.hops + 1, list[Candidate]()
        for path, url in children:
            refusal = g.rules.scope.refusal(url, listing.target, hops, -1, PAGE)
            # Listings go first, so that the progress bar soon knows the whole.
            row = (url, listing.link_id, hops, -1, int(self.is_folder(url)), PAGE, path, "", refusal or "")
            if refusal:
                record_refusals(g, [row], listing.target)
            elif self._would_fetch and not self.is_folder(url):
                robots = g.store.sites.loaded[host_of(listing.target)].origin(origin_of(url)).robots
                if not robots or g.settings.ignore_robots or robots.allows(url):
                    self._would_fetch(url, self._top / local_name(path))
            else:
                rows.append(row)
        if rows:  # known by where they go, so that trees which overlap are each copied whole
            g.store.frontier.offer(rows, [quote(unquote(row[6], "latin-1")) for row in rows])


def _title(reply: Reply) -> str:
    start = b"".join(islice(reply.decoded(), 2))[:16384]
    return html.Parsed(start, reply.header(b"content-type"), "").title() or ""


def _last_segment(url: str) -> str:
    return unquote(url.partition("?")[0].removesuffix("/").rpartition("/")[2])
