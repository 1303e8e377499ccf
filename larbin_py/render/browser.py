"""One Chromium and its tabs. If it ends, the next tab starts another."""

import os

from larbin_py.conf.settings import Settings
from larbin_py.errors import LarbinError
from larbin_py.net.poller import Poller
from larbin_py.render.devtools import DevTools, Json
from larbin_py.render.process import BrowserProcess
from larbin_py.render.tab import Tab

START_SECONDS = 30
_AS_NOBODY = ". For root it runs as the user nobody, so it must lie where anyone can read it"
_NO_SANDBOX = (
    "Chromium's sandbox does not work on this system, mostly for want of user namespaces. "
    "Allow them, or render without the sandbox by `-s 'renderSandbox no'`, if you trust the sites"
)


class Browser:
    def __init__(self, poller: Poller, settings: Settings) -> None:
        """Waits until it answers, so that a job that cannot render does not begin. Raises LarbinError."""
        self._poller, self._settings = poller, settings
        self.tabs: list[Tab] = []
        self.own_ports: set[int] = set()  # where the crawler listens, which no page may reach
        self._running: tuple[BrowserProcess, DevTools] | None = None
        self._has_answered, self._errors = False, ""
        self._in_namespace = True
        if self._answers():
            return
        self._in_namespace = False  # A snap, or a sandbox that is setuid, cannot start in one.
        if self._answers():
            return
        if settings.render_sandbox and "sandbox" in self._errors.lower():
            raise LarbinError(_NO_SANDBOX)
        *_, last_line = self._errors.strip().split("\n")
        hint = _AS_NOBODY if "Permission denied" in last_line and os.geteuid() == 0 else ""
        raise LarbinError(f"Chromium did not start: {last_line[:300] or 'it gave no answer'}{hint}")

    def _answers(self) -> bool:
        try:
            self._start()
        except OSError as error:
            raise LarbinError(f"Chromium cannot be started: {error}") from None
        until = self._poller.tick() + START_SECONDS
        while self._running and not self._has_answered and self._poller.now < until:
            self._poller.poll(1)
        if not self._has_answered:
            self.close()
        return self._has_answered

    @property
    def is_behind(self) -> bool:
        """Whether it has yet to read much of what it was sent."""
        if not self._running:
            return False
        _, devtools = self._running
        return devtools.is_behind

    def _start(self) -> tuple[BrowserProcess, DevTools]:
        process = BrowserProcess(self._settings, in_namespace=self._in_namespace)
        devtools = DevTools(self._poller, process.socket, self._on_event, self.end)
        self._running = process, devtools
        # On the browser's own session, this holds for every frame, worker and window.
        devtools.call("Fetch.enable", {"patterns": [{"urlPattern": "*"}]}, then=self._answered)
        return self._running

    def _answered(self, result: Json) -> None:
        self._has_answered = True

    def open_tab(self, origin: str) -> Tab:
        """Raises OSError."""
        process, devtools = self._running or self._start()
        tab = Tab(
            self._poller,
            devtools,
            origin,
            self._settings.agent,
            self.tabs.remove,
            may_hide=process.is_cut_off,
        )
        self.tabs.append(tab)
        return tab

    def _on_event(self, method: str, params: Json, session: str) -> None:
        assert self._running
        _, devtools = self._running
        if method == "Fetch.requestPaused":
            if tab := next((tab for tab in self.tabs if tab.target == params["frameId"]), None):
                tab.on_request(params)
            else:
                devtools.call(
                    "Fetch.failRequest", {"requestId": params["requestId"], "errorReason": "Aborted"}
                )
        elif session and (tab := next((tab for tab in self.tabs if tab.session == session), None)):
            tab.on_event(method, params)

    def end(self) -> None:
        """It has crashed, or does not answer."""
        tabs = list(self.tabs)
        self._stop()
        for tab in tabs:
            tab.crashed("the browser crashed")

    def close(self) -> None:
        self._stop()
        for tab in list(self.tabs):
            tab.close()

    def _stop(self) -> None:
        if self._running:
            (process, devtools), self._running = self._running, None
            self._errors = process.errors()
            devtools.close()
            process.close()
