"""Finds the links of a page without building its tree, where that gives the same links.

The scanner picks out the anchors' hrefs and the source of the few other tags that count, and `References`
reads those as it would read the whole page. A page that the scanner might misread goes to the parser.

The two still differ on tags that a browser ignores within an SVG image's CDATA, after <template><col> or
a <frameset> with no frame, and on tags within a script or style that is in MathML, or in an SVG image
after a stray end tag.
"""

import itertools
import os
import re
import time
from collections.abc import Generator, Iterator
from functools import cache
from typing import Any, NamedTuple

import frostwork

from larbin_py.web import html
from larbin_py.web.references import ANCHOR_HREFS, LINKING_TAGS, NARROWED_TAGS, References

MIN_SIZE = 100_000  # The tree of a smaller page costs no more than a scan.
_LARGE_SIZE, MAX_SIZE = 500_000, 4_000_000
# Markup can be made to cost a scan time in proportion to its tags times its size. So a page is scanned in
# slices, and only a slice that had to be longer than usual has its tags counted.
SLICE_SIZE, _MAX_TAGS, _MAX_TAGS_TIMES_SIZE = 32_768, 9000, 1_000_000_000
_MAX_SLICE_SIZE, _MAX_SECONDS = 2_000_000, 0.03
_MAX_EXCERPT = 200_000
# A slice ends before this tag. A probe added there is found only if that is not in a script, comment or tag.
_CUT = b"</div>"
_PROBE_NAME = f"probe-{os.urandom(8).hex()}"
_PROBE = f"<{_PROBE_NAME}>"

# The scanner lets an element that holds text close itself, and does not know that within SVG it
# holds tags. So these are looked at too. Scripts and styles are most of a page, and only suspect ones are.
# No element that can nest may be named: its source would be copied again for each one around it.
_SUSPECT_TAGS = ("title", "textarea", "xmp", "noembed", "noframes", "plaintext")
_SUSPECTS = ('//script[.=""]', '//style[.=""]', "svg :is(script, style, iframe)")
# What both read alike: a tag that holds nothing, or an element that holds no tag and has its end tag.
_UNAMBIGUOUS = re.compile(
    r"<(?:(?i:link|meta|base|area)\b|(?!(?i:frame|plaintext))(?:[^</]++|/(?!>))*+</\w+>\Z)"
)
_TEMPLATE = re.compile(rb"<template", re.IGNORECASE)


class Scanned(NamedTuple):
    anchor_hrefs: list[str]
    excerpt: bytes  # the other tags that count, in UTF-8


def find_links(
    pieces: Iterator[bytes],
    charset: str | None,
    url: str,
    *,
    xhtml: bool = False,
    images: bool = False,
    requisites: bool = False,
) -> Generator[Any, None, tuple[References, str, bool]]:
    """Returns the links, the page's encoding, and whether all of it was read. Yields between slices."""
    start = html.read_ahead(pieces, MAX_SIZE)
    if MIN_SIZE <= len(start) <= MAX_SIZE and not (xhtml or images or requisites):
        encoding = html.encoding_of(start, charset)
        if encoding != (charset or "").lower() and len(start) > _LARGE_SIZE:
            yield  # All of it may have been searched for a <meta>.
        charset = encoding
        if scanned := scan(start if encoding == "utf-8" else html.decode_as(start, encoding).encode()):
            links = References(html.parse_whole(scanned.excerpt, "utf-8"), url)
            links.pages[:0] = scanned.anchor_hrefs
            return links, encoding, True
        yield
    tree, encoding, whole = yield from html.parse(itertools.chain((start,), pieces), charset, xhtml=xhtml)
    if not whole:
        yield
    return References(tree, url, images=images, requisites=requisites), encoding, whole


def scan(markup: bytes) -> Scanned | None:
    """Of a page in UTF-8. None if the parser might find other links, or if the scan would take long."""
    if b"\0" in markup:  # The scanner drops these, and a browser does not.
        return None
    deadline = time.thread_time() + _MAX_SECONDS
    hrefs: list[str] = []
    elements: list[str] = []
    suspects: list[str] = []
    start = end = 0
    while end < len(markup):
        end = _slice_end(markup, end)
        part = b"".join((memoryview(markup)[start:end], _PROBE.encode()))
        if time.thread_time() > deadline or _may_be_slow(part):
            return None
        more_hrefs, more_elements, *more_suspects = _schema().extract(part, "utf-8").to_dict().values()
        if more_elements[-1:] == [_PROBE]:
            hrefs += more_hrefs
            elements += more_elements[:-1]
            suspects += itertools.chain.from_iterable(more_suspects)
            start = end
    if start < end or sum(map(len, elements)) > _MAX_EXCERPT:
        return None
    excerpt = "".join(elements).encode()
    if not all(map(_UNAMBIGUOUS.match, elements + suspects)):
        return None
    # The <base> that counts is the first in the tree, which a table can reorder, and is not in a template.
    if (bases := excerpt.lower().count(b"<base")) > 1 or (bases and _TEMPLATE.search(markup)):
        return None
    return Scanned(hrefs, excerpt)


def _may_be_slow(part: bytes) -> bool:
    if len(part) <= SLICE_SIZE + len(_PROBE):
        return False
    max_tags = min(_MAX_TAGS, _MAX_TAGS_TIMES_SIZE // len(part))
    return len(part) > _MAX_SLICE_SIZE or part.count(b"<") > max_tags


def _slice_end(markup: bytes, start: int) -> int:
    limit = start + SLICE_SIZE
    if limit >= len(markup):
        return len(markup)
    end = markup.rfind(_CUT, start + 1, limit)
    if end < 0:
        end = markup.find(_CUT, limit - len(_CUT))
    return len(markup) if end < 0 else end


@cache
def _schema() -> "frostwork.Page":
    linking = (NARROWED_TAGS.get(tag, tag) for tag in LINKING_TAGS)
    tags = ", ".join((*linking, *_SUSPECT_TAGS, _PROBE_NAME))
    schema = frostwork.Page()
    for selector in (ANCHOR_HREFS, f":is({tags})", *_SUSPECTS):
        schema.field_all(selector, selector)
    return schema
