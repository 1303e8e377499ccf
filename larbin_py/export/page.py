"""A row's content, in each form that can be exported. Nothing is read or parsed until it is asked for."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from larbin_py.content.media import is_text, media_type_of
from larbin_py.export.rows import Row
from larbin_py.frontier.captures import Capture

# The HTTP and HTML parsers take longer to import than a small export takes, so only who needs them does.
if TYPE_CHECKING:
    from larbin_py.content.parsed import Parsed
    from larbin_py.export.content import Content

_SNIFFED_SIZE = 1024


class _Read(NamedTuple):
    status: int
    text: bytes | None  # None if it is not text
    parsed: "Parsed | None"  # None if it is not HTML


class Page:
    """Whatever needs the content may raise Unreadable."""

    def __init__(self, row: Row, capture: Capture, limit: int) -> None:
        self._row, self._limit = row, limit
        self.capture, self.url = capture, row.content_url
        self.media_type = media_type_of(capture.content_type)
        self.cut = row.outcome == "truncated" and row.confirmed  # final once the content is taken
        self.over_limit = False

    @cached_property
    def _read(self) -> _Read:
        from larbin_py.content.parsed import Parsed
        from larbin_py.web import html

        row, capture, media_type = self._row, self.capture, self.media_type
        limit = self._limit if is_text(media_type) else _SNIFFED_SIZE
        content = self._content(limit)
        body = b"".join(content)
        status = content.reply.status if content.reply else row.status if row.confirmed else 0
        is_html = media_type in html.HTML_TYPES or (not media_type and html.looks_like_html(body))
        if not is_html and not is_text(media_type, body):
            return _Read(status, None, None)
        self._note_end(content)
        return _Read(status, body, Parsed(body, capture.content_type, self.url) if is_html else None)

    def _content(self, limit: int, spool: Path | None = None) -> "Content":
        from larbin_py.export.content import Content

        return Content(self.capture, self._row.source.archive.stored(self.capture), limit, spool)

    def _note_end(self, content: "Content") -> None:
        row = self._row
        # The outcome no longer tells of the stored content once a later fetch has failed.
        self.cut |= content.cut or (not row.confirmed and row.source.archive.is_truncated(self.capture))
        self.over_limit |= content.over_limit

    @property
    def status(self) -> int:
        return self._read.status

    @property
    def title(self) -> str | None:
        return parsed.title() if (parsed := self._read.parsed) else None

    @cached_property
    def text(self) -> str | None:
        return parsed.text() if (parsed := self._read.parsed) else self._source()

    def links(self) -> list[str]:
        return parsed.links() if is_text(self.media_type) and (parsed := self._read.parsed) else []

    def as_form(self, form: str) -> str | None:
        """As text, markdown or html. Other text than HTML stays as it is, and what is not text is None."""
        if (parsed := self._read.parsed) and form != "html":
            text = self.text if form == "text" else parsed.markdown()
            self.cut |= not parsed.whole
            return text
        return self._source()

    def _source(self) -> str | None:
        from larbin_py.web.html import decode_text

        _, body, parsed = self._read
        if body is None:
            return None
        return parsed.source() if parsed else decode_text(body, self.capture.content_type)

    @contextlib.contextmanager
    def pieces(self, spool: Path) -> Iterator["Content"]:
        """The bytes at flat memory. The limit holds only for what a content coding unpacks to."""
        content = self._content(self._limit and max(self._limit, self.capture.size), spool)
        try:
            yield content
        finally:
            if content.reply:
                content.reply.discard()
        self._note_end(content)
