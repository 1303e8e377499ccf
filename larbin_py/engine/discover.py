"""From a page or a sitemap to new URLs in the frontier."""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from typing import cast

from larbin_py.chores import NEXT_STAGE, Work
from larbin_py.engine.core import Global
from larbin_py.engine.ending import report
from larbin_py.frontier import query_traps
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE, ROBOTS, SITEMAP, Candidate, Entry
from larbin_py.frontier.ledger import keys_of
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.reply import Reply
from larbin_py.outcomes import TRAPS, Outcome
from larbin_py.outputs.result import Result
from larbin_py.web import html
from larbin_py.web.robots import forbids_following, product_token
from larbin_py.web.sitemaps import Location, SitemapError, SitemapParser
from larbin_py.web.traps import without_session
from larbin_py.web.urls import host_of, resolve

_LINKS_A_STEP = 1000
_MAX_SITEMAPS_IN_ROBOTS = 1000
_MAX_STYLE_SIZE = 2_000_000
_SITEMAP_NAME = re.compile(r"(sitemap[^/]*\.txt|\.xml|\.rss|\.atom)(\.gz)?$", re.IGNORECASE)
_SITEMAP_TYPES = ("text/xml", "application/xml", "application/rss+xml", "application/atom+xml")


def is_sitemap(g: Global, entry: Entry, reply: Reply) -> bool:
    if entry.kind in (SITEMAP, FOUND_SITEMAP):
        return True
    if entry.via or not g.settings.follow_links or not g.job.reads_pages:
        return False
    return reply.media_type in _SITEMAP_TYPES or bool(_SITEMAP_NAME.search(entry.url.partition("?")[0]))


def find_links(g: Global, result: Result, reply: Reply) -> Work:
    entry, media_type, settings = result.entry, reply.media_type, g.settings
    if is_sitemap(g, entry, reply) and (yield from _read_sitemap(g, result, decoded(g, result, reply))):
        return
    if media_type == "text/css" and settings.get_requisites:
        css = _start_of(decoded(g, result, reply), _MAX_STYLE_SIZE)
        yield from offer_hrefs(g, entry, entry.target, html.style_links(css), "utf-8", REQUISITE)
    elif _is_html(reply, media_type) and _leads_on(entry):
        yield from _read_page(g, result, reply)


def _start_of(pieces: Iterator[bytes], size: int) -> bytes:
    start = b""
    while len(start) < size and (piece := next(pieces, None)) is not None:
        start += piece
    return start


def _is_html(reply: Reply, media_type: str) -> bool:
    return media_type in html.HTML_TYPES or (
        not media_type and html.looks_like_html(next(reply.decoded(), b""))
    )


def _leads_on(entry: Entry) -> bool:
    """What came in as another host's image or script is outside the scope, whatever it turns out to be."""
    return entry.kind == PAGE or (
        entry.kind == REQUISITE and host_of(entry.via or "") == host_of(entry.target)
    )


def decoded(g: Global, result: Result, reply: Reply) -> Iterator[bytes]:
    try:
        yield from reply.decoded(g.settings.max_decoded_size)
    except DecodedTooBig:
        result.detail = "it unpacks to more than maxDecodedSize, so only its start was read"


def _read_page(g: Global, result: Result, reply: Reply) -> Work:
    entry, settings = result.entry, g.settings
    charset = html.charset_of(reply.header(b"content-type"))
    xhtml = reply.media_type == html.XHTML_TYPE
    document, encoding, whole = yield from html.parse(decoded(g, result, reply), charset, xhtml=xhtml)
    if not whole:
        yield
    links = html.Links(document, entry.target, images=settings.get_image, requisites=settings.get_requisites)
    del document
    yield NEXT_STAGE
    if b"refresh" in reply.headers:
        links.pages += resolve(entry.target, html.refresh_target(reply.header(b"refresh")))
    if (links.directives or b"x-robots-tag" in reply.headers) and _says_nofollow(g, reply, links):
        links.pages, result.detail = [], "it says nofollow"
    if len(links.base) > settings.max_url_length:
        links.base = entry.target
    if len(links.pages) > settings.max_links:
        links.pages = list(dict.fromkeys(links.pages))
    if not whole or len(links.pages) > settings.max_links:
        result.detail = "only its first links were taken"
        del links.pages[settings.max_links :]
    if (traps := g.rules.scope.query_traps).watches(entry.target, entry.hops):
        traps.read(entry.target, _start_of(decoded(g, result, reply), query_traps.READ_SIZE))
    yield from offer_hrefs(g, entry, links.base, links.pages, encoding, PAGE)
    if links.requisites:
        yield from offer_hrefs(
            g, entry, links.base, links.requisites[: settings.max_links], encoding, REQUISITE
        )
    if settings.links_info:
        result.links = list(dict.fromkeys(resolve(links.base, dict.fromkeys(links.pages), encoding)))


def _says_nofollow(g: Global, reply: Reply, links: html.Links) -> bool:
    agent = g.settings.user_agent
    values = [value.decode("latin-1") for value in reply.every(b"x-robots-tag")]
    values += [content for name, content in links.directives if name in ("robots", product_token(agent))]
    return not g.settings.ignore_robots and any(forbids_following(value, agent) for value in values)


def offer_hrefs(g: Global, page: Entry, base: str, hrefs: list[str], encoding: str, kind: int) -> Work:
    context = f"{kind} {encoding} {g.rules.scope.context(page)}"
    for at in range(0, len(hrefs), _LINKS_A_STEP):
        if at:
            yield
        if fresh := g.store.hrefs.fresh(context, base, hrefs[at : at + _LINKS_A_STEP]):
            offer_urls(g, page, resolve(base, fresh, encoding), kind, page.hops + 1)


def offer_urls(g: Global, page: Entry, urls: list[str], kind: int, hops: int) -> None:
    """Judge the URLs that are not known yet, and queue or refuse each."""
    if not (urls := g.store.frontier.unknown(urls)):
        return
    accepted: list[Candidate] = []
    refused: list[Candidate] = []
    for url in dict.fromkeys(urls):
        candidate = g.rules.scope.candidate(url, page, kind, hops)
        if (
            not candidate[8]
            and (plain := without_session(url)) != url
            and not g.store.known.add(keys_of([plain]))
        ):
            candidate = (*candidate[:8], "trapSession")
        (refused if candidate[8] else accepted).append(candidate)
    if accepted:
        g.store.frontier.offer(accepted, via=page.target)
    if refused:
        record_refusals(g, refused, page.target)


def record_refusals(
    g: Global, rows: Sequence[Candidate], via: str | None, details: Sequence[str] = (), *, log: bool = True
) -> None:
    """Each refused URL is written down once, for `why` and to be judged again. It does not become known."""
    store = g.store
    for index in store.known.add([f"!{row[0]}" for row in rows]):
        url, refusal = rows[index][0][: 2 * g.settings.max_url_length], cast(Outcome, rows[index][8])
        store.ledger.append([(url, *rows[index][1:])])
        if log and (refusal in TRAPS or refusal == "badUrl"):
            entry = Entry(0, url, rows[index][2], via=via)
            result = Result(entry, refusal, details[index] if details else "", time.time())
            for output in store.outputs:
                output.keep(result)
            report(g, result)
            if refusal == "trapQuery" and g.job.name == "run":  # the other jobs say so when they end
                g.warn_once(f"{url.partition('?')[0][:300]} is cut short as a trap; see maxQueries")
        else:
            store.counters.refused[refusal] += 1


def offer_sitemaps(g: Global, origin: str, hrefs: list[str]) -> None:
    """Those that an origin's robots.txt names."""
    if g.job.reads_sitemaps(g.settings):
        robots = Entry(0, f"{origin}/robots.txt")
        if urls := g.store.frontier.unknown(resolve(robots.url, hrefs[:_MAX_SITEMAPS_IN_ROBOTS])):
            robots.link_id = g.store.ledger.append([(robots.url, 0, 0, -1, 0, ROBOTS, "", "", "")])
            offer_urls(g, robots, urls, FOUND_SITEMAP, 0)


def _read_sitemap(g: Global, result: Result, pieces: Iterator[bytes]) -> Generator[None, None, bool]:
    """Returns whether it listed anything."""
    entry, listed = result.entry, False
    kind = entry.kind if entry.kind == FOUND_SITEMAP else SITEMAP
    try:
        for locations in _locations(entry.target, pieces):
            for at in range(0, len(locations), _LINKS_A_STEP):
                part, listed = locations[at : at + _LINKS_A_STEP], True
                pages = resolve(entry.target, [place.url for place in part if not place.is_sitemap])
                children = resolve(entry.target, [place.url for place in part if place.is_sitemap])
                offer_urls(g, entry, pages, PAGE, int(kind == FOUND_SITEMAP))
                offer_urls(g, entry, children, kind, entry.hops + 1)
                yield
            yield
    except SitemapError as error:
        result.detail = f"as a sitemap: {error}"
    return listed


def _locations(url: str, pieces: Iterator[bytes]) -> Iterator[list[Location]]:
    parser = SitemapParser(url)
    for piece in pieces:
        yield from parser.feed(piece)
    yield from parser.close()
