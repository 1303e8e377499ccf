"""Whether a page is new, changed, gone or a duplicate: a reader that compares, and an output that records."""

from typing import Any

from larbin_py.chores import Gate
from larbin_py.frontier.captures import Capture, Captures
from larbin_py.frontier.entry import Entry
from larbin_py.outputs.digests import digest_in_slices, digest_of
from larbin_py.outputs.result import Location, Output, Result
from larbin_py.readers.reader import Document, Findings
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder

RECRAWLING = "recrawling"  # the note that is set from a job's first recrawl on


class Changes(Output):
    def __init__(self, captures: Captures, notes: Notes, folder: CrawlFolder) -> None:
        self._captures, self._notes, self._folder = captures, notes, folder
        # With pageNoDuplicate: by digest, the entries whose pages are on their way to being the originals.
        self._claims: dict[str, int] = {}
        self._gates: dict[str, Gate] = {}  # where later pages with the same digest wait for those

    def accepts(self, document: Document) -> bool:
        return True

    def read(self, document: Document) -> Findings:
        reply, body = document.reply, document.reply.body
        document.digest = (
            (yield from digest_in_slices(body.pieces())) if body.file else digest_of(body.whole())
        )
        earlier = self._earlier(document.entry)
        before = _if_readable(earlier)
        if document.outcome != "success":
            if reply.status in (404, 410) and earlier:
                document.change = "gone"
        elif before and (reply.status == 304 or before.digest == document.digest):
            document.change, document.same_as, document.digest = "unchanged", before, before.digest
        elif reply.status == 304:
            document.end_as("err30X", "not modified, though we did not ask")
        else:
            document.change = "changed" if before else ""
            if document.settings.page_no_duplicate and body.size:
                yield from self._find_original(document)
        if (earlier or self._notes.has(RECRAWLING)) and document.has_content and not before:
            document.change = "new"

    def _earlier(self, entry: Entry) -> Capture | None:
        return self._captures.get(entry.id) if entry.recheck else None

    def _find_original(self, document: Document) -> Findings:
        digest = document.digest
        while digest in self._claims:
            yield self._gates.setdefault(digest, Gate())
        if original := self._captures.original_of(digest):
            document.end_as("duplicate", f"same as {original.url}")
            document.same_as = original
        else:
            self._claims[digest] = document.entry.id

    def keep(self, result: Result, staged: Any, location: Location) -> None:
        entry, reply, captures = result.entry, result.reply, self._captures
        if not reply or not result.ends:
            return
        etag, modified = reply.header(b"etag"), reply.header(b"last-modified")
        whole, capture = result.outcome == "success", None
        if result.change == "gone":
            captures.forget(entry.id)
        elif same := result.same_as:
            captures.keep(
                entry.id, same._replace(etag=etag or same.etag, last_modified=modified or same.last_modified)
            )
        elif result.has_content and (whole or not _if_readable(self._earlier(entry))):
            # An older page is better than part of a newer one, and a part must not answer for the whole.
            validators = (etag, modified) if whole else ("", "")
            content_type, size = reply.header(b"content-type"), reply.body.size
            capture = Capture(
                entry.target, result.time, result.digest, *location, content_type, size, *validators
            )
            captures.keep(entry.id, capture)
        if self._claims and self._claims.get(result.digest) == entry.id:
            if capture and whole:
                captures.keep_original(capture)
            del self._claims[result.digest]
            if gate := self._gates.pop(result.digest, None):
                gate.open()


def _if_readable(capture: Capture | None) -> Capture | None:
    return capture if capture and not capture.is_lost else None
