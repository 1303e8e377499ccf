"""The check's reader. It queues every link as a crawl's readers do, and also notes where each one stands."""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import turbohtml

from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE
from larbin_py.frontier.links import Links
from larbin_py.jobs.link_check.anchors import anchors_in, has_script_hook
from larbin_py.jobs.link_check.index import Link, LinkIndex
from larbin_py.jobs.link_check.scope import Site
from larbin_py.readers.pages import says_nofollow, scripted
from larbin_py.readers.reader import LINKS_A_STEP, Document, Findings, Hrefs
from larbin_py.readers.requisites import RequisiteReader
from larbin_py.readers.sitemaps import SitemapReader
from larbin_py.scope import query_traps
from larbin_py.web import html
from larbin_py.web.references import Reference, References, in_markup, refresh_target
from larbin_py.web.urls import resolve

MAX_TEXT, _MAX_BAD_URL = 100, 500
_MEANT_FOR_THE_WEB = re.compile(r"\s*https?:", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"(?:https?://)?[\w./%-]{1,200}")  # It means the same throughout a folder.
# Cloudflare hides mail addresses behind this path. Its script puts them back, and the path itself is a 404.
_HIDDEN_MAIL = "/cdn-cgi/l/email-protection"


class _Href(NamedTuple):
    href: str
    kind: int = REQUISITE
    text: str = ""
    element: str = ""
    is_scripted: bool = False


class LinkReader:
    def __init__(self, site: Site, index: LinkIndex) -> None:
        self._site, self._index = site, index

    def accepts(self, document: Document) -> bool:
        return document.has_content

    def read(self, document: Document) -> Findings:
        reply, url, reading = document.reply, document.entry.target, _Reading(document)
        yield from reading.sitemap(self._site)
        if _is_html(document) and not document.is_sitemap:
            tree, encoding, whole = yield from html.parse(
                document.pieces(), document.charset, xhtml=document.is_xhtml
            )
            if reply.truncated or document.over_limit or not whole:
                reading.omission = "only the start of the page was read"
            elif document.outcome in ("renderTimeout", "renderFailed"):
                reading.omission = f"it ended as {document.outcome}"
            # Any page's anchors are noted, since a link to one of them may yet be found.
            self._index.add_anchors(url, anchors_in(tree, url, reading.omission))
            if not self._site.leads_on(document.entry):
                return
            yield from reading.page(tree, encoding)
        yield from reading.requisites()
        self._index.add_links(url, list(reading.links), reading.omission)


def _is_html(document: Document) -> bool:
    media_type = document.reply.media_type
    return media_type in html.HTML_TYPES if media_type else html.looks_like_html(document.start(1))


class _Reading:
    """Gathers the distinct links of one document, and yields them to be queued."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.links: dict[Link, None] = {}
        self.omission = ""

    def sitemap(self, site: Site) -> Findings:
        """Of one that was not given, only the site's pages count: a preview's lists the published ones."""
        reader = SitemapReader()
        for found in reader.read(self.document) if reader.accepts(self.document) else ():
            if isinstance(found, Links):
                if self.document.entry.kind == FOUND_SITEMAP and found.kind == PAGE:
                    found = found._replace(urls=list(filter(site.has_page, found.urls)))
                self.links.update(dict.fromkeys(Link(url, "", "", "") for url in found.urls))
            yield found

    def requisites(self) -> Findings:
        """Those of a style sheet or a script, and those that a header names."""
        for found in RequisiteReader().read(self.document):
            if isinstance(found, Hrefs):
                yield from self._take(found.base, found.encoding, (_Href(href) for href in found.hrefs))
            else:
                yield found

    def page(self, tree: turbohtml.Document, encoding: str) -> Findings:
        document, url = self.document, self.document.entry.target
        head = References(tree, url)
        found = (each for each in in_markup(tree) if _leads_somewhere(each))
        if tree.find("template"):  # What it holds is a pattern for a script to fill in.
            found = (each for each in found if not each.element.closest("template"))
        if says_nofollow(document, head):
            found = (each for each in found if each.kind != "page")
            self.omission = "it says nofollow, which --ignore-robots overrides"
            document.scripted_links = ()
        elif refresh := refresh_target(document.reply.header(b"refresh")):
            yield from self._take(url, encoding, (_Href(href, PAGE) for href in refresh))
        if (traps := document.scope.query_traps).watches(url, document.entry.hops):
            traps.read(url, document.start(query_traps.READ_SIZE))
        base = head.base if len(head.base) <= document.settings.max_url_length else url
        yield from self._take(base, encoding, map(_described, found))
        yield from scripted(document, document.scripted_links, PAGE)

    def _take(self, base: str, encoding: str, hrefs: Iterator[_Href]) -> Findings:
        url_of, most = _resolver(base, encoding), self.document.settings.max_links
        while step := list(itertools.islice(hrefs, LINKS_A_STEP)):
            urls: dict[int, list[str]] = {PAGE: [], REQUISITE: []}
            for href, kind, text, element, is_scripted in step:
                address, _, fragment = href.partition("#")
                if len(self.links) >= most:
                    self.omission = "it has more than maxLinks links"
                elif url := url_of(address):
                    if not url.endswith(_HIDDEN_MAIL):
                        urls[kind].append(url)
                        fragment = fragment if kind == PAGE else ""
                        self.links[Link(url, fragment, text, element, is_scripted)] = None
                elif _MEANT_FOR_THE_WEB.match(href):
                    self.links[Link(href.strip()[:_MAX_BAD_URL], "", text, element)] = None
            yield from (self.document.links_to(urls[kind], kind) for kind in urls if urls[kind])
            if len(step) == LINKS_A_STEP:
                yield


def _resolver(base: str, encoding: str) -> Callable[[str], str]:
    """Most hrefs come again in their page, or in others of its folder, and resolving them is dear.

    The result is "" for an href that cannot be fetched.
    """
    folder = base.partition("?")[0].rpartition("/")[0] + "/"

    @cache
    def url_of(href: str) -> str:
        if _PLAIN_PATH.fullmatch(href):
            return _in_folder(folder, href)
        return "".join(resolve(base, [href], encoding))

    return url_of


@lru_cache(maxsize=20_000)
def _in_folder(folder: str, href: str) -> str:
    return "".join(resolve(folder, [href]))


def _leads_somewhere(reference: Reference) -> bool:
    if (reference.attribute or "").startswith("data-"):  # Some sites keep a label there, and no lazy image.
        return "/" in reference.href or "." in reference.href
    if reference.element.tag != "link":
        return True
    # A <link> with no `rel` links nothing, and a profile or a schema is only a name.
    relation = (reference.element.attr("rel") or "").strip().lower()
    return relation not in ("", "profile") and not relation.startswith("schema.")


def _described(reference: Reference) -> _Href:
    href, element = reference.href, reference.element
    kind = PAGE if reference.kind == "page" else REQUISITE
    is_scripted = href.startswith("#") and has_script_hook(element)
    return _Href(href, kind, _text_of(element), element.tag, is_scripted)


def _text_of(element: turbohtml.Element) -> str:
    """What a visitor knows the link by."""
    words = element.text[: 20 * MAX_TEXT].split() if element.tag == "a" else []
    if not words:
        image = element.find("img") or element
        words = (image.attr("alt") or element.attr("aria-label") or element.attr("title") or "").split()
    return " ".join(words)[:MAX_TEXT]
