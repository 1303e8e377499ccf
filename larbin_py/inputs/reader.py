"""The one reader of lists, whatever their source. The bytes tell the format."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from larbin_py.inputs.documents import BINARY_KINDS, MAGIC_SIZE, Document
from larbin_py.inputs.fields import parse_seed, rejection
from larbin_py.inputs.lines import LineReader, LineState
from larbin_py.inputs.rows import Layout, json_record
from larbin_py.inputs.seed import Batch, Rejected
from larbin_py.inputs.wanted import URLS, Wanted
from larbin_py.web.sitemaps import Location, SitemapError, XmlSitemap
from larbin_py.web.textstream import MAX_LINE_LENGTH, StreamError, TextStream, Unpacker

__all__ = ["Bookmark", "UrlReader", "parse_seed"]

Bookmark = dict[str, Any]  # fit for JSON

_MAX_ZIP_DEPTH = 2  # a workbook in a ZIP
_BOOKMARKS = "<!doctype netscape-bookmark"
_ABOVE_JSON = re.compile(r"\A(?:(?:```\w*+|// .*+)?\n)*+")
# Not "[2001:db8::1]", nor "[a title](url)".
_JSON_ARRAY = re.compile(r'\[\s*+(?:["{\[\]]|[0-9]++\s*+(?:,|\](?![(\s]*\S)|\Z)|\Z)')


class UrlReader:
    """A push reader. Run each iterator to its end before the next call.

    Each step is a bounded slice of work, and may give an empty Batch. Bad input never raises: a fault
    that hides the rest gives one Rejected, and sets `stopped`.
    """

    def __init__(self, bookmark: Bookmark | None = None, wanted: Wanted = URLS, *, depth: int = 0) -> None:
        self.stopped = False
        self._wanted, self._depth = wanted, depth
        self._unpacker: Unpacker | None = Unpacker()
        self._magic: bytes | None = b""  # the first bytes, until there are enough to tell text
        self._stream = TextStream()
        self._opening = ""  # the first text, until there is enough to tell its format
        self._format: LineReader | XmlSitemap | Document | None = None
        self._is_binary = False
        if bookmark:
            state = LineState(**bookmark["lines"])
            state.layout = state.layout and Layout(*state.layout)
            self._unpacker = self._magic = None
            self._stream = TextStream.resumed(bookmark["after_cr"], bookmark["encoding"])
            self._format = LineReader(state, wanted)

    def feed(self, data: bytes) -> Iterator[Batch]:
        return self._read(data)

    def flush(self) -> Iterator[Batch]:
        """No more has come for now, so the whole lines that are held back for a sample will have to do."""
        return self._read(b"", flush=True)

    def close(self) -> Iterator[Batch]:
        return self._read(b"", final=True)

    def read_all(self, pieces: Iterable[bytes]) -> Iterator[Batch]:
        for piece in pieces:
            yield from self.feed(piece)
            if self.stopped:
                return
        yield from self.close()

    @property
    def unfinished(self) -> bool:
        """Whether the bytes so far end in the middle of something, so that close() may give more."""
        if self.stopped:
            return False
        if isinstance(self._format, Document) or self._magic or self._opening or self._stream.unfinished:
            return True
        return any(part is not None and part.unfinished for part in (self._unpacker, self._format))

    @property
    def within_line(self) -> bool:
        """Whether a last line without a line end is missing from the sample that flush() would go by."""
        return isinstance(self._format, LineReader) and self._format.within_line

    def bookmark(self) -> Bookmark | None:
        """What a new reader needs to go on with the next byte. Only plain text has one, between rows."""
        lines, stream = self._format, self._stream
        if self.stopped or self.unfinished or not isinstance(lines, LineReader) or not stream.is_resumable:
            return None
        if self._unpacker and self._unpacker.is_gzip:
            return None
        return {"lines": asdict(lines.state()), "after_cr": stream.after_cr, "encoding": stream.encoding}

    def _read(self, data: bytes, *, final: bool = False, flush: bool = False) -> Iterator[Batch]:
        if self.stopped:
            return
        try:
            try:
                for piece in self._unpacker.feed(data, final) if self._unpacker else [data]:
                    yield from self._read_bytes(piece)
            except _Unreadable:
                raise
            except StreamError:  # the gzip data is at fault, and its whole lines so far are good
                yield from self._salvage()
                raise
            if final or flush:
                yield from self._read_bytes(b"", final, flush)
        except SitemapError as error:
            self.stopped = True
            yield Batch(rejected=[Rejected(error.line, "", error.cause)])
        except StreamError as error:
            self.stopped = True
            line = self._format.line if isinstance(self._format, LineReader | XmlSitemap) else 1
            yield Batch(rejected=[Rejected(line, "", str(error))])
        self.stopped |= final

    def _salvage(self) -> Iterator[Batch]:
        with suppress(StreamError):
            yield from self._read_bytes(b"", flush=True)
        if isinstance(self._format, LineReader):
            yield from self._format.abandon()

    def _read_bytes(self, data: bytes, final: bool = False, flush: bool = False) -> Iterator[Batch]:
        if self._magic is not None:
            data = self._magic = self._magic + data
            if not final and any(magic.startswith(data) and magic != data for magic in BINARY_KINDS):
                yield Batch()
                return
            self._magic = None
            if kind := BINARY_KINDS.get(data[:MAGIC_SIZE]):
                self._format, self._is_binary = Document(kind, self._wanted), True
        try:
            if self._is_binary:
                yield from self._read_document(data, final)
            else:
                yield from self._decode(data, final, flush)
        except StreamError as error:
            raise _Unreadable(error) from None

    def _decode(self, data: bytes, final: bool, flush: bool) -> Iterator[Batch]:
        before = self._stream.encoding
        text = self._stream.decode(data, final=final, flush=flush)
        encoding = self._stream.encoding
        is_guess = encoding != before and not encoding.startswith("utf") and not self._stream.is_markup
        yield Batch(
            notes=[f"read as {encoding}; if letters come out wrong, save it as UTF-8"] if is_guess else []
        )
        if self._format is None:
            text = self._opening = self._opening + text
            if not text or not (final or self._has_enough(text)):
                return
            self._format, self._opening = self._format_of(text), ""
        if isinstance(self._format, LineReader):
            yield from self._format.feed(text, final, flush)
        elif isinstance(self._format, XmlSitemap):
            yield from map(self._batch_of, self._format.feed(text, final))
        else:
            yield from self._read_document(text.encode(errors="replace"), final)

    def _has_enough(self, opening: str) -> bool:
        if self._stream.is_markup:
            return not _BOOKMARKS.startswith(opening.lower())
        return "\n" in _ABOVE_JSON.sub("", opening) or len(opening) > MAX_LINE_LENGTH

    def _format_of(self, opening: str) -> LineReader | XmlSitemap | Document:
        first_line = self._stream.first_line
        if opening[: len(_BOOKMARKS)].lower() == _BOOKMARKS:
            kind = "bookmarks"
        elif self._stream.is_markup:
            return XmlSitemap(None, first_line)
        elif _is_json_document(_ABOVE_JSON.sub("", opening).partition("\n")[0].rstrip(), self._wanted):
            kind = "JSON"
        else:
            return LineReader(LineState(line=first_line - 1), self._wanted)
        document = Document(kind, self._wanted)
        document.add(b"\n" * (first_line - 1))
        return document

    def _read_document(self, data: bytes, final: bool) -> Iterator[Batch]:
        assert isinstance(self._format, Document)
        self._format.add(data)
        yield from self._format.read(self._read_member) if final else [Batch()]

    def _read_member(self, pieces: Iterable[bytes]) -> Iterator[Batch]:
        if self._depth == _MAX_ZIP_DEPTH:
            raise StreamError("a ZIP within a ZIP: unpack it")
        return UrlReader(wanted=self._wanted, depth=self._depth + 1).read_all(pieces)

    def _batch_of(self, locations: list[Location]) -> Batch:
        batch = Batch()
        for text, is_sitemap, line in locations:
            try:
                seed = self._wanted.parse(text)
            except ValueError as error:
                batch.rejected.append(rejection(line, text, error))
            else:
                batch.seeds.append(seed._replace(sitemap=True) if is_sitemap else seed)
        return batch


class _Unreadable(StreamError):
    """The fault is in what the bytes say, and not in how they were packed."""


def _is_json_document(first_line: str, wanted: Wanted) -> bool:
    """Whether it opens an array or an object that holds the whole list, as opposed to JSON Lines."""
    if not first_line.startswith("{"):
        return bool(_JSON_ARRAY.match(first_line))
    if first_line.endswith(("{", "[", ",")) or len(first_line) > MAX_LINE_LENGTH:
        return True
    try:
        record = json_record(first_line)
    except ValueError:
        return False
    keys = [key for key, value in record.items() if isinstance(value, str | int) and wanted.grade(str(value))]
    if any(wanted.rank(key) is not None for key in keys):
        return False
    if keys:  # perhaps the answer of an API, with a link to its next page beside the list
        return any(isinstance(value, list) and "://" in str(value) for value in record.values())
    return "[" in first_line
