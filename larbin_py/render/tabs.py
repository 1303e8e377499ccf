"""Which page gets a tab, and for how long."""

import os
from collections import deque

from larbin_py.conf.settings import Settings
from larbin_py.render.browser import START_SECONDS, Browser
from larbin_py.render.tab import Tab
from larbin_py.render.visit import Visit

_IDLE_SECONDS = 30
_LEAVING_SECONDS = 5
_INTERRUPT_SECONDS, _SNAPSHOT_SECONDS = 1.5, 5  # for a page that is overdue to show what it has
_PATIENCE_SECONDS = 2  # A page that waits longer for a host's turn makes way for one that need not.
_MAX_EVICTIONS = 10  # A page that asks for a new URL each time would never get further.
_USUAL_SECONDS = 2  # A page that takes longer keeps no other from starting.
_TAB_SECONDS = 0.25  # what a new one costs
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Tabs:
    def __init__(self, browser: Browser, now: float) -> None:
        self._browser = browser
        self._waiting: deque[Visit] = deque()
        self._shown: list[Visit] = []
        self._handed_out, self._core_is_spare, self._spare_seconds = now, False, 0.0

    @property
    def has_line(self) -> bool:
        """Whether pages wait for a tab, and not only because those in one wait for their hosts."""
        return bool(self._waiting) and not all(visit.pending() for visit in self._shown)

    def add(self, visit: Visit, *, alone: bool = False) -> None:
        """Only a page that is `alone` in the browser can be blamed for a crash."""
        visit.wants_solitude = alone
        (self._waiting.appendleft if visit.loads or alone else self._waiting.append)(visit)

    def hand_out(self, settings: Settings, now: float) -> None:
        elapsed, self._handed_out = now - self._handed_out, now
        if self._core_is_spare:
            self._spare_seconds += elapsed
        self._shown = [visit for visit in self._shown if visit.tab]
        while self._waiting and len(self._shown) < settings.render_tabs and (visit := self._next()):
            self._waiting.remove(visit)
            try:
                visit.enter(self._tab_for(visit, settings))
                self._shown.append(visit)
            except OSError as error:
                visit.leave(None, f"the browser could not be started: {error.strerror}")
        self._core_is_spare = bool(self._waiting) and self._at_work() < _CORES

    def _next(self) -> Visit | None:
        """A tab that has shown the site before needs no new process, and has its scripts compiled."""
        first = self._waiting[0]
        if first.wants_solitude or any(visit.wants_solitude for visit in self._shown):
            return None if self._shown else first
        idle = {tab.origin for tab in self._browser.tabs if not tab.guest}
        if idle and (visit := next((visit for visit in self._waiting if visit.origin in idle), None)):
            return visit
        if self._at_work() >= _CORES:  # More pages at work would only slow each other down.
            return None
        shown = {visit.origin for visit in self._shown}
        if visit := next((visit for visit in self._waiting if visit.origin not in shown), None):
            return visit
        # A site gets a further tab once the lack of it has cost as much as it would.
        if self._spare_seconds < _TAB_SECONDS:
            return None
        self._spare_seconds = 0
        return first

    def _at_work(self) -> int:
        return sum(visit.seconds < _USUAL_SECONDS and not visit.pending() for visit in self._shown)

    def _tab_for(self, visit: Visit, settings: Settings) -> Tab:
        idle = [tab for tab in self._browser.tabs if not tab.guest]
        if own := [tab for tab in idle if tab.origin == visit.origin]:
            return max(own, key=lambda tab: (tab.shell == visit.shell, tab.since))
        if len(idle) >= settings.render_tabs:
            min(idle, key=lambda tab: tab.since).close()
        return self._browser.open_tab(visit.origin)

    def tend(self, settings: Settings, now: float, elapsed: float, *, held: bool) -> None:
        """Enforce the limits. Time that goes on our own waits or on bondWidth does not count."""
        for idle in [tab for tab in self._browser.tabs if not tab.guest]:
            if now > idle.since + _IDLE_SECONDS:
                idle.close()
        for visit in self._shown:
            if not (tab := visit.tab):
                continue
            if not tab.session:
                if now > tab.since + START_SECONDS:
                    self._browser.end()
            elif queued := [load for load in visit.pending() if not load.is_sent]:
                if min(load.began for load in queued) < now - _PATIENCE_SECONDS:
                    self._make_way(visit, settings)
            elif not ((held or settings.bandwidth) and visit.pending()):
                self._check_time(visit, tab, settings.render_timeout, elapsed)

    def _make_way(self, visit: Visit, settings: Settings) -> None:
        is_crowded = len(self._shown) >= settings.render_tabs or visit.wants_solitude
        if self._waiting and is_crowded and visit.evictions < _MAX_EVICTIONS:
            visit.evictions += 1
            visit.evict()
            self._shown = [each for each in self._shown if each.tab]

    def _check_time(self, visit: Visit, tab: Tab, limit: float, elapsed: float) -> None:
        before, visit.seconds = visit.seconds, visit.seconds + elapsed
        if tab.is_leaving and visit.seconds > min(limit, _LEAVING_SECONDS):
            visit.evict()  # It is not to blame, and gets another tab.
        elif before <= limit < visit.seconds:
            visit.is_overdue = True
            tab.take_snapshot(at_once=True)
        elif before <= limit + _INTERRUPT_SECONDS < visit.seconds:
            tab.interrupt()
        elif visit.seconds > limit + _SNAPSHOT_SECONDS:
            visit.evict()

    def abandon(self) -> None:
        self._waiting.clear()
        self._shown.clear()
        for tab in list(self._browser.tabs):
            tab.close()
