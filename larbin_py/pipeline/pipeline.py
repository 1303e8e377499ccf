"""The way of a URL, from top to bottom.

    link -> scope -> scheduler -> fetcher -> readers -> outputs -> commit
              ^                                 |
              +------------- links -------------+

The parts do the work and know nothing of each other. Between two `yield`s nothing else happens, so all that
one stretch of code does belongs to one checkpoint.
"""

import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from larbin_py.chores import NEXT_STAGE, Batch, Chores, Work
from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.fetcher.messages import Field, NoResponse, Request, Response
from larbin_py.fetcher.requests import referrer_for
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE, Entry
from larbin_py.frontier.ledger import Ending
from larbin_py.frontier.links import Links
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.frontier.seen import HrefCache
from larbin_py.frontier.tickets import PageTicket, RobotsTicket, Ticket
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.poller import Poller
from larbin_py.net.reply import Reply
from larbin_py.outcomes import TRAPS
from larbin_py.outputs.result import NOWHERE, Location, Result
from larbin_py.outputs.statistics import Statistics
from larbin_py.pipeline import robots, statuses
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.credentials import Credentials
from larbin_py.pipeline.redirects import REDIRECT_STATUSES, is_loop
from larbin_py.pipeline.rendering import Rendering
from larbin_py.pipeline.requisites import LateRequisites
from larbin_py.readers.reader import LINKS_A_STEP, WIDER_SCOPE, Document, Hrefs, Judged
from larbin_py.scope.scope import Scope
from larbin_py.web.traps import without_tracking
from larbin_py.web.urls import redirect_target, resolve, route_of

log = logging.getLogger(__name__)
MAX_ERROR_BODY = 1_000_000


class Pipeline:
    def __init__(
        self,
        clock: Poller,
        scope: Scope,
        scheduler: Scheduler,
        fetcher: Fetcher,
        credentials: Credentials,
        chain: Chain,
        statistics: Statistics,
    ) -> None:
        self._clock, self._scheduler, self._fetcher = clock, scheduler, fetcher
        self.credentials, self._chain, self._statistics = credentials, chain, statistics
        self._cookies, self._late_requisites = credentials.cookies, LateRequisites(scheduler)
        self._readers = [*chain.scope_readers, *chain.readers]
        self.large_pages = Chores(one_at_a_time=True)  # each may hold a large document in memory
        self.pages = Batch(overflow=self.large_pages)
        self.unfinished = 0  # pages that have been received, and wait to be read or stored
        self.on_wider_scope: Callable[[], object] = lambda: None
        self.rendering: Rendering | None = None
        self.set_scope(scope)

    def set_scope(self, scope: Scope) -> None:
        self._scope, self._settings = scope, scope.settings
        self.forget_hrefs()
        for output in self._chain.outputs:
            output.configure(scope.settings)

    def forget_hrefs(self) -> None:
        """What became of the hrefs met so far may no longer hold."""
        self._hrefs = HrefCache(self._scheduler.ledger.key)

    # ---- 1. A link is put to the scope, and goes to the scheduler ----

    def _follow_hrefs(self, document: Document, found: Hrefs) -> Work:
        context = f"{found.kind} {found.encoding} {self._scope.context(document.entry)}"
        for step, hrefs in enumerate(found.hrefs.in_parts(LINKS_A_STEP)):
            if step:
                yield
            if fresh := self._hrefs.fresh(context, found.base, hrefs):
                self.follow(document.links_to(resolve(found.base, fresh, found.encoding), found.kind))

    def follow(self, links: Links) -> None:
        if links.kind == PAGE:
            links = links._replace(urls=[without_tracking(url) if "?" in url else url for url in links.urls])
        if links.priority > 0:  # Those that are waiting already move forward, as when they are fed again.
            self._scheduler.raise_priority(links.urls, links.priority, self._clock.now)
        urls = self._scheduler.unknown(list(dict.fromkeys(links.urls)))
        if links.kind == REQUISITE:
            self._late_requisites.note({*links.urls} - {*urls}, self._clock.now)
        if urls:
            for judged in self._scope.judge(links._replace(urls=urls)):
                self.add(judged)

    def add(self, links: Links, detail: str = "") -> Sequence[str]:
        """Queue links that are accepted, as seeds always are, or note their refusal. Returns those queued."""
        if not links.refusal:
            accepted, repeats = self._scheduler.add(links, self._clock.now)
            if repeats and repeats.urls:
                self.add(repeats)
            return accepted.urls
        # A trap or a bad line of input ends as a URL does. Other refusals are only explained on request.
        ends = links.refusal in TRAPS or links.refusal == "badUrl"
        new = self._scheduler.refuse(links, as_ending=ends)
        for url in new.urls if ends else ():
            entry = Entry(0, url, links.hops, via=links.via or None)
            self._keep(self._call_back(Result(entry, links.refusal, detail, time.time())))
        return ()

    # ---- 2. Its turn comes, and the fetcher sends the request ----

    def start(self, tickets: Sequence[Ticket], proxy_address: str) -> None:
        """All are made ready before any goes out, since code runs slowly after a system call."""
        for go in [self._prepare(ticket, ticket.address or proxy_address) for ticket in tickets]:
            go()

    def _prepare(self, ticket: Ticket, address: str) -> Callable[[], None]:
        on_head: Callable[[Reply], object]
        if isinstance(ticket, RobotsTicket):
            fields, on_head, on_end = [], robots.limit_size, partial(self._robots_ended, ticket)
        elif ticket.refusal:
            return partial(self._end_unfetched, ticket, ticket.refusal)
        else:
            document = Document(ticket.entry, self._scope, self._settings)
            if self.rendering and (response := self.rendering.recall(ticket)):
                return partial(self._page_came, ticket, document, response, overloaded=False)
            fields = self._chain.transfer.fields(ticket.entry)
            on_head, on_end = partial(self._head_came, document), partial(self._page_ended, ticket, document)
        return self._fetcher.prepare(self.request_for(ticket, fields, address), on_head, on_end)

    def request_for(self, ticket: Ticket, fields: list[Field], address: str) -> Request:
        site, origin = ticket.site, ticket.origin
        if self._settings.use_cookies:
            fields += self._cookies.fields(ticket, self._clock.now)
        endpoint = Endpoint(site.host, origin.port, origin.secure, address)
        first_url, has_fallback = next(iter(ticket.chain), ticket.url), site.untried_addresses > 0
        via = ticket.entry.via if isinstance(ticket, PageTicket) else None
        referrer = referrer_for(via, ticket.url, ticket.chain) if via else ""
        return Request(
            ticket.url, endpoint, first_url, ticket.for_host, fields, has_fallback, ticket.impatient, referrer
        )

    def _head_came(self, document: Document, reply: Reply) -> None:
        document.reply = reply
        if 200 <= reply.status < 300:
            self._chain.transfer.on_head(document)
        else:
            reply.limit = min(reply.limit or MAX_ERROR_BODY, MAX_ERROR_BODY)

    # ---- 3. The request ends. The host is free for its next, and a transient failure is tried again ----

    def _robots_ended(self, ticket: RobotsTicket, response: Response | NoResponse) -> None:
        scheduler, now = self._scheduler, self._clock.now
        if isinstance(response, NoResponse):
            if not self.gave_back(ticket, response):
                detail = f"robots.txt: {response.failure.detail}"
                scheduler.robots_failed(ticket, Failure("robotsUnreachable", detail), now)
            return
        self.note_answer(ticket, response)
        match robots.read(ticket, response):
            case Failure() as failure:
                scheduler.robots_failed(ticket, failure, now)
            case robots.Moved(target):
                scheduler.robots_moved(ticket, target, now)
            case str(text):
                for url, sitemaps in scheduler.robots_read(ticket, text, now).items():
                    self._follow_sitemaps(url, sitemaps[: robots.MAX_SITEMAPS])
        response.reply.discard()

    def _follow_sitemaps(self, robots_url: str, hrefs: list[str]) -> None:
        if self._scope.takes_sitemaps() and (urls := self._scheduler.unknown(resolve(robots_url, hrefs))):
            self.follow(Links(urls, robots_url, self._scheduler.note_robots(robots_url), kind=FOUND_SITEMAP))

    def _page_ended(self, ticket: PageTicket, document: Document, response: Response | NoResponse) -> None:
        if isinstance(response, NoResponse):
            if self.gave_back(ticket, response):
                return
            if response.permanent or not self._retry(ticket, response.failure):
                self._end_unfetched(ticket, response.failure)
            return
        self._page_came(ticket, document, response, overloaded=self.note_answer(ticket, response))

    def _page_came(
        self, ticket: PageTicket, document: Document, response: Response, *, overloaded: bool
    ) -> None:
        document.reply, document.time = response.reply, time.time()
        response = self.credentials.redacted(response, ticket.url, ticket.chain)
        self.unfinished += 1
        self.pages.add(self._take_page(ticket, document, response, overloaded=overloaded))

    def gave_back(self, ticket: Ticket, ending: NoResponse) -> bool:
        """For a failure that says nothing about the URL itself."""
        if ending.fault == "ours":
            self._scheduler.give_back(ticket, self._clock.now, sent=ending.sent)
        elif ending.fault == "origin":
            self._scheduler.unreachable(
                ticket, ending.failure, self._clock.now, permanent=ending.permanent, in_haste=ending.in_haste
            )
        return ending.fault != "url"

    def note_answer(self, ticket: Ticket, response: Response, *, with_cookies: bool = True) -> bool:
        """Returns whether the host is overloaded, and the URL worth another try for that."""
        self._statistics.events["received"] += response.received
        if b"set-cookie" in response.reply.headers and self._settings.use_cookies and with_cookies:
            self._cookies.receive(ticket, response.reply, self._clock.now)
        return self._scheduler.answered(ticket, statuses.answer_in(response), self._clock.now)

    def _retry(self, ticket: PageTicket, failure: Failure) -> bool:
        put_off = not ticket.entry.is_guess and self._scheduler.retry(ticket, failure, self._clock.now)
        self._statistics.events["retries"] += put_off
        return put_off

    def _take_page(
        self, ticket: PageTicket, document: Document, response: Response, *, overloaded: bool
    ) -> Work:
        reply = document.reply
        transient = statuses.read_status(document, response) or overloaded
        if not response.challenge and self._chain.transfer.must_repeat(document):
            document.end_as("truncated", "the transfer could not be resumed")
            transient = True
        elif document.outcome == "success":
            # Only its coding can tell whether a compressed body is whole.
            if b"content-encoding" in reply.headers and reply.truncated in ("", "disconnect"):
                document.over_limit = yield from reply.check_coding(self._settings.max_decoded_size)
            if reply.truncated:
                transient = statuses.read_truncation(document, response)
        if self.rendering and document.outcome == "success":
            transient = yield from self.rendering.render(ticket, document, response)
        if not (
            transient and self._retry(ticket, Failure(document.outcome, document.detail or f"{reply.status}"))
        ):
            if document.wanted:
                yield from self._read(document)
            yield NEXT_STAGE
            yield from self._store(ticket, document, response)
        if reply.body.file:
            yield from reply.body.shrink()
        reply.discard()
        self.unfinished -= 1

    # ---- 4. The readers find its facts and its links, which go back to step 1 ----

    def _read(self, document: Document) -> Work:
        try:
            for reader in self._readers:
                for found in reader.read(document) if reader.accepts(document) else ():
                    if isinstance(found, Hrefs):
                        yield from self._follow_hrefs(document, found)
                    elif isinstance(found, Links):
                        self.follow(found)
                    elif isinstance(found, Judged):
                        self.add(found.links)
                    elif found is WIDER_SCOPE:
                        self.on_wider_scope()
                    else:
                        yield found
        except OSError, sqlite3.Error:  # The disk is no fault of the page.
            raise
        except Exception:  # One page must not be able to stop the crawl, restart after restart.
            log.exception("could not read %s", document.entry.target)
            document.end_as("badResponse", "it could not be read")

    # ---- 5. A redirect takes the entry to its target's queue, back at step 2 ----

    def _goes_on(self, ticket: PageTicket, document: Document) -> bool:
        entry, redirects, scheduler = ticket.entry, self._chain.redirects, self._scheduler
        if not (
            target := document.redirect or redirect_target(entry.target, document.reply.every(b"location"))
        ):
            document.detail = "it has no Location that can be fetched"
            return False
        if "#" in entry.target and not document.redirect:
            target += route_of(entry.target)
        document.redirect = target
        if is_loop(entry, target, self._settings.max_redirects):
            document.end_as("redirectLoop")
            return False
        if self._settings.get_requisites:
            self._late_requisites.promote(entry)
        if refusal := redirects.refusal(entry, target, self._scope):
            document.end_as(refusal.outcome, "the redirect's target was not followed")
            link = document.links_to([target], entry.kind)._replace(hops=entry.hops, refusal=refusal.outcome)
            scheduler.refuse(link, as_ending=False)
            return False
        # Retry-After holds for the target, on whatever host (RFC 9110, 10.2.3).
        if scheduler.health.is_too_long(wait := statuses.asked_wait(document.reply)):
            document.end_as("hostParked", f"it asked us to follow its redirect in {wait:.0f} s")
            return False
        if self._settings.cluster:
            self._cookies.take_along(ticket, target, self._clock.now)
        even_if_known = redirects.even_if_known(entry, target)
        if not scheduler.claim_target(
            ticket, target, self._clock.now, wait=wait, even_if_known=even_if_known
        ):
            document.detail = "the target has its own outcome"
            return False
        return True

    # ---- 6. The result is frozen, the outputs keep it, and the ticket goes back ----

    def _store(self, ticket: PageTicket, document: Document, response: Response) -> Work:
        is_redirect = document.redirect or (
            document.reply.status in REDIRECT_STATUSES and not response.challenge
        )
        goes_on = bool(is_redirect) and self._goes_on(ticket, document)
        if ticket.entry.is_guess and not (goes_on or document.has_content or document.same_as):
            self._end_guess(ticket, document.reply.status)
            return
        result = document.result(response.request, ticket.address, response.unverified, ends=not goes_on)
        result = self._call_back(result)
        staged = {}
        # A redirect's target is claimed, so it must not wait for a later checkpoint.
        for output in () if is_redirect else self._chain.outputs:
            if staging := output.stage(result, document.reply):
                staged[output] = yield from staging
        location = self._keep(result, staged)
        if goes_on:
            self._scheduler.move(ticket, result.redirect, self._clock.now)
        else:
            self._finish(ticket, result, location)

    def _end_unfetched(self, ticket: PageTicket, failure: Failure) -> None:
        if ticket.entry.is_guess:
            self._end_guess(ticket, 0)
            return
        result = self._call_back(Result(ticket.entry, failure.outcome, failure.detail, time.time()))
        self._finish(ticket, result, self._keep(result))

    def _end_guess(self, ticket: PageTicket, status: int) -> None:
        """As with a robots.txt that is not there, no output hears of it."""
        self._scheduler.finish(ticket, Ending("noSitemap", status, time.time()), self._clock.now)

    def _call_back(self, result: Result) -> Result:
        for callbacks in self._chain.callbacks if result.ends else ():
            result = callbacks.deliver(result)
        return result

    def _keep(self, result: Result, staged: dict[Any, Any] | None = None) -> Location:
        location = NOWHERE
        for output in self._chain.outputs:
            place = output.keep(result, staged.get(output) if staged else None, location)
            if place and location is NOWHERE:
                location = place
        return location

    def _finish(self, ticket: PageTicket, result: Result, location: Location) -> None:
        status = result.reply.status if result.reply else 0
        final_url = result.final_url if result.final_url != result.entry.url or result.entry.chain else ""
        ending = Ending(result.outcome, status, result.time, final_url, result.detail, location.file)
        self._scheduler.finish(ticket, ending, self._clock.now)

    # ---- 7. About once a second, a checkpoint commits all of that in one step ----

    def prepare_commit(self) -> None:
        """First the bytes that the commit will vouch for, and then the state that goes with them."""
        self.flush()
        self._scheduler.save(self._clock.now)

    def flush(self) -> None:
        for output in self._chain.outputs:
            output.sync()

    def committed(self) -> None:
        for output in self._chain.outputs:
            output.committed()

    def seal(self) -> None:
        for output in self._chain.outputs:
            output.seal()

    def abandon(self) -> None:
        self.pages.waiting.clear()
        if self.rendering:
            self.rendering.abandon()
        for output in self._chain.outputs:
            with contextlib.suppress(OSError):
                output.abandon()
