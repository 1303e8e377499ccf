"""Sitemaps in every form: urlset, index, RSS, Atom, OPML or text, told apart by their bytes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.parsers import expat

from ada_url import join_url

from larbin_py.web.textstream import LineSplitter, StreamError, TextStream, Unpacker
from larbin_py.web.urls import MAX_URL_LENGTH, SCHEMES

MAX_SITEMAP_SIZE = 100 * 1024 * 1024  # decoded; the protocol allows 50 MB

# Each of these would let a document grow expat's memory or time without bound.
_MAX_DEPTH = 200
_MAX_NAMES = 5000
_MAX_TOKEN_SIZE = 1024 * 1024

_MAX_JOINED_SIZE = 2048
_XML_SLICE = 16 * 1024
_LINES_A_STEP = 8000
# For each root element: the element that lists one URL, and its children that may hold it, best first.
_KINDS = {
    "urlset": ("url", ("loc",)),
    "sitemapindex": ("sitemap", ("loc",)),
    "rss": ("item", ("link", "guid")),
    "rdf": ("item", ("link",)),
    "feed": ("entry", ("link",)),
    "opml": ("outline", ("xmlurl", "url", "htmlurl")),  # these are attributes, and outlines nest
}
# A bare "&" passes through expat as a noncharacter. Unlike "&amp;", that also works within CDATA.
_AMPERSAND = "\ufdd0"
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});)")
_LONGEST_REFERENCE = len("&#x10FFFF;")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Location(NamedTuple):
    url: str  # as written, unless it is relative and there is a base
    is_sitemap: bool
    line: int


class SitemapError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


class SitemapParser:
    """A push parser. Run each iterator to its end before the next call.

    Each step is a bounded slice of work, and may give an empty list. A fault raises SitemapError after
    the locations before it, and from then on the parser gives nothing.
    """

    def __init__(self, base: str | None) -> None:
        self._base = base
        self._unpacker = Unpacker(MAX_SITEMAP_SIZE)
        self._stream = TextStream(may_guess=False)  # the protocol demands UTF-8
        self._document: XmlSitemap | _TextSitemap | None = None
        self._ended = False

    def feed(self, data: bytes) -> Iterator[list[Location]]:
        return self._read(data, final=False)

    def close(self) -> Iterator[list[Location]]:
        return self._read(b"", final=True)

    def _read(self, data: bytes, final: bool) -> Iterator[list[Location]]:
        if self._ended:
            return
        self._ended = True
        try:
            for piece in self._unpacker.feed(data, final):
                yield from self._read_text(self._stream.decode(piece))
        except StreamError as error:
            yield from self._read_text(self._stream.decode(b"", final=True))
            line = self._document.line if self._document else self._stream.first_line
            raise SitemapError(line, str(error)) from None
        if final:
            yield from self._read_text(self._stream.decode(b"", final=True))
            yield from self._document.feed("", final=True) if self._document else []
        self._ended = final

    def _read_text(self, text: str) -> Iterator[list[Location]]:
        if self._document is None and self._stream.is_markup:
            self._document = XmlSitemap(self._base, self._stream.first_line)
        elif self._document is None and text:
            self._document = _TextSitemap(self._stream.first_line)
        yield from self._document.feed(text) if self._document and text else [[]]


class _TextSitemap:
    def __init__(self, first_line: int) -> None:
        self.line = self._first_line = first_line
        self._splitter = LineSplitter()
        self._has_urls = False

    def feed(self, text: str, final: bool = False) -> Iterator[list[Location]]:
        lines = self._splitter.split(text, final)
        for start in range(0, len(lines) or 1, _LINES_A_STEP):
            step = lines[start : start + _LINES_A_STEP]
            found = [
                Location(url, False, line)
                for line, url in enumerate(map(str.strip, step), self.line)
                if url[:8].lower().startswith(SCHEMES) and len(url) <= MAX_URL_LENGTH
            ]
            self.line += len(step)
            self._has_urls |= bool(found)
            yield found
        if final and not self._has_urls:
            raise SitemapError(self._first_line, "neither XML nor a list of URLs")


class XmlSitemap:
    """The XML forms, from text. Namespaces are ignored, since sites get them wrong."""

    def __init__(self, base: str | None, first_line: int) -> None:
        self.unfinished = True  # until the root element ends
        self._lines_before = first_line - 1
        self._found: list[Location] = []
        self._held = ""
        self._size = 0
        self._bases = [base]  # one more for each open element
        self._entry_name = ""
        self._field_names: tuple[str, ...] = ()
        self._entry_depth = 0  # 0 outside an entry
        self._entry_prefix = ""
        self._fields: dict[str, Location] = {}
        self._field = ""  # the element whose text is being collected
        self._field_depth = 0
        self._field_line = 0
        self._text = ""
        self._names: dict[str, str] = {}
        self._parser = expat.ParserCreate("utf-8", intern=self._names)
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._start_doctype
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        # Newer versions may otherwise sit on the end of a document until it is closed.
        if hasattr(self._parser, "SetReparseDeferralEnabled"):
            self._parser.SetReparseDeferralEnabled(False)

    @property
    def line(self) -> int:
        return self._lines_before + self._parser.CurrentLineNumber

    def feed(self, text: str, final: bool = False) -> Iterator[list[Location]]:
        for start in range(0, len(text) or 1, _XML_SLICE):
            fault = None
            try:
                self._parse(text[start : start + _XML_SLICE], final and start + _XML_SLICE >= len(text))
            except SitemapError as error:
                fault = error
            found, self._found = self._found, []
            yield found
            if fault:
                raise fault

    def _parse(self, text: str, final: bool) -> None:
        text, self._held = self._held + text, ""
        cut = text.rfind("&", -_LONGEST_REFERENCE)
        if cut >= 0 and not final and ">" not in text[cut:]:  # perhaps half a reference
            text, self._held = text[:cut], text[cut:]
        data = _NOT_XML.sub("\ufffd", _BARE_AMPERSAND.sub(_AMPERSAND, text)).encode()
        self._size += len(data)
        try:
            self._parser.Parse(data, final)
        except expat.ExpatError as error:
            cause = "the XML is cut short" if final else f"bad XML: {expat.ErrorString(error.code)}"
            raise SitemapError(self.line, cause) from None
        if self._size - self._parser.CurrentByteIndex > _MAX_TOKEN_SIZE:
            raise SitemapError(self.line, f"a tag or comment is larger than {_MAX_TOKEN_SIZE >> 20} MiB")
        if len(self._names) > _MAX_NAMES:
            raise SitemapError(self.line, f"more than {_MAX_NAMES} different element and attribute names")

    def _start_doctype(self, name: str, system: str | None, public: str | None, has_subset: bool) -> None:
        if name.lower() == "html":
            raise SitemapError(self.line, "an HTML page, not a sitemap")
        if has_subset:
            raise SitemapError(self.line, "entity and other DTD declarations are refused")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        base = self._bases[-1]
        if "xml:base" in attributes:
            base = _absolute(base, attributes["xml:base"])[:MAX_URL_LENGTH]
        self._bases.append(base)
        depth = len(self._bases) - 1
        if depth > _MAX_DEPTH:
            raise SitemapError(self.line, f"elements are nested more than {_MAX_DEPTH} deep")
        prefix, _, name = tag.lower().rpartition(":")
        if depth == 1:
            if name not in _KINDS:
                raise SitemapError(self.line, f"not a sitemap or feed: it starts with <{tag[:40]}>")
            self._entry_name, self._field_names = _KINDS[name]
        elif name == self._entry_name == "outline":
            self._outline({key.lower(): value for key, value in attributes.items()})
        elif not self._entry_depth:
            if name == self._entry_name:
                self._entry_depth, self._entry_prefix = depth, prefix
                self._fields = {}
                self._collect("", depth)  # some sites leave out <loc>
        # The prefix tells <loc> from <image:loc>.
        elif depth == self._entry_depth + 1 and name in self._field_names and prefix == self._entry_prefix:
            if "href" not in attributes:
                self._collect(name, depth)
            elif attributes.get("rel", "alternate") == "alternate":
                self._keep(name, attributes["href"], self.line)

    def _outline(self, attributes: dict[str, str]) -> None:
        self._fields = {}
        for name in self._field_names:
            self._keep(name, attributes.get(name, ""), self.line)
        self._found += list(self._fields.values())[:1]

    def _collect(self, field: str, depth: int) -> None:
        self._field, self._field_depth, self._field_line, self._text = field, depth, self.line, ""

    def _characters(self, text: str) -> None:
        if self._field_depth == len(self._bases) - 1 and len(self._text) <= MAX_URL_LENGTH:
            self._text = (self._text + text).lstrip()[: MAX_URL_LENGTH + 1]

    def _end(self, tag: str) -> None:
        depth = len(self._bases) - 1
        if depth == self._field_depth:
            self._keep(self._field, self._text, self._field_line)
            self._field_depth = 0
        if depth == self._entry_depth:
            self._entry_depth = 0
            for name in (*self._field_names, ""):
                if name in self._fields:
                    self._found.append(self._fields[name])
                    break
        self._bases.pop()
        self.unfinished = depth > 1

    def _keep(self, field: str, text: str, line: int) -> None:
        url = text.strip().replace(_AMPERSAND, "&")
        if not url or field in self._fields:
            return
        if not url[:8].lower().startswith(SCHEMES):
            if field in ("guid", ""):  # these need not be URLs at all
                return
            url = _absolute(self._bases[-1], url)
        self._fields[field] = Location(url, self._entry_name == "sitemap", line)


def _absolute(base: str | None, url: str) -> str:
    # A long base would multiply the work of a slice, and a long host name takes quadratic time.
    if base and len(f"{base}{url}".encode()) <= _MAX_JOINED_SIZE:
        with suppress(ValueError):
            return join_url(base, url)
    return url
