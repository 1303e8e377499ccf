"""A stored page, as export and the Python API read it."""

import re

import turbohtml
from turbohtml import Document

from larbin_py.content.extract import Extract
from larbin_py.web.html import (
    SAFE_SIZE,
    XHTML_TYPE,
    charset_of,
    decode_as,
    media_type_of,
    parse,
    parse_whole,
    text_encoding,
)
from larbin_py.web.references import References
from larbin_py.web.urls import resolve, resolve_with_routes

# The parser repeats one of these that is left open, with its attributes, in each later block.
_FORMATTING = (
    "a",
    "b",
    "big",
    "code",
    "em",
    "font",
    "i",
    "nobr",
    "s",
    "small",
    "strike",
    "strong",
    "tt",
    "u",
)
_DOCSIFY_HEADING = re.compile(r"\?id=(?=[^&#]*\Z)")
_MAX_GROWTH, _FREE_SIZE, _TAG_SIZE = 4, 200_000, 4


class Parsed:
    """A page for export: parsed when first needed, in one go, but within the same bounds as in the crawl."""

    def __init__(self, markup: bytes, content_type: str, url: str, *, rendered: bool = False) -> None:
        self._markup, self._content_type, self._url = markup, content_type, url
        self._xhtml = media_type_of(content_type) == XHTML_TYPE
        self._rendered, self._is_docsify = rendered, rendered and b"docsify" in markup
        self._parsed: Document | None = None
        self._encoding = ""
        self.whole = True  # False once the bounds have cut it short

    def document(self) -> Document:
        """The tree as it was sent. It is shared, so changes belong in an extract."""
        steps = parse(iter((self._markup,)), charset_of(self._content_type), xhtml=self._xhtml)
        while self._parsed is None:
            try:
                next(steps)
            except StopIteration as end:
                self._parsed, self._encoding, self.whole = end.value
                self.whole &= _bound_repeats(self._parsed, len(self._markup))
        return self._parsed

    def _known_encoding(self) -> str:
        if not self._encoding and len(self._markup) > SAFE_SIZE:
            self._encoding = text_encoding(self._markup, self._content_type)
        elif not self._encoding:
            self.document()
        return self._encoding

    def source(self) -> str:
        return decode_as(self._markup, self._known_encoding())

    def title(self) -> str | None:
        encoding = self._known_encoding()
        end = self._markup.find(b"</title>", 0, SAFE_SIZE)
        if self._parsed is None and end > 0 and not self._xhtml:
            top = parse_whole(self._markup[: end + len(b"</title>")], encoding)
            if (title := _title(top)) is not None:
                return title
        return _title(self.document())

    def extract(self) -> Extract:
        """A new copy of the whole page, to narrow and to write out."""
        return Extract(self.document(), self._url)

    def text(self) -> str:
        return self.extract().text()

    def links(self) -> list[str]:
        """The pages that it links to, each once."""
        links = References(self.document(), self._url)
        if self._rendered:
            return list(dict.fromkeys(resolve_with_routes(links.base, map(self.with_anchor, links.pages))))
        hrefs = dict.fromkeys([href.partition("#")[0] if "#" in href else href for href in links.pages])
        return list(dict.fromkeys(resolve(links.base, hrefs, self._encoding)))

    def with_anchor(self, href: str) -> str:
        """Where other sites write #heading, docsify writes ?id=heading."""
        return _DOCSIFY_HEADING.sub("#", href) if self._is_docsify and "//" not in href else href

    def markdown(self) -> str:
        return self.extract().markdown()


def _bound_repeats(document: Document, size: int) -> bool:
    """Whether all fit. Else a small page could ask for gigabytes, so the rest leave only their text."""
    room = _MAX_GROWTH * size + _FREE_SIZE
    elements = document.iter_elements(_FORMATTING)
    for element in elements:
        room -= _TAG_SIZE
        for name in element.attrs:
            room -= _TAG_SIZE + len(name) + len(element.attr(name) or "")
        if room < 0:
            for excess in list(elements):
                excess.unwrap()
            return False
    return True


def _title(document: Document) -> str | None:
    title = document.find("title")
    if title is not None and title.namespace is not turbohtml.Namespace.HTML:  # an SVG image has titles too
        titles = document.iter_elements("title")
        title = next((other for other in titles if other.namespace is turbohtml.Namespace.HTML), None)
    return None if title is None else " ".join(title.text.split())
