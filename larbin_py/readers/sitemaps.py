"""Sitemaps and feeds."""

import re
from collections.abc import Iterator

from larbin_py.frontier.entry import FOUND_SITEMAP, SITEMAP
from larbin_py.readers.reader import LINKS_A_STEP, Document, Findings
from larbin_py.web.sitemaps import Location, SitemapError, SitemapParser
from larbin_py.web.urls import resolve

_NAME = re.compile(r"(sitemap[^/]*\.txt|\.xml|\.rss|\.atom)(\.gz)?$", re.IGNORECASE)
_START = re.compile(rb"\A\x1f\x8b|[<:](?:urlset|sitemapindex)\b")
_TYPES = ("text/xml", "application/xml", "application/rss+xml", "application/atom+xml", "application/rdf+xml")


def may_be_sitemap(document: Document) -> bool:
    """By its head alone. A seed may be one without saying so."""
    entry = document.entry
    if entry.kind in (SITEMAP, FOUND_SITEMAP):
        return True
    if entry.via or not document.settings.follow_links:
        return False
    return document.reply.media_type in _TYPES or bool(_NAME.search(entry.url.partition("?")[0]))


class GuessReader:
    """Many a site answers with a page of its own, whatever is asked for."""

    def accepts(self, document: Document) -> bool:
        return document.entry.is_guess and document.has_content

    def read(self, document: Document) -> Findings:
        if not _START.search(document.start(4096), 0, 4096):
            document.end_as("noSitemap")
        return iter(())


class SitemapReader:
    def accepts(self, document: Document) -> bool:
        return may_be_sitemap(document) and document.has_content

    def read(self, document: Document) -> Findings:
        url = document.entry.target
        kind = FOUND_SITEMAP if document.entry.kind == FOUND_SITEMAP else SITEMAP
        # The pages of the operator's sitemap are as good as seeds.
        hops = 1 if kind == FOUND_SITEMAP else 0
        try:
            for locations in _locations(url, document.pieces()):
                for at in range(0, len(locations), LINKS_A_STEP):
                    part, document.is_sitemap = locations[at : at + LINKS_A_STEP], True
                    pages = resolve(url, [place.url for place in part if not place.is_sitemap])
                    children = resolve(url, [place.url for place in part if place.is_sitemap])
                    yield document.links_to(pages)._replace(hops=hops)
                    yield document.links_to(children, kind)
                    yield
                yield
        except SitemapError as error:
            document.detail = f"as a sitemap: {error}"


def _locations(url: str, pieces: Iterator[bytes]) -> Iterator[list[Location]]:
    parser = SitemapParser(url)
    for piece in pieces:
        yield from parser.feed(piece)
    yield from parser.close()
