"""One page's time in the browser: what it asks for, what it is given, and how it ends."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from larbin_py.chores import Chores, Gate, Work
from larbin_py.fetcher.requests import site_of
from larbin_py.frontier.entry import REQUISITE
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.readers.reader import Document
from larbin_py.render import answers, private
from larbin_py.render.asks import Ask
from larbin_py.render.cache import Load
from larbin_py.render.devtools import Json
from larbin_py.render.loader import MAX_SIZE, Loader, Order
from larbin_py.render.page_cookies import PageCookies
from larbin_py.render.tab import ELSEWHERE, Tab
from larbin_py.web.urls import origin_of, resolve_with_routes, without_route

_MAX_REQUESTS, _MAX_BYTES = 1000, 200_000_000  # for one page
_MAX_POLLS = 50  # The page's clock runs fast, so one that polls would hammer its server.
_MAX_NOTED = 2000


@dataclass
class Services:
    """What all visits use."""

    loader: Loader
    cookies: PageCookies
    chores: Chores
    own_ports: Collection[int]


class Visit:
    def __init__(self, document: Document, address: str, shell: str, services: Services) -> None:
        """`shell` is the digest of its HTML."""
        self.document, self.shell, self._services = document, shell, services
        self.url, self.origin = document.entry.target, origin_of(document.entry.target)
        self._site = site_of(self.url)
        self._private_origin = self.origin if private.is_private(self.url, address) else ""
        origins = [self.origin, *document.settings.render_origins] if self._private_origin else []
        self._refusal_at = partial(private.refusal, origins, services.own_ports)
        self.tab: Tab | None = None
        self.left = Gate()  # opens when it leaves its tab
        # What it has asked for stays when it leaves, so that nothing is sent twice if it comes back.
        self.loads: dict[Order, Load] = {}
        self.refused: dict[str, Failure] = {}  # by URL
        self.requisites: dict[str, None] = {}
        self.set_cookie = False  # whether its scripts did
        self.requested: list[str] = []  # all that a replay may need
        self.wants_solitude = self.may_be_steered = False
        self.evictions = 0
        self._start_over()

    def _start_over(self) -> None:
        self._pending: dict[str, tuple[Ask, Load]] = {}  # by the browser's id
        self._has_document = self.was_steered = False
        self.pieces: list[int] = []
        self.pieces_before: list[int] = []  # of the tab's last page
        self.history: dict[str, None] = {}  # the URLs that it has taken or tried to go to
        self.moved_to = ""  # the first that it tried to go to
        self.snapshot: Json | None = None
        self.crash = ""
        self.seconds = 0.0  # that count against renderTimeout
        self.is_overdue = self.was_evicted = False

    def enter(self, tab: Tab) -> None:
        self._start_over()
        self.tab = tab
        is_running = tab.shell == self.shell and tab.loaded > self.document.entry.again
        self._has_document = self.was_steered = self.may_be_steered and is_running
        tab.take(self, steer=self.was_steered)

    def on_end(self, snapshot: Json | None, crash: str) -> None:
        assert self.tab
        if snapshot and self.document.settings.use_cookies:
            self._take_cookies(without_route(self.url), snapshot.get("cookies", ""))
        self._note_requested(self.tab)
        self.pieces_before, self.pieces = self.tab.pieces, snapshot.get("pieces", []) if snapshot else []
        # An app that lacks something by chance would lack it on each page that it was steered to.
        is_whole = all(0 < status < 400 or status in (401, 403, 404) for status in self.own_statuses())
        self.tab.shell = self.shell if is_whole and self.pieces and not self.moved_to else ""
        self.tab.pieces = self.pieces
        if self.is_overdue:  # Its clock is still running.
            self.tab.close()
        self.leave(snapshot, crash)

    def leave(self, snapshot: Json | None, crash: str) -> None:
        self.snapshot, self.crash, self.tab = snapshot, crash, None
        left, self.left = self.left, Gate()
        left.open()

    def _note_requested(self, tab: Tab) -> None:
        data = [order.url for order, load in self.loads.items() if load.status and order.is_data]
        tab.scripts = dict.fromkeys([*tab.scripts, *self.scripts()][-_MAX_REQUESTS:])
        if not self.was_steered:
            tab.first_data = data
        self.requested = list(dict.fromkeys([*tab.scripts, *tab.first_data, *data]))

    def evict(self) -> None:
        assert self.tab
        self.was_evicted = True
        self.tab.close()
        self.on_end(None, "")

    # ---- What it waits for ----

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def pending(self) -> list[Load]:
        return [load for _, load in self._pending.values() if not load.is_done]

    def own_statuses(self) -> list[int]:
        """Of its requests to its own site; 0 with no reply."""
        return [load.status for order, load in self.loads.items() if not order.anonymous]

    def scripts(self) -> list[str]:
        """And styles."""
        return [order.url for order, load in self.loads.items() if load.status and not order.is_data]

    # ---- Its requests ----

    def on_history(self, url: str) -> None:
        if self._has_document and len(self.history) < _MAX_NOTED and not url.endswith(ELSEWHERE):
            self.history.update(dict.fromkeys(resolve_with_routes(self.url, [url[:65536]])))

    def on_request(self, paused: Json) -> None:
        ask = Ask.of(paused)
        if ask.kind == "Document" and paused["frameId"] == (self.tab and self.tab.target):
            self._navigates(ask, paused["request"].get("urlFragment", ""))
        elif not (self._has_document and ask.url):
            self._refuse(ask)
        elif ask.is_preflight:
            self._tell("Fetch.fulfillRequest", answers.preflight(ask))
        elif ask.is_needed:
            self._load(ask)
        else:
            if ask.is_shown and len(self.requisites) < _MAX_NOTED:
                self.requisites[ask.url] = None
            self._refuse(ask)

    def _navigates(self, ask: Ask, fragment: str) -> None:
        """It stays where it is. Where it wanted to go is a page for the crawl to judge."""
        if not self._has_document:
            self._has_document = True
            self._services.chores.add(
                self._fulfil(self.tab, ask, self.document.reply, self.document.pieces())
            )
            return
        if ask.method == "GET" and ask.url and not ask.url.endswith(ELSEWHERE):
            self.on_history(ask.url + fragment)
            self.moved_to = self.moved_to or next(iter(resolve_with_routes(ask.url, [fragment])), "")
        self._refuse(ask)

    def _load(self, ask: Ask) -> None:
        anonymous = site_of(ask.url) != self._site
        if not anonymous and self.document.settings.use_cookies:
            self._take_cookies(ask.url, ask.headers.get("cookie", ""))
        order = Order(ask.url, ask.fields(), ask.body, ask.is_data, anonymous, self._private_origin)
        if len(self._pending) >= _MAX_REQUESTS:
            self._refuse(ask)
        elif order not in self.loads and (refusal := self._refusal_of(ask)):
            self._refuse(ask, refusal)
        else:
            if order not in self.loads:
                self.loads[order] = self._services.loader.load(order, self.document.entry, self._refusal_at)
            self._pending[ask.id] = ask, (load := self.loads[order])
            load.when_done(partial(self._loaded, ask, load))

    def _refusal_of(self, ask: Ask) -> Failure | None:
        if not ask.only_reads:
            return Failure("excluded", f"a script's {ask.method} is sent only if it is a GraphQL query")
        if len(self.loads) >= _MAX_REQUESTS or sum(load.size for load in self.loads.values()) > _MAX_BYTES:
            return Failure("tooBig", "its page has asked for too much")
        path = ask.url.partition("?")[0]
        if ask.is_data and sum(order.url.partition("?")[0] == path for order in self.loads) >= _MAX_POLLS:
            return Failure("trapQuery", f"its page has asked for this path {_MAX_POLLS} times")
        return self.document.scope.refusal(self.document.links_to([ask.url], REQUISITE))

    def _take_cookies(self, url: str, header: str) -> None:
        assert self.tab
        self.set_cookie |= self._services.cookies.take(url, header, self.tab.cookies)

    # ---- The answers ----

    def _loaded(self, ask: Ask, load: Load) -> None:
        if load.failure:
            if ask.id in self._pending:
                self._refuse(ask)
        else:
            self._services.chores.add(self._fulfil_load(ask, load))

    def _fulfil_load(self, ask: Ask, load: Load) -> Work:
        if ask.id in self._pending and self.tab:
            reply = load.response().reply
            yield from self._fulfil(self.tab, ask, reply, reply.decoded(MAX_SIZE))

    def _fulfil(self, tab: Tab | None, ask: Ask, reply: Reply, pieces: Iterator[bytes]) -> Work:
        if not tab or tab is not self.tab:
            return
        has_cookies = self.document.settings.use_cookies and site_of(ask.url) == self._site
        cookies = self._services.cookies.to_give(ask.url, tab.cookies) if has_cookies else []
        params = yield from answers.fulfilment(ask, reply, pieces, cookies)
        tab.devtools.call("Fetch.fulfillRequest", params)
        self._pending.pop(ask.id, None)

    def _refuse(self, ask: Ask, failure: Failure | None = None) -> None:
        self._pending.pop(ask.id, None)
        if failure and ask.url not in self.refused and len(self.refused) < _MAX_NOTED:
            self.refused[ask.url] = failure
            self._services.loader.note_refusal(ask.url, self.url, failure)
        self._tell("Fetch.failRequest", {"requestId": ask.id, "errorReason": "Aborted"})

    def _tell(self, method: str, params: Json) -> None:
        if self.tab:
            self.tab.devtools.call(method, params)
