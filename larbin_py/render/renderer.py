"""The pipeline's stage between a page's arrival and its readers."""

from collections.abc import Generator
from typing import Any

from larbin_py.chores import Chores
from larbin_py.conf.settings import Settings
from larbin_py.content import shells
from larbin_py.content.render_choice import RenderChoice
from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.fetcher.messages import Response
from larbin_py.frontier.entry import PAGE, REQUISITE
from larbin_py.frontier.resource_queue import ResourceQueue
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.frontier.site import Site
from larbin_py.frontier.tickets import PageTicket
from larbin_py.outputs.digests import digest_of
from larbin_py.outputs.result import Output
from larbin_py.pipeline.pipeline import Pipeline
from larbin_py.readers.reader import Document
from larbin_py.render.browser import Browser
from larbin_py.render.loader import MAX_SIZE, Loader
from larbin_py.render.page_cookies import PageCookies
from larbin_py.render.private import link_refusal
from larbin_py.render.showing import Apps, show
from larbin_py.render.tabs import Tabs
from larbin_py.render.verdict import judge
from larbin_py.render.visit import Services, Visit
from larbin_py.web import html
from larbin_py.web.urls import without_route

_TEND_SECONDS = 0.1
_REQUEUED_A_STEP = 200
_MAX_PAGES, _MAX_BYTES = 500, 100_000_000  # of the pages that are in a tab, or wait for one


class Renderer:
    def __init__(
        self,
        browser: Browser,
        pipeline: Pipeline,
        fetcher: Fetcher,
        scheduler: Scheduler,
        warc: Output | None,
    ) -> None:
        self._browser, self._pipeline, self._clock = browser, pipeline, fetcher.pool.poller
        self._resources = scheduler.ledger.resources
        dispatch = scheduler.dispatch
        dispatch.against_link = lambda *link: link_refusal(dispatch.policy.settings, browser.own_ports, *link)
        self._queue = ResourceQueue(scheduler)
        self._loader = Loader(pipeline, fetcher, self._queue, self._resources, warc)
        cookies = PageCookies(pipeline.credentials.cookies, self._clock)
        self._services = Services(self._loader, cookies, Chores(one_at_a_time=True), browser.own_ports)
        self._tabs, self._choice = Tabs(browser, self._clock.now), RenderChoice()
        self._apps, self._tended = Apps(), self._clock.now
        self.pages = self._bytes = 0  # that are in a tab, or wait for one
        self.rendered = 0
        self.doubted: list[int] = []  # the ids of pages that are to be rendered again, once they have ended
        self._scheduler = scheduler

    @property
    def is_full(self) -> bool:
        return self.pages >= _MAX_PAGES or self._bytes >= _MAX_BYTES

    @property
    def is_at_work(self) -> bool:
        return bool(self.pages) or self._loader.is_at_work

    @property
    def is_behind(self) -> bool:
        return self._tabs.has_line

    def advance(self, settings: Settings, sockets: int, proxy_address: str) -> bool:
        """A slice of its work, which may start so many requests. Returns whether there is more to do."""
        now, chores = self._clock.now, self._services.chores
        self._loader.start_due(sockets, proxy_address)
        if (elapsed := min(now - self._tended, 1)) >= _TEND_SECONDS:
            self._tended = now
            self._requeue_doubted(now)
            self._tabs.tend(settings, now, elapsed, held=sockets <= 0)
            if sockets > 0:
                self._loader.cut_off_data(
                    elapsed, settings.render_timeout / 2, throttled=bool(settings.bandwidth)
                )
                self._pipeline.start(self._queue.robots_turns(now), proxy_address)
        self._tabs.hand_out(settings, now)
        if self._browser.is_behind:
            return False
        chores.advance()
        return bool(chores.waiting)

    def _requeue_doubted(self, now: float) -> None:
        first, rest = self.doubted[:_REQUEUED_A_STEP], self.doubted[_REQUEUED_A_STEP:]
        not_ended = [id for id in first if not self._scheduler.requeue_id(id, now, recheck=True)]
        # One that is not about to be stored is in a queue already.
        self.doubted = rest + not_ended if self._pipeline.unfinished else rest

    def abandon(self) -> None:
        self._services.chores.waiting.clear()
        self._tabs.abandon()

    def recall(self, ticket: PageTicket) -> Response | None:
        """A route's document, or a requisite, that need not be fetched again."""
        entry = ticket.entry
        if entry.attempts or not ("#" in entry.target or entry.kind == REQUISITE):
            return None
        if response := self._loader.recall(entry):
            self._queue.release(ticket, self._clock.now, sent=False)
        return response

    def render(
        self, ticket: PageTicket, document: Document, response: Response
    ) -> Generator[Any, None, bool]:
        """Returns whether it has failed in a way that another try may mend."""
        if ticket.entry.kind == REQUISITE and (resource := self._resources.get(ticket.url)):
            document.stored_as = resource.capture
        if not _is_page(document):
            return False
        markup = document.start(shells.MAX_SIZE)
        is_optional = document.settings.render == "auto" and "#" not in ticket.url
        choice = self._choice.choose(ticket.site.host, markup) if is_optional else None
        if is_optional and not choice:
            return False
        if len(markup := document.start(MAX_SIZE + 1)) > MAX_SIZE:
            document.end_as("renderFailed", f"its HTML is over {MAX_SIZE // 1_000_000} MB")
            return False
        visit = Visit(document, ticket.address, digest_of(markup), self._services)
        if "#" in ticket.url:
            self._loader.keep_document(without_route(ticket.url), response, ticket.entry.again)
        self._count(ticket.site, 1, len(markup))
        doubted = yield from show(visit, self._tabs, self._apps.of(visit.origin, visit.shell))
        self.doubted += doubted
        self._count(ticket.site, -1, len(markup))
        transient = yield from judge(visit, markup)
        if "#" not in ticket.url and any("#" in url for url in document.scripted_links):
            self._loader.keep_document(ticket.url, response, self._clock.now)
        if choice and document.rendered and document.outcome == "success":
            self._choice.learn(choice, markup, document.rendered.html, document.reply.header(b"content-type"))
        if document.moved_to and not document.settings.follow_links and document.outcome == "success":
            # Where links are not followed, the URL is still owed its content.
            document.end_as("err30X")
            document.redirect, document.rendered = document.moved_to, None
        self.rendered += bool(document.rendered) and document.outcome == "success"
        return transient

    def _count(self, site: Site, change: int, size: int) -> None:
        self.pages, self._bytes = self.pages + change, self._bytes + change * size
        self._queue.count_page(site, change, self._clock.now)


def _is_page(document: Document) -> bool:
    entry, reply = document.entry, document.reply
    if entry.kind != PAGE or reply.status != 200:
        return False
    return reply.media_type in html.HTML_TYPES and not document.scope.has_strayed(entry)
