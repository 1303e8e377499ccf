"""The user's `follow(page, links)`, which says where the crawl goes next."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from larbin_py.content.anchors import labels_by_url
from larbin_py.frontier.entry import PAGE, REQUISITE
from larbin_py.frontier.links import Links
from larbin_py.inputs.fields import with_options
from larbin_py.inputs.seed import Seed
from larbin_py.outputs.callbacks import Follow
from larbin_py.outputs.page import Link, Page, page_of
from larbin_py.readers.bodies import WholeBody
from larbin_py.readers.reader import LINKS_A_STEP, Document, Findings, Hrefs, Reader
from larbin_py.web.href_list import HrefList
from larbin_py.web.urls import resolve, resolve_with_routes

log = logging.getLogger(__name__)


class _Choice(NamedTuple):
    url: str
    priority: int
    tag: str


class Steering:
    """Wraps the readers that find links. Of their links to pages, only what `follow` yields goes on."""

    def __init__(self, readers: Sequence[Reader], follow: Follow) -> None:
        self._readers, self._follow = readers, follow

    def accepts(self, document: Document) -> bool:
        return document.has_content

    def read(self, document: Document) -> Findings:
        held: list[Hrefs | Links] = []
        for reader in self._readers:
            for found in reader.read(document) if reader.accepts(document) else ():
                if isinstance(found, Hrefs | Links) and found.kind == PAGE:
                    held.append(found)
                else:
                    yield found
        if document.entry.kind == REQUISITE and not held:
            return
        yield from WholeBody().read(document)
        page = page_of(document.result(b"", "", False, ends=True))
        links: list[Link] = []
        for found in held:
            for link in _links_in(found, page):
                links.append(link)
                if len(links) % LINKS_A_STEP == 0:
                    yield
        # A page's own hrefs set the base. What a sitemap lists keeps the depth that its reader gave it.
        hrefs = next(
            (found for found in held if isinstance(found, Hrefs)),
            Hrefs(page.final_url, HrefList(), "utf-8", PAGE),
        )
        like = next((found for found in held if isinstance(found, Links)), document.links_to([]))
        remaining = self._choices(document, page, links, hrefs)
        while choices := list(itertools.islice(remaining, LINKS_A_STEP)):
            for (priority, tag), run in itertools.groupby(choices, lambda each: (each.priority, each.tag)):
                urls = [choice.url for choice in run]
                if tag:  # The scope keeps no column of tags in step with the URLs that it lets through.
                    yield from (like._replace(urls=[url], priority=priority, tags=[tag]) for url in urls)
                else:
                    yield like._replace(urls=urls, priority=priority)
            if len(choices) == LINKS_A_STEP:
                yield

    def _choices(self, document: Document, page: Page, links: list[Link], hrefs: Hrefs) -> Iterator[_Choice]:
        most = len(links) + document.settings.max_links
        urls_of = resolve_with_routes if document.rendered else resolve
        try:
            chosen = self._follow(page, links)
            if isinstance(chosen, str):
                raise TypeError("follow must yield its hrefs or return a list, not one string")
            for count, each in enumerate(chosen or ()):
                if count == most:
                    document.detail = "only the first links that follow gave were taken"
                    return
                link = Link(each) if isinstance(each, str) else each
                if not isinstance(link, Link):
                    raise TypeError(f"follow must yield links or strings, not {type(each).__name__}")
                seed = with_options(Seed("", ""), link.priority, None, link.tag, _refuse)
                for url in urls_of(hrefs.base, [link.url], hrefs.encoding):
                    yield _Choice(url, seed.priority, seed.tag or "")
        except Exception as error:
            log.exception("the callback failed on %s", page.url)
            # The page is stored all the same, and `retry` brings it to `follow` again.
            document.end_as("callbackError", f"follow raised {error!r}"[:300])


def _refuse(name: str, error: Exception) -> None:
    raise error


def _links_in(found: Hrefs | Links, page: Page) -> Iterator[Link]:
    """A URL comes once for each text and `rel` that it has, so a picture's link hides no caption's."""
    if isinstance(found, Links):
        yield from map(Link, found.urls)
        return
    labels = labels_by_url(page._html.document(), found.base, found.encoding) if page._html else {}
    urls = dict.fromkeys(resolve(found.base, dict.fromkeys(found.hrefs), found.encoding))
    # The tree has them in the page's order, which the scanner does not keep.
    for url in dict.fromkeys(url for url in (*labels, *urls) if url in urls):
        for text, rel in labels.get(url) or [("", "")]:
            yield Link(url, text, rel)
