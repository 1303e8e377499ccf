"""Long work, done a slice at a time."""

import time
from collections import deque
from collections.abc import Iterator

Work = Iterator[None]  # each step is short
_SLICE_SECONDS = 0.02


class Chores:
    def __init__(self, *, one_at_a_time: bool = False) -> None:
        self._one_at_a_time = one_at_a_time
        self.waiting: deque[Work] = deque()

    def add(self, work: Work) -> None:
        self.waiting.append(work)

    def advance(self) -> None:
        until = time.perf_counter() + _SLICE_SECONDS
        while self.waiting and time.perf_counter() < until:
            if next(self.waiting[0], True):
                self.waiting.popleft()
            elif not self._one_at_a_time:
                self.waiting.rotate(-1)

    def finish(self) -> None:
        while self.waiting:
            self.advance()
