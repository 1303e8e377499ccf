"""The running totals of a crawl, and its latest results."""

from collections import Counter, deque
from typing import Any, NamedTuple

from larbin_py.outcomes import FINE, LOOKS_LIKE_SHELL, RENDERED_THOUGH
from larbin_py.outputs.result import Location, Output, Result
from larbin_py.state.database import Notes

NOTE = "counters"
RECENT = 50
SIZE_STEP, SIZE_ROWS = 4096, 25


class Recent(NamedTuple):
    time: float
    url: str
    outcome: str
    status: int
    size: int
    detail: str


class Statistics(Output):
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        stored = notes.get(NOTE, {})
        self.changes: Counter[str] = Counter(stored.get("changes", {}))  # since the last `recrawl`
        self.events: Counter[str] = Counter(stored.get("events", {}))  # these only ever go up
        # Pages and their bytes by size, as in Larbin's stats output.
        sizes = stored.get("sizes") or [(0, 0)] * SIZE_ROWS
        self._pages_by_size = [pages for pages, _ in sizes]
        self._bytes_by_size = [size for _, size in sizes]
        self.recent: deque[Recent] = deque(maxlen=RECENT)
        self.failures: deque[Recent] = deque(maxlen=RECENT)

    @property
    def sizes(self) -> list[tuple[int, int]]:
        return list(zip(self._pages_by_size, self._bytes_by_size, strict=True))

    def keep(self, result: Result, staged: Any, location: Location) -> None:
        if not result.ends:
            return
        outcome, reply = result.outcome, result.reply
        status, size = (reply.status, reply.body.size) if reply else (0, 0)
        self.recent.append(line := Recent(result.time, result.url, outcome, status, size, result.detail))
        if outcome == "success":
            self.events["pages"] += 1
            size = result.same_as.size if result.same_as else size
            row = min(size // SIZE_STEP, SIZE_ROWS - 1)
            self._pages_by_size[row] += 1
            self._bytes_by_size[row] += size
        elif outcome not in FINE:
            self.failures.append(line)
        if reply and reply.repaired:
            self.events["repaired"] += 1
        if result.rendered:
            self.events["rendered_without"] += result.detail.startswith(RENDERED_THOUGH)
        elif result.detail == LOOKS_LIKE_SHELL:
            self.events["shells"] += 1
        if result.change:
            self.changes[result.change] += 1

    def forget_page(self, size: int) -> None:
        """It is queued again, and will be counted again."""
        if self._pages_by_size[row := min(size // SIZE_STEP, SIZE_ROWS - 1)]:
            self._pages_by_size[row] -= 1
            self._bytes_by_size[row] = max(self._bytes_by_size[row] - size, 0)

    def sync(self) -> None:
        self._notes.set(NOTE, {"changes": self.changes, "events": self.events, "sizes": self.sizes})
