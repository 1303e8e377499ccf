"""Asks for only what the copy lacks of a file, and receives it where a later try can go on from it."""

from larbin_py.fetcher.messages import Field
from larbin_py.frontier.entry import Entry
from larbin_py.jobs.mirror.local_copy import LocalCopy
from larbin_py.jobs.mirror.partial import PartialBody, Partials
from larbin_py.jobs.mirror.scope import is_left_out, is_listing, may_be_listing
from larbin_py.readers.reader import Document
from larbin_py.web.html import MAX_PARSED_SIZE


class MirrorTransfer:
    def __init__(self, copy: LocalCopy, partials: Partials, *, dry_run: bool) -> None:
        self._copy, self._partials, self._dry_run = copy, partials, dry_run

    def fields(self, entry: Entry) -> list[Field]:
        if is_listing(entry):
            return []
        if not self._copy.shares_body and (resume := self._partials.range_headers(entry.url)):
            return resume
        record = self._copy.record_of(entry)
        return record.conditions() if record else []

    def on_head(self, document: Document) -> None:
        entry, reply = document.entry, document.reply
        if is_listing(entry):
            reply.limit = MAX_PARSED_SIZE
        elif self._dry_run or is_left_out(document):
            reply.limit = MAX_PARSED_SIZE if may_be_listing(document) else 1
        elif not self._copy.shares_body and (body := self._partials.body_for(entry.url, reply)):
            reply.body = body
        elif reply.status == 206:
            reply.limit = 1

    def must_repeat(self, document: Document) -> bool:
        entry, reply, body = document.entry, document.reply, document.reply.body
        if reply.status == 416 or (reply.status == 206 and not isinstance(body, PartialBody)):
            self._partials.forget(entry.url)
            return True
        if not isinstance(body, PartialBody):
            return False
        if body.size > body.resumed_at > 0:  # It is getting somewhere, however often it is cut.
            entry.attempts, entry.failing_since = 0, 0
        return not reply.truncated and body.version.total not in (0, body.size)
