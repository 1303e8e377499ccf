"""What a document refers to. The crawl, the link check and the offline copy all ask here."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from turbohtml import Document, Element

from larbin_py.web import hrefs
from larbin_py.web.html import MAX_PARSED_SIZE, SAFE_SIZE, parse_whole
from larbin_py.web.urls import resolve

# A frame is both: a page of the site if it is in scope, and needed by its parent wherever it is.
Kind = Literal["page", "frame", "requisite"]
SVG_TYPE = "image/svg+xml"
# All that a page's links depend on, unless images or requisites are wanted. link_pattern.py must agree.
_LINKING_TAGS = ("base", "meta", "link", "area", "iframe", "frame")
_REQUISITE_RELATIONS = {
    "stylesheet",
    "icon",
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "prefetch",
    "preload",
    "modulepreload",
    "manifest",
    "mask-icon",
}
NOT_PAGES = _REQUISITE_RELATIONS | {
    "preconnect",
    "dns-prefetch",
    "pingback",
    "webmention",
    "edituri",
}
# The parser repeats an <a> or a <b> that is left open in each later block, and each read of an attribute
# makes a copy. So a small page could ask for gigabytes, where no honest one holds more than this.
_MAX_READ, _ATTRIBUTE_COST = MAX_PARSED_SIZE, 8
_REFUSAL = re.compile("nofollow|none", re.IGNORECASE)
_LINK_VALUE = re.compile(r"""<([^<>]*+)>((?:[^,"<]++|"[^"]*+")*+)""")
_LINK_PARAMETER = re.compile(r""";\s*+(\w++)\s*+=\s*+(?:"([^"]*+)"|([^\s;]*+))""")

_MEDIA = {"img", "source", "video", "audio", "track", "embed", "input", "script", "iframe", "frame"}
_SVG_USERS = {"use", "image", "feImage", "script"}
# Each attribute that holds requisites: how to find them in it, and on which tags, if not on all.
# Those that begin with "data-" are where the usual scripts for lazy loading keep them.
_ATTRIBUTES: dict[str, tuple[hrefs.Finder, set[str] | None]] = {
    **dict.fromkeys(("src", "data-src", "data-lazy-src"), (hrefs.whole, _MEDIA)),
    **dict.fromkeys(("srcset", "data-srcset", "data-lazy-srcset"), (hrefs.in_srcset, {"img", "source"})),
    **dict.fromkeys(("poster", "data-poster"), (hrefs.whole, {"video"})),
    **dict.fromkeys(("href", "xlink:href"), (hrefs.whole, _SVG_USERS)),
    **dict.fromkeys(("style", "fill", "stroke", "filter", "mask", "clip-path"), (hrefs.in_style, None)),
    "data-original": (hrefs.whole, {"img"}),
    "imagesrcset": (hrefs.in_srcset, {"link"}),
    "data": (hrefs.whole, {"object"}),
    "background": (hrefs.whole, {"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"}),
}
# Nine elements in ten can hold no reference, and the parser passes over those quickly.
_HOLDERS = "meta, style, script, iframe, " + ", ".join(
    f'[{name}*="("]' if find is hrefs.in_style else f"[{name}]" for name, (find, _) in _ATTRIBUTES.items()
).replace(":", r"\:")
_HOLDERS_BUT_ANCHORS = _HOLDERS.replace("[href]", "[href]:not(a)")
_TEXT_FINDERS: dict[str, hrefs.Finder] = {
    "text/css": hrefs.in_style,
    "importmap": hrefs.in_import_map,
    "application/manifest+json": hrefs.in_manifest,
    "module": hrefs.in_script,
}


@dataclass(slots=True)
class Reference:
    href: str  # as written, with any fragment
    kind: Kind
    element: Element
    attribute: str | None  # None if it is in the text of a <style> or a <script>


@dataclass(slots=True)
class _Place:
    """An attribute or a text that may hold references."""

    element: Element
    attribute: str | None
    text: str
    find: hrefs.Finder
    kind: Kind

    def reference(self, href: str) -> Reference:
        return Reference(href, self.kind, self.element, self.attribute)


class References:
    """What a page refers to, unresolved. With `requisites`, its frames are in both lists."""

    __slots__ = ("base", "directives", "pages", "requisites")

    def __init__(
        self, document: Document, url: str, *, images: bool = False, requisites: bool = False
    ) -> None:
        self.base = url
        self.pages = _anchor_hrefs(document)
        self.requisites: list[str] = []
        self.directives: list[tuple[str, str]] = []  # of each <meta> that may forbid its links: name, content
        based = False
        for element in itertools.islice(document.iter_elements(_LINKING_TAGS), 20_000):
            tag = element.tag
            if tag == "meta":
                self._read_meta(element)
            elif (href := element.attr("src" if tag.endswith("frame") else "href")) is None:
                continue
            elif tag == "link":
                if _kind_of_link(element.attr("rel") or "") == "page":
                    self.pages.append(href)
            elif tag != "base":
                self.pages.append(href)
            elif not based and not element.closest("template"):
                based, self.base = True, next(iter(resolve(url, [href])), url)
        if requisites:
            found = _references(document, _HOLDERS_BUT_ANCHORS)
            self.requisites = [reference.href for reference in found if reference.kind != "page"]
        elif images:
            for element in document.iter_elements(("img", "source")):
                for place in _places_in(element):
                    self.pages += [span.href for span in place.find(place.text)]

    def _read_meta(self, element: Element) -> None:
        if content := element.attr("content"):
            if _REFUSAL.search(content) and (name := element.attr("name")):
                self.directives.append((name.strip().lower(), content))
            elif _is_refresh(element):
                self.pages += refresh_target(content)


def in_markup(document: Document) -> Iterator[Reference]:
    """Every reference of a page or an SVG image, in order. They resolve against `References.base`."""
    return _references(document, _HOLDERS)


def _references(document: Document, selector: str, *, nested: bool = False) -> Iterator[Reference]:
    for element, places in _holders(document, selector):
        for place in places:
            for span in place.find(place.text):
                yield place.reference(span.href)
        if not nested and (inner := _inline_frame(element)):
            yield from _references(inner, selector, nested=True)


def rewrite_markup(
    document: Document, new_href: Callable[[Reference], str | None], *, nested: bool = False
) -> None:
    """Replace, in place, each reference of `in_markup` for which `new_href` does not give None."""

    def ask(place: _Place, href: str) -> str | None:
        return new_href(place.reference(href))

    for element, places in _holders(document, _HOLDERS):
        for place in places:
            if place.find is hrefs.whole:
                text = new_href(place.reference(place.text))
            else:
                text = hrefs.replace(place.text, place.find, partial(ask, place))
            if text is None or text == place.text:
                continue
            if place.attribute:
                element.attrs[place.attribute] = text
            else:
                element.text = text
        if not nested and (inner := _inline_frame(element)):
            rewrite_markup(inner, new_href, nested=True)
            element.attrs["srcdoc"] = inner.serialize()


def finder_for(media_type: str) -> hrefs.Finder | None:
    """For a file that has requisites and is no markup, such as a style sheet. See `hrefs.replace` too."""
    return (
        hrefs.in_script
        if media_type.endswith(("javascript", "ecmascript"))
        else _TEXT_FINDERS.get(media_type)
    )


def in_link_header(value: str) -> list[str]:
    """The requisites that it names."""
    found = []
    for href, rest in _LINK_VALUE.findall(value):
        parameters = {name.lower(): quoted or bare for name, quoted, bare in _LINK_PARAMETER.findall(rest)}
        if _kind_of_link(parameters.get("rel", "")) == "requisite":
            found += [href, *(span.href for span in hrefs.in_srcset(parameters.get("imagesrcset", "")))]
    return found


def refresh_target(value: str) -> list[str]:
    """The href in a Refresh header or its <meta> twin, if there is one."""
    return [span.href for span in hrefs.in_refresh(value)]


def _anchor_hrefs(document: Document) -> list[str]:
    found, room = [], _MAX_READ
    for anchor in document.iter_elements("a"):
        if (href := anchor.attr("href")) is not None:
            if (room := room - len(href)) < 0:
                break
            found.append(href)
    return found


def _holders(document: Document, selector: str) -> Iterator[tuple[Element, list[_Place]]]:
    room = _MAX_READ
    for element in document.select(selector):
        places = _places_in(element)
        room -= _ATTRIBUTE_COST * len(element.attrs)
        for place in places:
            room -= len(place.text)
        if room < 0:
            return
        yield element, places


def _places_in(element: Element) -> list[_Place]:
    tag, places = element.tag, []
    for attribute in element.attrs:
        if attribute not in _ATTRIBUTES and attribute != "content":
            continue
        kind: Kind | None = "frame" if tag.endswith("frame") and attribute != "style" else "requisite"
        find, tags = _ATTRIBUTES.get(attribute, (None, None))
        if attribute.endswith("href") and find and tag in ("a", "area", "link"):
            kind = _kind_of_link(element.attr("rel") or "") if tag == "link" else "page"
        elif attribute == "content" and tag == "meta" and _is_refresh(element):
            find, kind = hrefs.in_refresh, "page"
        elif tags and tag not in tags and not (attribute == "src" and "-" in tag):  # as in <amp-img>
            continue
        if find and kind:
            text = element.attr(attribute) or ""
            # A browser asks for nothing where a requisite is empty, or a part of the page itself.
            if kind == "page" or find is not hrefs.whole or text.strip().partition("#")[0]:
                places.append(_Place(element, attribute, text, find, kind))
    if tag in ("style", "script"):
        usual = "text/css" if tag == "style" else "module"
        if find := finder_for((element.attr("type") or usual).strip().lower()):
            places.append(_Place(element, None, element.text, find, "requisite"))
    return places


def _kind_of_link(rel: str) -> Kind | None:
    relations = rel.lower().split()
    if NOT_PAGES.isdisjoint(relations):
        return "page"
    return None if _REQUISITE_RELATIONS.isdisjoint(relations) else "requisite"


def _is_refresh(meta: Element) -> bool:
    return (meta.attr("http-equiv") or "").strip().lower() == "refresh"


def _inline_frame(element: Element) -> Document | None:
    markup = element.attr("srcdoc") if element.tag == "iframe" else None
    return parse_whole(markup.encode(), "utf-8") if markup and len(markup) <= SAFE_SIZE else None
