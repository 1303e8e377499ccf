"""Work that is done a step at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

# Each step is short. A bare `yield` says that there is much more to do, and `yield NEXT_STAGE` that
# another kind of work begins.
Work = Iterator[Any]
NEXT_STAGE = "next stage"
_DONE = "done"
_SLICE_SECONDS = 0.02
_BATCH_SECONDS = 0.08


def in_slices(take: Callable[[bytes], object], pieces: Iterable[bytes]) -> Work:
    for count, piece in enumerate(pieces, 1):
        take(piece)
        if count % 4 == 0:
            yield


class Gate:
    """Work that yields a gate is set aside until it opens."""

    def __init__(self) -> None:
        self._resumptions: list[Callable[[], None]] = []
        self.is_open = False

    def hold(self, work: Work, resume: Callable[[Work], None]) -> None:
        self._resumptions.append(partial(resume, work))

    def open(self) -> None:
        self.is_open = True
        for resume in self._resumptions:
            resume()


class Chores:
    """Long work, which gets a slice of each turn."""

    def __init__(self, *, one_at_a_time: bool = False) -> None:
        self._one_at_a_time = one_at_a_time
        self.waiting: deque[Work] = deque()

    def add(self, work: Work) -> None:
        self.waiting.append(work)

    def advance(self) -> None:
        until = time.perf_counter() + _SLICE_SECONDS
        while self.waiting and time.perf_counter() < until:
            if (step := next(self.waiting[0], _DONE)) is _DONE:
                self.waiting.popleft()
            elif isinstance(step, Gate):
                step.hold(self.waiting.popleft(), self.add)
            elif not self._one_at_a_time:
                self.waiting.rotate(-1)

    def finish(self) -> None:
        while self.waiting:
            self.advance()


class Batch:
    """Short work of one kind, taken through its stages together.

    Unpacking all pages, then parsing all, then storing all keeps each stage's code in the processor's
    caches, and takes a tenth less time than one page after another.
    """

    def __init__(self, overflow: Chores) -> None:
        self._overflow = overflow  # gets what turns out to be long
        self.waiting: deque[Work] = deque()

    def add(self, work: Work) -> None:
        self.waiting.append(work)

    def run(self) -> None:
        waiting, until = self.waiting, time.perf_counter() + _BATCH_SECONDS
        while waiting:
            work = waiting.popleft()
            step = next(work, _DONE) if time.perf_counter() < until else None
            if step is NEXT_STAGE:
                waiting.append(work)
            elif step is None:
                self._overflow.add(work)
            elif isinstance(step, Gate):
                step.hold(work, self.add)
