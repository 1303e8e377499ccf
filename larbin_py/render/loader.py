"""Takes the browser's requests through the scheduler and the fetcher, and into the WARC."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import time
from typing import NamedTuple

from larbin_py.chores import Work
from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.fetcher.messages import Field, NoResponse, Request, Response
from larbin_py.fetcher.requests import referrer_for, site_of
from larbin_py.frontier.captures import Capture
from larbin_py.frontier.entry import PAGE, REQUISITE, Entry
from larbin_py.frontier.resource_queue import ResourceQueue, Want
from larbin_py.frontier.resources import Resource, Resources
from larbin_py.frontier.site import AddressCheck
from larbin_py.frontier.tickets import ResourceTicket, RobotsTicket
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome
from larbin_py.outputs.digests import digest_in_slices, digest_of
from larbin_py.outputs.result import NOWHERE, Output, Result
from larbin_py.outputs.warc import OWN_FILE_SIZE
from larbin_py.pipeline.pipeline import Pipeline
from larbin_py.render.cache import Cache, Load
from larbin_py.web.urls import without_route

MAX_SIZE = OWN_FILE_SIZE  # of a reply, packed or not
TOO_SLOW = Failure("timeout", "it took half of renderTimeout")
_SCRIPT_SECONDS, _DATA_SECONDS = 3600, 60  # for which a reply is shared


class Order(NamedTuple):
    """All that a reply may depend on, so pages whose orders are equal can share one."""

    url: str
    fields: tuple[Field, ...]
    body: bytes  # If there is one, it is a POST.
    is_data: bool
    anonymous: bool  # whether it goes to another site than the page's, and so without cookies or logins
    private_origin: str  # the page's, if it is a private one


class _Row(NamedTuple):
    """The key of a reply that may stand in for the request of an entry in the ledger."""

    url: str
    kind: int
    anonymous: bool = False


@dataclass
class _DataRequest:
    ticket: ResourceTicket
    request: Request
    seconds: float = 0.0
    has_begun: bool = False  # whether its reply has


class Loader:
    def __init__(
        self,
        pipeline: Pipeline,
        fetcher: Fetcher,
        queue: ResourceQueue,
        resources: Resources,
        warc: Output | None,
    ) -> None:
        self._clock, self._pipeline, self._fetcher, self._queue = (
            fetcher.pool.poller,
            pipeline,
            fetcher,
            queue,
        )
        self._resources, self._warc, self._spool = resources, warc, fetcher.pool.spool
        self._cache = Cache()
        self._under_way: dict[Want, tuple[Order, Load, Entry]] = {}
        self._data_requests: dict[Want, _DataRequest] = {}  # those that have been sent

    def load(self, order: Order, page: Entry, refusal_at: AddressCheck) -> Load:
        now = self._clock.now
        since = max(page.again, now - (_DATA_SECONDS if order.is_data else _SCRIPT_SECONDS))
        if not (load := self._cache.get(order, since)):
            self._cache.put(order, load := Load(order.url, now))
            want = Want(order.url, page.target, refusal_at, now, may_lapse=order.anonymous)
            self._under_way[want] = order, load, page
            self._queue.add(want, now)
        return load

    def keep_document(self, url: str, response: Response, since: float) -> None:
        """For its routes, unless it is there already from that time on."""
        if response.reply.body.size <= MAX_SIZE and not self._recent(_Row(url, PAGE), since):
            (load := Load(url, self._clock.now)).succeed(response, self._spool, self._clock.now)
            self._cache.put(_Row(url, PAGE), load)

    def recall(self, entry: Entry) -> Response | None:
        """For a route or a requisite."""
        anonymous = entry.kind == REQUISITE and site_of(entry.via or entry.url) != site_of(entry.target)
        load = self._recent(_Row(without_route(entry.target), entry.kind, anonymous), entry.again)
        return load.response() if load else None

    def _recent(self, row: _Row, since: float) -> Load | None:
        return self._cache.get(row, max(since, self._clock.now - _SCRIPT_SECONDS))

    @property
    def is_at_work(self) -> bool:
        return bool(self._under_way)

    def note_refusal(self, url: str, page: str, failure: Failure) -> None:
        """For `why`."""
        self._resources.keep(url, Resource(page, time(), failure.outcome, 0, failure.detail, None))

    # ---- Its turn comes ----

    def start_due(self, most: int, proxy_address: str) -> None:
        for want, turn in self._queue.turns(most, self._clock.now):
            if isinstance(turn, Failure):
                self._fail(want, turn)
            elif isinstance(turn, RobotsTicket):
                self._pipeline.start([turn], proxy_address)
            else:
                self._prepare(want, turn, turn.address or proxy_address)()

    def _prepare(self, want: Want, ticket: ResourceTicket, address: str) -> Callable[[], None]:
        order, load, page = self._under_way[want]
        load.is_sent = True
        request = self._pipeline.request_for(ticket, [], address)
        request = replace(
            request,
            first_url=page.url,
            fields=[*order.fields, *(() if order.anonymous else request.fields)],
            referrer=referrer_for(page.target, order.url, ()),
            body=order.body,
            anonymous=order.anonymous,
        )
        if order.is_data:
            self._data_requests[want] = _DataRequest(ticket, request)
        return self._fetcher.prepare(
            request, partial(self._head_came, want), partial(self._ended, want, ticket)
        )

    def _head_came(self, want: Want, reply: Reply) -> None:
        reply.limit = min(reply.limit or MAX_SIZE, MAX_SIZE)
        if sent := self._data_requests.get(want):
            sent.has_begun = True

    # ---- It ends ----

    def cut_off_data(self, elapsed: float, longest: float, *, throttled: bool) -> None:
        """A long poll would keep its page's clock from moving, and its host's socket from other pages."""
        for want, sent in list(self._data_requests.items()):
            sent.seconds += 0 if throttled and sent.has_begun else elapsed
            if sent.seconds > longest and self._fetcher.cancel(sent.request):
                self._ended(want, sent.ticket, NoResponse(TOO_SLOW, "url", sent=True))

    def _ended(self, want: Want, ticket: ResourceTicket, response: Response | NoResponse) -> None:
        self._data_requests.pop(want, None)
        order, load, page = self._under_way[want]
        pipeline, now = self._pipeline, self._clock.now
        if isinstance(response, Response):
            pipeline.note_answer(ticket, response, with_cookies=not order.anonymous)
            response = pipeline.credentials.redacted(
                response, order.url, [page.target] * (not order.anonymous)
            )
            pipeline.pages.add(self._take(want, response, ticket.address))
        elif pipeline.gave_back(ticket, response):
            load.is_sent = False
            self._queue.add(want, now)
        else:
            self._queue.release(ticket, now, sent=True)
            self._fail(want, response.failure)

    def _fail(self, want: Want, failure: Failure) -> None:
        order, load, page = self._under_way.pop(want)
        self._cache.drop(order)
        self.note_refusal(_name_of(order), page.target, failure)
        load.fail(failure)

    def _take(self, want: Want, response: Response, address: str) -> Work:
        reply = response.reply
        if response.challenge:
            self._fail(want, Failure("challenge", response.challenge))
        elif (yield from reply.check_coding(MAX_SIZE)) or reply.truncated == "length":
            self._fail(want, Failure("tooBig", f"it is over {MAX_SIZE // 1_000_000} MB, or maxPageSize"))
        elif reply.truncated:
            self._fail(want, Failure("truncated", "it was cut short"))
        else:
            digest = yield from digest_in_slices(reply.body.pieces())
            order, load, page = self._under_way.pop(want)
            self._store(order, page, response, address, digest)
            load.succeed(response, self._spool, self._clock.now)
            self._share(order, load, reply)
        reply.discard()

    def _share(self, order: Order, load: Load, reply: Reply) -> None:
        """A script is shared whatever its server says, since most only say so to be safe."""
        is_private = order.is_data and "no-store" in reply.header(b"cache-control").lower()
        if is_private or not (reply.status < 400 or reply.status in (404, 410)):
            self._cache.drop(order)
            return
        self._cache.put(order, load)
        if reply.status == 200 and not order.is_data:
            self._cache.put(_Row(order.url, REQUISITE, order.anonymous), load)

    def _store(self, order: Order, page: Entry, response: Response, address: str, digest: str) -> None:
        """What is stored already, as before a crash, is not stored again."""
        reply, name, now = response.reply, _name_of(order), time()
        outcome = outcome_of(reply.status)
        before, location = self._resources.get(name), reply.header(b"location")
        is_same = before and (before.status, before.detail) == (reply.status, location)
        capture = before.capture if before and is_same else None
        if self._warc and not (capture and capture.digest == digest):
            entry = Entry(0, order.url, kind=REQUISITE, via=page.target)
            result = Result(
                entry,
                outcome,
                "",
                now,
                reply,
                response.request,
                address,
                response.unverified,
                False,
                digest=digest,
            )
            place = self._warc.keep(result, None, NOWHERE) or NOWHERE
            content_type = reply.header(b"content-type")
            capture = Capture(order.url, now, digest, *place, content_type, reply.body.size, "", "")
        self._resources.keep(name, Resource(page.target, now, outcome, reply.status, location, capture))


def outcome_of(status: int) -> Outcome:
    return (
        "err50X" if status >= 500 else "err40X" if status >= 400 else "err30X" if status >= 300 else "success"
    )


def _name_of(order: Order) -> str:
    return f"{order.url} {digest_of(order.body)}" if order.body else order.url
