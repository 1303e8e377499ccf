"""A row's content, in each form that can be exported. Nothing is read or parsed until it is asked for."""

# A NamedTuple would otherwise read its annotations at once, and so load what is imported lazily.
from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from larbin_py.content.media import is_html, is_pdf, is_text, media_type_of
from larbin_py.export.rows import Row
from larbin_py.frontier.captures import Capture
lazy from larbin_py.content.extract import Extract
lazy from larbin_py.content.metadata import Metadata, metadata_of
lazy from larbin_py.content.parsed import Parsed
lazy from larbin_py.content.pdf import UnreadablePdf, pdf_text
lazy from larbin_py.export.content import Content
lazy from larbin_py.export.narrowing import Narrowing
lazy from larbin_py.net.reply import Reply
lazy from larbin_py.web.html import decode_text

_SNIFFED_SIZE = 1024
_INCOMPLETE = ("truncated", "renderTimeout", "renderFailed")


class _Read(NamedTuple):
    reply: Reply | None  # None for a plain file
    text: bytes | None = None  # None if it is not text
    parsed: Parsed | None = None  # None if it is not HTML
    is_pdf: bool = False


class Page:
    """Whatever needs the content may raise Unreadable."""

    def __init__(self, row: Row, capture: Capture, limit: int, narrowing: Narrowing | None = None) -> None:
        self._row, self._limit, self._narrowing = row, limit, narrowing
        self.capture, self.url = capture, row.content_url
        self.media_type = media_type_of(capture.content_type)
        self.rendered = bool(capture.rendered_digest)
        self.cut = row.outcome in _INCOMPLETE and row.confirmed  # final once the content is taken
        self.over_limit = False
        self.no_text = ""  # why a PDF gave none

    @cached_property
    def _read(self) -> _Read:
        media_type = self.media_type
        content = self._content(self._limit if is_text(media_type) else _SNIFFED_SIZE)
        body = b"".join(content)
        html, pdf = is_html(media_type, body), is_pdf(media_type, body)
        if pdf or not (html or is_text(media_type, body)):
            return _Read(content.reply, is_pdf=pdf)
        self._note_end(content)
        parsed = Parsed(body, self.capture.content_type, self.url, rendered=self.rendered) if html else None
        return _Read(content.reply, body, parsed)

    def _content(self, limit: int, spool: Path | None = None) -> Content:
        return Content(self.capture, self._row.source.archive.stored(self.capture), limit, spool)

    def _note_end(self, content: Content) -> None:
        row = self._row
        # The outcome no longer tells of the stored content once a later fetch has failed.
        self.cut |= content.cut or (not row.confirmed and row.source.archive.is_truncated(self.capture))
        self.over_limit |= content.over_limit

    @property
    def status(self) -> int:
        return reply.status if (reply := self._read.reply) else self._row.status if self._row.confirmed else 0

    @property
    def parsed(self) -> Parsed | None:
        """None if it is not HTML."""
        return self._read.parsed if is_text(self.media_type) else None

    @property
    def title(self) -> str | None:
        return self.parsed.title() if self.parsed else None

    @cached_property
    def metadata(self) -> Metadata:
        return metadata_of(self.parsed.document() if self.parsed else None, self._read.reply, self.url)

    @cached_property
    def _extract(self) -> Extract:
        assert self.parsed
        extract = self.parsed.extract()
        self.cut |= not self.parsed.whole
        if self._narrowing:
            self._narrowing.apply(extract)
        return extract

    @cached_property
    def text(self) -> str | None:
        if self.parsed:
            return self._extract.text()
        return self._pdf_text() if self._read.is_pdf else self._source()

    def links(self) -> list[str]:
        return self.parsed.links() if self.parsed else []

    def as_form(self, form: str) -> str | None:
        """As text, markdown or html. Other text than HTML stays as it is, and what has no text is None."""
        if form == "html":
            return self._extract.html() if self.parsed and self._narrowing else self._source()
        return self._extract.markdown() if self.parsed and form == "markdown" else self.text

    def _source(self) -> str | None:
        if (body := self._read.text) is None:
            return None
        return self.parsed.source() if self.parsed else decode_text(body, self.capture.content_type)

    def _pdf_text(self) -> str | None:
        body = b"".join(content := self._content(self._limit))
        self._note_end(content)
        try:
            return pdf_text(body)
        except UnreadablePdf as error:
            self.no_text = str(error)
            return None

    @contextlib.contextmanager
    def pieces(self, spool: Path) -> Iterator[Content]:
        """The bytes at flat memory. The limit holds only for what a content coding unpacks to."""
        content = self._content(self._limit and max(self._limit, self.capture.size), spool)
        try:
            yield content
        finally:
            if content.reply:
                content.reply.discard()
        self._note_end(content)
