"""Counts bytes, and holds streams back to a bandwidth limit."""

from collections import deque
from collections.abc import Callable

from larbin_py.net.poller import Poller

READ_SIZE = 65536
_TICK = 0.05


class Meter:
    def __init__(self, poller: Poller) -> None:
        self._poller = poller
        self.received = self.sent = 0
        self.limit = 0  # bytes a second, or 0 for none
        self._allowed = 0.0  # how far received + sent may go
        self._refilled = poller.now
        self.held: deque[Callable[[], None]] = deque()

    def grant(self) -> int:
        """How much one stream may read now under the limit."""
        now, used = self._poller.now, self.received + self.sent
        earned = max(self._allowed, used - self.limit) + (now - self._refilled) * self.limit
        self._allowed, self._refilled = min(earned, used + self.limit * _TICK * 2), now
        return 0 if self._allowed <= used else min(READ_SIZE, max(256, int(self.limit * _TICK / 2)))

    def hold(self, resume: Callable[[], None]) -> None:
        if not self.held:
            self._poller.after(_TICK, self._release)
        self.held.append(resume)

    def _release(self) -> None:
        # First come, first served: each resumed stream reads at once and so spends its share.
        for _ in range(len(self.held)):
            if self.limit and not self.grant():
                self._poller.after(_TICK, self._release)
                return
            self.held.popleft()()
