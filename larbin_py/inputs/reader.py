"""The one reader of URL lists, whatever their source. The bytes tell the format."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from larbin_py.inputs.fields import parse_seed, rejection
from larbin_py.inputs.lines import LineReader, LineState
from larbin_py.inputs.rows import Layout
from larbin_py.inputs.seed import Batch, Rejected
from larbin_py.web.sitemaps import Location, SitemapError, XmlSitemap
from larbin_py.web.textstream import StreamError, TextStream

__all__ = ["Bookmark", "UrlReader", "parse_seed"]

Bookmark = dict[str, Any]  # fit for JSON


class UrlReader:
    """A push reader. Run each iterator to its end before the next call.

    Each step is a bounded slice of work, and may give an empty Batch. Bad input never raises: a fault
    that hides the rest gives one Rejected, and sets `stopped`.
    """

    def __init__(self, bookmark: Bookmark | None = None) -> None:
        self.stopped = False
        self._stream = TextStream()
        self._document: LineReader | XmlSitemap | None = None
        if bookmark:
            state = LineState(**bookmark["lines"])
            state.layout = state.layout and Layout(*state.layout)
            self._stream = TextStream.resumed(bookmark["after_cr"])
            self._document = LineReader(state)

    def feed(self, data: bytes) -> Iterator[Batch]:
        return self._read(data, final=False)

    def close(self) -> Iterator[Batch]:
        return self._read(b"", final=True)

    @property
    def unfinished(self) -> bool:
        """Whether the bytes so far end in the middle of something, so that close() may give more."""
        if self.stopped:
            return False
        return self._stream.unfinished or (self._document is not None and self._document.unfinished)

    def bookmark(self) -> Bookmark | None:
        """What a new reader needs to go on with the next byte. Only plain text has one, between rows."""
        document = self._document
        if (
            self.stopped
            or self.unfinished
            or not (self._stream.is_plain and isinstance(document, LineReader))
        ):
            return None
        return {"lines": asdict(document.state()), "after_cr": self._stream.after_cr}

    def _read(self, data: bytes, final: bool) -> Iterator[Batch]:
        if self.stopped:
            return
        try:
            for text in self._stream.feed(data, final):
                yield from self._read_text(text, final=False) if text else [Batch()]
            if final and self._document:
                yield from self._read_text("", final=True)
        except SitemapError as error:
            self.stopped = True
            yield Batch(rejected=[Rejected(error.line, "", error.cause)])
        except StreamError as error:
            self.stopped = True
            line = self._document.line if self._document else 1
            if isinstance(self._document, LineReader):
                yield from self._document.abandon()
            yield Batch(rejected=[Rejected(line, "", str(error))])
        self.stopped |= final

    def _read_text(self, text: str, final: bool) -> Iterator[Batch]:
        if self._document is None:
            first_line = self._stream.first_line
            if self._stream.is_markup:
                self._document = XmlSitemap(None, first_line)
            else:
                self._document = LineReader(LineState(line=first_line - 1))
        if isinstance(self._document, LineReader):
            return self._document.feed(text, final)
        return map(_batch_of, self._document.feed(text, final))


def _batch_of(locations: list[Location]) -> Batch:
    batch = Batch()
    for text, is_sitemap, line in locations:
        try:
            seed = parse_seed(text)
        except ValueError as error:
            batch.rejected.append(rejection(line, text, error))
        else:
            batch.seeds.append(seed._replace(sitemap=True) if is_sitemap else seed)
    return batch
