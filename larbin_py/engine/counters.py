"""The running totals of a crawl."""

from collections import Counter, deque

from larbin_py.outcomes import FINE
from larbin_py.outputs.result import Result
from larbin_py.state.database import Notes

RECENT = 50
SIZE_STEP, SIZE_ROWS = 4096, 25


class Counters:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        stored = notes.get("counters", {})
        self.outcomes: Counter[str] = Counter(stored.get("outcomes", {}))  # of URLs that are at their end
        self.refused: Counter[str] = Counter(stored.get("refused", {}))  # distinct links
        self.changes: Counter[str] = Counter(stored.get("changes", {}))  # since the last `recrawl`
        self.events: Counter[str] = Counter(stored.get("events", {}))  # only ever go up
        # Pages and their bytes by size, as in Larbin's stats output.
        self.sizes: list[list[int]] = stored.get("sizes") or [[0, 0] for _ in range(SIZE_ROWS)]
        # time, URL, outcome, status, size, detail
        self.recent: deque[tuple[float, str, str, int, int, str]] = deque(maxlen=RECENT)
        self.failures: deque[tuple[float, str, str, int, int, str]] = deque(maxlen=RECENT)
        self.last_end = 0.0

    def count(self, result: Result) -> None:
        outcome, reply = result.outcome, result.reply
        status, size = (reply.status, reply.body.size) if reply else (0, 0)
        self.outcomes[outcome] += 1
        self.recent.append(line := (result.time, result.url, outcome, status, size, result.detail))
        if outcome == "success":
            self.events["pages"] += 1
            row = self.sizes[min(size // SIZE_STEP, SIZE_ROWS - 1)]
            row[0] += 1
            row[1] += size
        elif outcome not in FINE:
            self.failures.append(line)
        if reply and reply.repaired:
            self.events["repaired"] += 1
        if result.change:
            self.changes[result.change] += 1

    def save(self) -> None:
        names = ("outcomes", "refused", "changes", "events", "sizes")
        self._notes.set("counters", {name: getattr(self, name) for name in names})
