"""What a page says about itself, in its markup, its JSON-LD and its headers."""

import html
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from turbohtml import Document, Element, Text

from larbin_py.content.calendar_dates import day_in
from larbin_py.net.reply import Reply
from larbin_py.web.robots import forbids
from larbin_py.web.urls import resolve

_MAX_TAGS, _MAX_NODES, _MAX_CANDIDATES = 2000, 500, 12
_MAX_DESCRIPTION, _MAX_NAME, _MAX_DATELINE = 5000, 100, 120
_NODES_BELOW_HEADLINE = 60
_LANGUAGE = re.compile(r"([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{1,8}){0,4})(?![\w-])")
_CANONICAL_HEADER = re.compile(r"""<([^<>]*+)>[^<>]*?;\s*+rel\s*+=\s*+"?canonical\b""", re.IGNORECASE)
# These tell of something on the page, and not of the page.
_SIDE_TYPES = ("Comment", "Review", "Answer", "ImageObject", "WebSite", "Organization", "Person", "Product")

_TELLING_TAGS = 'meta[content], base[href], link[rel~=canonical i], script[type*="ld+json" i]'
_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description", "dc.description")
_AUTHOR_NAMES = (
    "citation_author",
    "author",
    "article:author",
    "dc.creator",
    "dcterms.creator",
    "parsely-author",
    "sailthru.author",
)
_DATE_NAMES = (
    *("article:published_time", "citation_publication_date", "citation_date", "datepublished"),
    *("dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date", "dcterms.date", "parsely-pub-date"),
    *("og:published_time", "publish_date", "publish-date", "published_time", "pubdate", "date"),
)
_BYLINES = (
    "[itemprop~=author], a[rel~=author], [class*=author i]:not([class*=authori i]), "
    "[class*=byline i], .username"
)
_DATELINES = (
    "[itemprop~=datePublished], time, [class*=date i], [class*=publish i], "
    "[class*=byline i], [class*=post-meta]"
)
_ASIDES = (
    "nav, aside, body > footer, #comments, #respond, .comments-area, .sidebar, "
    "div[class*=related], [class*=testimonial i], [class^=review i], [itemprop=review]"
)
_BEFORE_NAME = re.compile(
    r"(?:(?:written|posted|words|published|story|authored|article) )?(?:by|authors?)\b:? ?", re.IGNORECASE
)
_AFTER_NAME = re.compile(r" ?[|•·] ?| [-–—/] | on | (?:last )?updated\b| published\b", re.IGNORECASE)
_NO_NAME = re.compile(
    r"https?:|www\.|^[/@]|\d{4}|^(?:about|the|view|more|follow|share|written|posted|admin$)\b", re.IGNORECASE
)


class Metadata(NamedTuple):
    """Each is None where the page does not say."""

    language: str | None = None
    canonical: str | None = None
    description: str | None = None
    author: str | None = None
    published: str | None = None
    noindex: bool | None = None


def metadata_of(document: Document | None, reply: Reply | None, url: str) -> Metadata:
    """`document` is None for what is not HTML, and `reply` for a page that was stored without its head."""

    def headers(name: bytes) -> list[str]:
        return [value.decode(errors="replace") for value in reply.every(name)] if reply else []

    markup = _Markup(document, url)
    in_headers = _CANONICAL_HEADER.findall(",".join(headers(b"link")))
    directives = [*markup.meta("robots"), *headers(b"x-robots-tag")]
    return Metadata(
        language=_first(map(_language, markup.languages(headers(b"content-language")))),
        canonical=_first([*markup.canonicals, *resolve(url, in_headers)]),
        description=_first(_one_line(text[:_MAX_DESCRIPTION]) for text in markup.descriptions()),
        author=_first(markup.authors()),
        published=_first(map(day_in, markup.dates())),
        noindex=any(forbids("noindex", value, "") for value in directives) if directives else None,
    )


class _Markup:
    """Each method yields candidates, the most trustworthy first, and does no more work than is asked for."""

    def __init__(self, document: Document | None, url: str) -> None:
        self._document = document
        self._meta: dict[str, list[str]] = {}
        self._nodes: list[dict[str, Any]] = []
        bases: list[str] = []
        canonicals: list[str] = []
        for tag in document.select(_TELLING_TAGS)[:_MAX_TAGS] if document else ():
            if tag.tag == "meta":
                name = tag.attr("name") or tag.attr("property") or tag.attr("http-equiv")
                if name and (content := tag.attr("content")):
                    self._meta.setdefault(name.strip().lower(), []).append(content)
            elif tag.tag == "script":
                self._nodes += _json_ld(tag.text)
            elif href := tag.attr("href"):
                (bases if tag.tag == "base" else canonicals).append(href)
        self.canonicals = resolve(_first(resolve(url, bases[:1])) or url, canonicals)
        del self._nodes[_MAX_NODES:]
        self._named = {str(node.get("@id")): node for node in self._nodes if "name" in node}
        # An article speaks for the page better than the WebPage that a plug-in wraps around it.
        own = [node for node in self._nodes if not str(node.get("@type")).startswith(_SIDE_TYPES)]
        self._own_nodes = sorted(own, key=lambda node: "Page" in str(node.get("@type")))

    def meta(self, *names: str) -> Iterator[str]:
        return (content for name in names for content in self._meta.get(name, ()))

    def _linked_data(self, key: str) -> Iterator[str]:
        return (html.unescape(value) for node in self._own_nodes if isinstance(value := node.get(key), str))

    def _shown(self, selector: str) -> Iterator[Element]:
        found = self._document.select(selector)[: 4 * _MAX_CANDIDATES] if self._document else []
        return itertools.islice((each for each in found if not each.closest(_ASIDES)), _MAX_CANDIDATES)

    def languages(self, headers: list[str]) -> Iterator[str]:
        if self._document and (root := self._document.root):
            yield root.attr("lang") or root.attr("xml:lang") or ""
        yield from self.meta("content-language")
        yield from headers
        yield from self.meta("og:locale", "dc.language", "language")
        yield from self._linked_data("inLanguage")

    def descriptions(self) -> Iterator[str]:
        yield from self.meta(*_DESCRIPTION_NAMES)
        yield from self._linked_data("description")

    def authors(self) -> Iterator[str]:
        for node in self._own_nodes:
            yield _names(map(self._name_of, _listed(node.get("author"))))
        for name in _AUTHOR_NAMES:
            yield _names(self.meta(name))
        for element in self._shown(_BYLINES):
            if not element.select_one(_BYLINES):
                part = element.select_one("[itemprop~=name]") or element
                yield _names([part.attr("content") or part.text])
        yield from (
            _names([line])
            for line in self._below_headline()
            if _BEFORE_NAME.match(line) and len(line.split()) < 8
        )

    def _name_of(self, author: Any) -> str:
        if isinstance(author, dict):
            if "name" not in author and (id := author.get("@id")):
                author = self._named.get(str(id), {})
            author = author.get("name")
        return html.unescape(author) if isinstance(author, str) else ""

    def dates(self) -> Iterator[str]:
        yield from self._linked_data("datePublished")
        yield from self.meta(*_DATE_NAMES)
        yield from self._linked_data("dateCreated")
        for element in self._shown(_DATELINES):
            yield element.attr("datetime") or element.attr("content") or ""
            if len(text := _one_line(element.text[:2000])) < _MAX_DATELINE:
                yield text
        yield from self._below_headline()

    def _below_headline(self) -> Iterator[str]:
        """The short lines between the headline and the first paragraph."""
        headline = self._document.find("h1") if self._document else None
        nodes = itertools.islice(headline.following, _NODES_BELOW_HEADLINE) if headline else ()
        lines = (
            _one_line(node.data[:2000]) for node in nodes if isinstance(node, Text) and not _is_code(node)
        )
        return itertools.takewhile(lambda line: len(line) < _MAX_DATELINE, filter(None, lines))


def _is_code(text: Text) -> bool:
    return isinstance(text.parent, Element) and text.parent.tag in ("script", "style")


def _json_ld(source: str) -> list[dict[str, Any]]:
    try:
        # Sites leave raw line breaks in its strings.
        tops = _listed(json.loads(source, strict=False))
    except ValueError, RecursionError:
        return []
    return [
        node
        for top in tops
        if isinstance(top, dict)
        for node in (top, *_listed(top.get("@graph")), top.get("mainEntity"))
        if isinstance(node, dict)
    ]


def _listed(value: Any) -> list[Any]:
    return value[:_MAX_NODES] if isinstance(value, list) else [value]


def _first(candidates: Iterable[str | None]) -> str | None:
    return next(filter(None, candidates), None)


def _one_line(text: str) -> str:
    """JSON can spell half a surrogate pair, which is not text."""
    return " ".join(text.split()).encode(errors="replace").decode()


def _names(bylines: Iterable[str]) -> str:
    names = []
    for byline in bylines:
        name = _one_line(byline[:2000])
        name = _AFTER_NAME.split(name[found.end() :] if (found := _BEFORE_NAME.match(name)) else name)[
            0
        ].strip(" ,:")
        if 1 < len(name) <= _MAX_NAME and not _NO_NAME.search(name):
            names.append(name)
    return "; ".join(dict.fromkeys(names))


def _language(text: str) -> str | None:
    found = _LANGUAGE.match(text.strip())
    return found[1].lower() + found[2].replace("_", "-") if found else None
