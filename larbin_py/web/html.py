"""HTML and CSS as a browser reads them. The only module that knows the parser."""

import itertools
import re
import time
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from typing import Any, cast

import turbohtml
import turbohtml.detect  # registers the whatwg-* codecs
from turbohtml import Document

from larbin_py.chores import NEXT_STAGE
from larbin_py.web.urls import resolve

XHTML_TYPE = "application/xhtml+xml"
HTML_TYPES = ("text/html", XHTML_TYPE)
# Only the start of a larger or slower document is parsed, to bound memory and time.
MAX_PARSED_SIZE, MAX_TAGS, MAX_SECONDS = 24_000_000, 600_000, 3.0
# The parser keeps a record of each fault in the markup, and any of these bytes can be one.
MAX_MARKS = 4_000_000
_MARKS = bytes({*range(32), *b"\"'<=&/\x7f\x81\x8d\x8f\x90\x9d\xc2\xef"} - {*b"\t\r\n"})
# Markup can be made to cost time that grows with the square of its tags. Up to here it cannot be much.
_SAFE_SIZE, _SAFE_TAGS, _READ_AHEAD = 40_000, 5000, 1_000_000
_QUICK_SLICE, _SLOW_SLICE, _SLICE_SECONDS = 32768, 4096, 0.01
_TOP_SIZES = (512, 4096, 32768)  # most pages declare their encoding within the first of these
_COUNTED_FROM = 1_000_000  # counting takes time, and the first megabyte cannot take much memory

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_XML_CHARSET = re.compile(rb"<\?xml\s[^>]{0,100}?encoding\s*=\s*[\"'](?!utf-?16)([\w.:-]+)", re.IGNORECASE)
# To find an encoding, each "<" becomes a form feed, and is put back for a <meta> and what can hide one.
_WITHOUT_TAGS = bytes.maketrans(b"<\f", b"\f ")
_TELLING_TAG = re.compile(rb"\f(?=!--|/?(?i:meta|script|style|title|textarea)[ \t\r\n/>])")
_NOT_ASCII = bytes(range(128, 256))
# HTML would read the end tag of a <br> as a second one.
_SELF_CLOSED = re.compile(rb"""<(?!br\b)([A-Za-z][\w:.-]*+)((?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')*+)/>""")
# The incremental parser cannot be told to leave a shadow root's content in the document.
_SHADOW_ROOT = re.compile(rb"(<(?i:template)(?:\s[^<>]*?)??\s)(?=(?i:shadowrootmode))")
_REFRESH = re.compile(
    r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:\"([^\"]*)|'([^']*)|(.+))", re.IGNORECASE | re.DOTALL
)
# All that a page's links depend on, unless images or requisites are wanted.
ANCHOR_HREFS = "//a/@href"
LINKING_TAGS = ("base", "meta", "link", "area", "iframe", "frame")
_ANCHORS = turbohtml.XPath(ANCHOR_HREFS)
_REQUISITE_RELATIONS = {
    "stylesheet",
    "icon",
    "apple-touch-icon",
    "preload",
    "modulepreload",
    "manifest",
    "mask-icon",
}
_NOT_PAGES = _REQUISITE_RELATIONS | {
    "preconnect",
    "dns-prefetch",
    "prefetch",
    "pingback",
    "webmention",
    "edituri",
}
# Most <link> and <meta> tags are of no use to `Links`. Those that might be match these selectors.
NARROWED_TAGS = {
    "link": f"link:not({', '.join(f'[rel={relation}]' for relation in sorted(_NOT_PAGES))})",
    "meta": "meta[http-equiv], meta[name][content*=no i]",
}
_NOT_WEB_LINKS = (
    'a[href]:not([href^="http:" i], [href^="https:" i], [href^="mailto:" i], [href^="ftp:" i]), '
    'img[src]:not([src^="http:" i], [src^="https:" i])'
)
_REQUISITE_ATTRIBUTES = {None, "src", "srcset", "imagesrcset", "poster", "data", "background", "style"}


@lru_cache(maxsize=64)
def charset_of(content_type: str) -> str | None:
    found = _CHARSET.search(content_type) if "=" in content_type else None
    return found[1] if found else None


def looks_like_html(start: bytes) -> bool:
    """For a body with no content type."""
    return start[:512].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n\f").startswith(b"<")


def parse_whole(markup: bytes, charset: str | None) -> Document:
    try:
        return turbohtml.parse(
            markup, encoding=charset, positions=False, allow_declarative_shadow_roots=False
        )
    except LookupError:  # browsers ignore a label that they do not know
        return parse_whole(markup, None)


def parse(
    pieces: Iterator[bytes], charset: str | None, *, xhtml: bool = False
) -> Generator[Any, None, tuple[Document, str, bool]]:
    """Returns the document, its encoding, and whether all of it was read. Yields between slices."""
    if xhtml:  # In HTML, <script/> would stay open. An XML parser would give up at the first &nbsp;.
        pieces = _rewrite_tags(pieces, _SELF_CLOSED, rb"<\1\2></\1>")
    start = read_ahead(pieces, _READ_AHEAD)
    if xhtml:
        charset = charset or _xml_charset(start)
    if len(start) <= _SAFE_SIZE or (len(start) <= _READ_AHEAD and start.count(b"<") <= _SAFE_TAGS):
        yield NEXT_STAGE
        document = parse_whole(start, charset)
        return document, (document.encoding or "utf-8").lower(), True
    yield
    encoding = encoding_of(start, charset)
    parser = turbohtml.IncrementalParser(encoding=encoding, positions=False)
    size = tags = marks = 0
    step, spent, resumed = _QUICK_SLICE, 0.0, time.perf_counter()
    for piece in _rewrite_tags(itertools.chain((start,), pieces), _SHADOW_ROOT, rb"\1data-"):
        at = 0
        while at < (len(piece) or 1):
            began, part = time.perf_counter(), piece[at : at + step]
            parser.feed(part)
            at, size, now = at + step, size + len(part), time.perf_counter()
            if size > _COUNTED_FROM:
                tags += part.count(b"<")
                marks += len(part) - len(part.translate(None, _MARKS))
            if now - began > _SLICE_SECONDS / 2:  # from here on, each byte may cost far more
                step = _SLOW_SLICE
            if now - resumed > _SLICE_SECONDS:
                spent += now - resumed
                yield
                resumed = time.perf_counter()
            if size > MAX_PARSED_SIZE or tags > MAX_TAGS or marks > MAX_MARKS or spent > MAX_SECONDS:
                return parser.close(), encoding, False
    return parser.close(), encoding, True


def read_ahead(pieces: Iterator[bytes], size: int) -> bytes:
    """The first pieces as one: more than `size` bytes, or else all that there is."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (size := size - len(piece)) < 0:
            break
    return b"".join(taken)


def _rewrite_tags(pieces: Iterable[bytes], tag: re.Pattern[bytes], replacement: bytes) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        markup, mark, last_tag = (held + piece).rpartition(b"<")
        held = mark + last_tag  # it may go on in the next piece
        if len(held) > _SAFE_SIZE:
            markup, held = markup + held, b""
        yield tag.sub(replacement, markup)
    yield tag.sub(replacement, held)


def _xml_charset(start: bytes) -> str | None:
    found = _XML_CHARSET.match(start)
    return found[1].decode() if found else None


def encoding_of(markup: bytes, charset: str | None) -> str:
    """The encoding that the parser picks. It is shown no tags that nest, so it takes little time."""
    for size in (*_TOP_SIZES, _READ_AHEAD):
        start = markup[:size]
        if len(start) > _SAFE_SIZE:
            # A large body may be cut within a character, or be ASCII so far. Neither must rule out UTF-8.
            start = start.rstrip(_NOT_ASCII) + "é".encode()
        start = _TELLING_TAG.sub(b"<", start.translate(_WITHOUT_TAGS), count=50_000)
        document = parse_whole(start, charset)
        if document.encoding_confidence == "certain" or size >= len(markup):
            break
    return (document.encoding or "utf-8").lower()


class Links:
    """What a page refers to, unresolved."""

    __slots__ = ("base", "directives", "pages", "requisites")

    def __init__(
        self, document: Document, url: str, *, images: bool = False, requisites: bool = False
    ) -> None:
        self.base = url
        self.pages = cast("list[str]", _ANCHORS(document))
        self.requisites: list[str] = []
        self.directives: list[tuple[str, str]] = []  # of each <meta> that may address robots: name, content
        based = False
        for element in itertools.islice(document.iter_elements(LINKING_TAGS), 20_000):
            tag = element.tag
            if tag == "meta":
                self._read_meta(element)
            elif (href := element.attr("src" if tag.endswith("frame") else "href")) is None:
                continue
            elif tag == "link":
                relations = set((element.attr("rel") or "").lower().split())
                if relations.isdisjoint(_NOT_PAGES):
                    self.pages.append(href)
                elif requisites and relations & _REQUISITE_RELATIONS:
                    self.requisites.append(href)
            elif tag != "base":
                self.pages.append(href)
            elif not based and not element.closest("template"):
                based, self.base = True, next(iter(resolve(url, [href])), url)
        if images or requisites:
            (self.requisites if requisites else self.pages).extend(
                link.url
                for link in document.links()
                if link.attribute in _REQUISITE_ATTRIBUTES
                and (requisites or link.element.tag in ("img", "source"))
            )

    def _read_meta(self, element: turbohtml.Element) -> None:
        if content := element.attr("content"):
            if "no" in content.lower() and (name := element.attr("name")):
                self.directives.append((name.strip().lower(), content))
            elif (element.attr("http-equiv") or "").strip().lower() == "refresh":
                self.pages += refresh_target(content)


def refresh_target(value: str) -> list[str]:
    """The href in a Refresh header or its <meta> twin, if there is one."""
    found = _REFRESH.match(value)
    return [found[1] or found[2] or found[3] or ""] if found else []


def style_links(css: bytes) -> list[str]:
    """The hrefs in a style sheet's url() and @import."""
    return [link.url for link in parse_whole(b"<style>" + css.replace(b"</", b"<\\/"), None).links()]


def decode_text(body: bytes, content_type: str) -> str:
    """Any text, in the encoding that a browser would pick for it."""
    return decode_as(body, _text_encoding(body, content_type))


def _text_encoding(body: bytes, content_type: str) -> str:
    media_type, charset = _media_type(content_type), charset_of(content_type)
    if media_type.endswith("json"):
        charset = charset or "utf-8"  # RFC 8259, 8.1
    elif media_type.endswith("xml"):
        charset = charset or _xml_charset(body)
    if media_type and media_type not in HTML_TYPES:
        body = body[:_READ_AHEAD].replace(b"<", b" ")  # a <meta> in other text declares nothing
    return encoding_of(body, charset)


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def decode_as(body: bytes, encoding: str) -> str:
    """In an encoding that the parser has named."""
    return body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")


class Parsed:
    """A page for export: parsed when first needed, in one go, but within the same bounds as in the crawl."""

    def __init__(self, markup: bytes, content_type: str, url: str) -> None:
        self._markup, self._content_type, self._url = markup, content_type, url
        self._xhtml = _media_type(content_type) == XHTML_TYPE
        self._parsed: Document | None = None
        self._encoding = ""
        self.whole = True  # False once the bounds have cut it short

    def _document(self) -> Document:
        steps = parse(iter((self._markup,)), charset_of(self._content_type), xhtml=self._xhtml)
        while self._parsed is None:
            try:
                next(steps)
            except StopIteration as end:
                self._parsed, self._encoding, self.whole = end.value
        return self._parsed

    def _known_encoding(self) -> str:
        if not self._encoding and len(self._markup) > _SAFE_SIZE:
            self._encoding = _text_encoding(self._markup, self._content_type)
        elif not self._encoding:
            self._document()
        return self._encoding

    def source(self) -> str:
        return decode_as(self._markup, self._known_encoding())

    def title(self) -> str | None:
        encoding = self._known_encoding()
        end = self._markup.find(b"</title>", 0, _SAFE_SIZE)
        if self._parsed is None and end > 0 and not self._xhtml:
            top = parse_whole(self._markup[: end + len(b"</title>")], encoding)
            if (title := _title(top)) is not None:
                return title
        return _title(self._document())

    def text(self) -> str:
        return self._document().to_text()

    def links(self) -> list[str]:
        """The pages that it links to, each once."""
        links = Links(self._document(), self._url)
        hrefs = dict.fromkeys([href.partition("#")[0] if "#" in href else href for href in links.pages])
        return list(dict.fromkeys(resolve(links.base, hrefs, self._encoding)))

    def markdown(self) -> str:
        """With absolute links, of which none runs a script. It rewrites the document's links."""
        document = self._document()
        base = document.base_url(self._url)
        try:
            document.resolve_links(base)
        except ValueError:  # one malformed link stops it; this way is several times slower
            document.rewrite_links(lambda href: _absolute(base, href))
        for element in document.select(_NOT_WEB_LINKS):
            del element.attrs["href" if element.tag == "a" else "src"]
        return document.to_markdown()


def _title(document: Document) -> str | None:
    title = document.find("title")
    if title is not None and title.namespace is not turbohtml.Namespace.HTML:  # an SVG image has titles too
        titles = document.iter_elements("title")
        title = next((other for other in titles if other.namespace is turbohtml.Namespace.HTML), None)
    return None if title is None else " ".join(title.text.split())


def _absolute(base: str, href: str) -> str | None:
    return next((url + "".join(href.partition("#")[1:]) for url in resolve(base, [href])), None)
