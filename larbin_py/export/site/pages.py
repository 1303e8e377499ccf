"""Makes a page work from disk."""

import re

from turbohtml import Element

from larbin_py.content.parsed import Parsed
from larbin_py.export.site.files import File, Files
from larbin_py.export.site.links import ROUTE_MARKS, Links, fragment_of
from larbin_py.export.site.modules import Modules
from larbin_py.export.site.requisites import masks_in
from larbin_py.export.site.sprites import Sprites
from larbin_py.web.references import SVG_TYPE, Reference, References, rewrite_markup
from larbin_py.web.urls import SCHEMES

# On disk, a policy's 'self' matches no file, and the browser refuses what these links ask for.
_HARMFUL = """meta[charset], meta[http-equiv=content-type i], meta[http-equiv^=content-security-policy i],
    link[rel~=manifest i], link[rel~=modulepreload i], link[rel~=preload i]:is([as=font i], [as=fetch i])"""
# A rendered page's scripts have done their work, and would only undo it. The policy stops event handlers too.
_SCRIPTS = 'script:not([type*="json" i]), link[as=script i]'
_NO_SCRIPTS = """<meta http-equiv="Content-Security-Policy" content="script-src 'none'">"""
_SHOWN = ("img", "script", "link")
_STATIC_PAGE = re.compile(r"\.html?\Z")
_BODY = re.compile(rb"<body[\s>]", re.IGNORECASE)
_PIXEL = re.compile(
    rb"<noscript[^<>]*+>(?!\s*+<(?:link|style|meta))(?:[^<]++|<(?!/?(?:no)?script))*+</noscript>",
    re.IGNORECASE,
)


def without_pixels(markup: bytes) -> bytes:
    """Trackers put an image in a <noscript> in the head. Our parser would move it out, where it loads."""
    head_size = found.start() if (found := _BODY.search(markup)) else 0
    return _PIXEL.sub(b"", markup[:head_size]) + markup[head_size:]


class PageCopy:
    def __init__(self, files: Files, modules: Modules, file: File, parsed: Parsed, encoding: str) -> None:
        self._files, self._modules, self._parsed, self._encoding = files, modules, parsed, encoding
        document = parsed.document()
        base = References(document, file.url).base if document.find("base") else file.url
        self._links, self._has_other_base = Links(files, file, base, encoding), base != file.url
        self._file, self._sprites = file, Sprites(files)
        styles = (
            element.attr("style") or element.text for element in document.select("style, [style*=mask]")
        )
        self._masks = masks_in(";".join(styles))
        self._imports: dict[File, None] = {}
        self.needs_web = False  # whether an image, a script or a style sheet is not in the copy

    def markup(self) -> str:
        document, is_rendered = self._parsed.document(), self._file.rendered
        for element in document.select(f"{_HARMFUL}, {_SCRIPTS}" if is_rendered else _HARMFUL):
            element.decompose()
        for base in document.select("base[href]"):
            del base.attrs["href"]  # Its target still holds.
        rewrite_markup(document, self._new_href)
        for element in document.select("form[action], [formaction]"):
            self._rewrite_action(element, "action" if element.tag == "form" else "formaction")
        self._sprites.add_to(document)
        if head := document.find("head"):
            if self._imports:
                loading = self._modules.load_in(document, self._file, self._links, list(self._imports))
                head.insert_adjacent_html("afterbegin", loading)
            if is_rendered:
                head.insert_adjacent_html("afterbegin", _NO_SCRIPTS)
            head.insert_adjacent_html("afterbegin", '<meta charset="utf-8">')
        # Unlike `serialize`, this keeps the whole doctype, on which the layout of an old page depends.
        return document.to_source()

    def _new_href(self, reference: Reference) -> str | None:
        href, element, links = reference.href, reference.element, self._links
        if not href.strip().partition("#")[0] and not self._leaves_page(reference):
            return None
        if reference.kind != "requisite":
            if (anchored := self._parsed.with_anchor(href)) != href and links.target(anchored):
                href = anchored
            return links.new_href(href)
        if not (target := links.target(href)):
            new = links.new_href(href)
            is_needed = (
                element.tag in _SHOWN and (element.attr("rel") or "stylesheet").lower() == "stylesheet"
            )
            self.needs_web |= is_needed and bool(new and new.startswith(SCHEMES))
            return new
        # Each of these would keep the file from loading as it is now.
        for name in ("integrity", "crossorigin", "charset"):
            if name in element.attrs:
                del element.attrs[name]
        if self._encoding != "utf-8":
            self._files.inherit_charset(target, self._encoding)
        if element.tag == "track" or href in self._masks:
            return links.embedded(href)
        if element.tag == "use" and target.media_type == SVG_TYPE:
            return self._sprites.use(target, fragment_of(href)[1:]) or links.new_href(href)
        if element.tag == "script" and (not reference.attribute or element.matches("[type=module i]")):
            self._imports[target] = None
        return links.new_href(href)

    def _leaves_page(self, reference: Reference) -> bool:
        """For an href that is no more than a fragment."""
        if reference.element.tag not in ("a", "area"):
            return False
        return reference.href.strip().startswith(ROUTE_MARKS) if self._file.rendered else self._has_other_base

    def _rewrite_action(self, element: Element, attribute: str) -> None:
        """Only the server can answer a form, unless it goes to a static page, as Sphinx's search does."""
        href = element.attr(attribute) or ""
        is_static = _STATIC_PAGE.search(href) and not element.closest("form[method=post i]")
        if new := self._links.new_href(href) if is_static else self._links.url(href):
            element.attrs[attribute] = new
