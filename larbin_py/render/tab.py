"""A tab, which takes the pages of one origin in turn, and tells when each has settled.

The page runs on a virtual clock. That stands still while a request is pending, and otherwise leaps to the
next timer, so a page waits for nothing, and our politeness cannot set off its own timeouts.
"""

import json
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Protocol

from larbin_py.net.poller import Poller
from larbin_py.render.devtools import DevTools, Json
from larbin_py.web.urls import without_route

MAX_DOCUMENT = 8_000_000  # characters
MAX_PIECES = 5000  # texts, links and the like; a page with more is not compared with others
ELSEWHERE = "/larbin-has-left"  # a path that the tab may take between two pages
_MAX_PAGES = 200  # A process that is kept for longer only grows.
_ROUND_MS = 5000  # on the page's clock
_MAX_RESTLESS_ROUNDS = 3  # A carousel or a clock never comes to rest.
_BUSY_SECONDS, _MAX_BUSY_ROUNDS = 0.05, 40
_SCREEN = {"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": False}


class Guest(Protocol):
    """The page in a tab."""

    url: str

    @property
    def has_pending(self) -> bool: ...

    def on_request(self, paused: Json) -> None: ...

    def on_history(self, url: str) -> None:
        """It has changed its URL, with no request."""

    def on_end(self, snapshot: Json | None, crash: str) -> None:
        """It has left the tab. There is no snapshot if the document could not be read."""


@cache
def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


class Tab:
    def __init__(
        self,
        poller: Poller,
        devtools: DevTools,
        origin: str,
        agent: str,
        on_close: Callable[[Tab], None],
        *,
        may_hide: bool,
    ) -> None:
        """Chromium's hidden tabs ignore the flags that keep WebRTC from the network."""
        self._poller, self.devtools, self._on_close = poller, devtools, on_close
        self.origin, self._agent, self._may_hide = origin, agent, may_hide
        self.target = self.session = self._context = ""
        self.guest: Guest | None = None
        self.since = poller.now  # when it last took a page, or was left by one
        self.loaded = 0.0  # when it was last given a document
        self.cookies: set[str] = set()  # each "name=value" that it has been given, or has shown us
        # What a page may use with no request: scripts and styles, and the data that its app began with.
        self.scripts: dict[str, None] = {}
        self.first_data: list[str] = []
        self.shell = ""  # the digest of the HTML that it runs, if that app may be steered
        self.pieces: list[int] = []  # hashes of the texts and links that it last showed
        self._pages = self._restless_rounds = self._busy_rounds = self._world = 0
        self._is_closed = False
        self.is_leaving = False  # whether the last page has yet to make way for this one
        # A context of its own keeps its storage apart from any other site's, and ends with it.
        devtools.call("Target.createBrowserContext", then=self._has_context)

    # ---- Opening ----

    def _has_context(self, result: Json) -> None:
        self._context = result.get("browserContextId", "")
        if self._is_closed or not self._context:
            self.crashed("the browser could not open a tab")
            return
        context = {"browserContextId": self._context}
        self.devtools.call("Browser.setDownloadBehavior", context | {"behavior": "deny"})
        # A tab that draws nothing halves the cost of a page. Not every browser has both ways to get one.
        hidden = {"hidden": True, "background": True} if self._may_hide else {}
        self._create_target(context | {"url": "about:blank"}, hidden | {"enableBeginFrameControl": True})

    def _create_target(self, params: Json, unseen: Json) -> None:
        def created(result: Json) -> None:
            self.target = result.get("targetId", "")
            if self.target:
                attach = {"targetId": self.target, "flatten": True}
                self.devtools.call("Target.attachToTarget", attach, then=self._attached)
            elif "hidden" in unseen:
                self._create_target(params, {"enableBeginFrameControl": True})
            elif unseen:
                self._create_target(params, {})
            else:
                self.crashed("the browser could not open a tab")

        self.devtools.call("Target.createTarget", params | unseen, then=created)

    def _attached(self, result: Json) -> None:
        self.session = result.get("sessionId", "")
        if self._is_closed or not self.session:
            self.crashed("the browser could not open a tab")
            return
        self._call("Page.enable")
        self._call("Emulation.setDeviceMetricsOverride", _SCREEN)
        self._call("Emulation.setUserAgentOverride", {"userAgent": self._agent})
        # A page that is sent for at once may get to its own process before the prelude does.
        self._call("Page.addScriptToEvaluateOnNewDocument", {"source": _script("prelude.js")}, self._navigate)

    def _call(
        self, method: str, params: Json | None = None, then: Callable[[Json], None] | None = None
    ) -> None:
        self.devtools.call(method, params, self.session, then and self._while_it_stays(then))

    def _while_it_stays(self, action: Callable[..., None]) -> Callable[..., None]:
        """An answer may come when its page has left."""
        page = self._pages
        return lambda *arguments: action(*arguments) if self.guest and self._pages == page else None

    # ---- A page, from its start until it has settled ----

    def take(self, guest: Guest, *, steer: bool) -> None:
        """With `steer`, the app that is running shows the page, and no document is loaded."""
        self.guest, self.since = guest, self._poller.now
        self._pages += 1
        self._restless_rounds = self._busy_rounds = 0
        if steer:
            self._run_script("steer.js", {"url": guest.url, "tell": True}, lambda _: self._run_clock())
        elif self._pages > 1 and "#" in guest.url:
            # A URL that differs from the last only in its route would get no new document.
            self._run_script("steer.js", {"url": self.origin + ELSEWHERE, "tell": False}, self._navigate)
        elif self.session:
            self._navigate()

    def _navigate(self, _: object = None) -> None:
        if self.guest:
            self.loaded = self._poller.now
            self._world, self.is_leaving = 0, self._pages > 1
            self._call("Page.navigate", {"url": self.guest.url}, self._navigated)

    def _navigated(self, result: Json) -> None:
        if "errorText" in result or "loaderId" not in result:
            self._leave(None, f"the browser would not show it ({result.get('errorText', 'no reason')})")
        else:
            self._run_clock()

    def _run_clock(self, milliseconds: int = _ROUND_MS) -> None:
        # Without the count, a page that keeps posting messages to itself would keep its clock from moving.
        policy = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 1000}
        self._call("Emulation.setVirtualTimePolicy", policy | {"budget": milliseconds})

    def on_request(self, paused: Json) -> None:
        if self.guest:
            self.guest.on_request(paused)
        else:
            self.devtools.call(
                "Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"}
            )

    def on_event(self, method: str, params: Json) -> None:
        if method == "Inspector.targetCrashed":
            self.crashed("its tab crashed, or ran out of memory")
        elif method == "Page.javascriptDialogOpening":
            self._call("Page.handleJavaScriptDialog", {"accept": params["type"] == "beforeunload"})
        elif not self.guest:
            return
        elif method == "Page.frameNavigated":
            self.is_leaving = False
        elif method == "Page.navigatedWithinDocument" and params["frameId"] == self.target:
            self.guest.on_history(params["url"])
        elif method == "Emulation.virtualTimeBudgetExpired":
            self._round_ended()

    def _round_ended(self) -> None:
        if self.guest and self.guest.has_pending:  # A worker's request does not stop the clock.
            self._run_clock_soon()
        else:
            self.take_snapshot()

    def _run_clock_soon(self) -> None:
        self._poller.after(_BUSY_SECONDS, self._while_it_stays(partial(self._run_clock, _ROUND_MS // 5)))

    def take_snapshot(self, *, at_once: bool = False) -> None:
        assert self.guest
        options = {
            "url": without_route(self.guest.url),
            "maxSize": MAX_DOCUMENT,
            "maxPieces": MAX_PIECES,
            "waitIfBusy": not at_once and self._busy_rounds < _MAX_BUSY_ROUNDS,
            "waitIfRestless": not at_once and self._restless_rounds < _MAX_RESTLESS_ROUNDS,
        }

        self._run_script("snapshot.js", options, self._has_snapshot)

    def interrupt(self) -> None:
        """Ends the script that is running, so that a snapshot can be taken."""
        self._call("Runtime.terminateExecution")

    def _run_script(self, name: str, options: Json, then: Callable[[object], None]) -> None:
        """In a world of its own, where the page's scripts have changed no prototype."""

        def evaluate(world: int) -> None:
            self._world = world
            expression = f"({_script(name)})({json.dumps(options)})"
            params = {"expression": expression, "contextId": world, "returnByValue": True}
            self._call("Runtime.evaluate", params, lambda result: then(result.get("result", {}).get("value")))

        if self._world:
            evaluate(self._world)
        else:
            params = {"frameId": self.target, "worldName": "larbin"}
            self._call(
                "Page.createIsolatedWorld",
                params,
                lambda result: evaluate(result.get("executionContextId", 0)),
            )

    def _has_snapshot(self, snapshot: object) -> None:
        if snapshot == "busy":
            self._busy_rounds += 1
            self._run_clock_soon()
        elif snapshot == "restless":
            self._restless_rounds += 1
            self._run_clock()
        else:
            self._leave(snapshot if isinstance(snapshot, dict) else None)

    # ---- The end of a page, and of the tab ----

    def _leave(self, snapshot: Json | None, crash: str = "") -> None:
        guest, self.guest, self.since = self.guest, None, self._poller.now
        if not (snapshot and "html" in snapshot) or self._pages >= _MAX_PAGES:
            self.close()
        if guest:
            guest.on_end(snapshot, crash)

    def crashed(self, how: str) -> None:
        self._leave(None, how)

    def close(self) -> None:
        """Its page, if it has one, hears no more."""
        self.guest = None
        if self.target:
            self.devtools.call("Target.closeTarget", {"targetId": self.target})
        if self._context:
            self.devtools.call("Target.disposeBrowserContext", {"browserContextId": self._context})
        if self.session:
            self.devtools.forget(self.session)
        self.target = self.session = self._context = ""
        if not self._is_closed:
            self._is_closed = True
            self._on_close(self)
