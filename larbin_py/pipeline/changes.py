"""Whether a page is new, changed, gone or a duplicate: a reader that compares, and an output that records."""

import contextlib
import re
from collections.abc import Generator
from typing import Any

from larbin_py.chores import Gate
from larbin_py.content.media import is_html, is_text
from larbin_py.frontier.captures import RENDERED_TYPE, Capture, Captures
from larbin_py.frontier.entry import Entry
from larbin_py.net.reply import Reply
from larbin_py.outputs.archiving.archiver import Archiver
from larbin_py.outputs.archiving.receipts import ArchiveError
from larbin_py.outputs.digests import digest_in_slices, digest_of
from larbin_py.outputs.result import Location, Output, Result
from larbin_py.readers.reader import Document, Findings
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder
from larbin_py.web.dates import http_date
lazy from larbin_py.content.shells import page_text
lazy from larbin_py.content.volatile import Copy, differ_only_in_noise
lazy from larbin_py.export.archive import Archive, Unreadable
lazy from larbin_py.export.content import Content

RECRAWLING = "recrawling"  # the note that is set from a job's first recrawl on
_GONE_STATUSES = (301, 308, 404, 410)  # A redirect counts only if the page is not fetched by way of it.
_MAX_COMPARED = 2_000_000  # Any difference in a larger page is a change.
_TARGET = re.compile(rb'<(?:title>|(?:a|img)(?=\s)[^<>]{0,500}?\s(?:href|src)=")([^"<]*+)')


class Changes(Output):
    def __init__(self, captures: Captures, notes: Notes, folder: CrawlFolder, archiver: Archiver) -> None:
        self._archiver = archiver
        self._captures, self._notes, self._folder = captures, notes, folder
        self._follows_other_jobs = bool(notes.get("earlier_ids"))
        # With pageNoDuplicate: by content key, the entries whose pages are about to be the originals.
        self._claims: dict[str, int] = {}
        self._gates: dict[str, Gate] = {}  # where later pages with the same key wait for those

    def accepts(self, document: Document) -> bool:
        return True

    def read(self, document: Document) -> Findings:
        reply, body = document.reply, document.reply.body
        document.digest = (
            (yield from digest_in_slices(body.pieces())) if body.file else digest_of(body.whole())
        )
        earlier = self._earlier(document.entry)
        before, recheck = _if_readable(earlier), document.entry.recheck
        if document.outcome != "success":
            if reply.status in _GONE_STATUSES and earlier:
                document.change = "gone"
        elif before and recheck and (reply.status == 304 or _is_the_same(before, document)):
            document.change, document.same_as, document.digest = "unchanged", before, before.digest
        elif reply.status == 304:
            document.end_as("err30X", "not modified, though we did not ask")
        else:
            if before:  # The new copy is stored either way, so a wrong verdict loses nothing.
                document.change = (
                    "unchanged" if (yield from self._says_the_same(before, document)) else "changed"
                )
            if document.settings.page_no_duplicate and body.size:
                yield from self._find_original(document)
        if (earlier or self._notes.has(RECRAWLING)) and document.has_content and not before:
            document.change = "new"

    def _earlier(self, entry: Entry) -> Capture | None:
        return self._captures.get(entry.id) if entry.again or self._follows_other_jobs else None

    def _says_the_same(self, before: Capture, document: Document) -> Generator[Gate | None, None, bool]:
        reply, rendered = document.reply, document.rendered
        if _is_the_same(before, document):
            return True
        content_type = RENDERED_TYPE if rendered else reply.header(b"content-type")
        if before.content_type != content_type or before.size > _MAX_COMPARED:
            return False
        body = rendered.html if rendered else document.start(_MAX_COMPARED + 1)
        if len(body) > _MAX_COMPARED or document.over_limit or not is_text(reply.media_type, body):
            return False
        try:
            with contextlib.closing(Archive(self._folder)) as archive:
                yield from archive.recall(before, self._archiver)
                content = Content(before, archive.stored(before), _MAX_COMPARED)
                old = Copy(b"".join(content), _clock(content.reply, before.time))
        except Unreadable, ArchiveError:
            return False
        new, html = Copy(body, _clock(reply, document.time)), is_html(reply.media_type, body)
        if rendered:
            old, new, html = old._replace(body=_shown(old.body)), new._replace(body=_shown(body)), False
        return not content.cut and (yield from differ_only_in_noise(old, new, html=html))

    def _find_original(self, document: Document) -> Findings:
        key = _content_key(document)
        while key in self._claims:
            yield self._gates.setdefault(key, Gate())
        if original := self._captures.original_of(key):
            document.end_as("duplicate", f"same as {original.url}")
            document.same_as = original
        else:
            self._claims[key] = document.entry.id

    def keep(self, result: Result, staged: Any, location: Location) -> None:
        entry, reply, captures = result.entry, result.reply, self._captures
        if not reply or not result.ends:
            return
        etag, modified = reply.header(b"etag"), reply.header(b"last-modified")
        whole, capture = result.outcome == "success", None
        earlier = self._earlier(entry)
        if result.change == "gone":
            captures.note_change(entry.id, result.time, earlier)
            captures.forget(entry.id)
        elif same := result.same_as:
            self._note_time(result, earlier)
            captures.keep(
                entry.id, same._replace(etag=etag or same.etag, last_modified=modified or same.last_modified)
            )
        elif result.has_content and (result.outcome != "truncated" or not _if_readable(earlier)):
            self._note_time(result, earlier)
            # An older page is better than part of a newer one, and a part must not answer for the whole.
            validators = (etag, modified) if whole else ("", "")
            content_type, size = reply.header(b"content-type"), reply.body.size
            # With no digest, the next recrawl gives the page to `follow` again.
            digest = "" if result.outcome == "callbackError" else result.digest
            capture = Capture(entry.target, result.time, digest, *location, content_type, size, *validators)
            if page := result.rendered:
                capture = capture._replace(
                    content_type=RENDERED_TYPE, size=len(page.html), rendered_digest=page.digest
                )
            captures.keep(entry.id, capture)
        if self._claims and self._claims.get(key := _content_key(result)) == entry.id:
            if capture and whole:
                captures.keep_original(capture)
            del self._claims[key]
            if gate := self._gates.pop(key, None):
                gate.open()

    def _note_time(self, result: Result, earlier: Capture | None) -> None:
        """For `export --since`. A page's first capture tells its time by itself, unless it is another's."""
        if earlier and result.change == "unchanged":
            self._captures.note_no_change(result.entry.id, earlier)
        elif result.same_as or result.entry.again or self._follows_other_jobs:
            self._captures.note_change(result.entry.id, result.time, earlier)


def _is_the_same(before: Capture, document: Document) -> bool:
    """A shell that was not rendered this time does not take the place of what it rendered to before."""
    rendered = document.rendered
    return before.digest == document.digest and (not rendered or rendered.digest == before.rendered_digest)


def _shown(markup: bytes) -> bytes:
    """Scripts make up ids and classes, and leave traces of earlier pages, so only text and links count."""
    return b"\n".join([page_text(markup, _MAX_COMPARED), *_TARGET.findall(markup)])


def _content_key(page: Document | Result) -> str:
    """As that of its capture."""
    return page.digest + page.rendered.digest if page.rendered else page.digest


def _clock(reply: Reply | None, received: float) -> float:
    return (reply and http_date(reply.header(b"date"))) or received


def _if_readable(capture: Capture | None) -> Capture | None:
    return capture if capture and not capture.is_lost else None
