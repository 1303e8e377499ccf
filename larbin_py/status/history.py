"""Rates over the last minutes, hours and days."""

import itertools
import math
from collections import deque
from typing import Any, NamedTuple

# Each series: seconds a point, and points kept.
SERIES = {"minutes": (2, 150), "hours": (120, 180), "days": (3600, 168)}
_RATE_SECONDS = 5
_RESTS_IN_A_RATE, _FEWEST_STEPS, _STEPS_KEPT = 3.5, 4, 600


class Flow:
    """A running total, and the times at which it grew."""

    def __init__(self) -> None:
        self._total = 0
        self._steps: deque[tuple[float, int]] = deque(maxlen=_STEPS_KEPT)

    def reach(self, now: float, total: int, *, counts: bool) -> int:
        """Returns by how much it grew."""
        growth, self._total = max(total - self._total, 0) * counts, total
        if growth:
            self._steps.append((now, growth))
        return growth

    def rate(self, now: float, working_since: float, rest: float, shortest: float) -> float:
        """Hosts that rest give their pages in bursts, so it is taken over a whole number of those."""
        recent, since = now - _RATE_SECONDS, now - _RESTS_IN_A_RATE * rest
        times: list[float] = []
        amount = 0
        for time, growth in reversed(self._steps):
            if time <= recent and (time < working_since or (time < since and len(times) >= _FEWEST_STEPS)):
                break
            times.append(time)
            amount += growth
        if not times:
            return 0
        gaps = (later - earlier for later, earlier in itertools.pairwise(times))
        last, first = times[0], times[-1]
        gap = max(gaps, default=first - working_since)
        if now - last > max(_RATE_SECONDS, _RESTS_IN_A_RATE * max(rest, gap)):
            return 0  # The next burst is long overdue.
        return amount / max(last - first + gap, now - first, rest, shortest)


class Rates(NamedTuple):
    """Each a second."""

    pages: float
    received: float
    ended: float


class History:
    def __init__(self, stored: dict[str, list[list[float]]] | None) -> None:
        # A point is its start time, then the pages and the bytes in it. Idle periods have none.
        # One more is kept than is shown, since the newest may be too young to show.
        self._series = {
            name: deque((stored or {}).get(name, []), kept + 1) for name, (_, kept) in SERIES.items()
        }
        self._pages, self._received, self._ended = Flow(), Flow(), Flow()
        self._started = self._recorded = self._working_since = 0.0
        self._unsaved = False

    def record(self, now: float, pages: int, received: int, ended: int) -> None:
        """Call it every second or so, with running totals."""
        if now <= (before := self._recorded):
            return
        self._recorded = now
        if not before:
            self._started = self._working_since = now
        self._ended.reach(now, ended, counts=bool(before))
        new_pages = self._pages.reach(now, pages, counts=bool(before))
        new_bytes = self._received.reach(now, received, counts=bool(before))
        if new_pages or new_bytes:
            self._add(before, now, new_pages, new_bytes)

    def stood_still(self, now: float) -> None:
        """What came before now says nothing about the rate from here on."""
        self._working_since = now

    def _add(self, since: float, now: float, pages: int, received: int) -> None:
        """Shares them among the periods they span, so that a late sample makes no dip and spike."""
        self._unsaved = True
        for name, (step, kept) in SERIES.items():
            series = self._series[name]
            for start in range(int(since // step * step), math.ceil(now), step)[-kept:]:
                share = (min(start + step, now) - max(start, since)) / (now - since)
                if not series or series[-1][0] != start:
                    series.append([start, 0, 0])
                series[-1][1] = round(series[-1][1] + pages * share, 3)
                series[-1][2] += round(received * share)

    def to_save(self) -> dict[str, list[list[float]]] | None:
        if not self._unsaved:
            return None
        self._unsaved = False
        return {name: list(series) for name, series in self._series.items()}

    def rates(self, rest: float) -> Rates:
        """`rest` is the wait between a host's pages, if that is what limits the crawl."""
        now, flows = self._recorded, (self._pages, self._received, self._ended)
        shortest = min(max(now - self._started, 1), _RATE_SECONDS)
        return Rates._make(flow.rate(now, self._working_since, rest, shortest) for flow in flows)

    def chart(self, name: str, now: float) -> dict[str, Any]:
        """Rates for each period, oldest first. The present one counts for as long as it has lasted."""
        step, kept = SERIES[name]
        now = self._recorded or now  # nothing later has been counted
        present = int(now // step * step)
        points = {start: (pages, received) for start, pages, received in self._series[name]}
        last = present if step > 2 * _RATE_SECONDS else present - step
        starts = range(last - (kept - 1) * step, last + 1, step)
        rates = [
            [total / max(min(step, now - start), 1) for total in points.get(start, (0, 0))]
            for start in starts
        ]
        return {
            "start": starts[0],
            "step": step,
            "pages": [round(pages, 3) for pages, _ in rates],
            "bytes": [round(received) for _, received in rates],
        }
