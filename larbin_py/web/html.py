"""Turns HTML into a tree as a browser would, within bounds of time and memory."""

import itertools
import re
import time
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from typing import Any

import turbohtml
import turbohtml.detect  # registers the whatwg-* codecs
from turbohtml import Document

from larbin_py.chores import NEXT_STAGE

XHTML_TYPE = "application/xhtml+xml"
HTML_TYPES = ("text/html", XHTML_TYPE)
# Only the start of a larger or slower document is parsed, to bound memory and time.
MAX_PARSED_SIZE, MAX_TAGS, MAX_SECONDS = 24_000_000, 600_000, 3.0
# The parser keeps a record of each fault in the markup, and any of these bytes can be one.
MAX_MARKS = 4_000_000
_MARKS = bytes({*range(32), *b"\"'<=&/\x7f\x81\x8d\x8f\x90\x9d\xc2\xef"} - {*b"\t\r\n"})
# Markup can be made to cost time that grows with the square of its tags. Up to here it cannot be much.
SAFE_SIZE, _SAFE_TAGS, _READ_AHEAD = 40_000, 5000, 1_000_000
_QUICK_SLICE, _SLOW_SLICE, _SLICE_SECONDS = 32768, 4096, 0.01
_TOP_SIZES = (512, 4096, 32768)  # most pages declare their encoding within the first of these
_COUNTED_FROM = 1_000_000  # counting takes time, and the first megabyte cannot take much memory

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_XML_CHARSET = re.compile(rb"<\?xml\s[^>]{0,100}?encoding\s*=\s*[\"'](?!utf-?16)([\w.:-]+)", re.IGNORECASE)
# To find an encoding, each "<" becomes a form feed, and is put back for a <meta> and what can hide one.
_WITHOUT_TAGS = bytes.maketrans(b"<\f", b"\f ")
_TELLING_TAG = re.compile(rb"\f(?=!--|/?(?i:meta|script|style|title|textarea)[ \t\r\n/>])")
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_NOT_ASCII = bytes(range(128, 256))
# HTML would read the end tag of a <br> as a second one.
_SELF_CLOSED = re.compile(rb"""<(?!br\b)([A-Za-z][\w:.-]*+)((?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')*+)/>""")
# The incremental parser cannot be told to leave a shadow root's content in the document.
_SHADOW_ROOT = re.compile(rb"(<(?i:template)(?:\s[^<>]*?)??\s)(?=(?i:shadowrootmode))")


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
    if len(start) <= SAFE_SIZE or (len(start) <= _READ_AHEAD and start.count(b"<") <= _SAFE_TAGS):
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
        if len(held) > SAFE_SIZE:
            markup, held = markup + held, b""
        yield tag.sub(replacement, markup)
    yield tag.sub(replacement, held)


def _xml_charset(start: bytes) -> str | None:
    found = _XML_CHARSET.match(start)
    return found[1].decode() if found else None


@lru_cache(maxsize=64)
def _encoding_named(charset: str) -> str | None:
    document = parse_whole(b"", charset)
    return (document.encoding or "").lower() if document.encoding_confidence == "certain" else None


def encoding_of(markup: bytes, charset: str | None) -> str:
    """The encoding that the parser picks. It is shown no tags that nest, so it takes little time."""
    if charset and not markup.startswith(_BYTE_ORDER_MARKS) and (named := _encoding_named(charset)):
        return named
    for size in (*_TOP_SIZES, _READ_AHEAD):
        start = markup[:size]
        if len(start) > SAFE_SIZE:
            # A large body may be cut within a character, or be ASCII so far. Neither must rule out UTF-8.
            start = start.rstrip(_NOT_ASCII) + "é".encode()
        start = _TELLING_TAG.sub(b"<", start.translate(_WITHOUT_TAGS), count=50_000)
        document = parse_whole(start, charset)
        if document.encoding_confidence == "certain" or size >= len(markup):
            break
    return (document.encoding or "utf-8").lower()


def decode_text(body: bytes, content_type: str) -> str:
    """Any text, in the encoding that a browser would pick for it."""
    return decode_as(body, text_encoding(body, content_type))


def text_encoding(body: bytes, content_type: str) -> str:
    media_type, charset = media_type_of(content_type), charset_of(content_type)
    if media_type.endswith("json"):
        charset = charset or "utf-8"  # RFC 8259, 8.1
    elif media_type.endswith("xml"):
        charset = charset or _xml_charset(body)
    if media_type and media_type not in HTML_TYPES:
        body = body[:_READ_AHEAD].replace(b"<", b" ")  # a <meta> in other text declares nothing
    return encoding_of(body, charset)


def media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def decode_as(body: bytes, encoding: str) -> str:
    """In an encoding that the parser has named."""
    return body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")
