"""`larbin crawl`: everything beneath some start URLs."""

import re
from collections.abc import Iterable, Sequence

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job, Parts
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, Entry
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.inputs.arguments import typed_url
from larbin_py.jobs.folder_job import JOB_STATE
from larbin_py.net.resolver import is_address
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.redirects import Redirects
from larbin_py.readers.reader import WIDER_SCOPE, Document, Findings
from larbin_py.readers.sitemaps import GuessReader
from larbin_py.scope.beneath import BeneathScope, NotBeneath, moved_top
from larbin_py.scope.scope import Scope
from larbin_py.web import html
from larbin_py.web.references import refresh_target
from larbin_py.web.urls import host_of, origin_of, resolve

# After a longer wait, a refresh is the end of a session or the next slide, and not a move.
_SOON = re.compile(r"\s*(?:[0-2]?[0-9]|30)?(?![0-9])")


class _Arrivals:
    """Sees where each page's redirects have ended. A start URL takes the scope along."""

    def __init__(self, beneath: NotBeneath, parts: Parts) -> None:
        self._beneath, self._notes, self._sites = beneath, parts.notes, parts.scheduler.sites
        moved = [top.removeprefix("www.") for top in parts.notes.get(JOB_STATE, [])]
        beneath.tops = (*beneath.typed_tops, *moved)

    def accepts(self, document: Document) -> bool:
        entry = document.entry
        return entry.kind == PAGE and bool(entry.chain or not entry.via) and document.has_content

    def read(self, document: Document) -> Findings:
        entry, beneath = document.entry, self._beneath
        if entry.via:
            if document.scope.has_strayed(entry):
                document.end_as("outOfScope", "it was redirected out of scope, and did not come back")
                document.wanted = False
            return
        for landing in filter(None, (entry.target, document.moved_to, *_refreshes_to(document))):
            if landing != entry.url and not (top := moved_top(entry.url, landing)).startswith(beneath.tops):
                beneath.tops += (top,)
                self._notes.set(JOB_STATE, beneath.tops[len(beneath.typed_tops) :])
                yield WIDER_SCOPE
        if document.scope.takes_sitemaps() and not self._names_sitemaps(entry.target):
            guess = document.links_to([f"{origin_of(entry.target)}/sitemap.xml"], FOUND_SITEMAP)
            yield guess._replace(priority=-1)

    def _names_sitemaps(self, url: str) -> bool:
        site = self._sites.peek(host_of(url))
        robots = site.origin(origin_of(url)).robots if site else None
        return bool(robots and robots.sitemaps)


def _refreshes_to(document: Document) -> list[str]:
    if document.reply.media_type not in html.HTML_TYPES:
        return []
    url, top = document.entry.target, html.parse_whole(document.start(html.SAFE_SIZE)[: html.SAFE_SIZE], None)
    # One in <noscript> leads to a page that asks for scripts.
    tags = top.select("meta[http-equiv=refresh i]:not(noscript *)")
    values = [document.reply.header(b"refresh"), *(tag.attr("content") or "" for tag in tags)]
    return resolve(
        url, [href for value in values if _SOON.match(value) for href in refresh_target(value)][:1]
    )


class _Bounces(Redirects):
    def __init__(self, beneath: NotBeneath, scheduler: Scheduler) -> None:
        self._beneath, self._scheduler = beneath, scheduler

    def even_if_known(self, entry: Entry, target: str) -> bool:
        """Every page may pass the same login server. Only a start URL or a feed's item may stay outside."""
        beneath = self._beneath
        if entry.kind == PAGE and beneath.refuses(target) and beneath.may_come_back(entry, target):
            return bool(entry.hops) or not self._scheduler.unknown([target])
        return super().even_if_known(entry, target)


class CrawlJob(Job):
    def __init__(self, urls: Sequence[str]) -> None:
        self.typed_urls, self._beneath = urls, NotBeneath([typed_url(url) for url in urls])

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        """A name with "www." and without is one site."""
        hosts = set(super().typed_hosts(settings))
        names = {host.removeprefix("www.") for host in hosts if not is_address(host)}
        return hosts | {prefix + name for name in names if "." in name for prefix in ("", "www.")}

    def scope(self, settings: Settings) -> Scope:
        return BeneathScope(settings, self._beneath)

    def chain(self, parts: Parts) -> Chain:
        chain, beneath = super().chain(parts), self._beneath
        return chain._replace(
            redirects=_Bounces(beneath, parts.scheduler),
            scope_readers=[_Arrivals(beneath, parts), GuessReader(), *chain.scope_readers],
        )
