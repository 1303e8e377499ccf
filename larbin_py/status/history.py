"""Rates over the last minutes, hours and days."""

import math
from collections import deque
from typing import Any

# Each series: seconds a point, and points kept.
SERIES = {"minutes": (2, 150), "hours": (120, 180), "days": (3600, 168)}
_RATE_SECONDS = 5


class History:
    def __init__(self, stored: dict[str, list[list[float]]] | None) -> None:
        # A point is its start time, then the pages and the bytes in it. Idle periods have none.
        # One more is kept than is shown, since the newest may be too young to show.
        self._series = {
            name: deque((stored or {}).get(name, []), kept + 1) for name, (_, kept) in SERIES.items()
        }
        self._samples: deque[tuple[float, int, int, float]] = deque(maxlen=_RATE_SECONDS + 1)
        self._unsaved_since = 0.0

    def record(self, now: float, pages: int, received: int, cpu: float) -> None:
        """Call it every second, with running totals."""
        if self._samples:
            before, pages_before, received_before, _ = self._samples[-1]
            if received > received_before and now > before:
                self._add(before, now, max(pages - pages_before, 0), received - received_before)
        self._samples.append((now, pages, received, cpu))

    def _add(self, since: float, now: float, pages: int, received: int) -> None:
        """Shares them among the periods they span, so that a late sample makes no dip and spike."""
        self._unsaved_since = self._unsaved_since or now
        for name, (step, kept) in SERIES.items():
            series = self._series[name]
            for start in range(int(since // step * step), math.ceil(now), step)[-kept:]:
                share = (min(start + step, now) - max(start, since)) / (now - since)
                if not series or series[-1][0] != start:
                    series.append([start, 0, 0])
                series[-1][1] = round(series[-1][1] + pages * share, 3)
                series[-1][2] += round(received * share)

    def to_save(self, now: float, older_than: float) -> dict[str, list[list[float]]] | None:
        if not self._unsaved_since or now - self._unsaved_since < older_than:
            return None
        self._unsaved_since = 0
        return {name: list(series) for name, series in self._series.items()}

    def rates(self) -> tuple[float, float, float]:
        """Pages, bytes and CPU seconds, each a second, over the last few."""
        if len(self._samples) < 2:
            return 0, 0, 0
        elapsed, pages, received, cpu = (
            b - a for a, b in zip(self._samples[0], self._samples[-1], strict=True)
        )
        return max(pages, 0) / elapsed, received / elapsed, cpu / elapsed

    def chart(self, name: str, now: float) -> dict[str, Any]:
        """Rates for each period, oldest first. The present one counts for as long as it has lasted."""
        step, kept = SERIES[name]
        now = self._samples[-1][0] if self._samples else now  # nothing later has been counted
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
