"""HTML pages."""

from collections.abc import Sequence

from larbin_py.chores import NEXT_STAGE
from larbin_py.frontier.entry import PAGE, REQUISITE, Entry
from larbin_py.frontier.links import Links
from larbin_py.outcomes import LOOKS_LIKE_SHELL
from larbin_py.readers.reader import LINKS_A_STEP, Document, Findings, Hrefs
from larbin_py.scope import query_traps
from larbin_py.web import html
from larbin_py.web.href_list import HrefList
from larbin_py.web.references import References, refresh_target
from larbin_py.web.robots import forbids_following, product_token
from larbin_py.web.scanner import find_links
from larbin_py.web.urls import host_of, resolve
lazy from larbin_py.content import shells

NOFOLLOW = "it says nofollow"
_MAX_FRAME_DEPTH = 3


class PageReader:
    def __init__(self, *, notes_shells: bool = False) -> None:
        self._notes_shells = notes_shells

    def accepts(self, document: Document) -> bool:
        if document.is_sitemap or not (document.settings.follow_links and document.has_content):
            return False
        media_type = document.reply.media_type
        is_html = media_type in html.HTML_TYPES if media_type else html.looks_like_html(document.start(1))
        return is_html and (_leads_on(document.entry) or _is_foreign_frame(document))

    def read(self, document: Document) -> Findings:
        url, reply, settings = document.entry.target, document.reply, document.settings
        pages, links, encoding, whole = yield from find_links(
            document.pieces(),
            document.charset,
            url,
            xhtml=document.is_xhtml,
            images=settings.get_image,
            requisites=settings.get_requisites,
        )
        yield NEXT_STAGE
        if not _leads_on(document.entry):
            yield _within_frame(document, resolve(links.base, links.requisites[:LINKS_A_STEP], encoding))
            return
        if b"refresh" in reply.headers:
            pages += HrefList.of(resolve(url, refresh_target(reply.header(b"refresh"))))
        if (links.directives or b"x-robots-tag" in reply.headers) and says_nofollow(document, links):
            pages, document.scripted_links, document.detail = HrefList(), (), NOFOLLOW
        elif self._notes_shells and _is_shell(document, len(pages)):
            document.detail = LOOKS_LIKE_SHELL
        if len(links.base) > settings.max_url_length:
            links.base = url
        if len(pages) > settings.max_links:
            distinct = list(dict.fromkeys(pages))
            pages, whole = (
                HrefList.of(distinct[: settings.max_links]),
                whole and len(distinct) <= settings.max_links,
            )
        if not whole:
            document.detail = "only its first links were taken"
        if (traps := document.scope.query_traps).watches(url, document.entry.hops):
            traps.read(url, document.start(query_traps.READ_SIZE))
        yield Hrefs(links.base, pages, encoding, PAGE)
        if links.requisites:
            yield Hrefs(links.base, HrefList.of(links.requisites[: settings.max_links]), encoding, REQUISITE)
        if document.rendered:
            yield from scripted(document, document.scripted_links, PAGE)
            yield from scripted(document, document.scripted_requisites, REQUISITE)
        if settings.links_info:
            urls = resolve(links.base, dict.fromkeys(pages), encoding)
            document.links = list(dict.fromkeys([*urls, *document.scripted_links]))


def _is_shell(document: Document, links: int) -> bool:
    # To spare ordinary pages the cost, a shell with a large menu is noticed only where the crawl starts.
    is_suspect = links <= shells.FEW_LINKS or not document.entry.via
    may_be = is_suspect and document.entry.kind == PAGE and document.outcome == "success"
    return may_be and bool(shells.shell_reason(document.start(shells.MAX_SIZE)))


def scripted(document: Document, urls: Sequence[str], kind: int) -> Findings:
    for at in range(0, len(urls), LINKS_A_STEP):
        if at:
            yield
        yield document.links_to(urls[at : at + LINKS_A_STEP], kind)


def _leads_on(entry: Entry) -> bool:
    """What came in as another host's image or script is outside the scope, whatever it turns out to be."""
    return entry.kind == PAGE or (
        entry.kind == REQUISITE and entry.max_hops != 0 and host_of(entry.via or "") == host_of(entry.target)
    )


def _is_foreign_frame(document: Document) -> bool:
    entry = document.entry
    is_too_deep = entry.max_hops == 0 and entry.hops >= _MAX_FRAME_DEPTH
    return entry.kind == REQUISITE and document.settings.get_requisites and not is_too_deep


def _within_frame(document: Document, urls: list[str]) -> Links:
    """With a depth limit of 0 none of them leads to pages. `hops` starts afresh, to count nested frames."""
    links = document.links_to(urls, REQUISITE)
    return links if links.max_hops == 0 else links._replace(hops=1, max_hops=0)


def says_nofollow(document: Document, links: References) -> bool:
    agent = document.settings.user_agent
    values = [value.decode("latin-1") for value in document.reply.every(b"x-robots-tag")]
    values += [content for name, content in links.directives if name in ("robots", product_token(agent))]
    return not document.settings.ignore_robots and any(forbids_following(value, agent) for value in values)
