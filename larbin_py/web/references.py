"""What a page or a style sheet refers to."""

import itertools
import re
from typing import cast

import turbohtml
from turbohtml import Document

from larbin_py.web.html import parse_whole
from larbin_py.web.urls import resolve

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
# Most <link> and <meta> tags are of no use to `References`. Those that might be match these selectors.
NARROWED_TAGS = {
    "link": f"link:not({', '.join(f'[rel={relation}]' for relation in sorted(_NOT_PAGES))})",
    "meta": "meta[http-equiv], meta[name][content*=no i]",
}
_REQUISITE_ATTRIBUTES = {None, "src", "srcset", "imagesrcset", "poster", "data", "background", "style"}


class References:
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
