"""Finds the links of a page without building its tree, where that gives the same links.

One pass over the page's bytes picks out the plain hrefs, and the source of the few other tags that count.
`References` reads those as it would the whole page. A page that the scan might misread goes to the parser.

The two differ only within a <template> that begins with <col>, where a browser ignores all other tags.
"""

import itertools
import logging
from collections.abc import Generator, Iterator
from functools import cache
from typing import Any, NamedTuple

from larbin_py.web import html, link_pattern
from larbin_py.web.href_list import HrefList
from larbin_py.web.pcre import Replacer
from larbin_py.web.references import References

log = logging.getLogger(__name__)
# A scan takes time in proportion to the page's size, and cannot be paused.
MAX_SIZE, _MAX_OUTPUT = 8_000_000, 1_000_000
# In all other encodings, the bytes of < > = / and quotes are never a part of another character.
_UNLIKE_ASCII = {"utf-16le", "utf-16be", "iso-2022-jp", "replacement"}
_ESCAPE = b"\x1b"  # ISO-2022-JP switches from ASCII with this.


class Scanned(NamedTuple):
    plain_hrefs: HrefList
    excerpt: bytes  # the other tags that count, in UTF-8
    encoding: str | None  # the page's, unless it made no difference


class Found(NamedTuple):
    pages: HrefList
    references: References  # for all but its `pages`, which may be only some of them
    encoding: str  # for the queries of the links
    whole: bool  # whether all of the page was read


def find_links(
    pieces: Iterator[bytes],
    charset: str | None,
    url: str,
    *,
    xhtml: bool = False,
    images: bool = False,
    requisites: bool = False,
) -> Generator[Any, None, Found]:
    """Yields between slices."""
    start = html.read_ahead(pieces, MAX_SIZE)
    if len(start) <= MAX_SIZE and not (xhtml or images or requisites):
        if scanned := scan(start, charset):
            tree, _, whole = yield from html.parse(iter((scanned.excerpt,)), "utf-8")
            links, encoding = References(tree, url), scanned.encoding
            if not encoding and not all(map(str.isascii, links.pages)):  # from character references
                encoding = html.encoding_of(start, charset)
            return Found(scanned.plain_hrefs + HrefList.of(links.pages), links, encoding or "utf-8", whole)
        yield
    tree, encoding, whole = yield from html.parse(itertools.chain((start,), pieces), charset, xhtml=xhtml)
    if not whole:
        yield
    links = References(tree, url, images=images, requisites=requisites)
    return Found(HrefList.of(links.pages), links, encoding, whole)


def scan(markup: bytes, charset: str | None) -> Scanned | None:
    """None if the parser might find other links."""
    replacer = _replacer()
    output = replacer.replace(markup) if replacer and b"\0" not in markup else None
    if output is None or not output.endswith(b"\0"):
        return None
    # Finding a page's own encoding can take longer than the scan, and plain ASCII reads alike in all.
    is_plain = not charset and output.isascii() and _ESCAPE not in markup
    encoding = None if is_plain else html.encoding_of(markup, charset)
    if encoding in _UNLIKE_ASCII:
        return None
    if encoding not in (None, "utf-8"):
        output = output.decode(f"whatwg-{encoding}").encode()
    hrefs, excerpt = _sort(output)
    # The <base> that counts is the first in the tree, which a table can reorder.
    return Scanned(hrefs, excerpt, encoding) if excerpt.lower().count(b"<base") <= 1 else None


def _sort(gaps: bytes) -> tuple[HrefList, bytes]:
    """Into hrefs and tags, with no step for each href. A NUL comes before and after every gap."""
    runs: list[bytes] = []
    tags: list[bytes] = []
    at = 1
    while (within_tag := gaps.find(b">", at)) >= 0:
        start, end = gaps.rfind(b"\0", 0, within_tag) + 1, gaps.find(b"\0", within_tag)
        runs.append(gaps[at:start])
        tags += b"<", gaps[start:end]
        at = end + 1
    return HrefList(b"".join([*runs, gaps[at:]])), b"".join(tags)


@cache
def _replacer() -> Replacer | None:
    try:
        return Replacer(link_pattern.pattern().encode(), b"\0", _MAX_OUTPUT)
    except OSError as error:
        log.warning("finding links takes several times as long without PCRE2: %s", error)
        return None
