"""The one selector, its timers and its clock."""

import heapq
import itertools
import selectors
import time
from collections import deque
from collections.abc import Callable

READ, WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE
# Events are handled a few at a time, so that new requests go out while a backlog is worked off.
# Otherwise the sockets would move in one convoy, and we and the servers would take turns at being idle.
SLICES_A_ROUND, SLICE_EVENTS, SLICE_SECONDS = 12, 64, 0.02


class Timer:
    __slots__ = ("action",)

    def __init__(self, action: Callable[[], object]) -> None:
        self.action: Callable[[], object] | None = action

    def cancel(self) -> None:
        self.action = None


class Poller:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._urgent = selectors.DefaultSelector()  # a few of the same sockets, to look at amid a backlog
        self._backlog: deque[tuple[selectors.SelectorKey, int]] = deque()
        self._watched: dict[int, int] = {}
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._epoch = time.time() - time.monotonic()
        self.now = 0.0  # Unix time that never steps, as of the last event or tick
        self._polled = self.tick()
        # All that arrived before this time has been handled. Judging peers by it, and not by `now`,
        # keeps our own delays from being held against them.
        self.caught_up = self.now
        self.slept = 0.0
        self.at_leisure = True  # whether the last look found no socket waiting for us

    def tick(self) -> float:
        self.now = now = time.monotonic() + self._epoch
        return now

    def watch(
        self, descriptor: int, events: int, handler: Callable[[int], object], *, urgent: bool = False
    ) -> None:
        """Call the handler with the events that are ready; no events ends that.

        A handler must put up with an event that is no longer true, even after it ended its watch.
        An `urgent` one does not wait behind a backlog.
        """
        before = self._watched.pop(descriptor, 0)
        if events:
            self._watched[descriptor] = events
        for selector in (self._selector, self._urgent) if urgent else (self._selector,):
            if events:
                (selector.modify if before else selector.register)(descriptor, events, handler)
            elif before:
                selector.unregister(descriptor)

    def after(self, delay: float, action: Callable[[], object]) -> Timer:
        timer = Timer(action)
        heapq.heappush(self._timers, (self.now + delay, next(self._order), timer))
        return timer

    def run_timers(self) -> None:
        timers, now = self._timers, self.tick()
        while timers and timers[0][0] < now and self.tick() - now < SLICE_SECONDS:
            if action := heapq.heappop(timers)[2].action:
                action()

    def poll(self, timeout: float) -> None:
        """Handle a slice of the ready sockets, sleeping up to `timeout` or the next timer for one."""
        backlog = self._backlog
        start = self.tick()
        if not backlog:
            if self._timers:
                timeout = min(timeout, self._timers[0][0] - start)
            backlog.extend(self._selector.select(0))
            self.caught_up, self.at_leisure = self._polled, not backlog
            if not backlog:
                if timeout > 0:
                    backlog.extend(self._selector.select(timeout))
                    self.slept += self.tick() - start
                self.caught_up = self.now
            self._polled = start = self.now
        else:
            backlog.extendleft(self._urgent.select(0))
        for _ in range(min(len(backlog), SLICE_EVENTS, 4 + len(self._watched) // SLICES_A_ROUND)):
            if self.tick() - start > SLICE_SECONDS:
                break
            key, events = backlog.popleft()
            key.data(events)

    def close(self) -> None:
        self._selector.close()
        self._urgent.close()
